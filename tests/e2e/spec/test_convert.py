"""Each converter, by running its result; and mcp-config."""
import json

import pytest
import yaml

from testhost import OTHER4

CURL = "curl -s --max-time 20"
KEYS = {"MY_TOKEN": "token-value", "OTHER": "other"}
SHOW = "echo ${MY_TOKEN-no} ${OTHER-no}"


class Converted:
    def __init__(self, user, form, settings):
        user.write("~/source", settings if isinstance(settings, str) else json.dumps(settings, indent=1))
        result = user.hedgerow("convert", "--from", form, user.path("~/source"), check=True)
        self.user, self.notes, self.policy = user, result.stderr, yaml.safe_load(result.stdout)
        self.flags = ("--policy", user.write("~/converted.yaml", result.stdout))

    def run(self, script, *flags, env=None):
        return self.user.sandbox(script, *self.flags, *flags, env={**KEYS, **(env or {})})

    def writable(self, *folders):
        for folder in folders:
            self.user.mkdir(folder)
        return self.run("".join(f"touch {folder}/new && echo {folder}\n" for folder in folders)).stdout.split()

    def reachable(self, *hosts):
        return self.run("".join(f"{CURL} -o /dev/null {host} && echo {host}\n" for host in hosts)).stdout.split()


@pytest.mark.parametrize("form, settings", [
    ("reyn", {"sandbox": {"mode": "compat", "policy": {"deny_read_paths": ["~/denied"]}}}),
    ("reyn", {"sandbox": {"mode": "strict", "policy": {"subprocess": True, "deny_read_paths": ["~/denied"]}}}),
    ("bakers", {"sandbox": {"deny_read": ["~/denied"]}}),
    ("srt", {"filesystem": {"denyRead": ["~/denied"]}}),
    ("claude", {"sandbox": {"filesystem": {"denyRead": ["~/denied"]}}}),
    ("hermes", {"terminal": {"backend": "local"}}),
])
def test_a_source_that_reads_the_host_still_does(user, subuid_user, form, settings):
    subuid_user.home.chmod(0o755)
    files = [user.write("~/note", "note "), subuid_user.write("~/note", "elsewhere "),
             user.write("~/denied", "denied "), user.write("~/.aws/credentials", "key")]
    policy = Converted(user, form, settings)
    assert policy.policy["filesystem"]["allow_read"] == ["/"]
    assert policy.run(f"cat {' '.join(map(str, files))}; touch {user.home}/new && echo written").stdout == \
        "note elsewhere " + ("denied " if form == "hermes" else "")


@pytest.mark.parametrize("form, settings", [
    ("hermes", {"terminal": {"backend": "docker"}}),
    ("hermes", {"terminal": {"backend": "docker", "docker_image": "busybox"}}),
    ("bakers", {"security": "system"}),
    ("srt", {"filesystem": {"denyRead": ["/"], "allowRead": ["/usr"]}}),
    ("reyn", {"sandbox": {"policy": {"deny_read_paths": ["/**"]}}}),
])
def test_no_other_source_gets_the_wider_view(user, form, settings):
    files = Converted(user, form, settings).policy.get("filesystem", {})
    assert "home" not in files and "/" not in files.get("allow_read", [])


def test_reyn_compat_is_open(user, web):
    policy = Converted(user, "reyn", "model: x\nsandbox: {mode: compat}\n")
    assert policy.run(SHOW).stdout == "token-value other\n"
    assert policy.reachable("ok.test") == ["ok.test"]
    assert policy.writable(".", "../outside") == ["."]
    assert policy.policy["limits"] == {"timeout": "2m"} and policy.policy["output"] == {"max_bytes": "10m"}


def test_reyn_strict_is_closed_but_for_written_keys(user, web):
    policy = Converted(user, "reyn", "sandbox: {mode: strict}")
    assert user.hedgerow("run", *policy.flags, "--", "env", env=KEYS).stdout == f"PATH={user.env['PATH']}\n"
    assert policy.run("echo start; /bin/echo child; :").stdout == "start\n"
    policy = Converted(user, "reyn", "sandbox: {mode: strict, policy: {subprocess: true, allow_env_names: null}}")
    assert policy.run(f"/bin/echo child; {SHOW}").stdout == "child\ntoken-value other\n"
    assert policy.reachable("ok.test") == [] and not web.connections


def test_reyn_paths_and_names(user):
    user.write("hidden/inner/file", "secret")
    policy = Converted(user, "reyn", {"sandbox": {"backend": "auto", "policy": {
        "allow_write_paths": ["out", "out/locked/inner", "hidden/inner"], "deny_write_paths": ["out/locked"],
        "deny_read_paths": ["hidden"], "allow_env_names": ["MY_TOKEN", "OTHER", "H*"],
        "deny_env_names": ["OTHER", "PATH"]}}})
    assert policy.writable(".", "out", "out/locked", "out/locked/inner", "hidden/inner") == ["out"]
    result = policy.run(f"{SHOW} ${{HOME-no}} $PATH; cat hidden/inner/file")
    assert result.stdout == f"token-value no no {user.env['PATH']}\n"
    assert "backend has no equivalent" in policy.notes


