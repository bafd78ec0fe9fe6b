"""The network's own processes: what they hold, and what happens when one dies or cannot be made."""
import os
import signal
from pathlib import Path

import pytest

from support.inside import Inside, allow
from testhost import processes, wait_until

ROLES = ["relay", "broker", "socket"]


def test_the_forwarder_is_confined_before_the_command_starts(anyone):
    box = Inside(anyone, *allow("ok.test"))
    status, pid = box.status(), box.pid()
    assert [status[key][0] for key in ("CapEff", "CapPrm", "NoNewPrivs", "Seccomp")] == ["0" * 16] * 2 + ["1", "2"]
    assert all(name.isdigit() for name in os.listdir(f"/proc/{pid}/root"))
    assert Path(f"/proc/{pid}/uid_map").read_text() == ""
    assert set(box.descriptors()) == {"/dev/null", "socket", "anon_inode"}


def test_no_process_keeps_root_the_session_or_the_environment(anyone):
    box = Inside(anyone, *allow("localhost:9"), env={"API_TOKEN": "hunter2-hunter2"})
    for role in ROLES:
        status, pid = box.status(role), box.pid(role)
        assert "0" not in status["Uid"] + status["Gid"] + status["Groups"]
        assert int(status["CapPrm"][0], 16) == (1 << 10 | 1 << 12 if role == "socket" else 0)
        assert role == "broker" or status["Seccomp"] == ["2"]
        assert os.getsid(pid) != os.getsid(box.process.pid)
        assert b"hunter2" not in Path(f"/proc/{pid}/environ").read_bytes()


@pytest.mark.parametrize("role", ROLES)
def test_the_death_of_any_one_closes_the_network(user, tcp_server, leaks, role):
    server = tcp_server()
    box = Inside(user, *allow("ok.test", "localhost:9"))
    assert box(f"sock = dial('ok.test', {server.port})\npeer = sock.getpeername()\nechoed(sock)")
    pids = {box.pid(each) for each in ROLES}
    os.kill(box.pid(role), signal.SIGKILL)
    assert "network is closed" in box.process.stderr.readline()
    wait_until(lambda: not pids & {process.pid for process in processes()})
    assert box("outcome(echoed, sock)") is not True
    assert box("socket.setdefaulttimeout(1)\noutcome(lambda: echoed(dial(*peer)))") is not True
    assert len(server.connections) == 1


def test_a_stopped_launcher_stalls_no_traffic(user, web):
    box = Inside(user, *allow("ok.test"))
    os.kill(box.process.pid, signal.SIGSTOP)
    assert box("all(query('x' * 60 + f'.{n}.test')[0] == 3 for n in range(500))")
    assert box.get("ok.test") == "hello from ok.test"
    os.kill(box.process.pid, signal.SIGCONT)


def test_a_network_that_cannot_be_built_stops_the_run(user):
    limited = ["unshare", "--map-current-user", "--keep-caps", "sh", "-c",
               'echo $0 > /proc/sys/user/max_net_namespaces; exec "$@"']
    run = ["hedgerow", "run", *allow("ok.test"), "--", "echo", "ran"]
    assert user.run(*limited, 2, *run).stdout == "ran\n"
    result = user.run(*limited, 1, *run)
    assert (result.returncode, result.stdout) == (125, "") and "sysctl" in result.stderr
