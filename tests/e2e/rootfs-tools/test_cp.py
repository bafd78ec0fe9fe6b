"""cp, with containers that run, that have ended and that never started."""
import gzip
import io
import os
import tarfile
import tempfile

import pytest

from support.clients import out
from testhost.images import BUSYBOX, busybox, file, folder, hard_link, link, tar

FILES = tar(folder("srv"), folder("srv/sub", 0o700, owner=1000), file("srv/sub/note", "inner", mode=0o4755, owner=1000),
            hard_link("srv/twin", "srv/sub/note"), link("srv/up", "../../../srv/sub"), link("srv/loose", "/srv/made"))
STATES = {"running": ["run", "-d"], "ended": ["run"], "created": ["create"]}


@pytest.fixture
def make(leaks):
    users = set()

    def container(user, name, *flags, state="running"):
        if user not in users:
            users.add(user)
            busybox(user, FILES)
        out(user, *STATES[state], "--name", name, "-w", "/srv", *flags, BUSYBOX,
            "sleep", 0 if state == "ended" else 600)

    yield container
    for user in users:
        out(user, "rm", "-af", "-t", "0")


def inside(user, path):
    """What the container has at PATH, by name."""
    with tarfile.open(fileobj=io.BytesIO(out(user, "cp", path, "-", text=False))) as archive:
        return {member.name: member for member in archive}


def refusal(user, *argv, **options):
    result = user.hedgerow("cp", *argv, **options)
    assert result.returncode == 125, result
    return result.stderr


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("who", ["user", "subuid_user", "root"])
def test_files_go_both_ways_with_podmans_owners(request, make, who, state):
    user = request.getfixturevalue(who)
    make(user, "c", "-u", "app", state=state)
    user.write("dir/file", "outer", 0o640)
    out(user, "cp", "dir", "c:sub")
    copied = inside(user, "c:/srv/sub")["sub/dir/file"]
    assert (copied.uid, copied.gid, copied.mode, copied.size) == (1000, 1000, 0o640, 5)
    out(user, "cp", "c:/srv", "back")
    note = user.path("back/sub/note").stat()
    assert (note.st_uid, note.st_mode & 0o7777, note.st_nlink, note.st_mtime) == (user.uid, 0o755, 2, 1_000_000_000)
    assert user.path("back/sub/dir/file").read_text() == "outer"
    assert os.readlink(user.path("back/up")) == "../../../srv/sub"


def test_the_spelling_of_the_paths_decides_the_place(user, make):
    make(user, "c")
    make(user, "d", "--init")
    user.write("dir/file", "outer")
    for source, target, result in [("dir/file", "c:/tmp/", "/tmp/file"), ("dir/file", "c:renamed", "/srv/renamed"),
                                   ("dir/.", "c:/var", "/var/file"), ("dir/", "c:/run", "/run/dir/file"),
                                   ("dir", "c:/new", "/new/file"), ("dir/file", "c:loose", "/srv/made"),
                                   ("dir/file", "c:up", "/srv/sub/file"), ("c:/new", "d:/", "/new/file"),
                                   ("c:/new/file", "c:/again", "/again")]:
        out(user, "cp", source, target)
        assert out(user, "exec", target[0], "cat", result) == "outer"
    assert "could not be found on the host" in refusal(user, "absent", "c:/")
    for words in (["dir/file", "c:/absent/"], ["dir", "c:/absent/deeper"], ["c:/tmp/*", "."]):
        assert "could not be found on container c" in refusal(user, *words)
    assert "must be a directory" in refusal(user, "dir", "c:/etc/passwd")
    assert "invalid destination" in refusal(user, "c:twin", "/dev/stdout")
    user.mkdir("twin/kept")
    assert "--overwrite" in refusal(user, "c:twin", ".") and user.path("twin/kept").exists()
    out(user, "cp", "--overwrite", "c:twin", ".")
    assert user.path("twin").read_text() == "inner"


def test_a_tar_stream_stays_in_the_container(subuid_user, make):
    user = subuid_user
    make(user, "c")
    stream = tar(file("a/b", "x", owner=1042), link("way", str(user.workspace)), file("way/file"))
    out(user, "cp", "-a=false", "-", "c:/tmp", input=gzip.compress(stream))
    assert inside(user, "c:/tmp/a/b")["b"].uid == 1042 and not list(user.workspace.iterdir())
    assert b"'..'" in refusal(user, "-", "c:/tmp", input=tar(file("../up")))
    assert b"tar archive" in refusal(user, "-", "c:/tmp", input=b"text")
    assert b"must be a directory" in refusal(user, "-", "c:/absent", input=stream)


