"""hedgerow learn."""
import json

import pytest
import yaml

from testhost import SERVER4, wait_until

CURL = "curl -sk --max-time 20"


def learn(user, script, *flags):
    return user.hedgerow("learn", *flags, "-o", "p.yaml", "--", "sh", "-ec", script)


def test_the_learned_policy_repeats_the_run_and_no_more(anyone, web):
    script = f"{CURL} ok.test https://a.ok.test ok.test {SERVER4}; getent hosts b.ok.test > /dev/null"
    first = learn(anyone, script)
    assert first.returncode == 0 and "every public host is open" in first.stderr
    assert anyone.path("p.yaml").read_text() == (
        f"version: 1\nnetwork:\n  allow:\n    - \"{SERVER4}:80\"\n    - a.ok.test:443\n    - b.ok.test:443\n"
        "    - ok.test:80\n")
    again = anyone.sandbox(f"set -e; {script}", "--policy", "p.yaml")
    assert (again.returncode, again.stdout, again.stderr) == (0, first.stdout, "")
    seen = len(web.connections)
    assert anyone.sandbox(f"{CURL} no.test || {CURL} https://ok.test", "--policy", "p.yaml").returncode != 0
    assert len(web.connections) == seen
    assert [path.name for path in anyone.workspace.iterdir()] == ["p.yaml"]


def test_everything_else_stays_confined(user, web):
    result = learn(user, f"{CURL} private.test || {CURL} no.test || (touch ~/outside; exit 7)", "--deny", "no.test")
    assert result.returncode == 7 and not web.connections and not user.path("~/outside").exists()
    assert "not learned: private.test:80" in result.stderr
    assert yaml.safe_load(user.path("p.yaml").read_text()) == {"version": 1, "network": {"deny": ["no.test"]}}


@pytest.mark.parametrize("before, after", [
    ("# Team\nnetwork:\n  allow:\n  - '*.ok.test'  # docs\n\n  deny: [no.test]\n# end\n",
     "# Team\nnetwork:\n  allow:\n  - '*.ok.test'  # docs\n  - ok.test:80\n\n  deny: [no.test]\n# end\n"),
    ("network: [a.ok.test] # short\r\n", 'network: [a.ok.test, "ok.test:80"] # short\r\n'),
    ("# nothing yet\n", "# nothing yet\nversion: 1\nnetwork:\n  allow:\n    - a.ok.test:80\n    - ok.test:80\n"),
    ("network: true\n", "network: true\n"),
], ids=["block", "short", "comment", "open"])
def test_an_existing_file_loses_nothing(user, web, before, after):
    path = user.write("p.yaml", before, mode=0o600)
    for _ in range(2):
        assert learn(user, f"{CURL} ok.test a.ok.test").returncode == 0
        assert path.read_bytes().decode() == after and path.stat().st_mode & 0o777 == 0o600


def test_the_flags_of_the_run_are_kept(user, web):
    user.mkdir("~/cache")
    user.write("base.yaml", "network: [a.ok.test]")
    script = f"touch ../cache/x; {CURL} ok.test a.ok.test"
    result = learn(user, script, "--policy", "base.yaml", "--preset", "gitlab", "--allow-write", "~/cache",
                   "--redact", "--audit-log", "audit.jsonl")
    assert result.returncode == 0, result.stderr
    assert yaml.safe_load(user.path("p.yaml").read_text()) == {
        "version": 1, "extends": ["./base.yaml", "gitlab"], "filesystem": {"allow_write": ["~/cache"]},
        "output": {"redact": True}, "network": {"allow": ["ok.test:80"]}}
    assert user.sandbox(f"set -e; {script}", "--policy", "p.yaml").returncode == 0
    assert "ok.test" in {json.loads(line).get("host") for line in user.path("audit.jsonl").open()}


@pytest.mark.parametrize("exists", [False, True])
def test_the_command_has_no_say_in_the_file(user, web, exists):
    if exists:
        user.write("p.yaml", "version: 1\n")
    learn(user, f"{CURL} ok.test; echo 'security: yolo' >> p.yaml")
    assert user.path("p.yaml").read_text() == "version: 1\nnetwork:\n  allow:\n    - ok.test:80\n"


def test_nothing_is_written_through_a_link(user):
    target = user.write("~/.profile", "# mine\n")
    user.path("p.yaml").symlink_to(target)
    result = learn(user, "echo ran")
    assert (result.returncode, result.stdout) == (125, "") and target.read_text() == "# mine\n"


def test_a_name_that_does_not_exist_is_not_learned(user, web):
    learn(user, f"{CURL} absent.test || {CURL} ok.test")
    assert yaml.safe_load(user.path("p.yaml").read_text())["network"]["allow"] == ["ok.test:80"]


def test_a_file_edited_meanwhile_is_left_alone(user, web):
    path = user.write("p.yaml", "version: 1\n")
    process = user.popen("hedgerow", "learn", "-o", "p.yaml", "--", "sh", "-c",
                         f"{CURL} ok.test; until [ -e go ]; do sleep 0.02; done")
    wait_until(lambda: web.requests)
    path.write_text("nested: false\n")
    user.write("go", "")
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 125 and "learned: ok.test:80" in stderr and "changed during the run" in stderr
    assert path.read_text() == "nested: false\n"


@pytest.mark.parametrize("text, flags", [("network: [", []), ("security: yolo", []), ("version: 1", ["-d"])])
def test_what_cannot_be_learned_never_starts(user, text, flags):
    user.write("p.yaml", text)
    result = learn(user, "echo ran", *flags)
    assert (result.returncode, result.stdout) == (125, "") and user.path("p.yaml").read_text() == text
