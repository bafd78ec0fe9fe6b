"""load, import, images and rmi; and the store under kills, a full disk and writers at once."""
import gzip
import json
import os
import random
import subprocess

import pytest

from testhost import layout
from testhost.images import (BUSYBOX, Image, archive, busybox, busybox_archive, busybox_layer, digest, file,
                             gzipped, link, shared_file, tar, zstd)
from testhost.processes import processes, wait_until

STORE = "~/.local/share/hedgerow/images"


def listed(user, **options):
    return json.loads(user.hedgerow("images", "--format", "json", check=True, **options).stdout)


def names(user, **options):
    return sorted(name for image in listed(user, **options) for name in image["Names"])


def stored(user, folder):
    return sorted(name for name in os.listdir(user.path(STORE) / folder) if not name.endswith(".frame"))


def note(text):
    return Image(busybox_layer(), tar(file("note", text)), Cmd=["cat", "/note"])


def output(user, image, **options):
    return user.hedgerow("run", "--rm", image, check=True, **options).stdout


def large(megabytes, seed=1):
    noise = random.Random(seed)
    return Image(busybox_layer(), tar(*(file(f"d/{i}", noise.randbytes(50_000)) for i in range(megabytes * 20))),
                 Cmd=["sh", "-c", "cat /d/* | wc -c"])


@pytest.mark.parametrize("save", [
    lambda image: image.docker("localhost/a:1"), lambda image: image.oci("localhost/a:1"),
    lambda image: image.oci("localhost/a:1", zstd), lambda image: image.oci("localhost/a:1", bytes),
    lambda image: shared_file(gzipped(image.docker("localhost/a:1").read_bytes()))],
    ids=["docker", "oci-gzip", "oci-zstd", "oci-plain", "docker-gzipped"])
@pytest.mark.parametrize("command", ["hedgerow load -i {}", "hedgerow load < {}", "cat {} | hedgerow load"])
def test_each_archive_loads_from_a_file_or_a_pipe(user, save, command):
    image = note("hello")
    assert user.run("sh", "-c", command.format(save(image)), check=True).stdout == "Loaded image: localhost/a:1\n"
    assert [each["Id"] for each in listed(user)] == [image.id]
    assert output(user, "a:1") == "hello"


def test_a_folder_with_an_index_for_several_platforms_loads_ours(user):
    files = {**note("other").oci_files("x"), **note("ours").oci_files("x")}
    other, ours = (json.loads(note(text).oci_files("x")["index.json"])["manifests"][0] for text in ("other", "ours"))
    index = json.dumps({"manifests": [{**other, "platform": {"os": "linux", "architecture": "mips"}}, ours]}).encode()
    files[f"blobs/sha256/{digest(index)}"] = index
    files["index.json"] = json.dumps({"manifests": [{**ours, "digest": f"sha256:{digest(index)}"}]})
    for name, content in files.items():
        user.write(f"layout/{name}", content)
    user.hedgerow("load", "-i", "layout", check=True)
    assert output(user, "layout:x") == "ours"


def test_a_docker_archive_may_link_to_its_layers(user):
    image = note("linked")
    files = image.docker_files("localhost/a")
    name = f"{digest(image.layers[1])}.tar"
    members = [file("real/layer", files.pop(name)), link(name, "real/layer"), *map(file, files, files.values())]
    user.hedgerow("load", "-i", shared_file(tar(*members)), check=True)
    assert output(user, "a") == "linked"


def tampered(files, old, new):
    return archive({name: content.replace(old, new) for name, content in files.items()})


@pytest.mark.parametrize("damaged, message", [
    (lambda image: tampered(image.docker_files("a"), b"precious", b"replaced"), "should have"),
    (lambda image: tampered(image.docker_files("a"), b"/note", b"/nope"), "should have"),
    (lambda image: tampered(image.oci_files("a", bytes), b"precious", b"replaced"), "should have"),
    (lambda image: tampered(image.oci_files("a"), b"\x1f\x8b\x08\0\0", b"\x1f\x8b\x08\0\1"), "should have"),
    (lambda image: archive(image.oci_files("a", lambda data: gzipped(data + bytes(512)))), "its content has"),
    (lambda image: archive(image.oci_files("a", lambda data: gzipped(data)[:-100])), "runcated"),
    (lambda image: shared_file(image.docker("a").read_bytes()[:1_000_000]), "runcated"),
    (lambda image: shared_file(b"not an archive\n" * 100), "tar file"),
    (lambda image: shared_file(busybox_layer()), "hedgerow import"),
    (lambda image: image.docker("Bad Name"), "not an image name")])
def test_a_damaged_archive_is_refused_and_leaves_nothing(user, damaged, message):
    result = user.hedgerow("load", "-i", damaged(note("precious")))
    assert result.returncode == 125 and message in result.stderr, result.stderr
    assert (listed(user), stored(user, "layers"), stored(user, "work")) == ([], [], [])


