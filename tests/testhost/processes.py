"""Waiting, and looking at the test host's processes."""
import contextlib
import os
import signal
import time
from collections import namedtuple
from pathlib import Path

Process = namedtuple("Process", "pid parent state name argv")

# Multiplies every wait, for an emulated machine.
SLOWDOWN = int(os.environ.get("TEST_SLOWDOWN", "1"))


def wait_until(condition, timeout=20, what=None):
    """Returns the first true value of condition()."""
    deadline, pause = time.monotonic() + timeout * SLOWDOWN, 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or condition}")
        time.sleep(pause)
        pause = min(pause * 2, 0.05)
    return value


def memory_holds(pid, text):
    """Whether TEXT is anywhere in the writable memory of that process, ASan's shadow aside."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for span, mode, *_ in map(str.split, Path(f"/proc/{pid}/maps").read_text().splitlines()):
            start, end = (int(edge, 16) for edge in span.split("-"))
            if mode.startswith("rw") and end - start < 2**28:
                if text.encode() in os.pread(memory.fileno(), end - start, start):
                    return True
    return False


def processes(below=None):
    """The living processes of this test host, or only the descendants of pid BELOW."""
    found = []
    for folder in (Path("/proc", entry) for entry in os.listdir("/proc") if entry.isdigit()):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            name, _, rest = (folder / "stat").read_text(errors="replace").partition("(")[2].rpartition(")")
            state, parent = rest.split()[:2]
            argv = os.fsdecode((folder / "cmdline").read_bytes()).rstrip("\0").split("\0")
            if state not in "ZX":
                found.append(Process(int(folder.name), int(parent), state, name, argv))
    return found if below is None else descendants(found, below)


def descendants(among, pid):
    children = [process for process in among if process.parent == pid]
    return children + [process for child in children for process in descendants(among, child.pid)]


class LeakCheck:
    """Knows the processes that have started since it was made."""

    def __init__(self):
        self.before = {process.pid for process in processes()}

    def new(self):
        return [process for process in processes() if process.pid not in self.before]

    def assert_none(self, timeout=10):
        with contextlib.suppress(AssertionError):
            wait_until(lambda: not self.new(), timeout)
        left = self.new()
        assert not left, f"processes left behind: {left}"

    def kill(self):
        def none_left():
            left = self.new()
            for process in left:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)
            return not left

        wait_until(none_left, what="killed processes to end")
