"""Paths that the user types, in a folder where a container could plant a link or a pipe."""
import subprocess

import pytest

from testhost.images import busybox

WRITERS = ["export -o PATH c", "save -o PATH busybox", "commit --iidfile PATH c",
           "run --rm --cidfile PATH busybox true", "run --rm --pidfile PATH busybox true",
           "run --rm --conmon-pidfile PATH busybox true", "save --format oci-dir -o PATH busybox",
           "spec --bundle PATH busybox"]
READERS = ["import PATH", "load -i PATH", "build PATH", "build -f PATH empty", "rm --cidfile PATH", "audit PATH",
           "convert --from srt PATH", "run --rm --env-file PATH busybox true", "pull --authfile PATH ok.test/a"]
LOGS = ["run --rm --audit-log PATH busybox true", "build --audit-log PATH empty"]


@pytest.fixture
def planted(user):
    user.write("~/private/file", "mine")
    user.mkdir("project")
    user.mkdir("empty")
    user.hedgerow("run", "--name", "c", "-v", "./project:/work", "-w", "/work", busybox(user), "sh", "-ec",
                  "ln -s $0 folder; ln -s $0/file file; mkfifo pipe; mkdir layout; ln -s $0 layout/blobs",
                  user.path("~/private"), check=True)
    yield
    assert {path.name: path.read_text() for path in user.path("~/private").iterdir()} == {"file": "mine"}


def attempt(user, line, path):
    return user.hedgerow(*line.replace("PATH", path).split(), timeout=20)


def assert_refused(user, lines, path, text):
    for line in lines:
        result = attempt(user, line, path)
        assert result.returncode == 125 and text in result.stderr, result


def test_no_planted_link_is_followed(user, planted):
    assert_refused(user, WRITERS + READERS + LOGS + ["run --rm -v ./PATH:/x busybox true"], "project/file", "the link")
    assert_refused(user, WRITERS + LOGS + ["learn -o PATH -- true"], "project/folder/new", "the link")
    assert_refused(user, ["save --format oci-dir -o PATH busybox"], "project/layout", "links")


def test_no_planted_pipe_is_waited_for(user, planted):
    assert_refused(user, WRITERS + READERS + LOGS, "project/pipe", "while a sandboxed command could write")
    user.write("project/Dockerfile", "FROM busybox\n")
    user.run("mv", "project/pipe", "project/.dockerignore", check=True)
    assert_refused(user, ["build PATH"], "project", "not a regular file")


def test_the_user_s_own_links_and_pipes_are_used(user, planted):
    user.run("sh", "-ec", "ln -s project own; mkfifo pipe", check=True)
    for number, line in enumerate(WRITERS):
        assert attempt(user, line, f"own/{number}").returncode == 0 and user.path(f"project/{number}").stat().st_size
    for line in ("import own/0", "load -i own/1", "load -i own/6"):
        user.hedgerow(*line.split(), check=True)
    writer = user.popen("hedgerow", "save", "-o", "pipe", "busybox", stdout=subprocess.DEVNULL)
    assert "Loaded image" in user.hedgerow("load", "-i", "pipe", check=True).stdout and writer.wait() == 0
    user.run("bash", "-ec", "hedgerow load -i <(hedgerow save -o /dev/stdout busybox); wait $!", check=True)
