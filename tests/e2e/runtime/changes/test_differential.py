"""Random git and file operations, inside and on the host, end in the same history as with no sandbox."""
import os
import random

import pytest
from support.files import GIT, Shell
from testhost import wait_until

STEPS = 40
BRANCHES = ["main", "changed", "added", "bare"]
DATES = {"GIT_AUTHOR_DATE": "2020-01-01T00:00Z", "GIT_COMMITTER_DATE": "2020-01-01T00:00Z"}
SET_UP = """
git init -qb main; echo 0 > README; git add -A; git commit -qm first; git branch bare
mkdir .vscode; echo main > .vscode/settings.json; echo main > mise.toml; git add -A; git commit -qm editor
git checkout -qb changed; echo changed > .vscode/settings.json; echo changed > mise.toml; git commit -qam changed
git checkout -qb added main; mkdir -p .claude/commands
echo added | tee .mcp.json .claude/commands/a > .vscode/tasks.json
git add -A; git commit -qm added; git checkout -q main; git remote add origin https://ok.test/x
"""
PROTECTED = "(ls -A; grep -rs '' .vscode .claude .mcp.json mise.toml; git config --local --list) | sort"
HISTORY = "git for-each-ref; git rev-parse HEAD; git stash list; git status --porcelain; " + PROTECTED


def operation(rng, step):
    branch, name = rng.choice(BRANCHES), f"file{rng.randrange(3)}"
    return rng.choice([
        *[f"git checkout -q {branch}"] * 4,
        *[f"echo {step} >> {name}; git add -A; git commit -qm {step}"] * 2,
        *[f"test -f .vscode/settings.json && echo {step} > .vscode/settings.json && "
          f"git add -A && git commit -qm {step}"] * 2,
        f"echo {step} >> README; git commit -qam {step}",
        f"echo {step} >> {name}",
        f"rm -f {name}",
        f"git merge -q -X theirs -m {step} {branch} || git merge --abort",
        f"git rebase -q -X theirs {branch} || git rebase --abort",
        f"git checkout -q {branch} -- .vscode",
        "git rm -rq .vscode",
        "git stash -qu",
        "git stash pop -q || git reset -q --hard",
        "git reset -q --hard HEAD~",
        "git clean -qfd",
        f"git branch -q --set-upstream-to={branch}",
        f"git config user.name n{step}",
    ])


class Pair:
    """The workspace with a live run, and a twin that has none."""

    def __init__(self, user):
        self.user, self.twin = user, user.mkdir("~/twin")
        self.outside(SET_UP)
        self.outside(SET_UP, self.twin)
        self.shell = Shell(user, env=DATES)

    def outside(self, command, cwd="."):
        return self.user.run("sh", "-c", command, cwd=cwd, env={**GIT, **DATES})

    def restart(self):
        self.shell.end()
        self.shell = Shell(self.user, env=DATES)

    def settled(self):
        """Both sides have what the twin has, and each protected folder its shadow."""
        wanted = self.outside(f"({PROTECTED}) | cksum", self.twin).stdout.strip()
        same = f'test "$( ({PROTECTED}) | cksum)" = "{wanted}"'
        shadows = "for f in .vscode .claude; do test ! -d $f || mountpoint -q $f || exit 1; done"
        return self.shell.works(f"{same} && {shadows}") and self.outside(same).returncode == 0

    def step(self, command, inside):
        wanted = self.outside(command, self.twin).returncode == 0
        assert (self.shell.works(command) if inside else self.outside(command).returncode == 0) == wanted
        if inside and wanted and "settings.json" in command:
            wait_until(lambda: self.user.hedgerow("apply").returncode == 0, what="the held change")
        wait_until(self.settled, what="the flow")


@pytest.mark.parametrize("seed", range(int(os.environ.get("DIFFERENTIAL_RUNS", "6"))))
def test_the_history_is_the_same_as_with_no_sandbox(user, seed):
    rng, pair = random.Random(f"{os.environ.get('TEST_SEED', '1')}.{seed}"), Pair(user)
    for step in range(STEPS):
        command, inside = operation(rng, step), rng.random() < 0.5
        print("inside:" if inside else "host:", command)
        pair.step(command, inside)
        if rng.random() < 0.08:
            print("a new run")
            pair.restart()
    pair.shell.end()
    assert pair.outside(HISTORY).stdout == pair.outside(HISTORY, pair.twin).stdout
