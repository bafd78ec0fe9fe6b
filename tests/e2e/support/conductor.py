"""The image of docs/examples/conductor, made from this machine's programs."""
from testhost import CHECKOUT
from testhost.images import busybox, file, tar

from .host_programs import layer_with

EXAMPLE = CHECKOUT / "docs/examples/conductor"


def load_conductor(user, agent, *files):
    """AGENT is a script that takes the place of Claude Code."""
    git_core = user.run("git", "--exec-path", check=True).stdout.strip()
    example = tar(*(file(f"opt/conductor/{name}", (EXAMPLE / name).read_bytes(), mode=0o755)
                    for name in ("conductor.sh", "ticket.yaml")), file("bin/agent", agent, mode=0o755), *files)
    programs = layer_with("git", "git-upload-pack", "git-receive-pack", "curl", f"{git_core}/git-remote-https")
    busybox(user, programs, example, name="localhost/conductor", Cmd=["/opt/conductor/conductor.sh"],
            Env=["AGENT=agent", "PAUSE=0.1", "PATH=/usr/local/bin:/usr/bin:/bin"])
