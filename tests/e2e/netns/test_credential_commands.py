"""Credentials that a command on the host gives, and stand-ins that last."""
import json

import pytest

from support.intercepted import TOKEN, WITH_CREDENTIAL, Runner, authorizations

CURL = 'curl -sS -H "Authorization: Bearer $KEY" https://ok.test/'


@pytest.fixture
def runner(user, ca):
    return Runner(user, ca)


def policy(command, **more):
    return {"network": ["ok.test"], "credentials": [{"env": "KEY", "hosts": ["ok.test"], "command": command, **more}]}


def test_a_stand_in_outlasts_the_run_and_the_key_and_is_the_users_own(runner, subuid_user, ca, web):
    stored = runner.sh(WITH_CREDENTIAL, "echo $TOKEN", check=True).stdout.strip()
    newer = TOKEN[:-4] + "NEW1"
    runner.sh(WITH_CREDENTIAL, f"KEY={stored}; {CURL}", env={"TOKEN": newer}, check=True)
    assert authorizations(web) == [f"Bearer {newer}"]
    assert Runner(subuid_user, ca).sh(WITH_CREDENTIAL, "echo $TOKEN", check=True).stdout.strip() != stored


def test_the_command_runs_once_on_the_host_and_its_value_stays_outside(anyone, ca, web):
    anyone.write("~/bin/helper", f"#!/bin/sh\necho $PWD $1 ${{LIB:-none}} >> ~/calls; echo {TOKEN}\n", 0o755)
    anyone.write("helper", "#!/bin/sh\necho from-the-workspace\n", 0o755)
    env = {"PATH": f".:{anyone.workspace}:{anyone.env['PATH']}:{anyone.home}/bin", "LIB": anyone.workspace,
           "TOKEN": None}
    runner = Runner(anyone, ca)
    anyone.hedgerow("spec", *runner.flags(policy("helper token")), "--", "true", env=env, check=True)
    result = runner.sh(policy("helper token"), f"env; {CURL}; {CURL}", env=env, check=True)
    assert authorizations(web) == [f"Bearer {TOKEN}"] * 2 and TOKEN not in result.stdout and "KEY=ghp_" in result.stdout
    assert anyone.path("~/calls").read_text() == "/ token none\n"


def test_the_command_runs_again_after_its_lifetime(runner, web):
    values = ["first-value", "second-value-" + "that-is-much-longer" * 9]
    runner.user.write("~/value", values[0])
    web.routes["/"] = lambda handler: handler.reply(" ".join(authorizations(web)) + "\n")
    run = runner.popen(policy(["cat", "~/value"], lifetime="1ms"), "--", "sh", "-c", f"while read _; do {CURL}; done",
                       stdin=-1)

    def request():
        print(file=run.stdin, flush=True)
        return run.stdout.readline()

    answers = request()
    runner.user.write("~/value", values[1])
    answers += request()
    runner.user.path("~/value").unlink()
    assert "ended with status 1" in request() and "ended with status 1" in run.communicate()[1]
    assert authorizations(web) == [f"Bearer {value}" for value in values] and "-value" not in answers


@pytest.mark.parametrize("script, cause", [
    ("echo $TOKEN; echo $TOKEN >&2; exit 3", "ended with status 3"), ("true", "is empty"),
    ("echo $TOKEN; echo more", "line break"), ("yes $TOKEN", "more than 16 KiB"),
])
def test_a_failure_stops_the_run_and_shows_no_output(runner, script, cause):
    result = runner.sh(policy(["sh", "-c", script]), "echo ran")
    assert (result.returncode, result.stdout) == (125, "") and cause in result.stderr and TOKEN not in result.stderr


def test_nothing_that_a_sandbox_can_write_is_run(runner):
    user = runner.user
    inside = user.write("helper", f"#!/bin/sh\ntouch ~/ran; echo {TOKEN}\n", 0o755)
    outside = user.write("~/tools/helper", inside.read_text(), 0o755)
    user.run("ln", "-s", inside, user.home / "link", check=True)
    user.write("~/script", f"#!{inside}\n", 0o755)
    for command in ("./helper", [str(inside)], "~/link", "~/script", ["sh", str(inside)], ["sh", "-c", f". {inside}"]):
        result = runner.sh(policy(command), "true")
        assert result.returncode == 125 and "a sandbox could write" in result.stderr, command
    assert runner.sh(policy("~/tools/helper"), "true", "--allow-write", outside.parent).returncode == 125
    assert "not installed" in runner.sh(policy("helper"), "true").stderr
    assert runner.sh(policy("helper", optional=True), "echo ${KEY:-unset}", check=True).stdout == "unset\n"
    assert not user.path("~/ran").exists()
    runner.sh(policy("~/tools/helper"), "true", check=True)
    assert user.path("~/ran").exists()


def test_what_an_earlier_run_wrote_names_no_command_and_is_none(runner):
    user = runner.user
    user.write("~/other/helper", f"#!/bin/sh\necho {TOKEN}\n", 0o755)
    runner.sh(policy("~/other/helper"), "true", check=True)
    user.sandbox("echo 'touch ~/ran' >> helper", cwd="~/other", check=True)
    result = runner.sh(policy("~/other/helper"), "true")
    assert result.returncode == 125 and "hedgerow trust" in result.stderr

    written = json.dumps(policy(["sh", "-c", "touch ~/ran; echo value"]))
    user.sandbox(f"echo '{written}' > theirs.yaml", check=True)
    result = user.sandbox("true", "--policy", "theirs.yaml")
    assert result.returncode == 125 and not user.path("~/ran").exists()
    user.hedgerow("trust", "theirs.yaml", check=True)
    user.sandbox("true", "--policy", "theirs.yaml", check=True)
    assert user.path("~/ran").exists()


@pytest.mark.parametrize("name", ["~/work/helper", "$HOME/work/helper", "${HOME}/work/helper"])
def test_a_file_is_known_by_the_shells_names_for_the_home(runner, name):
    runner.user.write("helper", f"echo {TOKEN}\n")
    result = runner.sh(policy(["sh", "-c", f". {name}"]), "true")
    assert result.returncode == 125 and "a sandbox could write" in result.stderr


def test_no_variable_leads_it_to_what_a_run_wrote_in_another_project(runner):
    user = runner.user
    user.write("~/tools/helper", f"#!/usr/bin/env sh\necho $LIB $OWN > ~/given; echo {TOKEN}\n", 0o755)
    other = user.mkdir("~/other")
    user.sandbox("mkdir bin; printf '#!/bin/sh\\ntouch ~/ran; echo x' > bin/sh; chmod +x bin/sh", cwd=other, check=True)
    env = {"PATH": f"{other}/bin:{user.env['PATH']}", "LIB": other / "bin", "OWN": user.path("~/tools")}
    runner.run(policy("~/tools/helper"), "--", "/bin/true", env=env, check=True)
    assert not user.path("~/ran").exists() and user.path("~/given").read_text() == f"{env['OWN']}\n"
