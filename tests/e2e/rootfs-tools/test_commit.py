"""commit, export and container diff."""
import io
import json
import tarfile

import pytest

from support.clients import out
from testhost.images import BUSYBOX, Podman, busybox, file, folder, shared_file, tar
from testhost.processes import wait_until

BASE = tar(folder("old"), file("old/gone"), file("doomed"),
           file("marked", "a", pax_headers={"SCHILY.xattr.user.k": "v"}))
CHANGES = """rm /doomed; rm -r /old; mkdir /old; echo new > /old/new; ln /old/new /twin; echo b >> /marked
             ln -s /etc/shadow /out; echo x > /home/app/note; chown 1000:2000 /home/app/note; chmod 4750 /twin"""


def members(content):
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        return {member.name: member for member in archive}


def top_layer(user, name):
    with tarfile.open(fileobj=io.BytesIO(out(user, "save", name, text=False))) as archive:
        [manifest] = json.load(archive.extractfile("manifest.json"))
        return members(archive.extractfile(manifest["Layers"][-1]).read())


@pytest.mark.parametrize("who", ["user", "subuid_user", "root"])
def test_the_layer_holds_the_changes_and_nothing_of_hedgerows(request, who):
    user = request.getfixturevalue(who)
    user.mkdir("shared")
    out(user, "run", "--name", "c", "-v", "./shared:/mnt/deep/shared", busybox(user, BASE), "sh", "-ec", CHANGES)
    out(user, "commit", "c", "next")
    layer = top_layer(user, "next")
    assert set(layer) - {"etc"} == {".wh.doomed", "home", "home/app", "home/app/note", "marked", "old",
                                    "old/.wh..wh..opq", "old/new", "out", "twin"}
    assert (layer["twin"].linkname, layer["out"].linkname, layer["old/new"].mode) == ("old/new", "/etc/shadow", 0o4750)
    assert [key for key in layer["marked"].pax_headers if "xattr" in key] == ["SCHILY.xattr.user.k"]
    assert [layer[name].uid for name in ("home", "home/app")] == [0, 1000]
    assert who == "user" or (layer["home/app/note"].uid, layer["home/app/note"].gid) == (1000, 2000)
    assert out(user, "run", "--rm", "next", "sh", "-c", "ls /old /doomed; stat -c %h /twin") == "/old:\nnew\n2\n"

    whole = members(out(user, "export", "c", text=False))
    assert {"bin/sh", "old/new", "etc/passwd"} <= set(whole) and whole["home/app"].uid == 1000
    assert not {"doomed", "old/gone", "mnt", "etc/hosts"} & set(whole)
    listed = out(user, "container", "diff", "c").splitlines()
    assert {"D /doomed", "D /old/gone", "A /old/new", "C /marked"} <= set(listed)


def test_owners_under_keep_id_are_those_that_the_container_saw(subuid_user):
    user = subuid_user
    out(user, "run", "--name", "c", "--userns=keep-id", busybox(user), "touch", "/tmp/mine")
    out(user, "commit", "c", "next")
    assert [top_layer(user, "next")[name].uid for name in ("tmp", "tmp/mine")] == [0, user.uid]


