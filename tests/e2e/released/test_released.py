"""What the release 38ec966 stored still opens. record.py made the files, with that release, in a test host."""
import json
from pathlib import Path

import pytest
import yaml

from released.trees import add_programs, restore

RECORDED = Path(__file__).parent / "38ec966"
IMAGE, IMAGE_ID = "localhost/notes:1", "d419db747555f4ca902669af68dd99b371c5e25f9a7045cc1e1088487676b549"


@pytest.fixture(params=["user", "subuid_user", "root"])
def owner(request):
    """An account whose store holds an image of two layers, and the stopped container "job"."""
    user = request.getfixturevalue(request.param)
    restore(RECORDED / f"store-{request.param}.json", user)
    return user


def output(user, *argv):
    result = user.hedgerow(*argv, check=True)
    assert result.stderr == ""
    return result.stdout


def is_still(then, now):
    """A preset's item may gain keys."""
    return then == now or (isinstance(then, dict) and isinstance(now, dict) and then.items() <= now.items())


def assert_holds(written, then, now):
    """Defaults and presets may change, so only the keys that were written count, and a list may grow."""
    for key, value in written.items():
        if isinstance(value, dict):
            assert_holds(value, then[key], now[key])
        elif isinstance(value, list) and key != "extends":
            assert [old for item in now[key] for old in then[key] if is_still(old, item)] == then[key]
        elif key != "extends":
            assert now[key] == then[key]


@pytest.mark.parametrize("name", ["host", "image", "custom"])
def test_each_policy_key_means_the_same(user, name):
    text = (RECORDED / f"{name}.yaml").read_text()
    now = output(user, "explain", "--policy", user.write("p.yaml", text))
    assert_holds(*map(yaml.safe_load, (text, (RECORDED / f"{name}.explained").read_text(), now)))


def test_a_policy_is_enforced(user, web, ca):
    for name in ("locked", "app/.env", "~/private/shown", "~/private/other", "~/out/old", "~/sockets/none"):
        user.write(name, f"{name}\n")
    script = """cat ~/private/shown ~/private/other app/.env; echo x > locked; echo x > ~/out/new; echo x > ~/lost
                echo $CI $STAGE $LC_TIME ${LC_PAPER-denied} ${EDITOR-absent} $DEPLOY_KEY ${TOOL_HOME##*/}
                curl -sH "X-Key: $API_TOKEN" https://ok.test http://ok.test http://no.ok.test http://a.ok.test"""
    env = {"STAGE": "test", "LC_TIME": "C", "LC_PAPER": "C", "EDITOR": "vi", "DEPLOY_KEY": "deploy-value",
           "API_TOKEN": "real-value", "SSL_CERT_FILE": ca.path}
    result = user.sandbox(script, "--policy", user.write("p.yaml", (RECORDED / "host.yaml").read_text()), env=env)
    assert result.stdout.splitlines() == ["~/private/shown", "1 test C denied absent [REDACTED] tool",
                                          "hello from ok.test", "hello from a.ok.test"], result.stderr
    assert [request.headers["X-Key"] == "real-value" for request in web.requests] == [True, False]
    assert user.path("locked").read_text() == "locked\n"
    assert user.path("~/out/new").exists() and not user.path("~/lost").exists()


def test_a_container_is_copied_to_committed_and_saved(owner):
    def files():
        return [output(owner, "run", "--rm", programs, "--entrypoint=", "-w", "/", name, "/bin/busybox", "find", "/",
                       "-xdev", "-type", "f", "-size", "+0").split() for name in (IMAGE, "next")]

    programs = add_programs(owner)
    output(owner, "cp", owner.write("added", "text"), "job:/")
    output(owner, "commit", "job", "next")
    before = list(map(sorted, files()))
    assert set(before[1]) > {"/added"} and "/added" not in before[0]
    assert "packed afresh" in owner.hedgerow("save", "-o", "saved", IMAGE, "next", check=True).stderr
    output(owner, "rmi", "-af")
    output(owner, "load", "-q", "-i", "saved")
    assert list(map(sorted, files())) == before


