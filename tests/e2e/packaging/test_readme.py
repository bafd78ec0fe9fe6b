"""The README's transcript, with a script in the agent's place."""
import re
from pathlib import Path
from subprocess import STDOUT

from support.files import make_repository

README = Path(__file__).parents[3] / "README.md"
AGENT = "#!/bin/sh\necho more >> README; echo 'make test' > .git/hooks/pre-commit; echo Done.\n"


def test_the_transcript_is_true(user):
    make_repository(user)
    user.write("~/.ssh/id_ed25519", "key\n")
    env = {"PATH": f"{user.write('~/bin/claude', AGENT, 0o755).parent}:{user.env['PATH']}"}
    transcript = README.read_text().split("```console\n")[1].split("```")[0]
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", transcript, re.MULTILINE)
    assert len(steps) > 5
    for command, shown in steps:
        printed = user.run("sh", "-c", command, env=env, stderr=STDOUT).stdout
        # hedgerow's lines and the command's come from different processes, in either order.
        lines = printed.splitlines()
        for line in shown.splitlines():
            lines.remove(next((one for one in lines if re.fullmatch(re.escape(line).replace("…", ".*"), one)), printed))
        assert not lines, command
