"""What other runtimes' advisories teach about a sandbox's mounts."""
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def tmpfs():
    def mount(path, options="defaults"):
        path.mkdir(parents=True, exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"mode=777,{options}", "tmpfs", path], check=True)
        mounted.append(path)
        return path

    mounted = []
    yield mount
    for path in reversed(mounted):
        subprocess.run(["umount", "--lazy", path], check=True)


@pytest.fixture
def rootfs(user):
    user.mkdir("~/outside")
    with user.acting():
        shutil.copy(shutil.which("busybox"), user.mkdir("~/rootfs/bin"))
        user.path("~/rootfs/bin/sh").symlink_to("busybox")
    return user.path("~/rootfs")


def mount_options(user, *flags):
    table = user.sandbox("cat /proc/self/mountinfo", *flags, check=True).stdout
    return {row[4]: set(row[5].split(",")) for row in map(str.split, table.splitlines())}


@pytest.mark.parametrize("link", ["data", "dev", "etc", "proc"])
@pytest.mark.parametrize("climb", ["", "../" * 12])
def test_a_mount_target_that_links_outside_changes_nothing_there(user, rootfs, link, climb):
    command = ["run", "--rm", "--allow", "ok.test", "-v", f"{user.workspace}:/data/new", "--rootfs", rootfs,
               "/bin/sh", "-c", ":"]
    user.hedgerow(*command, check=True)
    shutil.rmtree(rootfs / link, ignore_errors=True)
    with user.acting():
        (rootfs / link).symlink_to(climb + str(user.path("~/outside")))
    assert user.hedgerow(*command).returncode in (0, 125)
    assert list(user.path("~/outside").iterdir()) == []


def test_a_bind_source_in_the_workspace_follows_no_link(user):
    user.mkdir("~/outside")
    user.mkdir("cache")
    assert user.sandbox("touch cache/file", "--allow-write", "cache").returncode == 0
    user.sandbox("rm -r cache && ln -s ~/outside cache", check=True)
    assert user.sandbox("touch cache/file ~/outside/other", "--allow-write", "cache").returncode != 0
    assert list(user.path("~/outside").iterdir()) == []


def test_a_false_null_device_is_not_used(user, root):
    decoy = user.write("~/decoy", "decoy")
    user.write("secret", "secret")
    launch = ["setpriv", f"--reuid={user.uid}", f"--regid={user.gid}", "--clear-groups", "hedgerow", "run",
              "--deny-read", "secret", "--", "sh", "-c", "echo started; cat secret; echo x >/dev/null"]
    options = {"env": user.env, "cwd": user.workspace}
    assert root.run(*launch, **options).stdout == "started\n"
    result = root.run("unshare", "--mount", "sh", "-c", f'mount --bind {decoy} /dev/null && exec "$@"', "-",
                      *launch, **options)
    assert (result.returncode, result.stdout, decoy.read_text()) == (125, "", "decoy")


def test_restrictions_reach_every_submount_and_locked_flags_stay(user, tmpfs):
    outer = tmpfs(user.path("~/outer"), "noexec,noatime")
    inner = tmpfs(outer / "inner")
    below_workspace = tmpfs(user.path("below"))
    options = mount_options(user, "--allow-read", outer)
    assert {"ro", "nosuid", "nodev", "noexec", "noatime"} <= options[str(outer)]
    assert {"ro", "nosuid", "nodev"} <= options[str(inner)]
    assert {"rw", "nosuid", "nodev"} <= options[str(below_workspace)]
    assert [path for path, flags in options.items() if "nosuid" not in flags and Path(path).is_dir()] == []


def test_a_later_host_mount_does_not_arrive_writable(anyone, tmpfs):
    later = anyone.mkdir("~/later")
    process = anyone.popen("hedgerow", "run", "--", "sh", "-c", f"echo up; read go; touch control {later}/file",
                           stdin=subprocess.PIPE)
    assert process.stdout.readline() == "up\n"
    tmpfs(later)
    process.communicate("\n", timeout=20)
    assert anyone.path("control").exists() and list(later.iterdir()) == []


def test_the_root_is_pivoted_and_the_folder_entered_afterwards(user):
    user.write("~/secret", "secret")
    script = "cat ../secret /proc/self/cwd/../secret; touch ../new; unshare --user true && pwd -P"
    # The kernel refuses a new user namespace to a process in a chroot.
    result = user.sandbox(script, "--nested", "--deny-read", "~/secret")
    assert result.stdout == f"{user.workspace}\n" and not user.path("~/new").exists()


def test_renaming_a_parent_does_not_expose_a_protected_path(user):
    protected = user.write("a/b/settings", "original")
    user.mkdir("free")
    user.sandbox("mv free moved; mv a/b a/c; mv a z; mkdir -p a/b; echo changed >a/b/settings",
                 "--deny-write", "a/b/settings")
    assert protected.read_text() == "original"
    assert sorted(path.name for path in user.workspace.iterdir()) == ["a", "moved"]
