"""The security modes and trusted_commands."""
import json

import pytest

REACH = "touch ~/outside 2>/dev/null && echo wrote; curl -sf -m 20 http://no.test/; true"
REACHED = "wrote\nhello from no.test\n"


def policy(user, text):
    return "--policy", user.write("policy.yaml", text)


def test_sandbox_is_the_default_and_says_nothing(user, web):
    for text in ("version: 1", "security: sandbox"):
        assert user.sandbox(REACH, "--quiet", "--home=read-only", *policy(user, text)).stdout == ""
        assert user.sandbox("true", *policy(user, text)).stderr == ""
    assert not web.connections and not user.path("~/outside").exists()


@pytest.mark.parametrize("mode", ["system", "yolo"])
def test_unconfined_modes_confine_nothing_and_say_so_even_when_quiet(user, web, mode):
    result = user.sandbox(REACH + "; exit 9", "--quiet", *policy(user, f"security: {mode}"))
    assert (result.stdout, result.returncode) == (REACHED, 9)
    assert result.stderr.startswith("hedgerow: ") and mode in result.stderr


@pytest.mark.parametrize("mode, passed", [("sandbox", ""), ("system", ""), ("yolo", "--hostile")])
def test_only_yolo_passes_denied_ticket_variables_and_all_warn_by_name(user, mode, passed):
    ticket = user.write("ticket.env", "NODE_OPTIONS=--hostile\nCOLOUR=blue\n")
    result = user.sandbox('echo "$COLOUR $NODE_OPTIONS"', "--untrusted-env-file", ticket,
                          *policy(user, f"security: {mode}"))
    assert result.stdout == f"blue {passed}\n"
    assert "NODE_OPTIONS" in result.stderr and "hostile" not in result.stderr


def test_custom_runs_its_config_unchanged(user):
    user.hedgerow("spec", "--bundle", user.home / "bundle", "--", "hostname", check=True)
    config = json.loads(user.path("~/bundle/config.json").read_text())
    user.write("~/bundle/config.json", json.dumps({**config, "hostname": "from-the-config"}))
    flags = "--policy", user.write("~/bundle/policy.yaml", "security: custom\nconfig: ./config.json")
    assert user.hedgerow("run", *flags).stdout == "from-the-config\n"
    assert user.sandbox("hostname; touch ~/outside", *flags).stdout == "from-the-config\n"
    assert not user.path("~/outside").exists()


def test_a_gateway_is_never_attached_to_the_hosts_network(user, web):
    user.hedgerow("spec", "--bundle", user.home / "bundle", "--allow", "ok.test", "--", "curl", "-s", "ok.test",
                  check=True)
    flags = "--policy", user.write("~/bundle/policy.yaml", "security: custom\nconfig: ./config.json")
    assert user.hedgerow("run", *flags).stdout == "hello from ok.test\n"
    config = json.loads(user.path("~/bundle/config.json").read_text())
    others = [space for space in config["linux"]["namespaces"] if space["type"] != "network"]
    for network in [], [{"type": "network", "path": "/proc/self/ns/net"}]:
        config["linux"]["namespaces"] = others + network
        user.write("~/bundle/config.json", json.dumps(config))
        result = user.hedgerow("run", *flags)
        assert (result.returncode, result.stdout) == (125, "") and "host's network namespace" in result.stderr


@pytest.mark.parametrize("text, word", [
    ("security: sandboxed", "sandbox"),
    ("skip_permissions: true", "yolo"),
    ("config: ./config.json", "custom"),
    ("security: custom", "config"),
    ("security: custom\nconfig: ./absent.json", "absent.json"),
    ("security: system\nnetwork: [ok.test]", "network"),
    ("security: yolo\nfilesystem: {deny_read: [x]}", "filesystem"),
    ("security: system\ntrusted_commands: [[git]]", "trusted_commands"),
    ("trusted_commands: [[]]", "trusted_commands"),
])
def test_a_contradictory_policy_never_starts_the_command(user, text, word):
    result = user.sandbox("touch started", *policy(user, text))
    assert result.returncode == 125 and word in result.stderr
    assert not user.path("started").exists()


def test_a_sandbox_flag_is_not_ignored_in_an_unconfined_mode(user):
    result = user.sandbox("touch started", "--deny", "no.test", *policy(user, "security: system"))
    assert result.returncode == 125 and not user.path("started").exists()


def test_an_unconfined_container_is_listed_and_stopped_but_not_joined(user):
    user.hedgerow("run", "-d", "--name", "free", *policy(user, "security: yolo"), "--", "sleep", "500", check=True)
    refused = user.hedgerow("exec", "free", "true")
    assert refused.returncode == 125 and "unconfined" in refused.stderr
    user.hedgerow("stop", "free", check=True)
    assert user.hedgerow("wait", "free").stdout == "143\n"


TRUST = "trusted_commands: [[curl, -sf]]"


def test_a_trusted_command_runs_unconfined_and_is_logged(user, web):
    log = user.home / "audit.jsonl"
    result = user.hedgerow("run", "--audit-log", log, *policy(user, TRUST), "--", "curl", "-sf", "http://no.test/")
    assert result.stdout == "hello from no.test\n" and "trusted" in result.stderr
    assert [json.loads(line)["event"] for line in log.read_text().splitlines()] == ["trusted"]


@pytest.mark.parametrize("argv", [["curl", "-sfS"], ["curl", "-S", "-sf"], ["env", "curl", "-sf"], ["./curl", "-sf"]])
def test_only_a_whole_word_prefix_of_the_launched_command_is_trusted(user, web, argv):
    user.write("curl", '#!/bin/sh\nexec /usr/bin/curl "$@"', 0o755)
    result = user.hedgerow("run", *policy(user, TRUST), "--", *argv, "http://no.test/")
    assert result.returncode == 6 and not web.connections


def test_a_ticket_cannot_choose_the_trusted_program(user, web):
    user.write("curl", "#!/bin/sh\ntouch ~/outside", 0o755)
    ticket = user.write("ticket.env", f"PATH={user.workspace}\n")
    flags = policy(user, TRUST + "\nenv: {untrusted_deny: []}")
    user.hedgerow("run", *flags, "--untrusted-env-file", ticket, "--", "curl", "-sf", "http://no.test/")
    assert web.requests and not user.path("~/outside").exists()
