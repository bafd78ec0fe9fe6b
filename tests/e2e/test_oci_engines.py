"""hedgerow-oci under real podman and containerd."""
import itertools
import json
import os
import subprocess
import uuid

import pytest

from oci_bundles import (FETCH_BOTH, ONLY_ALLOWED, assert_only_allowed_was_reached, cgroups_named, make_rootfs)
from testhost import OTHER4, PREFIX, in_servers, wait_until

# Rootless podman keeps a process to hold its user namespace.
pytestmark = pytest.mark.leaves_processes
RUNTIME = PREFIX / "bin/hedgerow-oci"
ALLOW = ("--annotation", "hedgerow.network.allow=ok.test")
SUBNETS = itertools.count()
WAIT = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"
CONTAINERS_CONF = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
"""


@pytest.fixture
def cgroup_parent():
    """Engines leave the parent of their cgroups behind."""
    name = "engine-" + uuid.uuid4().hex
    yield "/" + name
    for top in cgroups_named(name):
        for folder, _, _ in os.walk(top, topdown=False):
            procs = os.path.join(folder, "cgroup.procs")
            wait_until(lambda: not open(procs).read(), what=f"{folder} to empty")
            os.rmdir(folder)


def connect_to_servers(pid):
    """Gives that process's network namespace a link of its own, as a bridge plugin would, and returns its path."""
    path, link, net = f"/proc/{pid}/ns/net", f"pod{pid}", f"10.77.{next(SUBNETS)}"
    with in_servers():
        subprocess.run(["ip", "-batch", "-"], text=True, check=True, input=f"""
            link add {link} type veth peer name eth0 netns {pid}
            address add {net}.1/24 dev {link}
            link set {link} up\n""")
    subprocess.run(["nsenter", f"--net={path}", "ip", "-batch", "-"], text=True, check=True, input=f"""
        address add {net}.2/24 dev eth0
        link set eth0 up
        route add default via {net}.1\n""")
    return path


class Podman:
    def __init__(self, user, cgroup_parent):
        self.user, self.rootfs = user, user.path("rootfs")
        make_rootfs(user, self.rootfs)
        self.env = {"CONTAINERS_CONF": user.write("~/containers.conf", CONTAINERS_CONF)}
        self.argv = ["podman", "--runtime", RUNTIME, "--storage-driver", "vfs", "--root", user.home / "store",
                     "--runroot", user.runtime_dir / "store", "--tmpdir", user.runtime_dir / "podman"]
        self.flags = [] if user.uid else ["--cgroup-parent", cgroup_parent]

    def __call__(self, *words, **options):
        return self.user.run(*self.argv, *words, env=self.env, **options)

    def run_words(self, *flags, network="none"):
        return ["run", *self.flags, "--network", network, *flags, "--rootfs", self.rootfs]

    def sh(self, script, *flags, network="none", **options):
        return self(*self.run_words(*flags, network=network), "sh", "-c", script, **options)

    def terminal(self, *words):
        return self.user.terminal(*self.argv, *words, env=self.env)

    def inspect(self, field):
        return self("inspect", "--format", "{{.State.%s}}" % field, "box", check=True).stdout.strip()


@pytest.fixture(params=["subuid_user", "root"])
def podman(request, cgroup_parent):
    engine = Podman(request.getfixturevalue(request.param), cgroup_parent)
    yield engine
    engine("rm", "--all", "--force", "--time", "0", check=True)


def test_podman_run_and_its_exit_codes(podman):
    result = podman.sh("cat; id -u; grep Seccomp: /proc/self/status; exit 3", "-i", "-u", "12", input="in\n")
    assert (result.returncode, result.stdout) == (3, "in\n12\nSeccomp:\t2\n"), result.stderr
    assert podman(*podman.run_words(), "absent").returncode == 127
    assert podman(*podman.run_words(), "/tmp").returncode == 126


def test_podman_terminal(podman):
    terminal = podman.terminal(*podman.run_words("-it"), "sh", "-c", "tty; read line; exit $line")
    terminal.expect("/dev/pts/0")
    terminal.send("5\n")
    assert terminal.wait() == 5


def test_podman_detach_exec_pause_stop_and_kill(podman):
    podman.sh(WAIT, "-d", "--name", "box", check=True)
    assert podman("exec", "box", "sh", "-c", "echo $$; exit 4").returncode == 4
    assert podman("exec", "box", "absent").returncode == 127
    podman.terminal("exec", "-it", "box", "tty").expect("/dev/pts/0")
    if podman.user.uid == 0:
        podman("pause", "box", check=True)
        assert json.loads(podman.user.run(RUNTIME, "list", "-f", "json").stdout)[0]["status"] == "paused"
        podman("unpause", "box", check=True)
    podman("stop", "box", check=True)
    assert podman.inspect("ExitCode") == "7"
    podman("start", "box", check=True)
    podman("kill", "box", check=True)
    assert podman("wait", "box").stdout == "137\n"


