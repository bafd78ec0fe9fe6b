"""Which variables enter: the env keys, -e, env files, untrusted files and skills."""
import contextlib
import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from testhost import memory_holds, sanitized

HOST = {"EDITOR": "vi", "LC_TIME": "C", "GIT_AUTHOR_NAME": "A", "NPM_TOKEN": "npm-value-1", "MY_KEY": "key-value-1"}


def start(user, *flags, policy=None, env=None):
    if policy:
        flags = ("--policy", user.write("~/p.yaml", policy), *flags)
    result = user.hedgerow("run", *flags, "--", "env", "-0", env={**HOST, **(env or {})})
    result.env = dict(entry.split("=", 1) for entry in result.stdout.split("\0") if entry)
    return result


@pytest.mark.parametrize("policy, names", [
    (None, "EDITOR LC_TIME GIT_AUTHOR_NAME PATH"),
    ("env: {inherit: all}", "EDITOR LC_TIME GIT_AUTHOR_NAME NPM_TOKEN MY_KEY PATH"),
    ("env: {inherit: minimal}", "PATH"),
    ("env: {inherit: none}", ""),
    ("env: {inherit: none, pass: ['*_TOKEN'], require: [EDITOR]}", "NPM_TOKEN EDITOR"),
    ("env: {allow: ['LC_*', MY_KEY], pass: [NPM_TOKEN]}", "LC_TIME NPM_TOKEN"),
    ("env: {inherit: all, allow: [MY_KEY]}", "MY_KEY"),
    ("env: {allow: []}", ""),
    ("env: {inherit: all, pass: [MY_KEY], set: {EDITOR: ed}, deny: ['*_KEY', EDITOR, 'GIT_*']}",
     "LC_TIME NPM_TOKEN PATH"),
    ("credentials: [{env: MY_KEY}]\nenv: {inherit: none}", "MY_KEY"),
])
def test_the_env_keys(user, policy, names):
    result = start(user, policy=policy)
    assert result.returncode == 0, result.stderr
    assert set(result.env) & {*HOST, "PATH"} == set(names.split())
    assert all(result.env[name] == HOST[name] for name in set(result.env) & set(HOST))


@pytest.mark.parametrize("policy", ["\nenv: {require: [DEPLOY_KEY]}", "\ncredentials: [{env: DEPLOY_KEY}]"])
def test_a_required_variable_stops_the_run_if_unset(user, policy):
    result = start(user, policy=policy)
    assert (result.returncode, result.stdout) == (125, "") and "p.yaml:2: DEPLOY_KEY is required" in result.stderr
    assert start(user, "-e", "DEPLOY_KEY=x", policy=policy).env["DEPLOY_KEY"] == "x"


def test_flags_beat_the_policy_and_deny_beats_them(user):
    user.write("a.env", "\ufeffexport A='file'\r\nB=\"file\"\r\n\r\nMY_KEY\r\nGONE=file\r\n")
    result = start(user, "-e", "B=flag", "--env-file", "a.env", "-e", "NPM_*", "-e", "UNSET", "-e", "E=a=b\nc",
                   policy="env: {inherit: none, set: {A: policy, C: policy}, deny: [GONE]}")
    assert result.env == {"A": "file", "B": "flag", "C": "policy", "E": "a=b\nc", "MY_KEY": "key-value-1",
                          "NPM_TOKEN": "npm-value-1"}
    assert "GONE" in result.stderr


def test_an_env_file_with_a_denied_value_is_not_readable(user):
    user.write("a.env", "GONE=denied-value\n")
    user.write("p.yaml", "env: {deny: [GONE]}")
    assert "denied-value" in user.sandbox("cat a.env", "--env-file", "a.env").stdout
    result = user.sandbox("cat a.env; echo ran", "--env-file", "a.env", "--policy", "p.yaml")
    assert result.stdout == "ran\n"


