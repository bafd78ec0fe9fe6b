"""Named and anonymous volumes."""
import json
import random
import time

import pytest

from support.clients import out
from testhost.images import busybox, file, folder, link, tar

LOWER = tar(folder("data", 0o750, owner=1000), file("data/old", "old"), file("data/gone"),
            folder("data/sub", 0o700, owner=1000), file("data/sub/own", "own", mode=0o600, owner=1000))
UPPER = tar(folder("data", 0o750, owner=1000), file("data/.wh.gone"), link("data/link", "/etc/passwd"),
            file("data/old", "new"))
LIST = "cd /data; for f in $(find . | sort); do stat -c '%N %u %a %Y' $f; done; cat old sub/own"


def names(user, *flags):
    return out(user, "volume", "ls", "-q", *flags).split()


@pytest.mark.parametrize("who", ["user", "subuid_user", "root"])
def test_a_new_volume_gets_the_image_s_files_once_and_outlives_containers(request, who):
    user = request.getfixturevalue(who)
    image = busybox(user, LOWER, UPPER)

    def run(script, *flags):
        return out(user, "run", "--rm", *flags, image, "sh", "-c", script)

    assert run(LIST, "-v", "kept:/data") == run(LIST)
    run("rm -r /data/*", "--mount", "type=volume,src=kept,dst=/data")
    assert run("ls /data; echo hi > /data/x", "-v", "kept:/data") == run("ls /data", "-v", "other:/data:nocopy") == ""
    assert run("cat /d/x; touch /d/y 2>/dev/null || echo no", "-v", "kept:/d:ro") == "hi\nno\n"
    run("mkdir -m 700 /fresh/mine; touch /fresh/mine/x", "-u", "app", "-v", "fresh:/fresh")
    assert out(user, "volume", "rm", "--all").split() == ["fresh", "kept", "other"] and names(user) == []


def test_anonymous_volumes_go_with_rm_v_and_with_rm(user):
    image = busybox(user, Volumes={"/state": {}})
    out(user, "run", "--rm", "-v", "/tmp/x", "-v", "named:/n", image, "true")
    out(user, "run", "--name", "none", "--image-volume", "ignore", image, "true")
    assert names(user) == ["named"]
    for name in ("one", "two"):
        out(user, "run", "--name", name, image, "sh", "-c", "echo x >> /state/runs; wc -l < /state/runs")
    assert out(user, "start", "-a", "one") == "2\n"
    mount, = json.loads(out(user, "inspect", "two"))[0]["Mounts"]
    out(user, "rm", "-v", "one")
    out(user, "rm", "two")
    assert (mount["Type"], mount["Destination"]) == ("volume", "/state")
    assert set(names(user)) == {mount["Name"], "named"}


def test_a_volume_in_use_is_removed_only_by_force(user):
    assert out(user, "volume", "create", "--label", "a=b", "used") == "used\n"
    out(user, "volume", "create", "idle")
    out(user, "run", "-d", "-v", "used:/v", busybox(user), "sleep", "500")
    assert [user.hedgerow("volume", *line.split()).returncode for line in (
        "create used", "create ../x", "exists used", "exists absent", "rm used", "rm absent", "rm ..", "prune",
    )] == [125, 125, 0, 1, 2, 1, 1, 125]
    assert names(user, "-f", "label=a=b") == names(user, "-f", "dangling=false") == ["used"]
    assert out(user, "volume", "prune", "-f") == "idle\n"
    assert out(user, "volume", "rm", "-f", "-t", "0", "used") == "used\n" and out(user, "ps", "-aq") == ""


def test_a_container_sees_no_volume_but_its_own(user):
    image = busybox(user)
    out(user, "run", "--rm", "-v", "other:/v", image, "touch", "/v/private")
    path = out(user, "volume", "inspect", "-f", "{{.Mountpoint}}", "other").strip()
    assert user.run("ls", path).stdout == "private\n"
    assert "would expose" in user.hedgerow("run", "--rm", "-v", f"{path}:/v:ro", image, "true").stderr
    assert "private" not in out(user, "run", "--rm", "-v", f"{user.home}/.local:/l:ro", "-v", "mine:/v", image,
                                "find", "/l", "/v")


def test_a_kill_during_removal_leaves_a_whole_volume_or_none(user):
    store, rng, whole = user.home / ".local/share/hedgerow/volumes", random.Random(1), 0.0
    for _ in range(10):
        out(user, "volume", "create", "--ignore", "many")
        user.run("sh", "-c", "seq 300 | xargs touch", cwd=store / "many/_data", check=True)
        began, process = time.monotonic(), user.popen("hedgerow", "volume", "rm", "many")
        if whole:
            time.sleep(rng.uniform(0, whole))
            process.kill()
        process.communicate(timeout=30)
        whole = whole or time.monotonic() - began
        assert names(user) == [] or len(list((store / "many/_data").iterdir())) == 300
    out(user, "volume", "prune", "-f")
    assert list(store.iterdir()) == []


def test_volumes_from_another_container_outlast_it(user):
    image = busybox(user)
    for name in ("data", "locked", "own"):
        user.write(f"{name}/x", f"{name}\n")
    out(user, "run", "--name", "giver", "-v", "named:/n", "-v", "/a", "-v", "./data:/d:noexec", "-v", "./locked:/l:ro",
        "-v", "./data:/o", image, "sh", "-c", "echo named >/n/x; echo anonymous >/a/x")
    script = "cat /[adlno]/x; for d in a d l n; do touch /$d/y && echo $d; done; grep -c ' /d .*noexec' /proc/mounts"
    read = "anonymous\ndata\nlocked\nnamed\nown\n"
    flags = ["-v", "./own:/o", image, "sh", "-c", script]
    assert out(user, "run", "--rm", "--volumes-from", "giver:ro", *flags) == f"{read}1\n"
    out(user, "create", "--name", "box", "--volumes-from", "giver", *flags)
    out(user, "rm", "-v", "giver")
    assert out(user, "start", "-a", "box") == f"{read}a\nd\nn\n1\n"


def test_volumes_from_refuses_a_path_that_leads_elsewhere_now(user):
    user.write("data/x", "mine\n")
    user.write("~/private/x", "private\n")
    out(user, "create", "--name", "giver", "-v", "./data:/d", busybox(user))
    command = [busybox(user), "cat", "/d/x"]
    assert out(user, "run", "--rm", "--volumes-from", "giver", *command) == "mine\n"
    user.sandbox(f"mv data old && ln -s {user.home}/private data", check=True)
    for value, text in (("giver", "now leads to"), ("giver:rx", "only ro or rw"), ("absent", "no such container")):
        result = user.hedgerow("run", "--rm", "--volumes-from", value, *command)
        assert (result.returncode, result.stdout) == (125, "") and text in result.stderr
