"""What a layer's tar file becomes: deletions, owners, links, and entries that try to leave."""
import os
import stat
import tarfile

import pytest

from testhost.images import (Image, busybox, busybox_layer, entry, file, folder, hard_link, link, shared_file,
                             tar)


@pytest.fixture(params=["user", "subuid_user", "root"])
def owner(request):
    return request.getfixturevalue(request.param)


def inside(user, script, *flags):
    return user.hedgerow("run", "--rm", *flags, "busybox", "sh", "-ec", script, check=True).stdout


def listing(user, top):
    return sorted(inside(user, f"find {top} -mindepth 1").split())


def load(user, *layers):
    return user.hedgerow("load", "-i", Image(busybox_layer(), *layers).docker("localhost/busybox"))


def test_an_opaque_marker_after_new_files_hides_only_the_old(owner):
    busybox(owner, tar(file("d/old"), file("d/sub/old")),
            tar(file("d/new"), file("d/sub/new"), file("d/.wh.old"), file("d/.wh..wh..opq")))
    assert listing(owner, "/d") == ["/d/new", "/d/sub", "/d/sub/new"]


def test_whiteouts_stored_as_hard_links_delete(owner):
    busybox(owner, tar(file("d/a"), file("d/b"), file("d/kept")),
            tar(file("d/.wh.a"), hard_link("d/.wh.b", "d/.wh.a"), hard_link("d/empty", "d/.wh.a")))
    assert listing(owner, "/d") == ["/d/empty", "/d/kept"]