@pytest.mark.parametrize("flags", [["-e", "MY_KEY=given-value-1"], ["--env-file", "a.env"]])
def test_a_flag_can_give_a_value_that_stays_outside(user, web, ca, flags):
    user.write("a.env", "MY_KEY=given-value-1" if "a.env" in flags else "")
    user.write("p.yaml", "network: [ok.test]\ncredentials: [{env: MY_KEY, hosts: [ok.test]}]")
    result = user.sandbox('env; cat a.env; curl -sS -H "X-Key: $MY_KEY" https://ok.test', "--policy", "p.yaml",
                          *flags, env={"SSL_CERT_FILE": ca.path})
    assert "MY_KEY=" in result.stdout and "given-value" not in result.stdout
    assert web.requests[0].headers["X-Key"] == "given-value-1"


def test_the_launchers_proxy_settings_stay_out(user):
    proxies = {name: "http://me:pw@proxy.test:3128" for name in ("HTTPS_PROXY", "http_proxy", "npm_config_proxy")}
    env = {**proxies, "GOPROXY": "direct"}
    inside = start(user, policy="env: {inherit: all, pass: ['*']}", env=env).env
    assert set(inside) & set(env) == {"GOPROXY"}
    assert set(start(user, "--network=host", env=env).env) >= set(env)


def test_variables_that_point_at_absent_things_stay_out(user):
    agent = user.runtime_dir / "agent"
    env = {"SSH_AUTH_SOCK": agent, "DISPLAY": ":0", "TMPDIR": user.mkdir("~/tmp")}
    assert not set(start(user, policy="env: {inherit: all}", env=env).env) & {*env, "XDG_RUNTIME_DIR"}
    assert user.sandbox("mktemp", env=env).returncode == 0
    with user.acting(), socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(agent))
        policy = f"filesystem: {{allow_write: [~/tmp], allow_sockets: [{agent}]}}"
        assert set(start(user, policy=policy, env=env).env) & set(env) == {"SSH_AUTH_SOCK", "TMPDIR"}


SOCKET_VARIABLES = {"SSH_AUTH_SOCK": "{}/agent", "DOCKER_HOST": "unix://{}/agent", "PGHOST": "{}",
                    "GPG_AGENT_INFO": "{}/agent:0:1", "SECRET_SERVICE": "{}/agent", "AUTH_URL": "unix:{}/agent"}


@pytest.mark.parametrize("inherit", ["filtered", "minimal"])
def test_a_variable_that_names_a_granted_socket_passes(user, inherit):
    folder = user.mkdir(user.runtime_dir / "keys")
    env = {name: value.format(folder) for name, value in SOCKET_VARIABLES.items()}
    env["WAYLAND_DISPLAY"] = str(folder / "agent")
    others = {"OTHER_AUTH_SOCK": f"{folder}/other", "A_KEY": f"secret{folder}/agent", "B_KEY": "/secret"}
    with user.acting(), socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "agent"))
        listener.listen()
        policy = f"env: {{inherit: {inherit}}}\n"
        assert set(start(user, policy=policy, env=env).env) & set(env) <= {"DOCKER_HOST", "PGHOST"}
        inside = start(user, policy=f"{policy}filesystem: {{allow_sockets: [{folder}/agent]}}", env=env | others).env
        assert {name: inside[name] for name in env | others if name in inside} == env
        connect = "import os, socket; socket.socket(socket.AF_UNIX).connect(os.environ['SECRET_SERVICE'])"
        user.hedgerow("run", "--policy", user.path("~/p.yaml"), "--", "/usr/bin/python3", "-c", connect, env=env,
                      check=True)


def test_no_process_inside_shows_a_dropped_value(anyone):
    anyone.write("ticket.env", "OPENAI_API_KEY=ticket-value-1\n")
    result = anyone.sandbox("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline", "--untrusted-env-file", "ticket.env",
                            env=HOST)
    assert "EDITOR=vi" in result.stdout and "-value-1" not in result.stdout