def test_reyn_limits(user):
    policy = Converted(user, "reyn", "sandbox: {policy: {timeout_seconds: 500, max_timeout_seconds: 1}}")
    assert policy.run("sleep 50").returncode == 124
    policy = Converted(user, "reyn", "sandbox: {policy: {max_output_bytes: 10}}")
    result = policy.run("seq 100000; exit 3")
    assert (result.returncode, result.stdout) == (3, "1\n2\n3\n4\n5\n")


def test_bakers_defaults(user, web):
    user.write("~/.bakers/token", "secret")
    user.write("ticket", "TASK=1\nNODE_OPTIONS=x\n")
    policy = Converted(user, "bakers", {"security": "sandbox"})
    assert policy.reachable("ok.test") == ["ok.test"]
    result = policy.run(f"{SHOW} $TASK $NODE_OPTIONS; cat ~/.bakers/token", "--untrusted-env-file", "ticket")
    assert result.stdout == "token-value other 1\n"


def test_bakers_sandbox_block(user, web):
    user.write("ticket", "TASK=1\nGIT_DIR=x\n")
    policy = Converted(user, "bakers", """
        permissions: sandbox
        env_deny: [TASK]
        sandbox: {allow_write: [~/cache], network: [ok.test], trusted_commands: [touch ../trusted]}""")
    assert policy.writable(".", "../cache", "../outside") == [".", "../cache"]
    assert policy.reachable("ok.test", "no.test") == ["ok.test"] and len(web.requests) == 1
    assert policy.run("echo $TASK $GIT_DIR", "--untrusted-env-file", "ticket").stdout == "x\n"
    for name in ("trusted", "trusted2"):
        user.hedgerow("run", *policy.flags, "--", "touch", f"../{name}")
    assert user.path("~/trusted").exists() and not user.path("~/trusted2").exists()


@pytest.mark.parametrize("mode, seen", [("system", "\n"), ("yolo", "x\n")])
def test_bakers_unconfined_modes(user, mode, seen):
    user.write("ticket", "GIT_DIR=x\n")
    policy = Converted(user, "bakers", {"with": {"security": mode}})
    assert policy.writable("../outside") == ["../outside"]
    assert policy.run("echo $GIT_DIR", "--untrusted-env-file", "ticket").stdout == seen


def test_hermes(user, web):
    policy = Converted(user, "hermes", "terminal:\n  env_passthrough: [MY_TOKEN]\n  cwd: /x\n")
    script = 'echo ${#MY_TOKEN} $MY_TOKEN ${DB_PASSWORD-no} $OTHER'
    assert policy.run(script, env={"DB_PASSWORD": "x"}).stdout == "11 [REDACTED] no other\n"
    assert policy.reachable("ok.test") == ["ok.test"] and "source:3: cwd has no equivalent" in policy.notes
    guard = ("import ipaddress as i, socket; a = i.ip_address(socket.gethostbyname('ok.test')); "
             "print(a.is_private or a.is_reserved or not a.is_global)")
    assert policy.run(f'/usr/bin/python3 -c "{guard}"').stdout == "False\n"
    assert user.sandbox(f'/usr/bin/python3 -c "{guard}"', "--allow", "ok.test").stdout == "True\n"
    policy = Converted(user, "hermes", "terminal: {backend: docker, docker_forward_env: [MY_TOKEN]}\n"
                                       "security: {redact_secrets: false}")
    assert policy.run(SHOW).stdout == "token-value no\n"


@pytest.mark.parametrize("megabytes", [512, "512"])
def test_hermes_memory_may_be_quoted(user, megabytes):
    policy = Converted(user, "hermes", {"terminal": {"backend": "docker", "container_memory": megabytes}})
    assert policy.policy["limits"] == {"memory": "512m"}


def test_srt_network(user, web):
    policy = Converted(user, "srt", {"network": {
        "allowedDomains": ["*.ok.test", "no.test", "localhost"], "deniedDomains": ["b.ok.test"],
        "deniedResolvedAddresses": [OTHER4, "fd00::/8"], "allowAllUnixSockets": True}})
    assert policy.reachable("a.ok.test", "ok.test", "b.ok.test", "no.test") == ["a.ok.test"]
    assert len(web.requests) == 1
    assert "localhost is left out" in policy.notes and "allowAllUnixSockets" in policy.notes