def test_the_config_has_the_containers_settings_and_no_secret(user):
    secret = "ghp_" + "a1B2" * 9
    busybox(user, Env=["KEPT=1", "PLAIN=old"], Cmd=["sh"], Labels={"base": "1"})
    out(user, "run", "--name", "c", "-e", "PLAIN=new", "-e", f"GITHUB_TOKEN={secret}", "-e", "PASSED", "-w", "/srv",
        "-u", "app", "-l", "run=2", BUSYBOX, "echo", "hello", env={"PASSED": "from-the-host"})
    identity = out(user, "commit", "-a", "Ann", "-m", "why", "-c", "EXPOSE 80", "-c", "ENV A=1 B='2 3'",
                   "--iidfile", "id", "c", "next").strip()
    [shown] = json.loads(out(user, "inspect", "next"))
    assert (shown["Id"], shown["Author"], shown["Comment"]) == (identity, "Ann", "why")
    assert user.path("id").read_text() == f"sha256:{identity}"
    assert [shown["Config"][key] for key in ("Env", "Cmd", "WorkingDir", "User", "Labels", "ExposedPorts")] == [
        ["KEPT=1", "PLAIN=new", "A=1", "B=2 3"], ["echo", "hello"], "/srv", "app", {"base": "1", "run": "2"},
        {"80/tcp": {}}]
    out(user, "run", "-d", "--rm", "--name", "d", "-e", f"GITHUB_TOKEN={secret}", "-e", "A=1", BUSYBOX,
        "sh", "-c", "sleep 600", secret)
    result = user.hedgerow("commit", "d", "last")
    out(user, "rm", "-f", "-t", "0", "d")
    assert "command holds a secret" in result.stderr
    assert out(user, "inspect", "-f", "{{.Config.Env}} {{.Config.Cmd}}", "last") == "[KEPT=1 PLAIN=old A=1] [sh]\n"
    assert secret.encode() not in out(user, "save", "next", "last", text=False)
    assert user.hedgerow("commit", "-c", "RUN x", "c").returncode == 125


def test_podman_runs_a_committed_image(subuid_user):
    user, podman = subuid_user, Podman(subuid_user)
    out(user, "run", "--name", "c", busybox(user, BASE), "sh", "-ec", CHANGES)
    out(user, "commit", "c", "next")
    try:
        podman.load(shared_file(out(user, "save", "next", text=False)))
        result = podman.run("run", "--rm", "next", "sh", "-c", "ls /old /doomed; stat -c %u:%g /home/app/note")
        assert result.stdout == "/old:\nnew\n1000:2000\n", result.stderr
    finally:
        podman.close()


def test_a_running_container_that_swaps_a_link_gets_nothing_of_the_hosts(user):
    secret = user.write("~/private/key", "the host's text")
    swap = f"mkdir /a; echo own > /a/key; ln -s {secret.parent} /b; while :; do mv /a /c; mv /b /a; mv /c /b; done"
    out(user, "run", "-d", "--name", "c", busybox(user), "sh", "-c", swap)
    wait_until(lambda: "/key" in user.hedgerow("container", "diff", "c").stdout)
    made = [user.hedgerow("commit", "c").stdout.strip() for _ in range(8)]
    copies = [user.hedgerow("cp", "c:/a/.", "-", text=False).stdout for _ in range(15)]
    out(user, "rm", "-f", "-t", "0", "c")
    assert b"the host's text" not in b"".join(copies) + out(user, "save", *filter(None, made), text=False)


def test_a_killed_commit_leaves_the_image_whole_or_absent(user):
    out(user, "run", "--name", "c", busybox(user), "sh", "-c", "head -c 40000000 /dev/zero > /big")
    work = user.path("~/.local/share/hedgerow/images/work")
    process = user.popen("hedgerow", "commit", "c", "next")
    wait_until(lambda: process.poll() is not None or list(work.glob("*/0/big")))
    process.kill()
    process.communicate()
    if user.hedgerow("image", "exists", "next").returncode == 1:
        out(user, "commit", "c", "next")
    assert out(user, "run", "--rm", "next", "stat", "-c", "%s", "/big") == "40000000\n"


@pytest.mark.parametrize("argv", [["export", "c"], ["cp", "c:/root", "-"]])
def test_a_container_that_is_removed_meanwhile_gives_no_part_as_the_whole(user, argv):
    out(user, "run", "-d", "--name", "c", busybox(user), "sleep", "600")
    out(user, "exec", "c", "sh", "-c", "head -c 9000000 /dev/zero > /root/a; mkdir /root/z; echo last > /root/z/z")
    process = user.popen("hedgerow", *argv, text=False)
    process.stdout.read(1)
    out(user, "rm", "-f", "-t", "0", "c")
    assert b"was removed" in process.communicate()[1] and process.returncode == 125


def test_settings_may_be_longer_than_a_command_line(user):
    out(user, "create", "--name", "c", busybox(user, Labels={"long": "x" * 200_000}), "true")
    out(user, "commit", "c", "next")
    assert len(out(user, "inspect", "-f", "{{.Labels.long}}", "next").strip()) == 200_000
