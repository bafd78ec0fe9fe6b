"""hedgerow-oci under a real Docker engine."""
import json

import pytest

from support.oci_bundles import FETCH_BOTH, ONLY_ALLOWED, assert_only_allowed_was_reached
from support.oci_engines import RUNTIME, WAIT, cgroup_parent
from testhost import images, wait_until

IMAGE = "localhost/busybox:1"


class Docker:
    def __init__(self, root, parent):
        self.root, self.address = root, f"unix://{root.runtime_dir}/docker.sock"
        wrapper = root.write("ruled", RULED.format(runtime=RUNTIME), mode=0o755)
        config = root.write("daemon.json", json.dumps({
            "runtimes": {"hedgerow-oci": {"path": str(RUNTIME)}, "ruled": {"path": str(wrapper)}},
            "default-runtime": "hedgerow-oci", "hosts": [self.address], "cgroup-parent": parent,
            "data-root": str(root.home / "store"), "exec-root": str(root.runtime_dir / "docker"),
            "pidfile": str(root.runtime_dir / "docker.pid"), "storage-driver": "vfs", "log-level": "error",
            "exec-opts": ["native.cgroupdriver=cgroupfs"], "bridge": "none", "iptables": False, "ip-forward": False}))
        self.daemon = root.popen("dockerd", "--config-file", config, stdout=None, stderr=None)
        wait_until(lambda: self("version").returncode == 0, what="dockerd")
        self("load", "-i", images.Image(images.busybox_layer()).docker(IMAGE), check=True)

    def __call__(self, *words, **options):
        return self.root.run("docker", "--host", self.address, *words, **options)

    def run(self, *words, **options):
        return self("run", "--network", "none", *words, **options)


# Docker passes annotations on only from version 24.
RULED = """#!/usr/bin/python3
import json, os, sys
if "create" in sys.argv:
    path = sys.argv[sys.argv.index("--bundle") + 1] + "/config.json"
    config = json.load(open(path))
    json.dump(config | dict(annotations=dict([("hedgerow.network.allow", "ok.test")])), open(path, "w"))
os.execv("{runtime}", sys.argv)
"""


@pytest.fixture
def docker(root):
    with cgroup_parent() as parent:
        engine = Docker(root, parent)
        yield engine
        engine.daemon.terminate()
        engine.daemon.wait()


def test_docker_runs_containers_and_reads_their_errors(docker, web, dns):
    result = docker.run("--rm", IMAGE, "sh", "-c", "echo out; exit 3")
    assert (result.returncode, result.stdout) == (3, "out\n"), result.stderr
    assert [docker.run("--rm", IMAGE, program).returncode for program in ("/etc", "/absent", "absent")] == [
        126, 127, 127]

    docker.run("-d", "--init", "--name", "box", "--pids-limit", "50", IMAGE, "sh", "-c", WAIT, check=True)
    wait_until(lambda: docker("logs", "box").stdout == "ready\n")
    result = docker("exec", "-i", "box", "sh", "-c", "cat; exit 4", input="in\n")
    assert (result.returncode, result.stdout) == (4, "in\n"), result.stderr
    terminal = docker.root.terminal("docker", "--host", docker.address, "exec", "-it", "box", "tty")
    terminal.expect("/dev/pts/0")
    assert terminal.wait() == 0
    assert "sleep" in docker("top", "box", check=True).stdout
    for verb in (["pause"], ["unpause"], ["update", "--cpu-shares", "512"], ["stop"]):
        docker(*verb, "box", check=True)
    assert docker("wait", "box").stdout == "7\n"

    assert docker.run("--rm", "--runtime", "ruled", IMAGE, "sh", "-c", FETCH_BOTH).stdout == ONLY_ALLOWED
    assert_only_allowed_was_reached(web, dns)
