"""Running programs as one of the test host's accounts, in a clean environment."""
import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path
from subprocess import DEVNULL, PIPE

from .layout import PREFIX, SYSTEM_PATH
from .network import in_servers, libc, listening
from .processes import SLOWDOWN, wait_until
from .terminal import Terminal

TIMEOUT = 60
SANITIZER_REPORT = re.compile(r"AddressSanitizer|\.[ch]:\d+:\d+: runtime error")


def empty(*folders):
    subprocess.run(["find", *folders, "-mindepth", "1", "-maxdepth", "1",
                    "-exec", "rm", "-rf", "--one-file-system", "{}", "+"], check=True)


class User:
    """An account with an empty home. Commands start in `workspace`, which is ~/work."""

    def __init__(self, account, home=None):
        self.name, self.uid, self.gid, self.subids = account.name, account.uid, account.uid, account.subids
        self.home = Path(home or account.home)
        self.workspace = self.home / "work"
        self.runtime_dir = Path(f"/run/user/{self.uid}" + (f"-{self.home.name}" if home else ""))
        self.env = {"PATH": f"{PREFIX}/bin:{SYSTEM_PATH}", "HOME": str(self.home), "USER": self.name,
                    "LOGNAME": self.name, "LANG": "C.UTF-8", "TERM": "xterm", "SHELL": "/bin/bash",
                    "XDG_RUNTIME_DIR": str(self.runtime_dir)}
        self.started = []
        for folder in (self.home, self.runtime_dir):
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(0o700)
            os.chown(folder, self.uid, self.gid)
        empty(self.home, self.runtime_dir)
        self.mkdir(self.workspace)

    @contextlib.contextmanager
    def acting(self):
        """This thread opens and creates files as the user inside the block."""
        gid, uid = libc.setfsgid(self.gid), libc.setfsuid(self.uid)
        try:
            yield
        finally:
            libc.setfsuid(uid)
            libc.setfsgid(gid)

    def path(self, name):
        """NAME is absolute, starts with ~/, or is relative to the workspace."""
        return self.home / str(name)[2:] if str(name).startswith("~/") else self.workspace / name

    def mkdir(self, name):
        with self.acting():
            self.path(name).mkdir(parents=True, exist_ok=True)
        return self.path(name)

    def write(self, name, content, mode=0o644):
        path = self.path(name)
        self.mkdir(path.parent)
        with self.acting():
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            path.chmod(mode)
        return path

    def popen(self, *argv, env=None, cwd=".", **options):
        """A Popen in its own session, with text pipes for output. ENV adds variables; None removes one."""
        options = {"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE, "text": True, "start_new_session": True,
                   **options}
        if options["text"]:
            options.setdefault("errors", "replace")
        options.setdefault("extra_groups", [])
        env = {name: str(value) for name, value in {**self.env, **(env or {})}.items() if value is not None}
        argv = [word if isinstance(word, bytes) else str(word) for word in argv]
        # The user must own the pipes, or could not open /dev/stdout.
        with self.acting():
            process = subprocess.Popen(argv, env=env, cwd=self.path(cwd), user=self.uid, group=self.gid,
                                       **options)
        self.started.append(process)
        return process

    def run(self, *argv, input=None, timeout=TIMEOUT, check=False, **options):
        """A CompletedProcess, whose returncode is -N after signal N. Options are as for popen."""
        if input is not None:
            options = {"stdin": PIPE, "text": isinstance(input, str), **options}
        process = self.popen(*argv, **options)
        try:
            stdout, stderr = process.communicate(input, timeout * SLOWDOWN)
        except subprocess.TimeoutExpired as late:
            raise AssertionError(f"{argv} ran for {timeout} s: {late.stdout!r} {late.stderr!r}") from None
        self.started.remove(process)
        assert not SANITIZER_REPORT.search(str(stderr)), stderr
        if check and process.returncode != 0:
            raise AssertionError(f"{argv} exited {process.returncode}: {stderr}\n{stdout}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def hedgerow(self, *argv, **options):
        return self.run("hedgerow", *argv, **options)

    def sandbox(self, script, *flags, **options):
        """Runs a shell script under `hedgerow run FLAGS`."""
        return self.hedgerow("run", *flags, "--", "sh", "-c", script, **options)

    def terminal(self, *argv, rows=24, columns=80, **options):
        """Starts ARGV as the leader of a session on a new pseudo-terminal."""
        with self.acting():
            terminal = Terminal(rows, columns)
        ends = {"stdin": terminal.slave, "stdout": terminal.slave, "stderr": terminal.slave}
        terminal.process = self.popen("setsid", "--ctty", *argv, start_new_session=False, **{**ends, **options})
        return terminal

    def serve(self, *argv, port=None, **options):
        """Starts ARGV in the servers' namespace, and waits until it listens on PORT."""
        with in_servers():
            process = self.popen(*argv, **{"stdout": None, "stderr": None, **options})
            if port:
                wait_until(lambda: process.poll() is not None or listening(port), what=f"port {port}")
        assert not port or process.poll() is None, f"{argv} exited {process.returncode}"
        return process

    def close(self):
        """Kills what popen started and is still running."""
        while self.started:
            process = self.started.pop()
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
                process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