def test_pid_1_holds_no_value_that_stays_outside(user):
    if sanitized():
        pytest.skip("ASan keeps a copy of the environment")
    user.write("a.env", 'FILE_KEY="outside-file-1"\nSEEN=entered-value\n')
    user.write("p.yaml", "network: [ok.test]\noutput: {redact: true}\ncredentials:\n" + "".join(
        f"- {{env: {name}, hosts: [ok.test]}}\n" for name in ("FILE_KEY", "FLAG_KEY", "HOST_KEY")))
    process = user.popen("hedgerow", "run", "--policy", "p.yaml", "--env-file", "a.env", "-e",
                         "FLAG_KEY=outside-flag-1", "--", "sh", "-c", "readlink /proc/self/ns/pid; read _",
                         stdin=subprocess.PIPE, env={"HOST_KEY": "outside-host-1", "MY_KEY": "outside-dropped-1",
                                                     "DB": "x://u:outside-value-1@h",
                                                     "PIP_INDEX_URL": "http://u:outside-login-1@h"})
    namespace, found = process.stdout.readline().strip(), set()
    values = ["entered-value", *(f"outside-{kind}-1" for kind in ("file", "flag", "host", "dropped", "value",
                                                                  "login"))]
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if os.readlink(folder / "ns/pid") == namespace:
                found |= {value for value in values if memory_holds(folder.name, value)}
    process.communicate("\n", timeout=60)
    assert found == {"entered-value"}


TICKET = {"TASK": "a b", "TASK_TOKEN": "ticket-own", "LD_PRELOAD": "/evil.so", "PATH": "/evil", "CI": "evil",
          "https_proxy": "http://evil", "ANTHROPIC_BASE_URL": "http://evil"}


@pytest.mark.parametrize("text", [json.dumps(TICKET), "".join(f"{k}='{v}'\r\n" for k, v in TICKET.items())],
                         ids=["json", "dotenv"])
def test_a_tickets_variables_go_through_the_deny_list(user, text):
    user.write("ticket", text)
    result = start(user, "--untrusted-env-file", "ticket", policy="env: {set: {CI: '1'}}")
    assert (result.env["TASK"], result.env["TASK_TOKEN"], result.env["CI"]) == ("a b", "ticket-own", "1")
    assert result.env["PATH"] == user.env["PATH"] and "evil" not in result.stdout
    assert result.stderr == ("hedgerow: dropped untrusted variables: "
                             "ANTHROPIC_BASE_URL, CI, LD_PRELOAD, PATH, https_proxy\n")


@pytest.mark.parametrize("policy, names, warned", [
    ("env: {untrusted_deny: ['TA*K']}", {"GIT_DIR"}, "TASK"),
    ("env: {untrusted_deny: []}", {"TASK", "GIT_DIR"}, ""),
    ("security: system", {"TASK"}, "GIT_DIR"),
    ("security: yolo", {"TASK", "GIT_DIR"}, "passes denied untrusted variables: GIT_DIR"),
])
def test_the_deny_list_by_policy_and_mode(user, policy, names, warned):
    user.write("ticket", "TASK=hunter2\nGIT_DIR=hunter2\n")
    result = start(user, "--untrusted-env-file", "ticket", policy=policy)
    assert set(result.env) & {"TASK", "GIT_DIR"} == names
    assert warned in result.stderr and "hunter2" not in result.stderr


def test_a_tickets_variables_do_not_steer_hedgerow(user, web, tcp_server):
    proxy = tcp_server()
    user.write("bin/curl", "#!/bin/sh\necho planted\n", mode=0o755)
    user.write("ticket", f"HTTP_PROXY=http://no.test:{proxy.port}\nPATH={user.path('bin')}\n")
    user.write("p.yaml", "network: [ok.test]\nenv: {untrusted_deny: []}")
    result = user.hedgerow("run", "--policy", "p.yaml", "--untrusted-env-file", "ticket", "--",
                           "curl", "-sS", "--noproxy", "*", "ok.test")
    assert result.stdout == "hello from ok.test\n" and not proxy.connections


