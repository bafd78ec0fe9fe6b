"""hedgerow-oci under real podman, as root and rootless."""
import json

import pytest

from support.oci_bundles import FETCH_BOTH, ONLY_ALLOWED, assert_only_allowed_was_reached, make_rootfs
from support.oci_engines import ALLOW, RUNTIME, WAIT, cgroup_parent, ip, link_to_servers
from testhost import OTHER4, images

# Rootless podman keeps a process to hold its user namespace.
pytestmark = pytest.mark.leaves_processes
CONTAINERS_CONF = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
[engine.runtimes]
hedgerow-oci = ["{runtime}"]
"""


class Podman:
    def __init__(self, user, parent):
        self.user, self.rootfs = user, user.path("rootfs")
        make_rootfs(user, self.rootfs)
        self.env = {"CONTAINERS_CONF": user.write("~/containers.conf", CONTAINERS_CONF.format(runtime=RUNTIME))}
        self.argv = ["podman", "--runtime", "hedgerow-oci", "--storage-driver", "vfs", "--root", user.home / "store",
                     "--runroot", user.runtime_dir / "store", "--tmpdir", user.runtime_dir / "podman"]
        self.flags = [] if user.uid else ["--cgroup-parent", parent]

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
def podman(request):
    with cgroup_parent() as parent:
        engine = Podman(request.getfixturevalue(request.param), parent)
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


def annotated_image(name, annotations):
    files = images.Image(images.busybox_layer()).oci_files(name)
    index = json.loads(files["index.json"])
    entry = index["manifests"][0]
    manifest = json.loads(files["blobs/" + entry["digest"].replace(":", "/")])
    blob = json.dumps({**manifest, "annotations": annotations}).encode()
    entry.update(digest="sha256:" + images.digest(blob), size=len(blob))
    files.update({"blobs/sha256/" + images.digest(blob): blob, "index.json": json.dumps(index).encode()})
    return images.archive(files)


def test_an_image_cannot_choose_its_own_rules(podman, web, dns):
    def run(annotations, *flags):
        podman("load", "-i", annotated_image("localhost/a:latest", annotations), check=True)
        result = podman("run", "--rm", *podman.flags, "--network", "none", *flags, "localhost/a",
                        "sh", "-c", FETCH_BOTH)
        podman("rmi", "localhost/a", check=True)
        return result

    assert run({"org.example.note": "x"}, *ALLOW).stdout == ONLY_ALLOWED
    result = run({"hedgerow.network.allow": "no.test"})
    # Newer versions of podman keep an image's annotations to themselves.
    assert "may not choose its own rules" in result.stderr or result.stdout == "refused\nrefused\n"
    assert_only_allowed_was_reached(web, dns)


def test_podman_host_rules_with_a_named_namespace(podman, web, dns):
    podman.sh("sleep 99", "-d", "--name", "box", check=True)
    pid = podman.inspect("Pid")
    address, router = link_to_servers(pid, "eth0")
    ip(f"address add {address} dev eth0", "link set eth0 up", f"route add default via {router}",
       namespace=f"/proc/{pid}/ns/net")
    network = f"ns:/proc/{pid}/ns/net"
    result = podman.sh(FETCH_BOTH + f"; wget -qO- http://{OTHER4}/", *ALLOW, network=network)
    assert result.stdout == ONLY_ALLOWED, result.stderr
    assert_only_allowed_was_reached(web, dns)
    assert podman.sh(f"wget -qO- http://{OTHER4}/", network=network).stdout.startswith("hello")
