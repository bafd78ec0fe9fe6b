"""The host can go on with a rebase that the command left, and runs nothing of the command's."""
import subprocess

import pytest
from support.files import Shell, expect, guard_of, held, make_repository, on_host

STOPPED = "GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -q -i"


@pytest.fixture
def repository(user):
    make_repository(user)
    on_host(user, "for n in a b; do echo $n > $n; git add $n; git commit -qm $n; done")


def test_its_commands_run_inside_and_are_held_from_the_host(user, repository):
    result = expect(user, works=["git rebase -q --exec 'touch inside' HEAD~2", f"{STOPPED} --exec 'touch ran' HEAD~2"])
    assert "git-rebase-todo names programs" in result.stderr and user.path("inside").exists()
    on_host(user, "git rebase --continue")
    assert on_host(user, "git log --format=%s").split() == ["b", "a", "first"] and not user.path("ran").exists()


def test_apply_gives_the_commands_back(user, repository):
    expect(user, works=[f"{STOPPED} --exec 'touch ran' HEAD~2"])
    user.hedgerow("apply", check=True)
    on_host(user, "git rebase --continue")
    assert user.path("ran").exists()


@pytest.mark.parametrize("strategy, count", [("ort", 0), ("x/../program", 1)])
def test_only_a_strategy_that_is_a_path_is_held(user, repository, strategy, count):
    expect(user, works=[f"{STOPPED} HEAD~2", f"echo {strategy} > .git/rebase-merge/strategy"])
    assert len(held(user)) == count


def test_the_users_own_rebase_is_left_alone(user, repository):
    on_host(user, f"{STOPPED} --exec 'touch ran' HEAD~2")
    expect(user, works=["git status"])
    on_host(user, "git rebase --continue")
    assert user.path("ran").exists() and not held(user)


@pytest.mark.parametrize("when, wanted", [("1", "names programs"), ("1+", "check what the command left")])
def test_a_plan_that_cannot_be_looked_at_is_not_taken_for_absent(user, repository, when, wanted):
    shell = Shell(user)
    assert shell.works(f"{STOPPED} --exec 'touch ran' HEAD~2")
    faults = ["-P", user.path(".git/rebase-merge/git-rebase-todo"), "-e", f"inject=%%stat:error=EIO:when={when}"]
    with subprocess.Popen(["strace", "-o", "/dev/null", "-p", str(guard_of(shell.process)), *faults],
                          stderr=subprocess.PIPE, text=True) as tracer:
        assert "attached" in tracer.stderr.readline()
        assert wanted in shell.end()
