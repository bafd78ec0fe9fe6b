"""Path rules mean the same in a volume as on the host's files."""
import os
from subprocess import PIPE

import pytest

from support.files import held, make_repository, on_host, policy
from testhost import wait_until
from testhost.images import busybox


class Place:
    """Runs scripts in ~/work, as the workspace or as a volume."""

    def __init__(self, user, kind):
        self.user = user
        self.words = {"workspace": ["--"], "second view": ["-v", ".:/mnt", "-w", "/mnt", "--"],
                      "image": ["--rm", "-i", "-v", ".:/work", "-w", "/work", "busybox"]}[kind]
        if kind == "image":
            busybox(user)

    def succeeding(self, commands, *flags):
        script = "\n".join(f"({command}) >&2 && echo {number}" for number, command in enumerate(commands))
        result = self.user.hedgerow("run", *flags, *self.words, "sh", "-c", script + "\ntrue", check=True)
        return [commands[int(number)] for number in result.stdout.split()]


@pytest.fixture(params=["workspace", "second view", "image"])
def place(request, anyone):
    return Place(anyone, request.param)


def test_one_policy_serves_every_kind_of_run(place):
    user = place.user
    for name in (".env", "a/b/.env", "docs/page", "docs/open/page", "~/data/file", "~/other"):
        user.write(name, "content\n")
    flags = policy(user, filesystem={"workspace": ".", "deny_read": ["**/.env", "~/other"], "deny_write": ["docs"],
                                     "allow_write": ["docs/open"], "allow_read": ["~/data", "/usr"]})
    allowed = ["grep -q . docs/page", "echo > docs/open/page", "echo > a/b/new", f"grep -q . {user.home}/data/file"]
    assert place.succeeding([*allowed, "grep -q . .env", "grep -q . a/b/.env", "echo > docs/page", "mv a/b a/c",
                             f"echo > {user.home}/data/file", f"grep -q . {user.home}/other"], *flags) == allowed


def test_no_git_hook_is_left_unless_the_policy_grants_it(place):
    user = place.user
    make_repository(user)
    plant = ["printf '#!/bin/sh\\ntouch ran\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
             "printf '[core]\\nfsmonitor = touch ran\\n' >> .git/config", "mkdir .vscode; echo {} > .vscode/tasks.json"]
    assert place.succeeding(["echo more >> README", *plant])[0] == "echo more >> README"
    on_host(user, "git commit -qam second")
    assert not user.path("ran").exists() and not user.path(".vscode").exists()
    assert set(held(user)) == {user.path(name)
                               for name in (".git/hooks/pre-commit", ".git/config", ".vscode/tasks.json")}
    assert place.succeeding(plant[:1], "--allow-write", ".git/hooks") == plant[:1]
    on_host(user, "git commit -qm third --allow-empty")
    assert user.path("ran").exists()


def test_a_hidden_file_that_the_host_replaces_is_hidden_again(place):
    user = place.user
    user.write(".env", "first\n")
    process = user.popen("hedgerow", "run", "--deny-read=.env", *place.words, "sh", "-c",
                         "while read -r _; do cat .env; echo end; done", stdin=PIPE)

    def shown():
        process.stdin.write("\n")
        process.stdin.flush()
        return "".join(iter(process.stdout.readline, "end\n"))

    assert shown() == ""
    os.rename(user.write("new", "second\n"), user.path(".env"))
    wait_until(lambda: shown() == "", what="the new file to be hidden")
    assert "replaced from outside" in process.communicate(timeout=30)[1]


@pytest.mark.parametrize("rule", ["project/.env", "/work/.env", ".env", "**/.env", "/work/**/.env"])
def test_a_denial_may_name_the_file_as_the_host_or_the_command_does(user, rule):
    busybox(user)
    user.write("project/.env", "secret\n")
    user.write("project/plain", "plain\n")
    result = user.hedgerow("run", "--rm", "--deny-read", rule, "-v", "./project:/work", "busybox",
                           "cat", "/work/.env", "/work/plain")
    assert (result.stdout, result.stderr) == ("plain\n", "")


def test_a_grant_may_name_the_path_as_the_command_does(user):
    busybox(user)
    flags = ["--rm", "-v", f"{user.mkdir('project/.vscode').parent}:/work", "busybox", "touch", "/work/.vscode/new"]
    user.hedgerow("run", *flags)
    assert not user.path("project/.vscode/new").exists()
    user.hedgerow("run", "--allow-write", "/work/.vscode", *flags, check=True)
    assert user.path("project/.vscode/new").exists()


def test_a_read_only_volume_stays_so_beside_a_writable_one(user):
    busybox(user)
    user.mkdir("out")
    script = "touch /out/a /all/out/b /all/c; ls /all/out"
    assert user.hedgerow("run", "--rm", "-v", ".:/all:ro", "-v", "./out:/out", "busybox", "sh", "-c",
                         script).stdout == "a\n"


def test_a_volume_hides_credential_stores_unless_it_names_them(user):
    busybox(user)
    key = user.write("~/.ssh/key", "key\n")
    results = [user.hedgerow("run", "--rm", "-v", f"{source}:/m:ro", "busybox", "cat", path).stdout
               for source, path in [(user.home, "/m/.ssh/key"), (key.parent, "/m/key")]]
    assert results == ["", "key\n"]
    note = user.write("~/note", "note\n")
    assert user.hedgerow("run", "--rm", "--allow-read=~", "busybox", "cat", key, note).stdout == "note\n"


def test_a_volume_may_stand_on_a_protected_name_of_another(user):
    busybox(user)
    user.write("~/editor/settings.json", "{}\n")
    result = user.hedgerow("run", "--rm", "-v", ".:/w", "-v", f"{user.home}/editor:/w/.vscode", "busybox",
                           "cat", "/w/.vscode/settings.json")
    assert (result.stdout, result.stderr, held(user)) == ("{}\n", "", {})


def test_explain_says_where_a_volume_shows_a_path(user):
    busybox(user)
    user.write("p.yaml", "image: busybox\n")
    said = user.hedgerow("explain", "--policy", "p.yaml", "-v", ".:/work", "./p.yaml", check=True).stdout
    assert "read-only" in said and "at /work/p.yaml" in said
