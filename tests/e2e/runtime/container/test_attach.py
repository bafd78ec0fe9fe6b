"""attach, with input."""
import subprocess
import termios

import pytest

from support.clients import out
from testhost import wait_until
from testhost.images import busybox


@pytest.mark.parametrize("flags", [[], ["--init", "--rm", "--allow", "ok.test"]])
def test_input_arrives_whole_and_then_ends(anyone, flags):
    text = "a line, with \x10\x11\n" * 30_000
    out(anyone, "run", "-di", "--name", "box", *flags, busybox(anyone), "sh", "-c", "cat; exit 4")
    result = anyone.hedgerow("attach", "box", input=text)
    assert (result.returncode, result.stderr) == (4, "") and result.stdout == text


def test_each_start_has_its_own_input(user):
    out(user, "run", "-di", "--name", "box", "--restart", "on-failure", busybox(user), "grep", "last")
    first = user.hedgerow("attach", "box", input="first\n")
    assert (first.returncode, first.stdout) == (1, "")
    wait_until(lambda: out(user, "inspect", "-f", "{{.RestartCount}} {{.State.Status}}", "box") == "1 running\n")
    assert out(user, "start", "-ai", "box", input="the last\n") == "the last\n"


def test_a_terminal_is_joined_and_left_by_its_keys(user):
    out(user, "run", "-dit", "--name", "box", busybox(user), "sh")
    first = user.terminal("hedgerow", "attach", "box", rows=31, columns=97)
    first.send("kept=42; stty size\n")
    first.expect("31 97")
    first.send("\x10\x11")
    assert first.wait() == 0 and first.modes()[3] & termios.ICANON
    second = user.terminal("hedgerow", "attach", "box")
    second.send("exit $kept\n")
    assert second.wait() == 42


def test_input_that_another_command_holds_is_refused(user):
    first = user.popen("hedgerow", "run", "-i", "--name", "box", busybox(user), "cat", stdin=subprocess.PIPE)
    wait_until(lambda: out(user, "ps", "-q", "-f", "status=running"))
    result = user.hedgerow("attach", "box", input="second\n")
    assert result.returncode == 125 and "--no-stdin" in result.stderr
    assert first.communicate("first\n", timeout=30) == ("first\n", "")
