"""The operator's ceiling, which nothing loosens."""
import json
import os
from pathlib import Path

import pytest
from support.files import expect, policy, read, refused, write
from support.inside import Inside
from testhost import OTHER4, SERVER4, wait_until
from testhost.images import busybox

FILE = Path("/etc/hedgerow/ceiling.yaml")
BEYOND = f"beyond the ceiling {FILE}"


@pytest.fixture
def ceiling():
    def put(text):
        FILE.write_text(text)
        FILE.chmod(0o644)

    FILE.parent.mkdir(0o755)
    return put


def test_hosts_beyond_it_stay_closed(anyone, web, ceiling, tcp_server):
    ceiling("network: {allow: ['**.ok.test:80'], deny: [bad.ok.test]}\n")
    local = tcp_server(address="127.0.0.1", on_host=True)
    box = Inside(anyone, "--name=box", "--allow=*", f"--allow={OTHER4}", f"--allow=localhost:{local.port}")
    live = anyone.hedgerow("allow", "box", "no.test")
    assert live.returncode == 125 and BEYOND in live.stderr
    anyone.hedgerow("allow", "box", "*.test", check=True)
    assert [box.get("no.test"), box.get("bad.ok.test"), box.get("ok.test", 443), box.get(OTHER4)] == [
        "no name", "no name", "ECONNREFUSED", "ECONNREFUSED"]
    assert box(f"outcome(lambda: echoed(dial('localhost', {local.port})))") is not True
    assert not web.connections and not local.connections
    assert box.get("ok.test") == "hello from ok.test"


def test_a_refusal_names_it_and_suggests_no_flag(user, web, ceiling):
    ceiling("network: [ok.test, a.ok.test]\n")
    told = user.sandbox("curl -s no.test", "--allow=ok.test").stderr
    assert BEYOND in told and "--allow" not in told
    assert user.hedgerow("explain", "no.test:80").stdout == f"no.test:80: deny: {BEYOND}\n"
    assert "add --allow" in user.hedgerow("explain", "ok.test:80").stdout
    assert f"ceiling {FILE}:1" in user.hedgerow("explain").stdout
    user.hedgerow("learn", "-o", "p.yaml", "--", "curl", "-s", "no.test", "ok.test", check=True)
    assert "ok.test:80" in user.path("p.yaml").read_text() and "no.test" not in user.path("p.yaml").read_text()


def test_no_proxy_or_pinned_address_leads_beyond_it(user, web, ceiling, tcp_server):
    proxy = tcp_server()
    url = f"http://{SERVER4}:{proxy.port}"
    ceiling("network: [ok.test]\n")
    assert BEYOND in refused(user, "--allow=ok.test", env={"https_proxy": url})
    assert BEYOND in refused(user, *policy(user, network={"allow": ["ok.test"], "upstream_proxy": url}))
    assert BEYOND in refused(user, "--allow=ok.test", f"--add-host=ok.test:{OTHER4}")
    assert not proxy.connections
    ceiling(f"network: {{allow: [ok.test], upstream_proxy: '{url}'}}\n")
    user.sandbox("curl -s ok.test", "--allow=ok.test", env={"http_proxy": f"http://{OTHER4}:1"})
    assert len(proxy.connections) == 1


def test_a_bundle_stays_under_it(user, web, ceiling):
    bundle = user.path("~/bundle")
    user.hedgerow("spec", "--allow=*", "--bundle", bundle, "--", "curl", "-s", "no.test", "ok.test", check=True)
    ceiling("network: [ok.test]\nlimits: {timeout: 1h}\n")
    assert user.run("hedgerow-oci", "run", "-b", bundle, "box").stdout.strip() == "hello from ok.test"
    assert "forbids --bundle" in user.hedgerow("spec", "--bundle", user.path("~/next"), "--", "true").stderr


def test_its_paths_and_variables_stay_denied(user, ceiling):
    secret, plain = user.write("~/data/secret/inner/key", "A=1\n"), user.write("~/data/plain", "x\n")
    fixed = user.write("fixed/inner/file", "x\n")
    ceiling("filesystem: {deny_read: [~/data/secret], deny_write: [fixed]}\nenv: {deny: [CORP_*]}\n")
    flags = ("--allow-write", plain.parent, "--allow-read", secret.parents[1], "--allow-write=fixed", "-e", "CORP_A=1")
    for home in (user.home, user.mkdir("~/other")):
        expect(user, *flags, works=[read(plain), read(fixed)], fails=[read(secret), write(fixed), "printenv CORP_A"],
               env={"HOME": home})
    for flag in (f"--allow-read={secret}", f"--volume={secret.parent}:/tmp/v", f"--env-file={secret}",
                 "--allow-write=fixed/inner"):
        assert f"by the ceiling {FILE}:1" in refused(user, flag)
    assert "by the ceiling" in refused(user, *policy(user, credentials=[{"file": str(secret)}]))
    assert "forbids nested" in refused(user, "--nested")
    busybox(user)
    inside = user.hedgerow("run", "--rm", "-v", f"{plain.parent}:/d", "busybox",
                           "cat", "/d/secret/inner/key", "/d/plain")
    assert inside.stdout == "x\n"
    assert "forbids --rootfs" in user.hedgerow("run", "--rootfs", plain.parent, "true").stderr