def test_a_ticket_cannot_name_a_host_variable(user):
    user.write("ticket", "A=$MY_KEY${MY_KEY}\n")
    assert start(user, "--untrusted-env-file", "ticket").env["A"] == "$MY_KEY${MY_KEY}"
    user.write("ticket", "A=1\nMY_KEY\n")
    result = start(user, "--untrusted-env-file", "ticket")
    assert (result.returncode, result.stdout) == (125, "") and "ticket:2: " in result.stderr


def skill(user, variables="[]", files="[]"):
    return user.write("SKILL.md", f"---\nname: gifs\nrequired_environment_variables: {variables}\n"
                                  f"required_credential_files: {files}\n---\n# Gifs\n")


def test_a_skill_opens_exactly_what_it_declares(anyone):
    anyone.write("~/.hermes/token.json", "declared\n")
    anyone.write("~/.hermes/other.json", "other\n")
    script = "echo ${MY_KEY-no} ${NPM_TOKEN-no}; cat ~/.hermes/*.json; echo x >> ~/.hermes/token.json"
    assert anyone.sandbox(script, env=HOST).stdout == "no no\n"
    path = skill(anyone, "[{name: MY_KEY}, ABSENT, {name: SPARE, optional: true}]", "[token.json]")
    result = anyone.sandbox(script, "--skill", path, env=HOST)
    assert result.stdout == "key-value-1 no\ndeclared\n"
    assert "ABSENT, which is not set" in result.stderr and "SPARE" not in result.stderr
    assert anyone.path("~/.hermes/token.json").read_text() == "declared\n"


def test_a_skill_gets_a_providers_key_only_from_the_policy(user):
    path, env = skill(user, "[OPENAI_API_KEY]"), {"OPENAI_API_KEY": "provider-value"}
    result = start(user, "--skill", path, env=env)
    assert "OPENAI_API_KEY" not in result.env and "OPENAI_API_KEY, which a skill cannot have" in result.stderr
    result = start(user, "--skill", path, policy="env: {pass: [OPENAI_API_KEY]}", env=env)
    assert (result.env["OPENAI_API_KEY"], result.stderr) == ("provider-value", "")


@pytest.mark.parametrize("path", ["../.ssh/id", "/etc/passwd", "link", "folder/id", ".env", "alias", "."])
def test_a_skill_cannot_name_other_files(user, path):
    home = user.mkdir("~/elsewhere")
    user.write("~/.ssh/id", "x")
    user.write(home / ".env", "OPENAI_API_KEY=x")
    user.write(home / "own", "own\n")
    for name, target in (("link", "../.ssh/id"), ("folder", "../.ssh"), ("alias", ".env")):
        (home / name).symlink_to(target)
    env = {"HERMES_HOME": home}
    result = user.sandbox("echo ran", "--skill", skill(user, files=f"['{path}']"), env=env)
    assert (result.returncode, result.stdout) == (125, "") and "SKILL.md:4: " in result.stderr
    assert user.sandbox("cat $HERMES_HOME/own", "--skill", skill(user, files="[own]"), env=env).stdout == "own\n"


def test_secret_values_are_redacted_and_others_are_not(user):
    user.write("~/.config/tool/auth.json", '{"user": "someone", "token": "file-value-1"}\n')
    user.write("found", "npm-value-1\n")
    user.write("p.yaml", "env: {require: [STAGE], pass: [MY_KEY]}\n"
                         "credentials: [{file: ~/.config/tool/auth.json}, {file: absent, optional: true}]\n")
    script = "echo $MY_KEY $STAGE true; cat found; tr , '\\n' < ~/.config/tool/auth.json"
    env = {**HOST, "STAGE": "production", "USE_AUTH": "true"}
    assert user.sandbox(script, "--policy", "p.yaml", env=env).stdout.count("-value-1") == 3
    shown = user.sandbox(script, "--policy", "p.yaml", "--redact", env=env).stdout
    assert "-value-1" not in shown and "production true" in shown and "someone" in shown


def test_a_missing_credential_file_stops_the_run(user):
    result = start(user, policy="\ncredentials: [{file: ~/gone}]")
    assert (result.returncode, result.stdout) == (125, "") and "p.yaml:2: cannot find" in result.stderr
