"""pause, unpause and commit --pause."""
from pathlib import Path

import pytest

from support.clients import out
from testhost import wait_until
from testhost.images import busybox

TICK = "while :; do echo x >> /w/ticks; sleep 0.01; done"


def states(user):
    """The kernel's letter for each of the container's processes, but for those that have ended."""
    pids = out(user, "top", "box", "hpid").split()[1:]
    return sorted({Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] for pid in pids} - {"Z"})


def start(user, script, *flags):
    user.write("ticks", "", 0o666)
    out(user, "run", "-d", "--name", "box", "-v", "./ticks:/w/ticks", *flags, busybox(user), "sh", "-c", script)
    wait_until(lambda: user.path("ticks").read_text())


@pytest.mark.parametrize("who, flags", [("user", []), ("root", ["--init"]), ("subuid_user", ["--init", "-u", "app"])])
def test_every_process_stops_and_goes_on(request, who, flags):
    user = request.getfixturevalue(who)
    start(user, f"setsid sh -c '{TICK}' & sleep 500", *flags)
    out(user, "exec", "-d", "box", "sh", "-c", TICK)
    assert out(user, "pause", "box") == "box\n"
    ticks = user.path("ticks").read_text()
    assert set(states(user)) <= {"T", "D"}
    assert out(user, "ps", "-f", "status=paused", "--format", "{{.State}} {{.Status}}") == "paused Paused\n"
    for command, text in ((["exec", "box", "true"], "hedgerow unpause box"), (["pause", "box"], "already paused")):
        result = user.hedgerow(*command)
        assert result.returncode == 125 and text in result.stderr
    assert user.path("ticks").read_text() == ticks and out(user, "pause", "-a") == ""
    out(user, "unpause", "box")
    wait_until(lambda: user.path("ticks").read_text() != ticks)
    assert "not paused" in user.hedgerow("unpause", "box").stderr
    out(user, "rm", "-f", "-t", "0", "box")


def test_a_shell_does_not_notice_and_its_stopped_job_stays_so(user):
    terminal = user.terminal("hedgerow", "run", "--name", "box", "--", "bash", "--norc")
    terminal.send("sleep 500 & kill -STOP $!; wait; echo ready$?; head -1; jobs;"
                  " kill -9 %1; exec sh -c 'exit 7'\n")
    terminal.expect(r"ready\d")
    wait_until(lambda: "head" in out(user, "top", "box", "comm"))
    out(user, "pause", "box")
    out(user, "unpause", "box")
    terminal.send("line\n")
    terminal.expect(r"line\s+line\s[^$]*Stopped +sleep 500")
    assert terminal.wait() == 7


@pytest.mark.parametrize("command, status", [("stop", "exited 3"), ("kill", "exited 137"), ("restart", "running 0")])
def test_a_paused_container_can_be_ended(user, command, status):
    start(user, f"trap 'exit 3' TERM; {TICK}")
    out(user, "pause", "box")
    assert user.hedgerow(command, "box", check=True).stderr == ""
    assert out(user, "inspect", "-f", "{{.State.Status}} {{.State.ExitCode}}", "box") == f"{status}\n"
    out(user, "rm", "-f", "-t", "0", "box")


def test_commit_can_take_the_files_of_one_moment(user):
    filler = "mkdir /m; cd /m; seq 300 | xargs touch; echo >/w/ticks"
    start(user, f"{filler}; while :; do echo >>/a; echo >>/z; done")
    out(user, "commit", "-q", "--pause", "box", "copy")
    assert out(user, "inspect", "-f", "{{.State.Status}}", "box") == "running\n"
    out(user, "rm", "-f", "-t", "0", "box")
    first, last = map(int, out(user, "run", "--rm", "copy", "stat", "-c", "%s", "/a", "/z").split())
    assert first - last in (0, 1)
