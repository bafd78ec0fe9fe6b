"""The host's Unix sockets."""
import contextlib
import os

import pytest
from support.files import expect, grants_tmpfs, listener, mounted, policy


def connect(address):
    return f'''python3 -c "import socket; socket.socket(socket.AF_UNIX).connect({str(address)!r})"'''


def test_host_sockets_need_a_grant(anyone):
    grants_tmpfs(anyone)
    granted = [anyone.runtime_dir / "granted", anyone.home / "granted", anyone.mkdir("~/.cache") / "granted"]
    others = [anyone.home / "a socket", anyone.path("socket"), anyone.runtime_dir / "other", "\0abstract"]
    inner = '''python3 -c "from socket import *; s = socket(AF_UNIX); s.bind('own'); s.listen(); ''' \
            '''socket(AF_UNIX).connect('own')"'''
    with contextlib.ExitStack() as stack:
        servers = {path: stack.enter_context(listener(anyone, path)) for path in granted + others}
        expect(anyone, *policy(anyone, filesystem={"allow_sockets": [str(path) for path in granted],
                                                   "allow_read": [str(others[2])]}),
               works=[inner, *map(connect, granted)], fails=list(map(connect, others)))
        for path in granted:
            servers[path].accept()[0].close()
        for path in others:
            with pytest.raises(BlockingIOError):
                servers[path].accept()


def test_a_socket_that_was_bound_under_a_passing_name_is_hidden(user):
    """As ssh makes its control sockets."""
    path = user.mkdir("~/.ansible/cp") / "control"
    with listener(user, f"{path}.passing"):
        os.rename(f"{path}.passing", path)
        expect(user, works=["ls ~/.ansible/cp/control"], fails=[connect(path)])
        expect(user, *policy(user, filesystem={"allow_sockets": [str(path)]}), works=[connect(path)])


@pytest.mark.parametrize("name", ["a\nb/s", "a\n\n/s", "plain\nmore", "a\n00000000: 0 0 0 0 0 0 /s"])
def test_a_socket_with_a_line_break_in_its_path_is_hidden(user, name):
    path = user.path(name)
    user.mkdir(path.parent)
    user.write("reach.py", f"import socket; socket.socket(socket.AF_UNIX).connect({str(path)!r})")
    with listener(user, user.path("plain")), listener(user, path):
        expect(user, *policy(user, filesystem={"allow_sockets": ["."]}), works=["python3 reach.py"])
        expect(user, fails=["python3 reach.py"])


@pytest.mark.parametrize("mode, name", [("0", "bound"), ("300", "renamed")])
def test_a_socket_in_a_folder_that_an_earlier_command_closed_stops_the_run(user, mode, name):
    folder = user.mkdir("sockets")
    with listener(user, folder / "bound"):
        (folder / "bound").rename(folder / name)
        expect(user, works=[f"chmod {mode} sockets", "chmod 700 sockets"], fails=[connect(folder / name)])
        expect(user, works=[f"chmod {mode} sockets"])
        result = user.sandbox(f"chmod 700 sockets; {connect(folder / name)}")
        assert result.returncode == 125 and f"{folder} is closed" in result.stderr
        expect(user, "--deny-read=sockets", fails=[connect(folder / name)])


def test_a_second_mount_does_not_lead_to_a_socket(user):
    with mounted("/home/again", "bind", str(user.home)), listener(user, user.home / "socket"):
        expect(user, works=["ls /home/again/socket"], fails=[connect("/home/again/socket")])
