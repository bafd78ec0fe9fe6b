"""inspect, tag, save, prune and the list's filters, and the archives that other tools write."""
import io
import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from support.clients import out
from testhost.images import (ARCHITECTURE, BUSYBOX, OCI, Image, Podman, archive, busybox, busybox_layer, digest, file,
                             folder, hard_link, link, shared_file, tar, zstd)

ODD_LAYER = tar(folder("d", owner=7), link("via", "d"), file("via/text", "x" * 300_000, owner=70_000, mode=0o4755),
                file("d/" + "n" * 200, "long"), hard_link("d/same", "d/text"), file("bin/.wh.vi", "content"),
                file("etc/.wh..wh..opq"), file("empty"))


def listed(user, *flags):
    return out(user, "images", "--format", "{{.Repository}}:{{.Tag}}", *flags).split()


def test_inspect_gives_the_config_and_exists_only_a_status(user):
    image = Image(busybox_layer(), Entrypoint=["/init"], Labels={"team": "a"}, User="app")
    out(user, "load", "-i", image.docker("localhost/app:1"))
    for words in (["inspect"], ["image", "inspect"], ["inspect", "--type", "image"]):
        [shown] = json.loads(out(user, *words, "app:1"))
        assert (shown["Id"], shown["RepoTags"], shown["Config"]["User"]) == (image.id, ["localhost/app:1"], "app")
    form = "{{json .Config.Entrypoint}} {{json .Config.Cmd}} {{.Labels.team}} {{.Os}}"
    assert out(user, "image", "inspect", "app:1", "--format", form) == '["/init"] null a linux\n'
    assert out(user, "inspect", "-f", "{{.ID}}", shown["RepoDigests"][0]) == image.id + "\n"
    absent = user.hedgerow("image", "inspect", "other")
    assert (absent.returncode, absent.stdout) == (125, "[]\n") and "image not known" in absent.stderr
    assert [user.hedgerow("image", "exists", name).returncode for name in ("app:1", "app:2")] == [0, 1]


def test_tags_move_and_filters_choose(user):
    busybox(user)
    out(user, "import", "-c", "LABEL a=1 b='x y'", shared_file(tar(file("f"))), "new")
    out(user, "tag", "busybox", "ok.test/z:1", "extra")
    assert listed(user, "--sort", "repository") == [BUSYBOX, "localhost/extra:latest", "localhost/new:latest",
                                                    "ok.test/z:1"]
    for word in ("label=b=x y", "after=busybox", "reference=n*"):
        assert listed(user, "-f", word) == ["localhost/new:latest"]
    assert listed(user, "z") == ["ok.test/z:1"] and listed(user, "absent") == []
    out(user, "untag", "busybox", "extra")
    out(user, "tag", "busybox", "new")
    assert listed(user, "-f", "dangling=true") == ["<none>:<none>"]
    assert out(user, "images", "-f", "dangling=true", "--format", "{{.History}}") == "localhost/new:latest\n"
    for words in (["images", "-f", "colour=red"], ["images", "-f", "dangling=maybe"], ["untag", "busybox", "other"]):
        assert user.hedgerow(*words).returncode == 125


def test_prune_spares_names_and_what_containers_use(user):
    used = out(user, "import", shared_file(busybox_layer())).strip()
    unused = out(user, "import", shared_file(tar(file("f")))).strip()
    busybox(user)
    out(user, "run", used, "true")
    assert user.hedgerow("image", "prune").returncode == 125
    assert out(user, "image", "prune", "-f", "--filter", "until=1h") == ""
    assert "sha256:" + out(user, "image", "prune", "-f") == unused + "\n"
    out(user, "image", "prune", "-af")
    assert out(user, "images", "-q", "--no-trunc") == used + "\n"


@pytest.mark.parametrize("who, form", [("user", "docker-archive"), ("subuid_user", "oci-archive"), ("root", "oci-dir")])
def test_a_saved_image_is_the_one_that_was_loaded(request, who, form):
    user = request.getfixturevalue(who)
    image = Image(busybox_layer(), ODD_LAYER)
    out(user, "load", "-i", image.oci("localhost/odd:1"))
    before = out(user, "inspect", "-f", "{{.Id}} {{.RepoTags}} {{.RootFS.Layers}}", "odd:1")
    assert user.hedgerow("save", "--format", form, "-o", "saved", "odd:1", check=True).stderr == ""
    out(user, "rmi", "odd:1")
    out(user, "load", "-i", "saved")
    assert out(user, "inspect", "-f", "{{.Id}} {{.RepoTags}} {{.RootFS.Layers}}", "odd:1") == before


def test_podman_loads_what_save_writes(subuid_user):
    user, podman = subuid_user, Podman(subuid_user)
    images = {"one": Image(busybox_layer(), tar(file("a"))), "two": Image(busybox_layer(), tar(file("b")))}
    for name, image in images.items():
        out(user, "load", "-i", image.docker(f"localhost/{name}"))
    try:
        for words in (["one", "two"], ["--format", "oci-archive", "two"]):
            podman.load(shared_file(out(user, "save", *words, text=False)))
            assert sorted(podman.run("images", "-q", "--no-trunc").stdout.split()) == sorted(
                f"sha256:{images[word].id}" for word in words if word in images)
            podman.run("rmi", "-a", check=True)
    finally:
        podman.close()