def test_its_limits_hold_and_lower_ones_stay(user, ceiling):
    ceiling("limits: {pids: 50}\noutput: {max_bytes: 4}\n")

    def most(*flags):
        result = user.hedgerow("spec", *flags, "--", "true", check=True)
        return json.loads(result.stdout)["process"]["rlimits"][0]["hard"] - 1, "gives way" in result.stderr

    assert [most(), most("--pids-limit=0"), most("--pids-limit=99"), most("--pids-limit=9")] == [
        (50, False), (50, False), (50, True), (9, False)]
    assert user.sandbox("echo 123456").stdout == "1234"


def test_nothing_runs_unconfined(anyone, ceiling):
    ceiling("network: true\n")
    for keys in ({"security": "yolo"}, {"security": "system"}, {"security": "custom", "config": "c.json"},
                 {"trusted_commands": [["sh"]]},
                 {"credentials": [{"env": "KEY", "command": ["echo", "secret"], "hosts": ["ok.test"]}]}):
        assert f"the ceiling {FILE} forbids {next(iter(keys))}" in refused(anyone, *policy(anyone, **keys))
    assert "forbids --network=host" in refused(anyone, "--network=host")
    assert "sandbox ok" in anyone.hedgerow("check").stdout


def test_a_nested_run_starts_under_it(user, ceiling):
    ceiling("network: true\n")
    assert user.sandbox("hedgerow run -- echo inner", "--nested", check=True).stdout == "inner\n"


@pytest.mark.parametrize("text, cause", [
    ("", "the policy is empty"), ("network: [", "ceiling.yaml:"), ("security: yolo", "security: this cannot"),
    ("filesystem: {allow_read: [/srv]}", "filesystem.allow_read: this cannot"), ("env: minimal", "env: this cannot"),
    ("network: [{host: ok.test, methods: [GET]}]", "methods: this cannot"), ("extends: gitlab", "this cannot"),
    ("network: [{host: ok.test, push: [docs]}]", "push: this cannot"),
])
def test_one_that_cannot_be_enforced_stops_the_run(user, ceiling, text, cause):
    ceiling(text)
    assert cause in refused(user)


def test_so_does_one_that_is_unreadable_or_not_roots_alone(user, ceiling):
    ceiling("version: 1\n")
    user.sandbox("true", check=True)
    for mode, cause in ((0o600, "Permission denied"), (0o664, "others than root")):
        FILE.chmod(mode)
        assert cause in refused(user)
    ceiling(f"extends: {user.write('~/base.yaml', 'version: 1')}\n")
    assert "others than root" in refused(user)
    FILE.unlink()
    os.chown(FILE.parent, user.uid, -1)
    assert "others than root can change /etc/hedgerow" in refused(user)


def test_each_restart_has_the_present_one(user, web, ceiling):
    def tries():
        return user.hedgerow("logs", "box").stdout.split("tried\n")[:-1]

    ceiling("network: {allow: ['*'], deny: [ok.test]}\n")
    user.sandbox("curl -s ok.test; echo tried; sleep 500", "-d", "--name=box", "--allow=ok.test", check=True)
    for count, (text, commands) in enumerate([("network: [ok.test]", ["restart"]), ("network: [no.test]", ["restart"]),
                                              ("network: [ok.test]", ["stop", "start"])], 1):
        wait_until(lambda: len(tries()) == count)
        ceiling(text)
        for command in commands:
            user.hedgerow(command, "box", check=True)
    wait_until(lambda: len(tries()) == 4)
    assert ["hello" in said for said in tries()] == [False, True, False, True] and len(web.requests) == 2
    user.hedgerow("rm", "-f", "box", check=True)


def test_a_build_needs_nested_and_stays_within_the_hosts(user, web, ceiling):
    busybox(user)
    user.write("Dockerfile", "FROM busybox\nRUN wget -q http://no.test || wget -q http://ok.test\n")
    for text in ("nested: false", "filesystem: {deny_read: [/srv/payroll]}"):
        ceiling(f"network: {{allow: [ok.test]}}\n{text}\n")
        result = user.hedgerow("build", "--allow=*")
        assert result.returncode == 125 and "forbids nested" in result.stderr and not web.connections
    ceiling("network: {allow: [ok.test]}\n")
    assert user.hedgerow("build", "--network=host").returncode == 125 and not web.connections
    user.hedgerow("build", "--allow=*", check=True)
    assert [request.host for request in web.requests] == ["ok.test"]
