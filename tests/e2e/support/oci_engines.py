"""What the tests under podman and containerd share."""
import contextlib
import itertools
import os
import subprocess
import uuid
from pathlib import Path

from support.oci_bundles import cgroups_named
from testhost import PREFIX, in_servers, wait_until

RUNTIME = PREFIX / "bin/hedgerow-oci"
ALLOW = ("--annotation", "hedgerow.network.allow=ok.test")
WAIT = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"
SUBNETS = itertools.count()


@contextlib.contextmanager
def cgroup_parent():
    """Engines leave the parent of their cgroups behind."""
    name = "engine-" + uuid.uuid4().hex
    yield "/" + name
    for top in cgroups_named(name):
        for folder, _, _ in os.walk(top, topdown=False):
            wait_until(lambda: not Path(folder, "cgroup.procs").read_text(), what=f"{folder} to empty")
            os.rmdir(folder)


def ip(*commands, namespace="/proc/thread-self/ns/net"):
    subprocess.run(["nsenter", f"--net={namespace}", "ip", "-batch", "-"], input="\n".join([*commands, ""]),
                   text=True, check=True)


def link_to_servers(pid, name):
    """Puts a link in that process's namespace, and returns an address for it and its router's."""
    number = next(SUBNETS)
    with in_servers():
        ip(f"link add pod{number} type veth peer name {name} netns {pid}",
           f"address add 10.77.{number}.1/24 dev pod{number}", f"link set pod{number} up")
    return f"10.77.{number}.2/24", f"10.77.{number}.1"