def test_a_layer_that_cannot_be_restored_is_packed_afresh(user):
    busybox(user, tar(file("twice", "first"), file("twice", "second"), file("bin/.wh.vi")), name="localhost/app")
    assert "packed afresh" in user.hedgerow("save", "-o", "saved", "app", check=True).stderr
    out(user, "rmi", "app")
    out(user, "load", "-i", "saved")
    assert out(user, "run", "--rm", "app", "sh", "-c", "cat /twice; ls /bin/vi || true") == "second"


def test_a_failed_save_leaves_the_old_file(user):
    user.write("saved", "old")
    assert user.hedgerow("save", "-o", "saved", "absent").returncode == 125
    assert [path.read_text() for path in user.workspace.iterdir()] == ["old"]


def test_a_layer_may_end_with_its_last_byte_but_not_before(user):
    layer = tar(file("note", "text"))[:512 + 4]
    image = Image(busybox_layer(), layer, Env=["UNSET", "SET=1"])
    out(user, "load", "-i", image.oci("localhost/short:1"))
    script = "cat /note; echo $SET$UNSET"
    assert out(user, "run", "--rm", "short:1", "sh", "-c", script, env={"UNSET": "x"}) == "text1\n"
    assert layer in out(user, "save", "short:1", text=False)
    assert user.hedgerow("load", "-i", Image(layer[:-1]).oci("cut")).returncode == 125


@pytest.mark.parametrize("nested", [False, True])
def test_an_index_gives_the_image_that_runs_everywhere(user, nested):
    files, choices = {}, []

    def add(text, **fields):
        files[f"blobs/sha256/{digest(text)}"] = text
        return {"digest": f"sha256:{digest(text)}", "size": len(text), **fields}

    bill = {"config": add(b"{}", mediaType="application/vnd.oci.empty.v1+json"), "layers": []}
    choices += [add(b"not JSON", mediaType="application/x-new"),
                add(json.dumps(bill).encode(), mediaType=OCI + "manifest.v1+json")]
    images = {variant: Image(tar(file(f"f{variant}"))) for variant in ("v4", "", "v2")}
    for variant, image in images.items():
        files.update(image.oci_files("localhost/app:1"))
        choices.append({**json.loads(files["index.json"])["manifests"][0],
                        "platform": {"os": "linux", "architecture": ARCHITECTURE, "variant": variant}})
    index = json.dumps({"manifests": choices}).encode()
    files["index.json"] = json.dumps({"manifests": [add(index)]}).encode() if nested else index
    out(user, "load", "-i", archive(files))
    assert out(user, "images", "-q") == images[""].id[:12] + "\n"


def test_a_layout_with_a_bare_tag_is_named_by_its_path(user):
    for name in ("one", "two"):
        for path, content in Image(tar(file(name))).oci_files("latest").items():
            user.write(f"{name}/{path}", content)
        out(user, "load", "-i", name)
    assert sorted(listed(user)) == ["localhost/one:latest", "localhost/two:latest"]


def header(name, size):
    info = tarfile.TarInfo(name)
    info.size = size
    return info.tobuf()


def test_a_layer_that_expands_too_far_is_refused_and_leaves_room(user):
    assert "past the limit" in user.hedgerow("import", shared_file(header("huge", 65 << 30))).stderr
    disk = user.mkdir("~/small")
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size=16m,uid={user.uid},mode=700", "small", disk], check=True)
    try:
        user.env["XDG_DATA_HOME"] = str(disk)
        many = io.BytesIO()
        for number in range(20):
            many.write(header(f"f{number}", 1 << 20) + bytes(1 << 20))
        for bomb in (["import", shared_file(zstd(many.getvalue()))], ["load", "-i", shared_file(zstd(many.getvalue()))],
                     ["import", shared_file(zstd(tar(file("f")) + b"x" * (20 << 20)))]):
            result = user.hedgerow(*bomb)
            assert result.returncode == 125 and "nine tenths of the store's free space" in result.stderr, result.stderr
        out(user, "import", shared_file(tar(file("fits", bytes(12 << 20)))))
    finally:
        subprocess.run(["umount", disk], check=True)


def test_load_and_import_take_a_url_and_only_the_whole_of_it(user, web):
    def cut_short(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n" + tar(file("one", "1"))[:1024])
        handler.close_connection = True

    web.routes.update({"/image": Path(Image(busybox_layer()).docker("localhost/loaded:1")).read_bytes(),
                       "/root": busybox_layer(), "/cut": cut_short, "/gone": lambda handler: handler.reply(status=404)})
    out(user, "load", "-i", "http://ok.test/image")
    out(user, "import", "http://ok.test/root", "imported:1")
    for path in ("cut", "gone"):
        result = user.hedgerow("import", f"http://ok.test/{path}", path)
        assert result.returncode == 125 and "could not fetch" in result.stderr
    assert sorted(listed(user)) == ["localhost/imported:1", "localhost/loaded:1"]
    assert out(user, "run", "--rm", "imported:1", "echo", "hi") == "hi\n"
