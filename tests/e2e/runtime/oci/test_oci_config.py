"""What a bundle's config asks for is what its process gets."""
import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from support.files import grants_tmpfs


def test_ids_umask_capabilities_and_limits(rootful):
    box = rootful("id -u; id -G; umask; ulimit -n; ulimit -Hn; cat /proc/self/oom_score_adj; echo ok >/dev/stdout;"
                  "awk '/^(Cap|NoNewPrivs)/ { print $2 }' /proc/self/status")
    one = ["CAP_NET_BIND_SERVICE"]
    box.process.update(user={"uid": 7, "gid": 8, "additionalGids": [9], "umask": 0o27}, oomScoreAdj=321,
                       rlimits=[{"type": "RLIMIT_NOFILE", "soft": 50, "hard": 60}], noNewPrivileges=False,
                       capabilities={"bounding": one + ["CAP_CHOWN"], "effective": one, "permitted": one,
                                     "inheritable": one, "ambient": one})
    sets = [f"{bits:016x}" for bits in (0x400, 0x400, 0x400, 0x401, 0x400)]
    assert box.run().stdout.splitlines() == ["7", "8 9", "0027", "50", "60", "321", "ok", *sets, "0"]


def test_a_process_file_gains_nothing_by_silence(rootful):
    box = rootful("sleep 99")
    box.process["user"] = {"uid": 7, "gid": 8}
    box.start()

    def execute(**more):
        script = "id -u; id -g; awk '/^NoNewPrivs/ { print $2 }' /proc/self/status"
        path = box.user.write("p.json", json.dumps({"args": ["/bin/sh", "-c", script], "cwd": "/", **more}))
        return box.oci("exec", "--process", path, box.id)

    assert execute().stdout.split() == ["7", "8", "1"]
    assert execute(user={"uid": 0, "gid": 0}, noNewPrivileges=False).stdout.split() == ["0", "0", "0"]
    for user, lacking in (({"uid": None, "gid": 8}, "uid"), ({"uid": 7}, "gid"), ({"username": "app"}, "uid")):
        result = execute(user=user)
        assert (result.returncode, result.stdout) == (125, "") and f'needs "{lacking}"' in result.stderr


def test_an_unknown_capability_gives_a_warning(rootful):
    box = rootful()
    box.grant("CAP_NONSENSE")
    assert "warning: CAP_NONSENSE" in box.run(check=True).stderr


def test_the_runtimes_own_file_is_out_of_reach(container):
    """A created container's process is still our program, and its root may be the file's owner."""
    box = container()
    box.create()
    with pytest.raises(OSError) as refusal:
        with open(f"/proc/{box.state()['pid']}/exe", "rb") as program:
            box.oci("delete", "--force", box.id, check=True)
            with open(f"/proc/self/fd/{program.fileno()}", "r+b", buffering=0) as reopened:
                reopened.write(program.read(1))
    assert refusal.value.errno in (errno.EROFS, errno.EPERM)


def test_a_user_namespace_with_a_range(rootful):
    box = rootful("cat /proc/self/uid_map; id -u; echo >/dev/null")
    box.linux["namespaces"].append({"type": "user"})
    box.linux["uidMappings"] = box.linux["gidMappings"] = [{"containerID": 0, "hostID": 700000, "size": 100}]
    box.process["user"] = {"uid": 5, "gid": 5}
    for path in (box.rootfs, box.rootfs / "etc"):
        os.chown(path, 700000, 700000)
    assert box.run(check=True).stdout.split() == ["0", "700000", "100", "5"]


def test_a_mount_may_have_id_maps_of_its_own(rootful):
    box = rootful("stat -c %u:%g /plain/file /mapped/file")
    grants_tmpfs(box.user)
    box.user.write(box.bundle / "shared/file", "")
    box.bind("shared", "/plain")
    box.bind("shared", "/mapped", "idmap")
    shifted = [{"containerID": 0, "hostID": 700, "size": 1}]
    box.config["mounts"][-1].update(uidMappings=shifted, gidMappings=shifted)
    assert box.run(check=True).stdout.split() == ["0:0", "700:700"]


def test_mounts_and_their_options(container):
    box = container("cat /one /etc/kept; touch /etc/new /rw/new; for f in /ro/x /x; do touch $f 2>&1; done;"
                    "cat /secret; ls /hidden; touch /rw/fixed/x 2>&1")
    for name in ("rootfs/etc/kept", "file", "rootfs/secret", "rootfs/hidden/x", "shared/fixed/y"):
        box.user.write(box.bundle / name, name + "\n")
    box.bind("file", "/one")
    box.bind(box.bundle / "shared", "/rw")
    box.bind(box.bundle / "shared", "ro", "ro")
    box.config["mounts"].append({"type": "tmpfs", "destination": "/etc", "options": ["tmpcopyup"]})
    box.linux["maskedPaths"] += ["/secret", "/hidden"]
    box.linux["readonlyPaths"].append("/rw/fixed")
    refusals = [f"touch: {name}: Read-only file system" for name in ("/ro/x", "/x", "/rw/fixed/x")]
    assert box.run().stdout.splitlines() == ["file", "rootfs/etc/kept", *refusals]
    assert (box.bundle / "shared/new").exists() and not (box.rootfs / "etc/new").exists()


def test_a_linked_mount_point_stays_under_the_root(container):
    box = container("cat /link/file")
    outside = box.user.mkdir("outside")
    box.user.mkdir(f"{box.rootfs}{outside}")
    (box.rootfs / "link").symlink_to(outside)
    box.bind(box.user.write("source", "text"), "/link/file")
    assert box.run().stdout == "text"
    assert not list(outside.iterdir())