@pytest.mark.parametrize("who", ["user", "subuid_user", "root"])
@pytest.mark.parametrize("source", ["root", "root.tar", "root.tar.gz"])
def test_import_takes_a_folder_or_a_tar_file(request, who, source):
    user = request.getfixturevalue(who)
    user.write("root.tar.gz", gzip.compress(busybox_layer(), 1))
    user.run("sh", "-ec", "mkdir root; tar -C root -xf root.tar.gz; echo é > root/é; ln root/é root/twin; "
                          "tar -C root --owner 0 --group 0 -cf root.tar .; gzip -1kf root.tar", check=True)
    result = user.hedgerow("import", "-c", "CMD echo $A $PWD; cat /é; stat -c %u:%h /twin", "-c", "ENV A=b",
                           "--change", "WORKDIR=/tmp", source, "mine", check=True)
    assert [(f"sha256:{image['Id']}\n", image["Names"]) for image in listed(user)] == [
        (result.stdout, ["localhost/mine:latest"])]
    assert output(user, "mine") == "b /tmp\né\n0:2\n"


@pytest.mark.parametrize("words, message", [
    (["absent"], "No such file"), (["empty"], "is empty"), (["text"], "tar file"), ([".."], "store itself"),
    (["-c", "RUN x", "."], "not RUN"), ([".", "UPPER"], "not an image name"), (["closed"], "secret")])
def test_import_explains_bad_input(user, words, message):
    user.write("empty", "")
    user.write("text", "text\n" * 200)
    user.write("closed/secret", "x", 0o600)
    os.chown(user.path("closed/secret"), 0, 0)
    result = user.hedgerow("import", *words)
    assert result.returncode == 125 and message in result.stderr, result.stderr
    assert listed(user) == []


def test_images_lists_as_podman_does(user):
    image = note("x")
    user.hedgerow("load", "-i", image.docker("localhost/a:1", "b"), check=True)
    heading, *rows = (line.split() for line in user.hedgerow("images").stdout.splitlines())
    assert heading == "REPOSITORY TAG IMAGE ID CREATED SIZE".split()
    assert [row[:3] + row[4:6] for row in rows] == [["localhost/a", "1", image.id[:12], "years", "ago"],
                                                    ["docker.io/library/b", "latest", image.id[:12], "years", "ago"]]
    assert user.hedgerow("images", "-q").stdout == image.id[:12] + "\n"
    assert [(each["Created"], each["Size"]) for each in listed(user)] == [(1577934245, sum(map(len, image.layers)))]


def test_a_name_moves_to_the_newer_image_and_ids_still_work(user):
    for text in ("old", "new"):
        user.hedgerow("load", "-i", note(text).docker("localhost/a"), check=True)
    assert [output(user, word) for word in ("a", note("old").id[:6], "sha256:" + note("old").id)] == [
        "new", "old", "old"]
    assert "<none>" in user.hedgerow("images").stdout


def test_rmi_untags_then_deletes_and_keeps_shared_layers(user):
    user.hedgerow("load", "-i", note("a").docker("localhost/a", "localhost/alias"), check=True)
    user.hedgerow("load", "-i", note("b").docker("localhost/b"), check=True)
    assert len(stored(user, "layers")) == 3
    assert "more than one name" in user.hedgerow("rmi", note("a").id).stderr
    assert user.hedgerow("rmi", "alias").stdout == "Untagged: localhost/alias:latest\n"
    assert user.hedgerow("rmi", "a").stdout == f"Untagged: localhost/a:latest\nDeleted: {note('a').id}\n"
    assert (len(stored(user, "layers")), output(user, "b")) == (2, "b")
    assert [user.hedgerow("rmi", *words).returncode for words in (["a"], ["-i", "a"], [], ["-a"])] == [1, 0, 125, 0]
    assert stored(user, "layers") == stored(user, "configs") == []


def test_an_image_in_use_is_not_removed_unless_its_containers_are(subuid_user):
    user = subuid_user
    busybox(user, StopSignal="KILL")
    user.hedgerow("run", "-d", "--name", "c", "busybox", "sleep", "60", check=True)
    result = user.hedgerow("rmi", "busybox")
    assert result.returncode == 2 and "in use by a container" in result.stderr
    assert listed(user)[0]["Containers"] == 1
    user.hedgerow("exec", "c", "ls", "/bin/ls", check=True)
    user.hedgerow("rmi", "-f", "busybox", check=True)
    assert (listed(user), user.hedgerow("ps", "-aq").stdout, stored(user, "layers")) == ([], "", [])


