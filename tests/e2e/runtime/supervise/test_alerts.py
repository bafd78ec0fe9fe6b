"""A program that has the screen is not written over, and its user is told all the same."""
import re
import subprocess
from pathlib import Path

import pytest

from testhost import wait_until

SIGNAL = r"\033\]9;([^\a]*)\a\a"
DESKTOP = {"DBUS_SESSION_BUS_ADDRESS": "unix:path=/nonexistent"}


@pytest.fixture
def notified(user):
    """The arguments of a stand-in for the system's notify-send, one to a line."""
    log, program = user.write("~/notified", ""), Path("/usr/local/bin/notify-send")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", program.parent], check=True)
    program.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >> {log}\n')
    program.chmod(0o755)
    yield log.read_text
    subprocess.run(["umount", "-l", program.parent], check=True)


@pytest.mark.parametrize("enter", ["stty raw -echo", r"printf '\033[?1049h'"])
def test_the_terminal_is_signalled_once_and_the_lines_follow_the_end(user, enter):
    script = f"{enter}; for n in 1 2 3; do getent hosts h$n.test; done; echo tried; head -c1 > /dev/null"
    terminal = user.terminal("hedgerow", "run", "--", "sh", "-c", script)
    wait_until(lambda: "tried" in terminal.output and re.search(SIGNAL, terminal.output))
    assert "no rule" not in terminal.output
    terminal.send("\n")
    assert terminal.wait() == 0 and terminal.output.count("add --allow") == 3
    assert re.findall(SIGNAL, terminal.output) == ["hedgerow: refused h1.test. Answer in hedgerow watch"]


def test_a_line_that_can_be_printed_rings_no_bell(user):
    terminal = user.terminal("hedgerow", "run", "--", "sh", "-c", "getent hosts no.test; read _")
    terminal.expect("refused no.test")
    terminal.send("\n")
    assert terminal.wait() == 0 and "\a" not in terminal.output


@pytest.mark.parametrize("first, rest", [("\033[3", "1m"), ("\033]0;ti", "tle\a"), ("\033Ptmux;\033\033]x\a", "\033\\"),
                                         (b"\xe2\x82", b"\xac")])
def test_a_signal_waits_for_the_end_of_a_sequence(user, notified, first, rest):
    first, rest = (part if isinstance(part, bytes) else part.encode() for part in (first, rest))
    user.path("first").write_bytes(first), user.path("rest").write_bytes(rest + b"after")
    script = "stty raw -echo; cat first; read _; getent hosts no.test; read _; cat rest"
    terminal = user.terminal("hedgerow", "run", "--", "sh", "-c", script, env=DESKTOP)
    wait_until(lambda: terminal.output and terminal.received.endswith(first))
    terminal.send("\n")
    wait_until(notified)
    terminal.send("\n")
    terminal.wait()
    assert first + rest + b"\033]9;hedgerow: refused no.test. Answer in hedgerow watch\a\aafter" in terminal.received


def test_tmux_and_the_desktop_get_plain_text_by_the_systems_programs(user, notified):
    user.run("git", "init", "-q", ".", check=True)
    for name in ("tmux", "notify-send"):
        user.write(f"bin/{name}", f"#!/bin/sh\ntouch {user.path('planted')}\n").chmod(0o755)
    user.write("agent", "stty raw; echo x > '.git/hooks/#(touch ran)%H<b>;'; read _")
    command = f"PATH=$PWD/bin:$PATH hedgerow run -- sh agent; tmux -S {user.path('~/tmux')} kill-server"
    terminal = user.terminal("tmux", "-S", user.path("~/tmux"), "new", command, columns=200,
                             env={"TERM": "xterm", "SHELL": "/bin/sh", **DESKTOP})
    terminal.expect(re.escape("hooks/?(touch ran)?H?b??. Answer in hedgerow watch"))
    assert "hooks/?(touch ran)?H?b??." in wait_until(notified)
    terminal.send("\n")
    terminal.wait()
    assert not user.path("planted").exists() and not user.path("ran").exists()


def test_a_question_is_not_put_after_its_answer(user, web):
    terminal = user.terminal("hedgerow", "run", "--ask", "--", "sh", "-c", "stty raw -echo; curl -s ok.test")
    terminal.expect("a connection waits for ok.test")
    user.hedgerow("allow", "ok.test", check=True)
    assert terminal.wait() == 0 and "hello" in terminal.output and "for your answer" not in terminal.output
