"""A user's real ssh-agent, and the keys and known hosts around it."""
from testhost.daemons import GIT_IDENTITY
from testhost.processes import wait_until


class Agent:
    """Holds ~/.ssh/key: a copy of the file KEY, or a new one."""

    def __init__(self, user, key=None):
        self.user, self.socket = user, user.runtime_dir / "agent"
        self.process = user.popen("ssh-agent", "-D", "-a", self.socket)
        user.env.update(GIT_IDENTITY, SSH_AUTH_SOCK=str(self.socket))
        self.key = user.write("~/.ssh/key", key.read_text(), 0o600) if key else self.make_key("key")
        wait_until(lambda: user.run("ssh-add", self.key).returncode == 0, what="the agent")

    def make_key(self, name, kind="ed25519", *options):
        path = self.user.mkdir("~/.ssh") / name
        self.user.run("ssh-keygen", "-q", "-t", kind, "-N", "", "-f", path, *options, check=True)
        return path

    def public(self, path=None):
        return " ".join(self.user.run("ssh-keygen", "-yf", path or self.key, check=True).stdout.split()[:2])

    def sandbox(self, script, *flags, **options):
        return self.user.sandbox(script, "--ssh-agent", *flags, **options)
