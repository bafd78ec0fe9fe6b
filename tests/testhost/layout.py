"""The test host's files. Whatever a test changes in /etc, /home, /root, /run, /tmp or /var/lib is private."""
import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

from .network import RESOLVER

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = Path("/home/shared")  # on disk, readable by every account, and kept for the whole session
PREFIX = SHARED / "prefix"
VISIBLE = Path("/etc/testhost")  # as SHARED, and in every sandbox on the host's files
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

Account = namedtuple("Account", "name uid home subids")
ROOT = Account("root", 0, Path("/home/root"), None)
PLAIN = Account("alice", 41001, Path("/home/alice"), None)
WITH_SUBIDS = Account("bob", 41002, Path("/home/bob"), (500000, 65536))
SERVICE = Account("git", 41003, Path("/home/git"), None)
ACCOUNTS = [ROOT, PLAIN, WITH_SUBIDS, SERVICE]

ON_DISK = {"/home": 0o755, "/root": 0o700, "/tmp": 0o1777, "/var/lib/hedgerow": 0o711,
           "/var/lib/containers": 0o755, "/var/lib/containerd": 0o711, "/var/tmp": 0o1777}


def installed_prefix():
    return Path(os.environ.get("HEDGEROW_PREFIX", CHECKOUT / "build/prefix")).resolve()


def tmpfs_takes_id_maps():
    return [int(number) for number in re.findall(r"\d+", os.uname().release)[:2]] >= [6, 3]


def sanitized():
    """Whether hedgerow was built with ASan, which makes its use of memory meaningless."""
    return b"__asan_init" in (PREFIX / "bin/hedgerow").read_bytes()


def mount(*arguments):
    subprocess.run(["mount", "--no-mtab", "--no-canonicalize", *map(str, arguments)], check=True,
                   close_fds=False)


def hold(path):
    """A name for a folder that still works after a mount has covered it."""
    fd = os.open(path, os.O_PATH)
    os.set_inheritable(fd, True)
    return Path(f"/proc/self/fd/{fd}")


def overlay(target):
    layers = Path("/run/testhost") / Path(target).name
    (layers / "upper").mkdir(parents=True)
    (layers / "work").mkdir()
    (layers / "lower").symlink_to(f"/proc/1/fd/{hold(target).name}")
    mount("-t", "overlay", "-o", f"lowerdir={target},upperdir={layers}/upper,workdir={layers}/work",
          "overlay", target)


def describe(path):
    """None, a link's text, or a mode with a file's bytes."""
    if path.is_symlink():
        return os.readlink(path)
    if path.is_dir() or path.is_file():
        return path.stat().st_mode, path.read_bytes() if path.is_file() else None
    return None


@contextlib.contextmanager
def restored_etc():
    """Takes back what the block does to /etc, VISIBLE apart, so that the order of tests does not matter."""
    upper, lower = Path("/run/testhost/etc/upper"), Path("/run/testhost/etc/lower")

    def touched():
        tops = [top for top in upper.iterdir() if top.name != VISIBLE.name]
        return [path.relative_to(upper) for top in tops for path in (top, *top.rglob("*"))]

    before = {name: describe("/etc" / name) for name in touched()}
    yield
    for name in sorted({*before, *touched()}):
        path, old = "/etc" / name, before[name] if name in before else describe(lower / name)
        if describe(path) == old:
            continue
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        if isinstance(old, str):
            path.symlink_to(old)
        elif old:
            path.mkdir() if old[1] is None else path.write_bytes(old[1])
            path.chmod(old[0])


@contextlib.contextmanager
def ordinary_etc():
    """Our /etc is an overlay, which rules out another, as Docker's does. Within the block it is a copy."""
    with tempfile.TemporaryDirectory(dir="/tmp") as copy:
        subprocess.run(["cp", "-a", "/etc/.", copy], check=True)
        mount("--bind", copy, "/etc")
        try:
            yield
        finally:
            subprocess.run(["umount", "-l", "/etc"], check=True)


def replace(path, text, mode=0o644):
    path = Path(path)
    path.unlink(missing_ok=True)
    path.write_text(text)
    path.chmod(mode)


def write_names():
    replace("/etc/resolv.conf", f"nameserver {RESOLVER}\n")
    replace("/etc/hosts", "127.0.0.1 localhost testhost\n::1 localhost ip6-localhost\n")


def write_accounts():
    def merged(path, line):
        names = {account.name for account in ACCOUNTS}
        others = [old for old in Path(path).read_text().splitlines() if old.split(":")[0] not in names]
        return "\n".join([*map(line, ACCOUNTS), *others, ""])

    replace("/etc/passwd", merged("/etc/passwd", lambda a: f"{a.name}:x:{a.uid}:{a.uid}::{a.home}:/bin/bash"))
    replace("/etc/group", merged("/etc/group", lambda a: f"{a.name}:x:{a.uid}:"))
    replace("/etc/shadow", "".join(f"{a.name}:*:19000::::::\n" for a in ACCOUNTS), 0o600)
    for path in ("/etc/subuid", "/etc/subgid"):
        replace(path, "".join(f"{a.name}:{a.subids[0]}:{a.subids[1]}\n" for a in ACCOUNTS if a.subids))
    replace("/etc/nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: files dns\n")


def build(scratch):
    cwd = os.getcwd()
    baseline = Path(os.environ.get("HEDGEROW_BASELINE") or CHECKOUT)
    kept = {path: hold(path) for path in (CHECKOUT, installed_prefix(), baseline)}
    prefix, scratch = kept[installed_prefix()], hold(scratch)
    mount("-t", "tmpfs", "-o", "mode=755,nosuid,nodev", "tmpfs", "/run")
    mount("-t", "tmpfs", "-o", "mode=1777,nosuid,nodev", "tmpfs", "/dev/shm")
    overlay("/etc")
    overlay("/var/lib")
    for target, mode in ON_DISK.items():
        source = scratch / target.strip("/").replace("/", "-")
        source.mkdir()
        source.chmod(mode)
        os.makedirs(target, exist_ok=True)
        mount("--bind", source, target)
    # A copy, so that every account can reach it and a rebuild does not disturb a run.
    SHARED.mkdir()
    VISIBLE.mkdir()
    shutil.copytree(prefix, PREFIX, symlinks=True)
    subprocess.run(["chmod", "-R", "a+rX", PREFIX], check=True)
    for path, source in kept.items():
        if not path.exists():
            path.mkdir(parents=True)
            mount("--bind", source, path)
    os.chdir(cwd if os.path.isdir(cwd) else CHECKOUT)
    write_accounts()
    write_names()
    # As under systemd. These are new peer groups, so nothing propagates to the real machine.
    mount("--make-rshared", "/")
