"""A terminal, and a shell's job control, behave as they do without a sandbox."""
import fcntl
import struct
import termios

import pytest

from testhost import processes, wait_until

PUSH_INPUT = """
import ctypes, errno, termios
libc = ctypes.CDLL(None, use_errno=True)
for request in (termios.TIOCSTI, termios.TIOCLINUX):
    for high_bits in (0, 1 << 32):
        failed = libc.ioctl(0, ctypes.c_ulong(request | high_bits), b"\\n")
        print(errno.errorcode[ctypes.get_errno()] if failed else "pushed", end=" ")
print("done")
"""


@pytest.fixture
def shell(user):
    terminal = user.terminal("bash", "--norc", "--noediting", "-i", env={"PS1": "outer> ", "HISTFILE": ""})
    terminal.expect("outer> ")
    return terminal


def states(name):
    return [process.state for process in processes() if process.name == name]


def test_each_stream_is_a_terminal_only_if_it_was(anyone):
    script = "for n in 0 1 2; do test -t $n && printf T$n >/dev/tty; done; echo . >/dev/tty"
    for redirection, expected in [("", "T0T1T2"), ("</dev/null", "T1T2"), ("| cat", "T0T2"), ("2>log", "T0T1")]:
        terminal = anyone.terminal("sh", "-c", f'hedgerow run -- sh -c "$0" {redirection}', script)
        assert terminal.wait() == 0
        assert terminal.output.strip() == expected + "."


def test_the_size_is_kept_and_follows_a_resize(anyone):
    terminal = anyone.terminal("hedgerow", "run", "--", "sh", "-c",
                               "trap 'stty size; exit' WINCH; stty size; while :; do sleep 0.05; done",
                               rows=31, columns=101)
    terminal.expect("31 101")
    terminal.resize(40, 120)
    terminal.expect("40 120")
    assert terminal.wait() == 0


def test_ctrl_z_and_fg(shell):
    before = shell.modes()
    shell.send("hedgerow run --allow ok.test -- tr a-z A-Z\n")
    wait_until(lambda: states("tr"))
    shell.send("one\n")
    shell.expect("ONE")
    shell.send("\x1a")
    shell.expect(r"Stopped[^$]*outer> ")
    assert states("tr") == ["T"] and shell.modes() == before
    shell.send("fg\n")
    wait_until(lambda: states("tr") == ["S"])
    shell.send("two\n")
    shell.expect("TWO")
    shell.send("\x04")
    shell.expect("outer> ")
    shell.send("echo status $?\n")
    shell.expect("status 0")


def test_a_background_run_leaves_the_terminal_to_the_shell(shell, user):
    shell.send("hedgerow run -- sh -c 'until [ -e go ]; do sleep 0.02; done; echo fin$((1+1))' &\n")
    wait_until(lambda: states("sh"))
    shell.send("echo sum$((2+3)); touch go; wait $!; echo status $?\n")
    for text in ("sum5", "fin2", "status 0"):
        shell.expect(text)


def test_jobs_in_an_inner_shell(anyone):
    terminal = anyone.terminal("hedgerow", "run", "--", "env", "PS1=inner> ", "HISTFILE=", "bash", "--norc", "-i")
    terminal.expect("inner> ")
    terminal.send("sleep 999\n")
    wait_until(lambda: states("sleep"))
    terminal.send("\x1a")
    terminal.expect(r"Stopped[^$]*inner> ")
    terminal.send("fg\n")
    wait_until(lambda: states("sleep") == ["S"])
    terminal.send("\x03")
    terminal.expect("inner> ")
    terminal.send("exit $?\n")
    assert terminal.wait() == 130
    assert "no job control" not in terminal.output


@pytest.mark.parametrize("ending", ["exit 0", "kill -KILL $$"])
def test_terminal_modes_are_restored(user, ending):
    terminal = user.terminal("sh", "-c", 'stty -g; hedgerow run -- sh -c "$0"; stty -g', f"stty raw -echo; {ending}")
    assert terminal.wait() == 0
    before, after = terminal.output.split()
    assert before == after


def test_input_typed_ahead_reaches_the_command(user):
    terminal = user.terminal("sh", "-c", "read first; hedgerow run -- sh -c 'read a; echo got $a'")
    terminal.send("first\nsecond\n")
    terminal.expect("got second")
    assert terminal.wait() == 0


def test_a_closed_terminal_ends_the_run(user, leaks):
    terminal = user.terminal("hedgerow", "run", "--", "sh", "-c", "echo ready; sleep 999")
    terminal.expect("ready")
    terminal.hang_up()
    assert terminal.process.wait(20) == 129


def test_input_cannot_be_pushed(anyone):
    terminal = anyone.terminal("hedgerow", "run", "--", "python3", "-c", PUSH_INPUT)
    assert terminal.wait() == 0
    assert terminal.output.split() == ["EPERM"] * 4 + ["done"]
    assert struct.unpack("i", fcntl.ioctl(terminal.slave, termios.FIONREAD, bytes(4))) == (0,)


def test_control_root_pushes_input_without_a_sandbox(root):
    terminal = root.terminal("python3", "-c", PUSH_INPUT)
    assert terminal.wait() == 0
    assert terminal.output.split()[:2] == ["pushed"] * 2
    assert struct.unpack("i", fcntl.ioctl(terminal.slave, termios.FIONREAD, bytes(4))) == (2,)
