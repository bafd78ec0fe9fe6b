"""A real sshd and a real git daemon in the servers' namespace."""
from pathlib import Path

from .layout import SERVICE, VISIBLE, replace

GIT_IDENTITY = {"GIT_AUTHOR_NAME": "test", "GIT_AUTHOR_EMAIL": "test@ok.test",
                "GIT_COMMITTER_NAME": "test", "GIT_COMMITTER_EMAIL": "test@ok.test"}


class Sshd:
    """Port 22. `command` logs in to the account "git" on any host name, as in  [*command, "git@ok.test"]."""

    def __init__(self, root):
        folder = VISIBLE / "ssh"
        self.key, self.log = folder / "client", folder / "log"
        if not folder.exists():
            self.make_keys(root, folder)
        replace("/etc/ssh/ssh_known_hosts", "* " + (folder / "host.pub").read_text())
        self.log.write_text("")
        self.command = ["ssh", "-i", str(self.key), "-o", "BatchMode=yes"]
        Path("/run/sshd").mkdir(exist_ok=True)
        root.serve("/usr/sbin/sshd", "-D", "-f", "/dev/null", "-E", self.log, "-h", folder / "host",
                   "-o", f"AuthorizedKeysFile={self.key}.pub", "-o", f"AllowUsers={SERVICE.name}",
                   "-o", "StrictModes=no", "-o", "PidFile=none", "-o", "LogLevel=VERBOSE", port=22)

    def make_keys(self, root, folder):
        folder.mkdir()
        for name in ("host", "client"):
            root.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name, check=True)
        # ssh minds a key's mode only if the key is the caller's own.
        root.run("chown", SERVICE.name, self.key, check=True)
        self.key.chmod(0o644)

    @property
    def connections(self):
        return [line for line in self.log.read_text().splitlines() if line.startswith("Connection from")]


class GitServer:
    """Repositories at git://HOST/NAME.git and, with an Sshd, at git@HOST:NAME.git. Both accept pushes."""

    def __init__(self, service):
        self.service = service
        self.log = service.write("~/daemon.log", "")
        with open(self.log, "a") as log:
            service.serve("git", "daemon", "--verbose", "--reuseaddr", "--export-all", "--enable=receive-pack",
                          f"--base-path={service.home}", stderr=log, port=9418)

    def create(self, name, files=None):
        """A bare repository whose branch main has one commit."""
        for path, content in (files or {"README": f"{name}\n"}).items():
            self.service.write(f"{name}/{path}", content)
        self.service.run("sh", "-ec", 'git init -qb main; git add -A; git commit -qm first; '
                         'git clone -q --bare . "$HOME/$0.git"', name, cwd=name, env=GIT_IDENTITY, check=True)
        return self.service.home / f"{name}.git"

    def git(self, name, *argv):
        """The output of a git command in that repository."""
        return self.service.run("git", *argv, cwd=f"~/{name}.git", check=True).stdout

    @property
    def connections(self):
        return [line for line in self.log.read_text().splitlines() if "Connection from" in line]
