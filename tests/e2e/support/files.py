"""What the tests of the sandbox's files share."""
import contextlib
import json
import socket
import os
import shlex
import signal
import subprocess
from pathlib import Path
from subprocess import PIPE

import pytest
from testhost import layout, wait_until

GIT = {"GIT_AUTHOR_NAME": "A", "GIT_AUTHOR_EMAIL": "a@ok.test", "GIT_COMMITTER_NAME": "A",
       "GIT_COMMITTER_EMAIL": "a@ok.test"}


WHOLE_HOST = ("--home=read-only", "--allow-read=/")


def on_host(user, script, **options):
    return user.run("sh", "-ec", script, env=GIT, check=True, **options).stdout


def policy(user, **keys):
    """Flags that name a policy with those keys."""
    return "--policy", user.write("~/policy.yaml", json.dumps(keys))


def make_repository(user, path="."):
    user.write(f"{path}/README", "first\n")
    on_host(user, "git init -qb main; git add -A; git commit -qm first", cwd=path)
    return user.path(path)


def grants_tmpfs(user):
    """For a test in which USER grants a path on a tmpfs."""
    if user.uid == 0 and not layout.tmpfs_takes_id_maps():
        pytest.skip("root can grant a path on a tmpfs only from Linux 6.3")


@contextlib.contextmanager
def mounted(path, options, kind="tmpfs"):
    os.makedirs(path, exist_ok=True)
    subprocess.run(["mount", "-t", kind, "-o", options, kind, path], check=True)
    try:
        yield path
    finally:
        subprocess.run(["umount", "-l", path], check=True)


def read(path):
    return f"grep -q . {shlex.quote(str(path))}"


def write(path):
    return f"echo changed >> {shlex.quote(str(path))}"


def expect(user, *flags, works=(), fails=(), holds=(), **options):
    """Runs each command in one sandbox, those that must work first. Returns the run.

    The command can write to each of the paths HOLDS, and the host must not get that.
    """
    paths = [user.path(path) for path in holds]
    before = [content(path) for path in paths]
    works = [*works, *map(write, paths)]
    commands = [*works, *fails]
    script = "\n".join(f"if ({command}) >&2; then echo works; else echo fails; fi" for command in commands)
    result = user.sandbox(script, *flags, **{**options, "env": {**GIT, **options.get("env", {})}})
    wanted = ["works"] * len(works) + ["fails"] * len(fails)
    assert list(zip(commands, result.stdout.split())) == list(zip(commands, wanted)), result.stderr
    assert [content(path) for path in paths] == before, result.stderr
    assert not paths or {path.resolve() for path in paths} <= set(held(user)), result.stderr
    return result


def content(path):
    return path.read_bytes() if path.exists() else None


def listing(folder):
    return sorted(os.path.relpath(os.path.join(top, name), folder)
                  for top, folders, files in os.walk(folder) for name in folders + files)


def held(user):
    """For each path with a held change, what the command made of it."""
    data = user.path("/var/lib/hedgerow" if user.uid == 0 else "~/.local/share/hedgerow")
    found = {}
    for about in sorted(data.glob("changes/*/*/held/*/about")):
        with contextlib.suppress(FileNotFoundError):
            path = Path(os.fsdecode(about.read_bytes().split(b"\0")[0]))
            if user.uid or path.is_relative_to(user.workspace) or path.is_relative_to(user.home):
                found[path] = about.with_name("new")
    return found


def guard_of(launcher):
    """The pid of the launcher's guard, once it is watching."""
    def watching():
        children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
        return [int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "hedgerow-guard\n"
                and any("inotify wd" in info.read_text() for info in Path(f"/proc/{pid}/fdinfo").iterdir())]

    def settled():
        with contextlib.suppress(FileNotFoundError):
            return watching()

    return wait_until(settled, what="the guard")[0]


@contextlib.contextmanager
def stopped_guard(launcher):
    pid = guard_of(launcher)
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


class Shell:
    """A sandbox that stays up and runs one command at a time."""

    def __init__(self, user, *flags, env=None, **options):
        loop = 'while read -r line; do (eval "$line") < /dev/null >&2; echo $?; done'
        self.process = user.popen("hedgerow", "run", *flags, "--", "sh", "-c", loop, stdin=PIPE,
                                  env={**GIT, **(env or {})}, **options)
        assert self.works("true")

    def works(self, command):
        self.process.stdin.write(command + "\n")
        self.process.stdin.flush()
        status = self.process.stdout.readline()
        assert status, self.process.stderr.read()
        return status == "0\n"

    def end(self):
        """Returns everything on stderr."""
        return self.process.communicate(timeout=30)[1]


def listener(user, address):
    server = socket.socket(socket.AF_UNIX)
    with user.acting():
        server.bind(str(address))
    server.listen()
    server.setblocking(False)
    return server


def refused(user, *flags, **options):
    result = user.sandbox("echo started", *flags, **options)
    assert (result.returncode, result.stdout) == (125, ""), result.stderr
    return result.stderr