def test_a_newer_store_is_refused_and_left_alone(user):
    busybox(user)
    user.write(f"{STORE}/index.json", '{"version": 2, "images": {}}')
    for words in (["images"], ["run", "--rm", "busybox"], ["rmi", "-a"], ["load", "-i", busybox_archive()]):
        result = user.hedgerow(*words)
        assert result.returncode == 125 and "version 2" in result.stderr
    assert len(stored(user, "layers")) == 1


def test_a_kill_at_any_step_leaves_the_image_whole_or_absent(subuid_user, leaks):
    user, path = subuid_user, note("whole").docker("localhost/a")
    outcomes = set()
    for call, when in [("setxattr", 2), ("syncfs", 1), ("renameat2", 2), ("fsync", 2), ("fsync", 4), ("fsync", 5)]:
        killed = user.run("strace", "-f", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={when}",
                          "hedgerow", "load", "-i", path)
        assert killed.returncode == 125
        leaks.assert_none()
        outcomes.add(present := names(user) == ["localhost/a:latest"])
        if not present:
            user.hedgerow("load", "-i", path, check=True)
        assert output(user, "a") == "whole"
        user.hedgerow("rmi", "-a", check=True)
        assert stored(user, "layers") == stored(user, "work") == []
    assert outcomes == {True, False}


def stalled_import(user):
    """An import whose tar file has begun to arrive, and its two confined workers."""
    process = user.popen("hedgerow", "import", "-", "a", stdin=subprocess.PIPE, text=False, env={"TOKEN": "secret"})
    process.stdin.write(busybox_layer()[:1_000_000])
    process.stdin.flush()
    wait_until(lambda: list(user.path(STORE).glob("work/*/0/bin/busybox")))
    below = processes(process.pid)
    return process, [each.pid for each in below if all(other.parent != each.pid for other in below)]


def test_the_unpacker_is_confined_and_dies_with_hedgerow(anyone_storing, leaks):
    process, workers = stalled_import(anyone_storing)
    assert len(workers) == 2
    for pid in workers:
        proc = anyone_storing.path(f"/proc/{pid}")
        assert os.listdir(proc / "root") == [] and b"secret" not in (proc / "environ").read_bytes()
        assert all(os.readlink(proc / "ns" / kind) != os.readlink(f"/proc/self/ns/{kind}")
                   for kind in ("user", "mnt", "net", "pid", "ipc"))
        assert "NoNewPrivs:\t1" in (proc / "status").read_text()
    process.kill()
    leaks.assert_none()
    assert listed(anyone_storing) == [] and stored(anyone_storing, "work") != []
    busybox(anyone_storing)
    assert stored(anyone_storing, "work") == []


@pytest.fixture(params=["user", "subuid_user"])
def anyone_storing(request):
    return request.getfixturevalue(request.param)


def test_a_slow_writer_holds_up_neither_runs_nor_other_writers(user):
    process, _ = stalled_import(user)
    busybox(user)
    user.hedgerow("run", "--rm", "busybox", "true", check=True)
    process.communicate(busybox_layer()[1_000_000:], 60)
    assert (process.returncode, names(user)) == (0, ["localhost/a:latest", BUSYBOX])


def test_writers_and_rmi_at_once_lose_nothing(subuid_user):
    user = subuid_user
    busybox(user)
    paths = [note(str(i // 2)).docker(f"localhost/n{i}") for i in range(8)]
    started = [user.popen("hedgerow", "load", "-i", path) for path in paths]
    started.insert(4, user.popen("hedgerow", "rmi", "busybox"))
    assert [process.wait(60) for process in started] == [0] * 9
    assert [output(user, f"n{i}") for i in range(8)] == list("00112233")
    assert (len(listed(user)), len(stored(user, "layers"))) == (4, 5)


@pytest.fixture
def small_disk(user):
    disk, data = user.path("~/disk"), user.mkdir("~/.local/share")
    subprocess.run(["mkfs.ext4", "-q", "-E", f"root_owner={user.uid}:{user.gid}", disk, "16M"], check=True)
    layout.mount("-o", "loop", disk, data)
    yield data
    subprocess.run(["umount", "-l", data], check=True)


def test_a_full_disk_is_reported_and_rmi_still_makes_room(user, small_disk):
    busybox(user)
    result = user.hedgerow("load", "-i", large(20).docker("localhost/large"))
    assert result.returncode == 125 and "free space" in result.stderr
    assert (names(user), len(stored(user, "layers")), stored(user, "work")) == ([BUSYBOX], 1, [])
    user.hedgerow("run", "--rm", "busybox", "true", check=True)
    assert "No space" in user.run("dd", "if=/dev/zero", f"of={small_disk}/filler", "bs=1k", "count=20000").stderr
    user.hedgerow("rmi", "busybox", check=True)
    assert stored(user, "layers") == []