def test_srt_files_and_denied_credentials(user):
    for name in ("data/closed", "data/open/a", "data/open/b", "token"):
        user.write(name, name + "\n")
    policy = Converted(user, "srt", {
        "filesystem": {"allowWrite": ["out", "out/locked/inner"], "denyWrite": ["out/locked"],
                       "denyRead": ["data", "data/open/b"], "allowRead": ["data/open"]},
        "credentials": {"files": [{"path": "token", "mode": "deny"}],
                        "envVars": [{"name": "OTHER", "mode": "deny"}]}})
    assert policy.writable(".", "out", "out/locked/inner") == ["out"]
    result = policy.run(f"cat data/closed data/open/a data/open/b token; {SHOW}")
    assert result.stdout == "data/open/a\ndata/open/b\ntoken-value no\n"


def test_srt_masked_credentials(user, web, ca):
    user.write("~/token", "file-value-0123456789\n")
    policy = Converted(user, "srt", {
        "network": {"allowedDomains": ["ok.test", "a.ok.test"]},
        "credentials": {"envVars": [{"name": "MY_TOKEN", "mode": "mask", "injectHosts": ["ok.test"]}],
                        "files": [{"path": "~/token", "mode": "mask"}]}})
    send = CURL + ' -H "X-Env: $MY_TOKEN" -H "X-File: $(cat ~/token)"'
    result = policy.run(f"echo $MY_TOKEN; cat ~/token; {send} https://ok.test; {send} https://a.ok.test",
                        env={"SSL_CERT_FILE": ca.path})
    assert "token-value" not in result.stdout and "file-value" not in result.stdout
    first, second = (request.headers for request in web.requests)
    assert (first["X-Env"], first["X-File"]) == ("token-value", "file-value-0123456789")
    assert second["X-Env"] != "token-value" and second["X-File"] == "file-value-0123456789"


def test_claude(user, web):
    policy = Converted(user, "claude", {"permissions": {"deny": ["Read(./.env)"]}, "sandbox": {
        "enabled": True, "excludedCommands": ["touch *", "a*b"], "allowNestedUserNamespaces": True,
        "network": {"allowedDomains": ["ok.test"]}}})
    assert policy.writable(".", "../outside") == ["."]
    assert policy.reachable("ok.test", "no.test") == ["ok.test"]
    assert policy.run("unshare -U true").returncode == 0
    assert policy.policy["trusted_commands"] == [["touch"]]
    assert "'a*b'" in policy.notes


@pytest.mark.parametrize("form, text, message", [
    ("bakers", "security: none", "f:1: security: unknown value 'none'"),
    ("bakers", "\nskip_permissions: true", "security: yolo"),
    ("bakers", "security: system\nconfig: c.json", "f:2: config: only custom mode"),
    ("bakers", "security: custom", "f:1: security: custom mode needs 'config'"),
    ("bakers", "security: yolo\nsandbox: {network: []}", "f:2: sandbox: only sandbox mode"),
    ("bakers", "sandbox:\n  deny_raed: []", "f:2: deny_raed: unknown sandbox key; did you mean 'deny_read'?"),
    ("bakers", "network: []", "outside the sandbox block"),
    ("reyn", "sandbox:\n  mode: loose", "f:2: mode: unknown value 'loose'"),
    ("reyn", "sandbox:\n  mode:", "f:2: mode: the value is missing"),
    ("reyn", "sandbox: {policy: {timeout_seconds: 0}}", "above 0"),
    ("hermes", "", "the file is empty"),
    ("hermes", "terminal:\n  backend:\n  docker_network: false", "f:2: backend: expected a backend's name"),
    ("hermes", "terminal: {backend: docker, container_memory: 5g}", "expected a number of megabytes"),
    ("srt", '{"network": {"allowedDomains": [\n"a*b.test"]}}', "f:2: "),
    ("srt", '{"filesystem": {"denyRead": ["a"],\n"denyRead": []}}', "f:2: repeated key 'denyRead'"),
    ("claude", '{\n"sandbox": ', "f:2: invalid JSON"),
    ("docker", "{}", "use one of reyn"),
])
def test_bad_settings_give_no_policy(user, form, text, message):
    user.write("f", text)
    result = user.hedgerow("convert", "--from", form, "f")
    assert (result.returncode, result.stdout) == (125, "") and message in result.stderr


