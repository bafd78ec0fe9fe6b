"""apply and undo in a hostile tree, and when they are cut short."""
import os
import subprocess

import pytest
from support.changes import files, make_project, run, state
from support.files import make_repository, mounted, on_host

WORK = ("git switch -qc topic; echo more >> README; git commit -qam second; git update-ref -d refs/heads/side; "
        "rm link; mkdir link; rm -r src; echo > src; git config branch.topic.remote origin || true")
STRIDE = 5  # of the calls at which a job is cut short


def hold(user, run_id, name, kind="file", **sides):
    """Writes a held change as a guard does, in a record of its own."""
    record = f"~/.local/share/hedgerow/changes/project/{run_id}"
    user.write(f"{record}/run", f"1\0{user.workspace}\0{int(run_id, 16)}\0sh\0")
    folder = f"{record}/held/{name.replace('/', '-')}"
    for side, content in sides.items():
        user.write(f"{folder}/{side}", content)
    return user.write(f"{folder}/about", f"{user.path(name)}\0{kind}\0\0\0").parent


def test_held_changes_are_shown_applied_and_discarded(user):
    make_repository(user)
    config = user.path(".git/config").read_text()
    user.write(".mcp.json", "old\n")
    hold(user, "00000000000a", ".idea/older", new="older\n")
    hold(user, "00000000000b", ".mcp.json", base="old\n", new="new\n")
    hold(user, "00000000000b", ".git/config", "git settings", base=config, new=config + "[core]\npager = x\n")
    user.write(hold(user, "00000000000b", ".vscode") / "new/a/tasks.json", "new\n")
    on_host(user, "git config user.name host")
    shown = user.hedgerow("diff", check=True)
    assert "# .mcp.json: held" in shown.stdout and "+pager = x" in shown.stdout and "00000000000a" in shown.stderr
    user.hedgerow("apply", "--", ".vscode", check=True)
    assert on_host(user, "cat .mcp.json .vscode/a/tasks.json") == "old\nnew\n"
    assert "accepting the changed .mcp.json" in user.hedgerow("apply", check=True).stderr
    assert on_host(user, "cat .mcp.json; git config core.pager; git config user.name") == "new\nx\nhost\n"
    user.hedgerow("discard", check=True)
    assert not user.path(".idea").exists() and "no run has left changes" in user.hedgerow("diff").stderr


def test_a_held_change_never_overwrites_the_hosts(user):
    user.write(".mcp.json", "host\n")
    hold(user, "00000000000a", ".mcp.json", base="old\n", new="new\n")
    result = user.hedgerow("apply")
    assert result.returncode == 1 and ".mcp.json: conflict" in result.stderr
    assert user.path(".mcp.json").read_text() == "host\n" and "+new" in user.hedgerow("diff").stdout


@pytest.mark.parametrize("mode, verb", [("review", "apply"), ("checkpoint", "undo")])
def test_no_link_is_followed(user, mode, verb):
    for folder in ("d", "~/outside"):
        for name in ("changed", "removed"):
            user.write(f"{folder}/{name}", "old\n")
    run(user, mode, "echo new > d/changed; rm d/removed; mkdir d/e; echo > d/e/added; echo > file")
    on_host(user, "rm -rf d file; ln -s ../outside d; ln -s ../outside/changed file")
    before = files(user.path("~/outside"))
    assert user.hedgerow(verb).returncode == 1
    assert files(user.path("~/outside")) == before


def test_nothing_runs_under_the_trees_settings(user):
    make_repository(user)
    run(user, "review", "echo more >> README; git commit -qam second; echo '* filter=x diff=x' > .gitattributes")
    on_host(user, "echo > other; git add other; for key in core.fsmonitor filter.x.clean diff.x.textconv core.pager; "
            "do git config $key 'touch ~/ran'; done")
    for verb in ("diff", "apply", "undo"):
        user.hedgerow(verb, check=True)
    assert not user.path("~/ran").exists()


def test_a_review_makes_no_setuid_program(user):
    run(user, "review", "echo > tool; chmod 6755 tool || chmod 755 tool")
    user.hedgerow("apply", check=True)
    assert user.path("tool").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize("call, fault", [("renameat", "signal=KILL"), ("unlinkat", "signal=KILL"),
                                         ("write", "error=ENOSPC")])
@pytest.mark.parametrize("mode, verb", [("review", "apply"), ("checkpoint", "undo")])
def test_a_job_that_is_cut_short_is_finished_by_running_it_again(user, mode, verb, call, fault):
    make_project(user)
    run(user, mode, WORK)
    on_host(user, "mkdir ~/saved; cp -a ~/work ~/.local ~/saved")
    user.hedgerow(verb, check=True)
    wanted, failures = state(user), 0
    for step in range(1, 200, STRIDE):
        on_host(user, "rm -rf work .local; cp -a saved/work saved/.local .", cwd=user.home)
        cut = user.run("strace", "-fo/dev/null", f"-etrace={call}", f"-einject={call}:{fault}:when={step}",
                       "hedgerow", verb)
        user.hedgerow(verb, check=True)
        assert state(user) == wanted and on_host(user, "find . -name '.hedgerow-*' -o -name '*.lock'") == "", step
        if cut.returncode == 0:
            break
        failures += 1
    assert failures > 1


def test_a_full_disk_loses_nothing(user):
    with mounted(user.path("~/small"), f"size=1m,uid={user.uid},gid={user.gid}") as small:
        user.write(small / "file", "old\n")
        run(user, "review", "yes | head -c 2000000 > file", cwd=small)
        result = user.hedgerow("apply", cwd=small)
        assert result.returncode == 125 and "No space left" in result.stderr
        assert on_host(user, "ls -A; cat file", cwd=small) == "file\nold\n"
        subprocess.run(["mount", "-o", "remount,size=8m", small], check=True)
        user.hedgerow("apply", cwd=small, check=True)
        assert os.path.getsize(small / "file") == 2000000


def test_gits_lock_is_respected(user):
    make_repository(user)
    run(user, "review", "git commit -qm second --allow-empty")
    lock = user.write(".git/refs/heads/main.lock", "")
    assert "git has locked" in user.hedgerow("apply").stderr
    lock.unlink()
    user.hedgerow("apply", check=True)
    assert on_host(user, "git log -1 --format=%s") == "second\n"