@pytest.mark.parametrize("order", [1, -1])
def test_whiteouts_of_a_folder_and_its_file_leave_neither(user, order):
    busybox(user, tar(file("d/g/x"), file("d/g/y"), file("d/kept")),
            tar(*[file("d/.wh.g"), file("d/g/.wh.x")][::order]))
    assert listing(user, "/d") == ["/d/kept"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_whiteout_spares_what_its_own_layer_adds(user, order):
    busybox(user, tar(file("d/g/old"), file("d/f", "old")),
            tar(*[file("d/.wh.g"), file("d/.wh.f"), file("d/g/new"), file("d/f", "new")][::order]))
    assert listing(user, "/d") == ["/d/f", "/d/g", "/d/g/new"]
    assert inside(user, "cat /d/f") == "new"


def test_a_whiteout_of_nothing_is_not_listed(user):
    busybox(user, tar(file("d/real"), file("d/.wh.absent")))
    assert inside(user, "ls -A /d") == "real\n"


def test_an_opaque_root_hides_every_lower_layer(user):
    user.hedgerow("load", "-i", Image(tar(file("old")), tar(file(".wh..wh..opq")), busybox_layer())
                  .docker("localhost/busybox"), check=True)
    assert "old" not in inside(user, "ls /").split()


def test_an_image_cannot_set_overlay_marks_of_its_own(user):
    busybox(user, tar(file("d/old")), tar(folder("d", pax_headers={"SCHILY.xattr.user.overlay.opaque": "y"})))
    assert listing(user, "/d") == ["/d/old"]


def test_unsaid_folders_keep_the_mode_and_the_links_of_lower_layers(owner):
    busybox(owner, tar(folder("usr/lib"), link("lib", "usr/lib")), tar(file("tmp/a"), file("lib/b", "b")))
    assert inside(owner, "stat -c %a /tmp; readlink /lib; cat /usr/lib/b") == "1777\nusr/lib\nb"


def test_the_later_entry_wins_and_names_and_times_survive(user):
    busybox(user, tar(file("d/x/old"), file("d/x", "file"), link("d/y", "x"), folder("d/y"), folder("e"),
                      file("e/grüße 1"), file("e/" + "n" * 200), entry("e/pipe", tarfile.FIFOTYPE)))
    assert inside(user, "cd /d; stat -c %F x y /e/pipe; stat -c %Y /e; echo /e/g*; ls /e/n* | wc -c").split("\n") \
        == ["regular file", "directory", "fifo", "1000000000", "/e/grüße 1", "204", ""]


AWKWARD = [
    tar(file("d/lower", "shared")),
    tar(file("d/far", owner=1500000000, mode=0o4755), file("d/app", owner=1000),
        file("d/closed", "secret", mode=0), folder("d/shut", 0), file("d/shut/x"), folder("d/ro", 0o555),
        file("d/ro/later", "later"), entry("d/null", tarfile.CHRTYPE, devmajor=1, devminor=3),
        hard_link("d/null2", "d/null"), hard_link("d/link", "d/lower"), hard_link("d/twin", "d/closed"))]


def test_awkward_layers_run_and_are_removed_without_root(owner):
    busybox(owner, *AWKWARD)
    one_id = owner.uid != 0 and not owner.subids
    assert inside(owner, "cd /d; stat -c '%n %u %a %h' far app closed ro; cat closed ro/later link; "
                         "test ! -e null; mkdir -m 0 new; touch new/x; chown -R 1000 new").split("\n") == [
        "far 0 755 1", f"app {0 if one_id else 1000} 644 1", "closed 0 0 2", "ro 0 555 2", "secretlatershared"]
    owner.hedgerow("rmi", "busybox", check=True)
    data = owner.path("/var/lib/hedgerow" if owner.uid == 0 else "~/.local/share/hedgerow")
    assert not [*data.glob("images/layers/*"), *data.glob("images/work/*"), *data.glob("containers/*/upper")]


def test_keep_id_keeps_deletions_and_owners(subuid_user):
    busybox(subuid_user, tar(file("d/gone"), file("d/o/old"), file("d/mine", owner=subuid_user.uid)),
            tar(file("d/.wh.gone"), file("d/o/.wh..wh..opq"), file("d/o/new", owner=60000)))
    assert sorted(inside(subuid_user, "find /d -exec stat -c %n:%u {} +", "--userns=keep-id").split()) == [
        f"/d/mine:{subuid_user.uid}", "/d/o/new:60000", "/d/o:0", "/d:0"]


@pytest.mark.parametrize("hostile", [file("../out"), file("d/../../out"), hard_link("x", "../../index.json"),
                                     file("d/.wh..."), file("d/" * 300 + "deep")])
def test_entries_that_climb_are_refused(user, hostile):
    result = load(user, tar(hostile))
    assert result.returncode == 125 and "layer 2" in result.stderr
    assert user.hedgerow("images", "-q").stdout == ""
    assert not list(user.home.rglob("out"))
    assert load(user, tar(file("d/..in"))).returncode == 0


@pytest.mark.parametrize("apart", [False, True])
def test_a_parent_that_links_outside_stays_in_the_image(owner, apart):
    victim = owner.write("victim/file", "host")
    links = [link("absolute", str(victim.parent)), link("relative", "../" * 20 + str(victim.parent)),
             link("direct", str(victim))]
    writes = [file("absolute/file", "image"), file("relative/new"), file("direct", "x"),
              file("absolute/.wh.other")]
    other = owner.write("victim/other", "host")
    busybox(owner, *([tar(*links), tar(*writes)] if apart else [tar(*links, *writes)]))
    assert inside(owner, f"cat {victim}; ls {victim.parent}") == "imagefile\nnew\n"
    assert (victim.read_text(), sorted(victim.parent.iterdir())) == ("host", [victim, other])


def test_a_hard_link_cannot_reach_a_host_file(user):
    victim = user.write("victim", "host")
    result = load(user, tar(link("up", str(user.workspace)), hard_link("x", "up/victim")))
    assert result.returncode == 125 and "link it to /up/victim" in result.stderr
    assert victim.stat().st_nlink == 1


def test_mount_targets_that_link_outside_stay_in_the_image(owner):
    outside, victim = owner.mkdir("outside"), owner.write("victim", "host")
    owner.write("data/x", "data")
    busybox(owner, tar(link("work", f"{outside}/new"), link("dev/null", str(victim)),
                       link("etc/resolv.conf", f"{outside}/resolv"), link("etc/hosts", str(victim))))
    assert inside(owner, "echo x > /dev/null; test -c /dev/null; cat /work/x; grep -c name /etc/resolv.conf",
                  "-v", "./data:/work") == "data1\n"
    assert (victim.read_text(), list(outside.iterdir())) == ("host", [])


def test_passwd_is_never_read_from_the_host(user):
    host = user.write("passwd", "spy:x:7:7::/:/bin/sh\n")
    busybox(user, tar(link("etc/passwd", str(host))))
    result = user.hedgerow("run", "--rm", "-u", "spy", "busybox", "true")
    assert result.returncode == 125 and "no user 'spy'" in result.stderr
    busybox(user, tar(link("etc/passwd", str(host)), file(str(host), "spy:x:8:8::/:/bin/sh\n")))
    assert inside(user, "id -u", "-u", "spy") == "8\n"


def test_a_pipe_in_place_of_passwd_does_not_hang_the_start(user):
    busybox(user, tar(entry("etc/passwd", tarfile.FIFOTYPE)))
    assert inside(user, "echo $HOME") == "/\n"


def test_roots_setuid_files_are_out_of_other_users_reach(root, user):
    busybox(root, tar(file("d/tool", mode=0o4755)))
    root.hedgerow("run", "busybox", "cp", "-p", "/d/tool", "/d/copy", check=True)
    for path in (*root.path("/var/lib/hedgerow").rglob("tool"), *root.path("/var/lib/hedgerow").rglob("copy")):
        assert path.stat().st_mode & stat.S_ISUID and path.stat().st_uid != 0
        assert "Permission denied" in user.run("stat", path).stderr
    assert inside(root, "stat -c %a /d/tool") == "4755\n"


def test_a_sparse_file_keeps_its_holes(user):
    path = user.write("root/sparse", "start")
    os.truncate(path, 1 << 30)
    user.run("tar", "-C", "root", "-Scf", "sparse.tar", "sparse", check=True)
    user.hedgerow("import", "sparse.tar", check=True)
    [stored] = user.path("~/.local/share/hedgerow").rglob("sparse")
    assert stored.stat().st_size == 1 << 30 and stored.stat().st_blocks < 1000


def test_as_many_layers_as_overlayfs_takes_and_no_more(user):
    layers = [tar(file(f"d/{i}")) for i in range(499)]
    busybox(user, *layers)
    assert inside(user, "ls /d | wc -l") == "499\n"
    result = load(user, *layers, tar())
    assert result.returncode == 125 and "the limit is 500" in result.stderr


def test_empty_layers_and_no_layers_load(user):
    busybox(user, b"", tar(), tar())
    assert inside(user, "echo ok") == "ok\n"
    user.hedgerow("load", "-i", Image().docker("localhost/none"), check=True)
    assert user.hedgerow("run", "--rm", "-v", f"{shared_file(b'')}:/x", "none", "/x").returncode == 126