def test_names_and_sysctl(container):
    box = container("hostname; cat /proc/sys/kernel/domainname /proc/sys/net/ipv4/ip_default_ttl")
    box.config.update(hostname="box", domainname="boxes.test")
    box.linux["sysctl"] = {"net.ipv4.ip_default_ttl": "33"}
    assert box.run().stdout.split() == ["box", "boxes.test", "33"]


def test_the_cgroup_mount_shows_the_containers_own(rootful):
    box = rootful("cd /sys/fs/cgroup; [ ! -d pids ] || cd pids; cat pids.max; echo 99 >pids.max; cat pids.max")
    box.limit(pids={"limit": 23})
    assert box.run().stdout == "23\n23\n"
    box.namespace("cgroup", None)
    assert box.run().stdout == "23\n23\n"


def test_namespaces_by_path(rootful):
    kinds = {"pid": "pid", "network": "net", "ipc": "ipc", "uts": "uts"}
    pid = rootful("sleep 99").start().state()["pid"]
    box = rootful(f"for n in {' '.join(kinds.values())}; do readlink /proc/self/ns/$n; done")
    del box.config["hostname"]
    for kind, file in kinds.items():
        box.namespace(kind, f"/proc/{pid}/ns/{file}")
    assert box.run().stdout.split() == [os.readlink(f"/proc/{pid}/ns/{file}") for file in kinds.values()]


def test_seccomp_follows_the_config_and_not_the_cache(container):
    box = container("mkdir /dev/shm/x 2>&1")
    for number, text in ((28, "No space left"), (13, "Permission denied"), (28, "No space left")):
        box.linux["seccomp"] = {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [
            {"names": ["mkdir", "mkdirat", "socketcall"], "action": "SCMP_ACT_ERRNO", "errnoRet": number}]}
        assert text in box.run().stdout


@pytest.mark.skipif("guest_init=" not in Path("/proc/cmdline").read_text() or not shutil.which("apparmor_parser"),
                    reason="loads an AppArmor profile, so it runs only in scripts/guest, with apparmor installed")
def test_an_apparmor_profile_confines_the_program_and_exec(rootful):
    script = "cat /proc/self/attr/current; cat /etc/closed 2>&1"
    box = rootful(script)
    box.user.write(box.rootfs / "etc/closed", "open\n")
    assert box.run().stdout == "unconfined\nopen\n"
    box.user.run("apparmor_parser", "--replace", "--skip-cache", check=True,
                 input="profile box flags=(attach_disconnected) { file, signal, deny /etc/closed r, }")
    box.process.update(apparmorProfile="box", args=["sh", "-c", script + "; exec sleep 99"])
    box.start().wait_for_output("box (enforce)\ncat: can't open '/etc/closed': Permission denied\n")
    assert box.exec(script).stdout == box.output()


def test_every_mount_option_in_features_is_taken(rootful):
    box = rootful()
    options = json.loads(box.oci("features").stdout)["mountOptions"]
    for number, option in enumerate(set(options) - {"bind", "rbind", "remount", "idmap", "ridmap"}):
        box.config["mounts"].append({"type": "tmpfs", "destination": f"/dev/{number}{option}", "options": [option]})
    box.run(check=True)


@pytest.mark.parametrize("change, words", [
    (lambda box: box.process.update(rlimits=[{"type": "RLIMIT_X", "soft": 1, "hard": 1}]), "RLIMIT_X"),
    (lambda box: box.process.update(apparmorProfile="absent-profile"), "absent-profile"),
    (lambda box: box.process.update(cwd="/bin/sh"), "/bin/sh"),
    (lambda box: box.linux.update(sysctl={"vm.nonsense": "1"}), "vm.nonsense"),
    (lambda box: box.config["mounts"].append({"type": "tmpfs", "destination": "/dev/x", "options": ["size=big"]}),
     "values of its options"),
    (lambda box: box.linux.update(seccomp={"defaultAction": "SCMP_ACT_NOTIFY"}), "SCMP_ACT_NOTIFY"),
    (lambda box: box.linux.update(seccomp={"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [
        {"names": ["MKDIR"], "action": "SCMP_ACT_ERRNO"}]}), "'MKDIR'"),
    (lambda box: box.linux.update(intelRdt={"closID": "a"}), "intelRdt"),
    (lambda box: box.linux.update(rootfsPropagation="sideways"), "sideways"),
    (lambda box: box.config.update(annotations={"hedgerow.netwrok.allow": "ok.test"}), "netwrok"),
    (lambda box: box.config.update(annotations={"Hedgerow.Network.Allow": "ok.test"}), "unknown annotation"),
    (lambda box: box.config.update(annotations={" hedgerow.network.allow": "ok.test"}), "unknown annotation"),
    (lambda box: box.config.update(annotations={"hedgerow.later": "true"}), "newer hedgerow"),
    (lambda box: box.namespace("uts", None), "uts"),
    (lambda box: box.namespace("ipc", "/proc/self/ns/uts"), "ipc"),
    (lambda box: box.bind("/absent", "/x"), "/absent"),
    (lambda box: box.config["root"].update(path="absent"), "absent"),
])
def test_what_cannot_be_had_stops_the_container(container, change, words):
    box = container("echo ran")
    change(box)
    result = box.run()
    assert result.returncode >= 125 and result.stdout == ""
    assert words.lower() in result.stderr.lower() and result.stderr.count("\n") == 1
    box.assert_gone()
