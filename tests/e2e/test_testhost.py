"""The test host works with no sandbox, so that a failure elsewhere is hedgerow's."""
import shlex

import pytest

from testhost import BLACKHOLE4, BLACKHOLE6, OTHER4, PRIVATE4, SERVER4, SERVER6


def test_accounts(anyone):
    result = anyone.run("sh", "-ec", "id -un >/dev/stdout; pwd; touch file; hedgerow --version", check=True)
    assert result.stdout.split()[:3] == [anyone.name, str(anyone.workspace), "hedgerow"]


def test_only_one_account_has_subordinate_ids(user, subuid_user):
    command = ["sh", "-c", "unshare -U sleep 9 & until [ $(readlink /proc/$!/ns/user) != "
               "$(readlink /proc/$$/ns/user) ]; do :; done; newuidmap $! 1 500000 9; r=$?; kill $!; exit $r"]
    assert subuid_user.run(*command).returncode == 0
    assert user.run(*command).returncode != 0


@pytest.mark.parametrize("name, address", [("ok.test", SERVER4), ("no.test", OTHER4), ("v6.test", SERVER6),
                                           ("private.test", PRIVATE4)])
def test_names_lead_to_the_web_server(user, web, dns, ca, name, address):
    result = user.run("curl", "-sS", "--cacert", ca.path, f"http://{name}/", f"https://{name}/", check=True)
    assert result.stdout == f"hello from {name}\n" * 2
    assert [(r.address, r.server_name) for r in web.requests] == [(address, None), (address, name)]
    assert dns.names == {name}


def test_records_change_and_tcp_answers(user, dns):
    assert user.run("getent", "hosts", "new.test").returncode == 2
    dns.set("new.test", OTHER4)
    assert OTHER4 in user.run("getent", "hosts", "new.test", env={"RES_OPTIONS": "use-vc"}).stdout
    assert dns.queries[-1].transport == "tcp"


@pytest.mark.parametrize("address", [BLACKHOLE4, f"[{BLACKHOLE6}]"])
def test_black_holes_do_not_answer(user, address):
    assert user.run("curl", "-m", "0.3", f"http://{address}/").returncode == 28


def test_tcp_server_echoes(user, tcp_server):
    server = tcp_server()
    assert user.run("socat", "-t9", "-", f"TCP:ok.test:{server.port}", input="hi").stdout == "hi"
    assert [connection.received for connection in server.connections] == [b"hi"]


def test_git_over_both_daemons(user, sshd, git_server):
    git_server.create("app")
    user.run("git", "clone", "git://ok.test/app.git", "a", check=True)
    user.run("git", "clone", "git@ok.test:app.git", "b", env={"GIT_SSH_COMMAND": shlex.join(sshd.command)},
             check=True)
    assert user.path("a/README").read_text() == user.path("b/README").read_text() == "app\n"
    assert len(sshd.connections) == len(git_server.connections) == 1


def test_terminal(user):
    terminal = user.terminal("sh", "-c", "stty size </dev/tty; read line", rows=30)
    terminal.expect("30 80")
    terminal.send("\x03")
    assert terminal.wait() == -2


@pytest.mark.leaves_processes
def test_leak_check_sees_an_orphan(user, leaks):
    user.run("sh", "-c", "setsid sleep 99 >/dev/null 2>&1 &")
    with pytest.raises(AssertionError, match="left behind"):
        leaks.assert_none(timeout=0.1)
