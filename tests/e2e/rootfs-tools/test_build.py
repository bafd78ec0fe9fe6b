"""build, with the real buildah."""
import json

import pytest

from support.clients import ENGINES, out
from support.host_programs import layer_with
from testhost.images import busybox, busybox_layer, shared_file

STAGES = """ARG BASE=absent
FROM $BASE AS first
ARG WORD
RUN echo $WORD > /word && rm /bin/vi && wget -qO /page http://ok.test && chown app /page
FROM first AS wanted
SHELL ["/bin/sh", "-ec"]
ADD --chown=app http://ok.test/added /added
COPY --chown=app . /src/
USER app
RUN touch /tmp/made; cat $APT_CONFIG < /dev/null
CMD cat /word /page /added; ls /src; env | grep APT
FROM never-needed
"""


@pytest.mark.parametrize("who", ["user", "subuid_user", "root"])
def test_a_build_starts_from_the_store_and_ends_there(request, who, web):
    user = request.getfixturevalue(who)
    busybox(user)
    user.write("recipes/Dockerfile.app", STAGES)
    for name, text in {"kept": "", "left": "", ".dockerignore": "left\n"}.items():
        user.write(f"app/{name}", text)
    printed = out(user, "build", "-t", "app:local", "-t", "other", "-f", "recipes/Dockerfile.app", "--target", "wanted",
                  "--build-arg", "BASE=busybox", "--build-arg", "WORD", "--label", "a=b", "--iidfile", "id",
                  "--allow", "ok.test", "app", env={"WORD": "word"})
    [shown] = json.loads(out(user, "inspect", "other"))
    assert printed.endswith(shown["Id"] + "\n") and user.path("id").read_text() == "sha256:" + shown["Id"]
    assert ("APT::Sandbox::User" in printed) == (who == "user")
    assert (shown["Labels"]["a"], shown["User"]) == ("b", "app")
    assert user.hedgerow("run", "--rm", "app:local").stdout == "word\n" + "hello from ok.test\n" * 2 + "kept\n"
    assert out(user, "run", "--rm", "other", "stat", "-c", "%U", "/page", "/tmp/made") == "app\napp\n"


@pytest.mark.parametrize("step", ["RUN wget -qO- http://ok.test", "ADD http://ok.test/file /"])
def test_steps_are_under_the_host_rules(user, web, step):
    busybox(user)
    user.write("Dockerfile", f"FROM busybox\n{step}\n")
    result = user.hedgerow("build", "-t", "app")
    assert result.returncode != 0 and "hedgerow: refused ok.test (no rule; add --allow ok.test)" in result.stderr
    assert not web.requests and user.hedgerow("image", "exists", "app").returncode == 1
    user.write("~/.config/hedgerow/policy.yaml", "network: {allow: [ok.test]}\n")
    assert out(user, "build", "-q", "-t", "app") == out(user, "inspect", "-f", "{{.Id}}", "app") and web.requests


def test_steps_are_cached_until_a_prune(subuid_user, web):
    user = subuid_user
    out(user, "import", shared_file(busybox_layer()), "busybox")
    user.write("Containerfile", "FROM busybox\nRUN wget -qO /page http://ok.test\n")
    counts = []
    for words in ([], [], ["--no-cache"]):
        out(user, "build", "--allow", "ok.test", *words)
        counts.append(len(web.requests))
    out(user, "image", "prune", "-f")
    assert counts == [1, 1, 2]
    assert not [*user.path("~/.local/share/hedgerow/images").glob("builds/*"),
                *user.path("~/.local/share/hedgerow/images/work").iterdir()]


def test_a_build_gets_nothing_else_of_the_host(user):
    busybox(user)
    private = user.write("~/private/Dockerfile", "FROM busybox\n")
    user.run("ln", "-s", private, "Dockerfile", check=True)
    assert "No such file" in user.hedgerow("build").stderr
    user.write("~/.config/hedgerow/policy.yaml", "filesystem: {allow_read: [~/private]}\nenv: {pass: [WORD]}\n")
    look = f"FROM busybox\nRUN ls /proc/*/root{private}; cat /proc/*/environ; true"
    result = user.hedgerow("build", "-f", "-", input=look, env={"WORD": "from-the-host"}, check=True)
    assert "PATH=" in result.stdout and "from-the-host" not in result.stdout
    assert not [line for line in result.stdout.splitlines() if line.startswith("/proc") and "private" in line]
    assert "buildah package" in user.run("sh", "-c", "h=$(command -v hedgerow); PATH=/none $h build").stderr


