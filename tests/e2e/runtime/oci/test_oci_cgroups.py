"""A bundle's linux.resources, on whichever cgroups the kernel has. scripts/guest runs these on v2."""
import json
from pathlib import Path

import pytest

from support.oci_bundles import CGROUP_V2, cgroups_named
from testhost import wait_until

# No driver has this number, so an open that the rules let through fails with ENXIO.
DEVICE = {"type": "c", "major": 60, "minor": 7}
TRY_DEVICE = "(: </dev/x) 2>&1; (: >/dev/x) 2>&1; head -c1 /dev/zero >/dev/null"
DENY_ALL, ALLOW_ALL = {"allow": False}, {"allow": True}


def setting(box, v1_file, v2_file):
    files = [Path(folder, v2_file if CGROUP_V2 else v1_file) for folder in cgroups_named(box.id)]
    return next(file for file in files if file.exists()).read_text().split()[0]


def device_access(box, rules):
    box.linux["devices"] = [{**DEVICE, "path": "/dev/x", "fileMode": 0o666}]
    box.limit(devices=rules)
    lines = box.run(check=True).stdout.splitlines()
    assert len(lines) == 2 and all("No such device" in line or "not permitted" in line for line in lines)
    return "".join(letter for letter, line in zip("rw", lines) if "No such device" in line)


@pytest.mark.parametrize("rules, access", [
    ([], ""),
    ([DENY_ALL, {**DEVICE, "allow": True, "access": "r"}], "r"),
    ([DENY_ALL, {**DEVICE, "allow": True, "minor": 8}, {**DEVICE, "allow": True, "type": "b"}], ""),
    ([DENY_ALL, {"allow": True, "type": "a", "major": 60, "access": "w"}], "w"),
    ([{**DEVICE, "allow": True}, {**DEVICE, "allow": False, "access": "r"}], "w"),
    ([{**DEVICE, "allow": True}, DENY_ALL], ""),
    ([ALLOW_ALL], "rw"),
    ([ALLOW_ALL, {**DEVICE, "allow": False, "access": "w"}], "r"),
])
def test_the_last_device_rule_that_matches_decides(rootful, rules, access):
    assert device_access(rootful(TRY_DEVICE), rules) == access


def test_a_denial_within_a_wider_grant_holds_or_is_refused(rootful):
    box = rootful(TRY_DEVICE)
    rules = [{"allow": True, "type": "c", "major": 60}, {**DEVICE, "allow": False}]
    if CGROUP_V2:
        assert device_access(box, rules) == ""
    else:
        box.limit(devices=rules)
        assert "cgroup v1 cannot deny 'c 60:7 rwm'" in box.run().stderr
        box.assert_gone()


def test_the_memory_limit_kills(rootful):
    box = rootful("dd if=/dev/zero of=/dev/null bs=8M count=1 && echo small;"
                  "dd if=/dev/zero of=/dev/null bs=99M count=1; echo $?")
    box.limit(memory={"limit": 48 << 20, "swap": 48 << 20})
    assert box.run().stdout == "small\n137\n"
    box.assert_gone()


def test_the_pids_limit_stops_forks(rootful):
    box = rootful("for n in 1 2 3 4 5 6 7 8; do sleep 99 & echo $n; done")
    box.limit(pids={"limit": 5})
    result = box.run()
    assert result.stdout.split() == list("1234") and "can't fork" in result.stderr


def test_update_changes_only_what_it_names(rootful):
    box = rootful("sleep 99")
    box.limit(memory={"limit": 64 << 20, "swap": 64 << 20}, cpu={"quota": 50000}, pids={"limit": 30})
    box.start()
    box.oci("update", "--memory", "128m", "--memory-swap", "256m", "--cpu-period", "200000", box.id, check=True)
    assert setting(box, "memory.limit_in_bytes", "memory.max") == str(128 << 20)
    assert setting(box, "cpu.cfs_quota_us", "cpu.max") == "50000"
    assert setting(box, "pids.max", "pids.max") == "30"
    same_rules = {**box.linux["resources"], "pids": {"limit": -1}, "cpu": {"cpus": "0"}}
    box.oci("update", "--resources=-", box.id, input=json.dumps(same_rules), check=True)
    assert setting(box, "pids.max", "pids.max") == "max"
    assert setting(box, "memory.limit_in_bytes", "memory.max") == str(64 << 20)
    assert box.exec("grep Cpus_allowed_list /proc/self/status").stdout.split()[1] == "0"
    assert "cannot be changed" in box.oci("update", "-r", "-", box.id, input='{"devices":[{"allow":true}]}').stderr


def test_pause_freezes_until_resume_or_kill(rootful):
    box = rootful("while :; do echo tick; sleep 0.01; done").start()
    box.wait_for_output("tick")
    box.oci("pause", box.id, check=True)
    before = box.output()
    assert box.state()["status"] == "paused"
    assert "is paused" in box.exec("true").stderr
    assert rootful("sleep 0.2").run().returncode == 0
    assert box.output() == before
    box.oci("resume", box.id, check=True)
    wait_until(lambda: box.output() != before)
    box.oci("pause", box.id, check=True)
    box.oci("kill", box.id, "KILL", check=True)
    box.wait_for("stopped")


def test_delete_ends_what_outlived_the_first_process(rootful, leaks):
    box = rootful("sleep 99 &")
    box.namespace("pid", None)
    box.start().wait_for("stopped")
    assert len(json.loads(box.oci("ps", "-f", "json", box.id).stdout)) == 1
    box.oci("delete", box.id, check=True)
    assert not leaks.new()
    box.assert_gone()


@pytest.mark.skipif(not CGROUP_V2, reason="needs cgroup v2: see scripts/guest")
def test_exec_and_delete_follow_a_container_that_manages_its_cgroup(rootful):
    box = rootful("cd /sys/fs/cgroup; mkdir init; echo 0 >init/cgroup.procs; echo +memory >cgroup.subtree_control;"
                  "echo ready; exec sleep 99")
    next(mount for mount in box.config["mounts"] if mount["type"] == "cgroup")["options"].remove("ro")
    box.start().wait_for_output("ready")
    assert box.exec("cat /proc/self/cgroup /sys/fs/cgroup/cgroup.subtree_control").stdout == "0::/init\nmemory\n"
    box.oci("delete", "--force", box.id, check=True)
    box.assert_gone()


def test_a_cgroup_in_use_is_not_shared(rootful):
    first, second = rootful("sleep 99"), rootful()
    first.linux["cgroupsPath"] = second.linux["cgroupsPath"] = first.id
    first.start()
    assert "is in use" in second.run().stderr
    assert first.state()["status"] == "running"


def test_a_limit_that_the_kernel_refuses_leaves_nothing(rootful):
    box = rootful("echo ran")
    box.limit(cpu={"cpus": "99999"})
    result = box.run()
    assert (result.returncode, result.stdout) == (125, "") and "cpuset.cpus" in result.stderr
    box.assert_gone()


def test_a_user_without_a_cgroup_gets_no_limit_in_silence(rootless):
    box = rootless("echo ran")
    assert box.run().stdout == "ran\n"
    box.limit(pids={"limit": 5})
    result = box.run()
    assert (result.returncode, result.stdout) == (125, "") and "cannot enforce the pids limit" in result.stderr
    box = rootless("sleep 99").start()
    assert "has no cgroup" in box.oci("pause", box.id).stderr
