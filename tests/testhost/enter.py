"""Runs a command in a new test host:  python3 tests/testhost COMMAND...

The host has its own mount, network, pid, ipc and uts namespaces, so nothing in it outlives the command and
nothing reaches the real network.
"""
import fcntl
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from . import layout, network

SCRATCH_VARIABLE = "HEDGEROW_TEST_HOST"
SCRATCH_PARENT = Path("/var/tmp")
SCRATCH_PREFIX = "hedgerow-test-host."


def inside():
    return SCRATCH_VARIABLE in os.environ


def obstacle():
    """Why no test host can be made, or None."""
    if os.geteuid() != 0:
        return "the test host makes accounts and namespaces, which needs root; use sudo or scripts/test"
    if not (layout.installed_prefix() / "bin/hedgerow").exists():
        return f"hedgerow is not installed in {layout.installed_prefix()}; set HEDGEROW_PREFIX"
    return None


def command(*argv):
    return [sys.executable, str(Path(__file__).parent), *argv]


def remove_abandoned_scratch():
    """A living host holds a lock on its folder, which is empty until then."""
    for folder in SCRATCH_PARENT.glob(SCRATCH_PREFIX + "*"):
        if folder.exists() and folder.lstat().st_uid == 0 and (folder / "home").exists():
            subprocess.run(["flock", "-n", f"{folder}/", "rm", "-rf", "--one-file-system", folder])


def start_host(argv):
    remove_abandoned_scratch()
    scratch = tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=SCRATCH_PARENT)
    fcntl.flock(os.open(scratch, os.O_RDONLY), fcntl.LOCK_EX)
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call(
            ["setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "--net", "--ipc", "--uts", "--pid",
             "--kill-child", "--mount-proc", *command(*argv)],
            env={**os.environ, SCRATCH_VARIABLE: scratch, "PYTHONDONTWRITEBYTECODE": "1"})
    finally:
        subprocess.run(["rm", "-rf", "--one-file-system", scratch])


def be_init(argv):
    os.umask(0o022)
    path = os.environ["PATH"]
    os.environ["PATH"] = layout.SYSTEM_PATH
    layout.build(Path(os.environ[SCRATCH_VARIABLE]))
    network.build()
    os.environ["PATH"] = f"{layout.PREFIX}/bin:{layout.SYSTEM_PATH}:{path}"
    os.environ.pop("TMPDIR", None)
    # nohup and a shell's "&" leave these ignored, which every process of the host would inherit.
    for number in (signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, lambda *_: None)
    child = subprocess.Popen(argv)
    while True:
        pid, status = os.wait()
        if pid == child.pid:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


def main(argv):
    if obstacle() or not argv:
        return obstacle() or __doc__
    return be_init(argv) if inside() and os.getpid() == 1 else start_host(argv)
