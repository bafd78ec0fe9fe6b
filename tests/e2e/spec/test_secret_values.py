"""Inherited variables are judged by their values as well as their names."""
import base64
import json
import re
import zipfile

import pytest

JWT = "eyJhbGciOiJub25lIn0.eyJoaWRkZW4iOjF9.hidden"
SECRET = {
    "DATABASE_URL": ("postgres://u:hidden-1@h/d", "looks secret by its value: a password in a URL"),
    "JDBC": ("jdbc:mysql://h/d?user=u&password=hidden-2", "looks secret by its value: a password or key in a setting"),
    "REMOTE": ("https://hidden0123456789abcd@h/r.git", "looks secret by its value: a token in a URL"),
    "IDENTITY": (JWT, "looks secret by its value: a JWT"),
    "SIGNER": ("-----BEGIN PRIVATE" " KEY-----\nhidden\n", "looks secret by its value: a private key"),
    "FORGE": ("ghp_hidden0123456789", "looks secret by its value: a GitHub token"),
    "RSYNC_RSH": ("sshpass -p hidden-6 ssh", "looks secret by its value: a password or key in a setting"),
    "SSHPASS": ("hidden-3", "looks secret by its name"),
    "BW_SESSION": ("hidden-4", "looks secret by its name"),
    "OP_SESSION_acme": ("hidden-5", "looks secret by its name"),
}
ORDINARY = {"LS_COLORS": "di=01;34:*.key=01:*passwd=31:", "COMMIT": "38ec966f" * 5, "ORIGIN": "ssh://git@h:22/r.git",
            "XDG_SESSION_ID": "c2", "BRANCH": "sk-1234-fix-the-login-page", "CACHE_URL": "redis://h:6379/0"}
ENV = {name: value for name, (value, _) in SECRET.items()} | ORDINARY
SOURCES = {"PIP_INDEX_URL": "https://{}a.test/simple", "PIP_EXTRA_INDEX_URL": "https://{}a.test/ https://{}b.test/",
           "UV_INDEX": "own=https://{}a.test/", "UV_DEFAULT_INDEX": "https://{}a.test/",
           "npm_config_registry": "https://{}a.test/", "npm_config_@oauth:registry": "https://{}a.test/",
           "GOPROXY": "https://{}a.test,https://{}b.test|direct", "YARN_NPM_REGISTRY_SERVER": "https://{}a.test",
           "CARGO_REGISTRIES_KEYSTONE_INDEX": "sparse+https://{}a.test/"}


def inside(user, env, *flags):
    entries = user.hedgerow("run", *flags, "--", "env", "-0", env=env, check=True).stdout.split("\0")
    return {name: value for name, _, value in (entry.partition("=") for entry in entries) if name in env}


def reasons(user, env, *flags):
    text = user.hedgerow("explain", *flags, env=env, check=True).stdout
    assert not re.search("hidden[-0\n]", text) and JWT not in text
    return dict(re.findall(r"^#   (\S+) +(.*)$", text, re.MULTILINE))


def test_secrets_stay_out_and_explain_says_why(anyone):
    assert inside(anyone, ENV) == ORDINARY
    told = reasons(anyone, ENV, "--policy", anyone.write("p.yaml", f"env: {{set: {{FIXED: {JWT}}}}}"))
    assert {name: told[name] for name in SECRET} == {name: f"stays out: {why}" for name, (_, why) in SECRET.items()}
    assert {told[name] for name in ORDINARY} == {"enters: inherited"}


def test_secrets_enter_when_asked_for(user):
    assert inside(user, ENV, *(f"--env={name}" for name in SECRET)) == ENV
    for keys in ({"pass": list(SECRET)}, {"inherit": "all"}):
        assert inside(user, ENV, "--policy", user.write("p.yaml", json.dumps({"env": keys}))) == ENV


def test_a_secret_is_redacted_also_apart_from_its_value(user):
    user.write("found", "hidden-1 hidden-2 hidden0123456789abcd hidden-3 hidden-6\n")
    env, script = ENV | {"PIP_INDEX_URL": "https://u:hidden-6@h/"}, "cat found; echo $REMOTE $ORIGIN $PIP_INDEX_URL"
    assert user.sandbox(script, "-e", "REMOTE", env=env).stdout.count("hidden") == 6
    shown = user.sandbox(script, "-e", "REMOTE", "--redact", env=env).stdout
    assert shown.split() == ["[REDACTED]"] * 6 + [ORDINARY["ORIGIN"], "https://h/"]


@pytest.mark.parametrize("login", ["u:hidden-1@", "hidden0123456789abcd@"])
def test_package_sources_enter_without_their_logins(user, login):
    env = {name: value.replace("{}", login) for name, value in SOURCES.items()}
    assert inside(user, env) == {name: value.replace("{}", "") for name, value in SOURCES.items()}
    told = reasons(user, env)
    assert all(told[name].startswith("enters: inherited, with its login taken out") for name in env)
    assert inside(user, env, "-e", "GOPROXY")["GOPROXY"] == env["GOPROXY"]


def test_git_still_starts_with_settings_that_held_a_login(user):
    env = {"GIT_CONFIG_COUNT": 2, "GIT_CONFIG_KEY_0": "http.extraheader",
           "GIT_CONFIG_VALUE_0": "Authorization: Basic dTpw",
           "GIT_CONFIG_KEY_1": "url.https://u:pw@h/.insteadof", "GIT_CONFIG_VALUE_1": "own:"}
    listed = user.sandbox("git config --list", env=env, check=True).stdout.splitlines()
    assert listed[-2:] == ["http.extraheader=", "url.https://h/.insteadof=own:"]


def test_pip_asks_the_private_index_and_both_remedies_log_in(user, web, ca):
    wheel = user.write("~/own-1-py3-none-any.whl", b"")
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("own-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: own\nVersion: 1\n")
        archive.writestr("own-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    login = "Basic " + base64.b64encode(b"u:hidden-1").decode()
    web.routes[f"/{wheel.name}"] = lambda handler: handler.reply(wheel.read_bytes())
    web.routes["/simple/own/"] = lambda handler: handler.reply(
        f'<a href="/{wheel.name}">own</a>', headers={"Content-Type": "text/html"},
        status=200 if handler.headers["Authorization"] == login else 403)
    env = {"PIP_INDEX_URL": "https://u:hidden-1@ok.test/simple", "PIP_CERT": ca.path, "SSL_CERT_FILE": ca.path,
           "INDEX_TOKEN": "hidden-1"}
    script = "env; /usr/bin/python3 -m pip download -q --no-cache-dir --disable-pip-version-check own"

    def download(*flags):
        return user.sandbox(script, "--allow", "ok.test", "--allow-read", ca.path, *flags, env=env)

    result = download()
    assert result.returncode == 1 and "hedgerow: passed without their logins" in result.stderr
    assert [(request.path, request.headers["Authorization"]) for request in web.requests] == [("/simple/own/", None)]
    result = download("-e", "PIP_INDEX_URL")
    assert (result.returncode, result.stderr) == (0, "")
    result = download("--policy", user.write("p.yaml", "credentials: [{env: INDEX_TOKEN, hosts: [ok.test]}]"))
    assert (result.returncode, result.stderr) == (0, "") and "hidden-1" not in result.stdout
