"""Limits under a real systemd. These change the machine, so they run only in `scripts/guest --systemd`."""
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif("guest_init=systemd" not in Path("/proc/cmdline").read_text(),
                                reason="runs only in scripts/guest --systemd")
UID = 41001
ALLOCATE = "echo ready; read go; exec dd if=/dev/zero of=/dev/null bs=200M count=1"


@pytest.fixture(scope="module", autouse=True)
def machine():
    shutil.copytree(os.environ["HEDGEROW_PREFIX"], "/run/prefix")
    with open("/etc/passwd", "a") as passwd, open("/etc/shadow", "a") as shadow:
        passwd.write(f"guest:x:{UID}:{UID}::/var/tmp/guest:/bin/sh\n")
        shadow.write("guest:*:19000::::::\n")
    os.mkdir("/var/tmp/guest")
    os.chown("/var/tmp/guest", UID, UID)
    subprocess.run(["systemctl", "start", f"user@{UID}.service"], check=True)


class Account:
    """Its programs start in the job's service, whose cgroup is as closed to a user as a login session's."""

    def __init__(self, uid):
        self.uid, self.manager = uid, "--user" if uid else "--system"
        self.folder = Path(tempfile.mkdtemp(dir="/var/tmp"))
        os.chown(self.folder, uid, uid)

    def popen(self, *argv):
        env = {"PATH": "/run/prefix/bin:/usr/bin:/bin", "HOME": "/var/tmp/guest",
               "XDG_RUNTIME_DIR": f"/run/user/{self.uid}"}
        return subprocess.Popen(argv, user=self.uid, group=self.uid, extra_groups=[], cwd=self.folder, env=env,
                                text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def output(self, *argv):
        process = self.popen(*argv)
        output = process.communicate(timeout=120)[0]
        assert process.returncode == 0
        return output

    def units(self, pattern):
        return self.output("systemctl", self.manager, "list-units", "--all", "--no-legend", pattern).splitlines()

    def assert_killed_despite_a_reload(self, process, unit_pattern, unit_count):
        assert process.stdout.readline() == "ready\n"
        assert len(self.units(unit_pattern)) == unit_count
        self.output("systemctl", self.manager, "daemon-reload")
        process.communicate("go\n", timeout=120)
        assert process.returncode == 137
        deadline = time.monotonic() + 60
        while self.units(unit_pattern):
            assert time.monotonic() < deadline, "the scope stays"


@pytest.fixture(params=[0, UID], ids=["root", "user"])
def account(request):
    return Account(request.param)


def test_run_asks_systemd_for_a_scope(account):
    process = account.popen("hedgerow", "run", "--memory", "64m", "--cpus", "1", "--", "sh", "-c", ALLOCATE)
    account.assert_killed_despite_a_reload(process, "hedgerow-*", 1)


def test_run_stays_in_a_delegated_unit(account):
    process = account.popen("systemd-run", account.manager, "--quiet", "--scope", "--property=Delegate=yes",
                            "hedgerow", "run", "--memory", "64m", "--", "sh", "-c", ALLOCATE)
    account.assert_killed_despite_a_reload(process, "hedgerow-*", 0)


def test_systemd_cgroup_names_the_scope(account):
    account.output("sh", "-c", "mkdir -p rootfs/bin; cp /bin/busybox rootfs/bin; ln -s busybox rootfs/bin/dd;"
                               "hedgerow-oci spec " + ("--rootless" if account.uid else ""))
    config = json.loads((account.folder / "config.json").read_text())
    config["process"].update(terminal=False, args=["busybox", "sh", "-c", ALLOCATE.replace("exec", "") + "; exit $?"])
    config["linux"].update(cgroupsPath="machine.slice:engine:abc",
                           resources={"memory": {"limit": 64 << 20}, "cpu": {"shares": 2048}})
    (account.folder / "config.json").write_text(json.dumps(config))
    process = account.popen("hedgerow-oci", "--systemd-cgroup", "run", "abc")
    select.select([process.stdout], [], [], 120)
    scope = account.output("systemctl", account.manager, "show", "--value", "-p", "ControlGroup", "engine-abc.scope")
    weight = Path("/sys/fs/cgroup" + scope.strip(), "cpu.weight")
    assert weight.read_text() == "174\n"
    account.output("hedgerow-oci", "update", "--cpu-share", "512", "abc")
    account.output("systemctl", account.manager, "daemon-reload")
    assert weight.read_text() == "59\n"
    account.assert_killed_despite_a_reload(process, "engine-abc.scope", 1)
