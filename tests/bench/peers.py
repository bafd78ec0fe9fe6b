"""How hedgerow and each peer start a command. A launcher is a function from a command to a full argv."""
import json
import os
import shutil
import stat
from pathlib import Path

from testhost import SHARED, layout

HEDGEROW = ["hedgerow", "run", "--allow", "ok.test", "--"]
BUBBLEWRAP = "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --tmpfs /tmp".split()
OPTIONAL = {"crun", "runc", "podman", "pasta", "slirp4netns", "sandbox-runtime"}


def installed(program):
    path = shutil.which(program)
    if not path:
        raise FileNotFoundError(program)
    return path


def installations():
    """Name -> program: this hedgerow, and that of HEDGEROW_BASELINE if it is set."""
    copy = SHARED / "bench/baseline"
    if os.environ.get("HEDGEROW_BASELINE") and not copy.exists():
        shutil.copytree(os.environ["HEDGEROW_BASELINE"], copy, symlinks=True)
    return {"hedgerow": installed("hedgerow"), **({"baseline": copy / "bin/hedgerow"} if copy.exists() else {})}


def busybox_root():
    root = SHARED / "bench/root"
    if not root.exists():
        for folder in ("bin", "dev", "proc", "sys"):
            (root / folder).mkdir(parents=True)
        shutil.copy(installed("busybox"), root / "bin")
        for name in ("true", "sleep"):
            (root / "bin" / name).symlink_to("busybox")
    return root


def open_tun():
    """pasta and slirp4netns need the tun device, as most distributions provide it. This node is private."""
    if Path("/dev/net/tun").exists() and not os.path.ismount("/dev/net"):
        layout.mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", "/dev/net")
        os.mknod("/dev/net/tun", stat.S_IFCHR, os.makedev(10, 200))
        os.chmod("/dev/net/tun", 0o666)


def oci_runtime(user, program, command):
    bundle = user.mkdir(f"~/{program}")
    if not (bundle / "config.json").exists():
        user.run(installed(program), "spec", "--rootless", cwd=bundle, check=True)
    config = json.loads((bundle / "config.json").read_text())
    config["root"]["path"] = str(busybox_root())
    config["process"].update(args=command, terminal=False)
    user.write(bundle / "config.json", json.dumps(config))
    return [program, "run", "--bundle", bundle, f"bench-{os.urandom(4).hex()}"]


def podman(user, command):
    root = user.path("~/root")
    if not root.exists():
        user.run("cp", "-a", busybox_root(), root, check=True)
    runtime = ["--runtime", "runc"] if shutil.which("runc") else []
    return [installed("podman"), *runtime, "run", "--rm", "--network", "none", "--rootfs", root, *command]


def sandbox_runtime(user):
    settings = user.write("~/srt.json", json.dumps({
        "network": {"allowedDomains": ["ok.test"], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}))
    return [installed("srt"), "--settings", settings, "--"]


def launchers(bench):
    """Name -> (user, launcher). Launchers raise FileNotFoundError for a peer that is not installed."""
    user, other = bench.user, bench.subuid_user
    open_tun()
    return {
        "no sandbox": (user, lambda command: command),
        "hedgerow": (user, lambda command: [*HEDGEROW, *command]),
        "hedgerow, no network": (user, lambda command: ["hedgerow", "run", "--", *command]),
        "bubblewrap": (user, lambda command: [*BUBBLEWRAP, *command]),
        "crun": (other, lambda command: oci_runtime(other, "crun", command)),
        "runc": (user, lambda command: oci_runtime(user, "runc", command)),
        "pasta": (user, lambda command: [installed("pasta"), "--config-net", "--quiet", "--", *command]),
        "podman": (other, lambda command: podman(other, command)),
        "sandbox-runtime": (user, lambda command: [*sandbox_runtime(user), *command]),
    }
