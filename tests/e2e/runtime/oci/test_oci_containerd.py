"""hedgerow-oci under real containerd: through ctr, and through the CRI as a kubelet would."""
import json

import pytest

from support.cri import Cri
from support.oci_bundles import FETCH_BOTH, ONLY_ALLOWED, assert_only_allowed_was_reached, make_rootfs
from support.oci_engines import ALLOW, RUNTIME, WAIT, cgroup_parent, link_to_servers
from testhost import OTHER4, RESOLVER, images, wait_until

# The handler is as docs/oci.md gives it.
CONFIG = """
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:1"
  restrict_oom_score_adj = true
  disable_apparmor = true
  cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{cni}" }}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.hedgerow]
  runtime_type = "io.containerd.runc.v2"
  pod_annotations = ["hedgerow.network.*"]
  options = {{ BinaryName = "{runtime}" }}
"""


class Containerd:
    def __init__(self, root, parent):
        self.root, self.rootfs, self.cgroup_parent = root, root.path("rootfs"), parent
        self.socket = root.runtime_dir / "containerd.sock"
        self.argv = ["ctr", "--address", self.socket]
        make_rootfs(root, self.rootfs)

    def start(self):
        root = self.root
        config = root.write("containerd.toml", CONFIG.format(cni=root.mkdir("cni"), runtime=RUNTIME))
        root.popen("containerd", "--config", config, "--address", self.socket, "--log-level", "error",
                   "--root", root.home / "store", "--state", root.runtime_dir / "state",
                   stdout=None, stderr=None)
        wait_until(self.socket.exists)
        return self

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
def containerd(root):
    with cgroup_parent() as parent:
        yield Containerd(root, parent)


@pytest.fixture
def ctr(containerd):
    yield containerd.start()
    for name in containerd("task", "ls", "-q", check=True).stdout.split():
        containerd("task", "rm", "--force", name)


@pytest.fixture
def cri(containerd):
    address, router = link_to_servers(1, "for-pod")
    containerd.root.write("cni/pod.conf", json.dumps({
        "cniVersion": "0.4.0", "name": "pods", "type": "host-device", "device": "for-pod",
        "ipam": {"type": "static", "addresses": [{"address": address, "gateway": router}],
                 "routes": [{"dst": "0.0.0.0/0"}]}}))
    pause = images.Image(images.busybox_layer(), Cmd=["sleep", "999"]).docker("localhost/pause:1")
    containerd.start()("--namespace", "k8s.io", "images", "import", pause, check=True)
    client = Cri(containerd.root, containerd.socket, containerd.cgroup_parent, "localhost/pause:1")
    yield client
    client.close()
    containerd.root.run("ip", "link", "delete", "for-pod")


def test_containerd_run_and_its_errors(ctr):
    result = ctr.sh("echo out; exit 3", "--rm")
    assert (result.returncode, result.stdout) == (3, "out\n"), result.stderr
    assert "executable file not found" in ctr(*ctr.run_words("bad", "--rm"), "absent").stderr
    terminal = ctr.root.terminal(*ctr.argv, *ctr.run_words("tty", "--rm", "-t"), "sh", "-c", "tty; read n; exit $n")
    terminal.expect("/dev/pts/0")
    terminal.send("5\n")
    assert terminal.wait() == 5


def test_a_call_newer_than_the_profile_does_not_exist(ctr):
    fchmodat2, keyctl = 452, 250
    source = ctr.root.write("call.c", "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
                            'int main(int n, char **v) { syscall(atoi(v[1]), -1, 0, 0, 0); printf("%m\\n"); }')
    ctr.root.run("cc", "-static", "-o", ctr.rootfs / "bin/call", source, check=True)
    assert ctr.sh(f"call {fchmodat2}; call {keyctl}", "--rm", "--seccomp").stdout.splitlines() == [
        "Function not implemented", "Operation not permitted"]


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


def test_a_pod_through_the_cri(cri, web, dns):
    pod = cri.run_pod("hedgerow", {"hedgerow.network.allow": "ok.test,localhost:8080",
                                   "hedgerow.network.publish": "8080:3000"}, RESOLVER)
    work = cri.run_container(pod, "work", "echo served >/tmp/index.html; exec busybox httpd -f -p 3000 -h /tmp")
    assert cri.exec(work, FETCH_BOTH + f"; wget -qO- http://{OTHER4}/") == ONLY_ALLOWED
    assert_only_allowed_was_reached(web, dns)
    # Out to the pod's loopback, and in again through the published port.
    wait_until(lambda: cri.exec(work, "wget -qO- http://localhost:8080/") == "served\n")


def test_a_pod_without_rules_keeps_its_network(cri, web):
    work = cri.run_container(cri.run_pod("hedgerow", {}, RESOLVER), "work", "exec sleep 99")
    assert cri.exec(work, FETCH_BOTH) == "hello from ok.test\nhello from no.test\n"