@pytest.mark.parametrize("ignore", ["Dockerfile.containerignore", "Dockerfile.dockerignore"])
def test_the_ignore_file_is_that_of_the_dockerfile(user, ignore):
    busybox(user)
    for name, text in {"Dockerfile": "FROM busybox\nCOPY *.txt /src/\n", "kept.txt": "", "private.txt": "",
                       ignore: "private.txt\n", "Containerfile.dockerignore": ""}.items():
        user.write(name, text)
    out(user, "build", "-t", "app", "--env", "WORD", env={"WORD": "word"})
    assert out(user, "run", "--rm", "app", "sh", "-c", "ls /src; echo $WORD") == "kept.txt\nword\n"


def test_no_link_leads_out_of_a_folder_that_is_named_through_a_link(user):
    busybox(user)
    user.mkdir("real")
    user.run("ln", "-s", "real", "app", check=True)
    user.run("ln", "-s", user.write("outside", "FROM busybox\n"), "real/Dockerfile", check=True)
    assert user.hedgerow("build", "-f", "app/Dockerfile", "app").returncode == 125
    out(user, "build", "-f", "outside", "app")


def test_an_ignore_file_that_cannot_be_read_is_not_taken_for_none(user):
    busybox(user)
    for name, text in {"app/Dockerfile": "FROM busybox\nCOPY . /src/\n", "app/private": "", "list": "*\n!list"}.items():
        user.write(name, text)
    user.run("ln", "-s", "../list", "app/.dockerignore", check=True)
    result = user.hedgerow("build", "-t", "app", "app")
    assert result.returncode == 125 and ".dockerignore" in result.stderr
    user.run("sh", "-ec", "mv list app; ln -sf list app/.dockerignore", check=True)
    out(user, "build", "-t", "app", "app")
    assert out(user, "run", "--rm", "app", "ls", "/src") == "list\n"


def test_method_and_path_rules_hold_in_a_build(user, web, ca):
    busybox(user)
    user.write("~/.config/hedgerow/policy.yaml", "network: {allow: [{host: ok.test, paths: [/open], methods: [GET]}]}")
    user.write("Dockerfile", """FROM busybox
RUN wget -q http://ok.test/open; wget -q http://ok.test/closed; wget -qO- --post-data a http://ok.test/open; true
ADD https://ok.test/open /added
ADD https://ok.test/secret /added
""")
    result = user.hedgerow("build", env={"SSL_CERT_FILE": ca.path})
    assert [(request.method, request.path, request.port) for request in web.requests] == [
        ("GET", "/open", 80), ("GET", "/open", 443)], result.stderr
    assert result.returncode != 0 and all(f"refused {request}" in result.stderr for request in (
        "GET ok.test/closed", "POST ok.test/open", "GET ok.test/secret"))


def test_steps_trust_the_run_s_ca_and_the_image_keeps_nothing_of_it(user, web, ca):
    busybox(user, layer_with("curl", hedgerow=False))
    user.write("policy.yaml", "network: {allow: [{host: ok.test, paths: [/open]}]}")
    user.write("Dockerfile", "FROM busybox\nUSER app\nRUN curl -fsS https://ok.test/open > /tmp/page\n")
    out(user, "build", "-t", "app", "--layers=false", "--policy", "policy.yaml", env={"SSL_CERT_FILE": ca.path})
    assert out(user, "run", "--rm", "app", "sh", "-c", "cat /tmp/page; ! env | grep /dev/") == "hello from ok.test\n"
    out(user, "create", "--name", "c", "app", "true")
    assert "hedgerow-ca" not in user.run("sh", "-c", "hedgerow export c | tar t", check=True).stdout


def test_only_under_an_engine_s_name_does_localhost_stand_for_a_stored_short_name(user):
    busybox(user, name="docker.io/library/base:1")
    user.write("Dockerfile", "FROM localhost/base:1\n")
    assert "image not known" in user.hedgerow("build").stderr
    assert "the stored docker.io/library/base:1" in user.run(ENGINES / "podman", "build", check=True).stderr