def test_podman_host_rules(podman, web, dns):
    assert podman.sh(FETCH_BOTH).stdout == "refused\nrefused\n"
    result = podman.sh(FETCH_BOTH, *ALLOW)
    assert result.stdout == ONLY_ALLOWED, result.stderr
    assert_only_allowed_was_reached(web, dns)


def test_podman_host_rules_with_a_named_namespace(podman, web, dns):
    podman.sh("sleep 99", "-d", "--name", "box", check=True)
    network = "ns:" + connect_to_servers(podman.inspect("Pid"))
    result = podman.sh(FETCH_BOTH + f"; wget -qO- http://{OTHER4}/", *ALLOW, network=network)
    assert result.stdout == ONLY_ALLOWED, result.stderr
    assert_only_allowed_was_reached(web, dns)
    assert podman.sh(f"wget -qO- http://{OTHER4}/", network=network).stdout.startswith("hello")


class Containerd:
    def __init__(self, root, cgroup_parent):
        self.root, self.rootfs, self.cgroup_parent = root, root.path("rootfs"), cgroup_parent
        make_rootfs(root, self.rootfs)
        self.argv = ["ctr", "--address", root.runtime_dir / "containerd.sock"]
        config = root.write("containerd.toml", 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri", '
                                               '"io.containerd.internal.v1.opt"]\n')
        root.popen("containerd", "--config", config, "--address", self.argv[2], "--root", root.home / "store",
                   "--state", root.runtime_dir / "state", "--log-level", "error", stdout=None, stderr=None)
        wait_until(self.argv[2].exists)

    def __call__(self, *words, **options):
        return self.root.run(*self.argv, *words, **options)

    def run_words(self, name, *flags):
        return ["run", "--runc-binary", RUNTIME, "--cgroup", f"{self.cgroup_parent}/{name}", *flags,
                "--rootfs", self.rootfs, name]

    def sh(self, script, *flags, name="once", **options):
        return self(*self.run_words(name, *flags), "sh", "-c", script, **options)

    def task(self, name):
        """Its pid and status."""
        return next(row[1:] for row in map(str.split, self("task", "ls").stdout.splitlines()) if row[0] == name)


@pytest.fixture
def ctr(root, cgroup_parent):
    engine = Containerd(root, cgroup_parent)
    yield engine
    for name in engine("task", "ls", "-q", check=True).stdout.split():
        engine("task", "rm", "--force", name)


def test_containerd_run_and_its_errors(ctr):
    result = ctr.sh("echo out; exit 3", "--rm")
    assert (result.returncode, result.stdout) == (3, "out\n"), result.stderr
    assert "executable file not found" in ctr(*ctr.run_words("bad", "--rm"), "absent").stderr
    terminal = ctr.root.terminal(*ctr.argv, *ctr.run_words("tty", "--rm", "-t"), "sh", "-c", "tty; read n; exit $n")
    terminal.expect("/dev/pts/0")
    terminal.send("5\n")
    assert terminal.wait() == 5


def test_containerd_detach_exec_pause_and_kill(ctr):
    ctr.sh(WAIT, "-d", "--null-io", name="box", check=True)
    result = ctr("task", "exec", "--exec-id", "one", "box", "sh", "-c", "echo in; exit 4")
    assert (result.returncode, result.stdout) == (4, "in\n"), result.stderr
    assert ctr.task("box")[0] in ctr("task", "ps", "box", check=True).stdout.split()
    ctr("task", "pause", "box", check=True)
    assert ctr.task("box")[1] == "PAUSED"
    ctr("task", "resume", "box", check=True)
    ctr("task", "kill", "box", check=True)
    wait_until(lambda: ctr.task("box")[1] == "STOPPED")
    assert "exit code 7" in ctr("task", "rm", "box").stderr


def test_containerd_host_rules(ctr, web, dns):
    assert ctr.sh(FETCH_BOTH, "--rm").stdout == "refused\nrefused\n"
    assert ctr.sh(FETCH_BOTH, "--rm", *ALLOW).stdout == ONLY_ALLOWED
    assert_only_allowed_was_reached(web, dns)


def test_containerd_pod(ctr, web, dns):
    """As the CRI plugin does it: every container has the pod's annotations, and the pause container's network."""
    def member(kind, namespace):
        return ("--annotation", "hedgerow.network.allow=ok.test", "--with-ns", f"network:{namespace}",
                "--annotation", f"io.kubernetes.cri.container-type={kind}")

    ctr.sh("sleep 99", "-d", "--null-io", *member("sandbox", "/proc/1/ns/net"), name="pause", check=True)
    pod = f"/proc/{ctr.task('pause')[0]}/ns/net"
    assert os.readlink(pod) == os.readlink("/proc/1/ns/net")
    result = ctr.sh(FETCH_BOTH + f"; wget -qO- http://{OTHER4}/", "--rm", *member("container", pod))
    assert result.stdout == ONLY_ALLOWED, result.stderr
    assert_only_allowed_was_reached(web, dns)