def test_an_image_is_listed_run_and_removed(owner):
    assert output(owner, "images").splitlines()[1].split()[:3] == ["localhost/notes", "1", IMAGE_ID[:12]]
    shown = output(owner, "run", "--rm", add_programs(owner), IMAGE)
    assert shown.split() == ["hello", ".:", "kept", "link", "old", "old:", "second", "lower", "upper"]
    assert owner.hedgerow("rmi", IMAGE).returncode == 2
    output(owner, "rm", "job")
    assert IMAGE_ID in output(owner, "rmi", IMAGE)
    assert output(owner, "images", "-q") == ""


def test_a_stopped_container_is_listed_read_and_removed(owner):
    listed = output(owner, "ps", "-a", "--format", "{{.Names}} {{.Image}} {{.State}} {{.ExitCode}}")
    assert (listed, output(owner, "ps", "-q")) == (f"job {IMAGE} exited 3\n", "")
    logs = owner.hedgerow("logs", "-t", "job", check=True)
    job, = json.loads(output(owner, "inspect", "job"))
    day = job["State"]["FinishedAt"][:10]
    assert [(text[:10], text.split()[1:]) for text in (logs.stdout, logs.stderr)] == [(day, ["out"]), (day, ["err"])]
    assert (job["Image"], job["Path"], job["Config"]["Labels"]) == (IMAGE_ID, "sh", {"team": "blue"})
    assert job["NetworkSettings"]["Allow"] == ["ok.test:443"] and output(owner, "wait", "job") == "3\n"
    store = owner.path("~/.local/share/hedgerow" if owner.uid else "/var/lib/hedgerow")
    assert (store / "containers" / job["Id"] / "upper/data/made").read_text() == "new\n"
    assert "an earlier hedgerow made it" in owner.hedgerow("start", "job").stderr
    assert output(owner, "rename", "job", "old") + output(owner, "rename", "old", "job") == ""
    assert output(owner, "rm", "job") == "job\n"
    assert output(owner, "ps", "-aq") == "" and not (store / "containers" / job["Id"]).exists()


def test_a_presets_state_folder_is_read_and_written(user):
    restore(RECORDED / "state.json", user)
    script = "cat $CLAUDE_CONFIG_DIR/settings.json; echo more >> $CLAUDE_CONFIG_DIR/settings.json"
    assert '"dark"' in user.sandbox("cat ~/.claude/settings.json", "--preset", "claude", check=True).stdout
    shared = "--policy", user.write("~/shared.yaml", "extends: claude\nenv: {state: {CLAUDE_CONFIG_DIR: claude}}")
    assert user.sandbox(script, *shared, check=True).stdout == '{"theme": "dark"}\n'
    assert user.sandbox(script, *shared, check=True).stdout == '{"theme": "dark"}\nmore\n'


def test_a_bundle_runs_with_its_host_rules(user, web):
    restore(RECORDED / "store-user.json", user)
    restore(RECORDED / "bundle.json", user)
    add_programs(user)
    result = user.run("hedgerow-oci", "run", "--bundle", user.path("~/bundle"), "old")
    assert (result.returncode, result.stdout) == (1, "hello\nlower\nhello from ok.test\n"), result.stderr
    assert [request.host for request in web.requests] == ["ok.test"]


def test_an_audit_log_is_summed_up_and_added_to(user, web):
    old = (RECORDED / "audit.log").read_text()
    log = user.write("~/log", old, 0o600)
    assert output(user, "audit", log).split() == (RECORDED / "audit.txt").read_text().split()
    user.sandbox("curl -s ok.test", "--allow", "ok.test", "--audit-log", log, check=True)
    assert log.read_text().startswith(old)
    assert ["ok.test", "80", "2"] in [line.split()[:3] for line in output(user, "audit", log).splitlines()]