def test_mcp_config_keeps_and_confines_the_named_servers(user, web):
    user.write("p.yaml", "extends: codex\nnetwork: [ok.test]\nenv: {pass: [MY_TOKEN]}\nmcp_servers: [docs, far]")
    script = f'read line; echo "$line $1"; env; {CURL} ok.test; {CURL} no.test'
    far = {"type": "http", "url": "https://ok.test/mcp"}
    user.write(".mcp.json", json.dumps({"mcpServers": {"far": far, "other": {"command": "true"}, "docs": {
        "type": "stdio", "command": "sh", "args": ["-c", script, "-", "a b"],
        "env": {"DOCS": "docs-value", "HOME": "/nowhere", "EMPTY": "", "HEDGEROW_POLICY": "/absent"}}}}))
    result = user.hedgerow("mcp-config", "--policy", "p.yaml", ".mcp.json", check=True)
    servers = json.loads(result.stdout)["mcpServers"]
    docs = servers.pop("docs")
    assert servers == {"far": far} and "'other'" in result.stderr
    assert "docs-value" not in str(docs["args"]) and "/nowhere" not in str(docs["args"])
    assert all(name.startswith("HEDGEROW_ENV_") for name in docs["env"])
    lines = user.run(docs["command"], *docs["args"], input="ping\n", cwd=user.mkdir("sub"),
                     env={**KEYS, "OPENAI_API_KEY": "provider-value", **docs["env"]}).stdout.splitlines()
    assert (lines[0], lines[-1]) == ("ping a b", "hello from ok.test") and len(web.requests) == 1
    inside = dict(line.split("=", 1) for line in lines[1:-1])
    assert set(inside) == {"PATH", "HOME", "USER", "LANG", "TERM", "SHELL", "PWD", "DOCS", "EMPTY", "HEDGEROW_POLICY"}
    assert (inside["DOCS"], inside["HOME"]) == ("docs-value", "/nowhere")


def test_a_carried_value_obeys_the_policy(user, web, ca):
    flags = ["--policy", user.write("p.yaml", "{network: [ok.test], env: {deny: [DENIED]},"
                                              " credentials: [{env: API, hosts: [ok.test]}]}")]
    result = user.sandbox(f'env; {CURL} -H "X-Key: $API" https://ok.test', *flags, "-e", "API", "-e", "DENIED",
                          env={"HEDGEROW_ENV_API": "real-value-0123456789", "HEDGEROW_ENV_DENIED": "denied-value",
                               "SSL_CERT_FILE": ca.path}, check=True)
    assert "real-value" not in result.stdout and "denied-value" not in result.stdout
    assert web.requests[0].headers["X-Key"] == "real-value-0123456789"


@pytest.mark.parametrize("server", [{}, {"command": "x", "args": "y"}, {"command": "x", "env": {"A B": "c"}},
                                    {"url": "https://ok.test", "headersHelper": "x"}])
def test_mcp_config_refuses_what_it_cannot_confine(user, server):
    user.write("p.yaml", "mcp_servers: [docs]")
    user.write("m.json", json.dumps({"mcpServers": {"docs": server}}))
    result = user.hedgerow("mcp-config", "--policy", "p.yaml", "m.json")
    assert (result.returncode, result.stdout) == (125, "") and "m.json:1: server 'docs'" in result.stderr


@pytest.mark.parametrize("form, settings", [
    ("reyn", {"sandbox": {"policy": {"allow_write_paths": ["{{workspace}}", "~/my notes", "/dev/kvm"]}}}),
    ("bakers", {"sandbox": {"allow_write": "~/my notes", "deny_read": ["/proc/1"]}}),
    ("srt", {"filesystem": {"allowWrite": [".", "~/my notes"], "denyRead": ["/proc/1"]},
             "credentials": {"files": [{"path": "~/my key", "mode": "deny"}],
                             "envVars": [{"name": "MY_TOKEN", "mode": "mask", "injectHosts": ["no.test"]}]}}),
    ("claude", {"permissions": {"additionalDirectories": ["~/my notes"], "deny": ["Read(//proc/1)"]}}),
])
def test_what_is_printed_runs_with_spaces_placeholders_and_paths_of_the_kernel(user, form, settings):
    user.mkdir("~/my notes")
    policy = Converted(user, form, settings)
    assert "is left out, since the sandbox has its own /proc" in policy.notes
    result = policy.run("touch here ~/my\\ notes/there")
    assert result.returncode == 0 and user.path("~/my notes/there").exists(), result.stderr


def test_claudes_permissions_are_converted_or_named(user, web):
    for name in ("deep/.env", "secrets/key", "README"):
        user.write(name, f"{name}\n")
    policy = Converted(user, "claude", {"sandbox": {}, "permissions": {
        "allow": ["WebFetch(domain:ok.test)", "WebFetch(domain:no.test)", "Bash(npm test)", "Edit(.vscode/**)"],
        "deny": ["Read(.env)", "Read(./secrets/**)", "Edit(/docs/**)", "WebFetch(domain:no.test)", "Bash(curl:*)"],
        "ask": ["Bash(git push:*)"]}})
    assert policy.run("cat deep/.env secrets/key README").stdout == "README\n"
    assert policy.writable("docs", "src") == ["src"] and policy.reachable("ok.test", "no.test") == ["ok.test"]
    assert all(name in policy.notes for name in ("Bash(npm test)", "Edit(.vscode/**)", "Bash(curl:*)", "ask has no"))