def test_no_link_leads_to_the_hosts_files(user, make):
    private = user.write("~/private/key", "the host's")
    make(user, "c")
    out(user, "exec", "c", "sh", "-c", f"mkdir /d; ln -s {private.parent} /d/way; ln -s {private} /d/key")
    for path in ("/d/key", "/d/way/key", f"/../..{private}"):
        assert "could not be found" in refusal(user, f"c:{path}", "got")
    refusal(user, f"c:/proc/1/root/..{private}", "got")
    assert "could not be found" in refusal(user, user.write("file", "new"), "c:/d/way/key")
    out(user, "cp", "c:/d", ".")
    out(user, "exec", "c", "sh", "-c", "rm /d/*; mkdir /d/way; echo planted | tee /d/key > /d/way/key")
    assert "--overwrite" in refusal(user, "c:/d", ".")
    out(user, "cp", "--overwrite", "c:/d", ".")
    assert (private.read_text(), user.path("d/way/key").read_text()) == ("the host's", "planted\n")


def test_a_link_planted_in_a_volume_is_not_followed_on_the_host(user, make):
    private = user.write("~/private/key", "the host's")
    user.run("ln", "-s", user.mkdir("shared"), "own", check=True)
    make(user, "c", "-v", "./shared:/shared")
    out(user, "exec", "c", "ln", "-s", private.parent, "/shared/way")
    for words in (["c:twin", "shared/way/key"], ["c:/srv/.", "shared/way"], ["shared/way/key", "c:/"]):
        assert f"if you mean {private.parent}" in refusal(user, *words)
    assert [path.read_text() for path in private.parent.iterdir()] == ["the host's"]
    out(user, "cp", "c:twin", "own")
    assert user.path("shared/twin").read_text() == "inner"


@pytest.mark.parametrize("state", STATES)
def test_volumes_keep_their_rules(user, make, state):
    user.run("git", "init", "-q", "project", check=True)
    for name in ("project/.env", "project/locked/.env", "fixed/file", "single"):
        user.write(name, "old")
    user.write("pre-commit", "new", 0o755)
    make(user, "c", "-v", "./project:/work", "-v", "./fixed:/fixed:ro", "-v", "./single:/single", "--read-only",
         "--deny-read", "/work/.env", "--deny-write", "/work/locked/.env", state=state)
    for target in ("c:/work", "c:/single", "c:/work/.git/hooks"):
        out(user, "cp", "pre-commit", target)
    assert [user.path(name).read_text() for name in ("project/pre-commit", "single")] == ["new", "new"]
    for target in ("c:/fixed", "c:/fixed/file", "c:/srv", "c:/work/.env"):
        refusal(user, "pre-commit", target)
    refusal(user, "--overwrite", "pre-commit", "c:/work/.env")
    refusal(user, "--overwrite", user.write("locked", "new"), "c:/work")
    assert b"old" not in user.hedgerow("cp", "c:/work/.env", "-", text=False).stdout
    out(user, "stop", "-t", "0", "c")
    for name in ("project/.env", "project/locked/.env", "fixed/file"):
        assert user.path(name).read_text() == "old"
    assert not user.path("project/.git/hooks/pre-commit").exists()


def test_nothing_is_copied_to_a_tmpfs_that_would_lose_it(user, make):
    user.write("note", "kept")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as shared:
        os.chown(shared, user.uid, user.gid)
        make(user, "c", "-v", f"{shared}:/shared", "--tmpfs", "/shared/inner", "--tmpfs", "/tmp", state="created")
        for target in ("/dev/shm", "/dev/new", "/shared/inner", "/tmp"):
            assert "start the container first" in refusal(user, "note", f"c:{target}")
        assert "on a tmpfs" in refusal(user, "-", "c:/", input=tar(file("dev/shm/note")).decode())
        for target in ("/shared", "/srv"):
            out(user, "cp", "note", f"c:{target}")
        out(user, "start", "c")
        out(user, "cp", "note", "c:/dev/shm")
        assert out(user, "exec", "c", "cat", "/shared/note", "/srv/note", "/dev/shm/note") == "kept" * 3


def test_a_file_that_is_a_volume_survives_a_copy_onto_itself(user, make):
    content = "line\n" * 1_000_000
    user.write("big", content)
    make(user, "c", "-v", "./big:/big")
    out(user, "cp", "big", "c:/big")
    assert user.path("big").read_text().count("line\n") == 1_000_000
    out(user, "cp", user.write("small", "less"), "c:/big")
    assert user.path("big").read_text() == "less"
