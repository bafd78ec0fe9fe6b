"""The limits of `hedgerow run`, each proved by hitting it. scripts/guest runs these on cgroup v2."""
import os
import uuid

import pytest

from support.oci_bundles import CGROUP_V2, CGROUPS, cgroups_named
from testhost import wait_until

ALLOCATE = ("dd if=/dev/zero of=/dev/null bs=8M count=1 status=none && echo small;"
            "exec dd if=/dev/zero of=/dev/null bs=200M count=1 status=none")
SPIN = """
import time
wall, cpu = time.monotonic(), time.process_time()
while time.process_time() - cpu < 0.2: pass
print((time.process_time() - cpu) / (time.monotonic() - wall))
"""
needs_v2 = pytest.mark.skipif(not CGROUP_V2, reason="users get controllers only on cgroup v2: see scripts/guest")


@pytest.fixture
def delegated(root, user):
    """A cgroup that belongs to the user, and a function that runs a shell script as the user in it."""
    (CGROUPS / "cgroup.subtree_control").write_text("+memory +cpu")
    top = CGROUPS / f"delegated-{uuid.uuid4().hex}"
    top.mkdir()
    for name in (".", "cgroup.procs", "cgroup.subtree_control"):
        os.chown(top / name, user.uid, user.gid)
    enter = f'echo $$ >{top}/cgroup.procs && exec setpriv --reuid {user.uid} --regid {user.gid} --clear-groups "$@"'
    yield top, lambda *argv: root.run("sh", "-c", enter, "-", *argv, env=user.env, cwd=user.workspace)
    wait_until(lambda: "populated 0" in (top / "cgroup.events").read_text())
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


@pytest.fixture(params=["root", pytest.param("delegated", marks=needs_v2)])
def run(request):
    """`hedgerow run`, as someone who may have cgroups."""
    runner = request.getfixturevalue(request.param)
    return lambda *argv: (runner.run if request.param == "root" else runner[1])("hedgerow", "run", *argv)


def test_memory(run):
    assert run("--", "sh", "-c", ALLOCATE).returncode == 0
    result = run("--memory", "64m", "--", "sh", "-c", ALLOCATE)
    assert (result.returncode, result.stdout) == (137, "small\n")


def test_cpus(run):
    """A busy machine can only lower the share."""
    result = run("--cpus", "0.2", "--", "python3", "-Sc", SPIN)
    assert float(result.stdout) < 0.3, result.stderr


def test_pids_needs_no_cgroup(anyone):
    script = "n=0; while [ $n -lt 30 ]; do sleep 99 & n=$((n+1)); echo $n; done"
    assert anyone.sandbox(script).stdout.split()[-1] == "30"
    result = anyone.sandbox(script, "--pids-limit", "10")
    assert 5 <= int(result.stdout.split()[-1]) < 10 and "fork" in result.stderr


@pytest.mark.parametrize("flags", [("--memory", "64m"), ("--cpus", "1")])
def test_a_limit_without_a_cgroup_stops_the_run(user, flags):
    result = user.sandbox("echo ran", *flags)
    assert (result.returncode, result.stdout) == (125, "")
    assert "cannot enforce the" in result.stderr and "drop the limit" in result.stderr


def test_the_next_run_clears_a_killed_launchers_cgroup(root, leaks):
    launcher = root.popen("hedgerow", "run", "--memory", "64m", "--", "sh", "-c", "echo ready; sleep 99")
    assert launcher.stdout.readline() == "ready\n"
    mine = [folder for folder in cgroups_named("hedgerow-run-")
            if any(line != "0" for line in open(f"{folder}/hedgerow-command/cgroup.procs").read().split())]
    assert len(mine) == 1
    root.sandbox("true", "--memory", "64m", check=True)
    assert os.path.exists(mine[0])
    launcher.kill()
    leaks.assert_none()
    wait_until(lambda: root.sandbox("true", "--memory", "64m", check=True) and not os.path.exists(mine[0]))


@needs_v2
def test_a_launcher_with_company_uses_the_delegated_parent(delegated):
    top, run = delegated
    result = run("sh", "-c", f'mkdir {top}/shell; echo $$ >{top}/shell/cgroup.procs;'
                             'hedgerow run --memory 64m -- sh -c "$0"; echo $?', ALLOCATE)
    assert result.stdout == "small\n137\n"
    assert [entry.name for entry in top.iterdir() if entry.is_dir()] == ["shell"]


@needs_v2
def test_a_nested_sandbox_cannot_lift_the_limit(delegated):
    lift = "mount -t cgroup2 none /var/tmp && echo max >/var/tmp/memory.max && echo written; " + ALLOCATE
    result = delegated[1]("hedgerow", "run", "--nested", "--memory", "64m", "--", "unshare", "-UrmC", "sh", "-c", lift)
    assert (result.returncode, result.stdout) == (137, "written\nsmall\n"), result.stderr
