"""git over https with only a stand-in inside."""
import json

import pytest
from support.intercepted import TOKEN, authorizations
from testhost import images
from testhost.daemons import GIT_IDENTITY
from testhost.network import SERVER4

OTHER_TOKEN = "glpat-0therR3alT0kenValue01"


@pytest.fixture
def run(user, ca, dns, forge):
    for host in ("github.com", "gitlab.com"):
        dns.set(host, SERVER4)
    forge.create("acme/app")
    forge.logins = {("x-access-token", TOKEN), ("oauth2", OTHER_TOKEN)}
    return lambda script, *flags, **env: user.sandbox(script, *flags,
                                                      env={"SSL_CERT_FILE": ca.path, **GIT_IDENTITY, **env})


def push(host):
    return (f"git clone -q https://{host}/acme/app.git {host} && git -C {host} commit -q --allow-empty -m {host} && "
            f"git -C {host} push -q")


@pytest.mark.parametrize("github, gitlab", [("GITHUB_TOKEN", "GITLAB_TOKEN"), ("GH_TOKEN", "GITLAB_ACCESS_TOKEN"),
                                            ("GITHUB_PERSONAL_ACCESS_TOKEN", "GL_TOKEN")])
def test_both_presets_push_with_no_token_inside(run, forge, github, gitlab):
    result = run(f"{push('github.com')} && {push('gitlab.com')} && env", "--preset=github", "--preset=gitlab",
                 **{github: TOKEN, gitlab: OTHER_TOKEN})
    assert forge.git("acme/app", "log", "--format=%s", "main").split() == ["gitlab.com", "github.com", "first"]
    assert f"{github}=ghp_" in result.stdout and TOKEN not in result.stdout and OTHER_TOKEN not in result.stdout


def test_with_no_token_a_clone_works_and_a_push_says_why_in_place_of_asking(run, user, ca, forge, web):
    terminal = user.terminal("hedgerow", "run", "--preset=github", "--", "sh", "-c", push("github.com"),
                             env={**GIT_IDENTITY, "GIT_SSL_CAINFO": user.write("ca.pem", ca.path.read_text())})
    terminal.expect("git has no login for github.com; export GH_TOKEN")
    assert terminal.process.wait(30) == 128
    assert user.path("github.com/README").exists() and not any(authorizations(web))


def test_a_policy_serves_another_forge_and_keeps_the_users_own_variables(run, user, forge):
    forge.logins = {("ann", TOKEN)}
    credential = {"env": "FORGE", "hosts": ["**.ok.test"], "git_user": "ann"}
    policy = user.write("~/policy.yaml", json.dumps({"network": ["**.ok.test"], "credentials": [credential]}))
    result = run(f"{push('ok.test')} && {push('git.ok.test')} && git config a.b && git config c.d", "--policy", policy,
                 FORGE=TOKEN, GIT_CONFIG_COUNT=1, GIT_CONFIG_KEY_0="a.b", GIT_CONFIG_VALUE_0="counted",
                 GIT_CONFIG_PARAMETERS="'c.d=passed'")
    assert result.stdout == "counted\npassed\n", result.stderr
    policy.write_text(json.dumps({"credentials": [{**credential, "git_user": "ann; id"}]}))
    assert "is not a user's name" in run("true", "--policy", policy).stderr


def test_one_line_gives_the_preset_the_token_of_a_host_command(run, user, forge):
    gh = user.write("~/tools/gh", f"#!/bin/sh\necho {TOKEN}\n", 0o755)
    policy = user.write("~/policy.yaml", "credentials:\n  - {env: GH_TOKEN, command: gh auth token}\n")
    result = run(push("github.com"), "--policy", policy, "--preset=github", PATH=f"{gh.parent}:{user.env['PATH']}")
    assert forge.git("acme/app", "log", "-1", "--format=%s", "main") == "github.com\n", result.stderr


def test_git_in_an_image_pushes(run, user, ca, forge):
    links = images.tar(*(images.link(name, f"usr/{name}") for name in ("lib", "lib64")))
    result = user.hedgerow("run", "--rm", "--preset=github", "-v", "/usr:/usr:ro", images.busybox(user, links), "sh",
                           "-c", "git config --global user.name a; git config --global user.email a@ok.test; "
                           + push("github.com"), env={"SSL_CERT_FILE": ca.path, "GH_TOKEN": TOKEN})
    assert forge.git("acme/app", "log", "-1", "--format=%s", "main") == "github.com\n", result.stderr
