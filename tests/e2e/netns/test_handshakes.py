"""A connection succeeds, fails or waits as it does outside."""
import os
import signal
import subprocess

import pytest

from support.inside import Inside, allow, records
from testhost import BLACKHOLE4, SERVER4, SERVER6, wait_until

PORT = 7070
HELPERS = f"""
def knock(host):
    sock = socket.socket()
    sock.setblocking(False)
    sock.connect_ex((host, {PORT}))
    return sock

def is_connected(sock):
    return isinstance(outcome(sock.getpeername), tuple)

def repeats():
    names, values = [line.split() for line in open("/proc/net/netstat") if line.startswith("TcpExt")]
    return int(values[names.index("TCPSynRetrans")])
None
"""


def probe(box, host):
    return box(f"outcome(lambda: dial('{host}', {PORT}).close())")


@pytest.fixture
def route():
    """Adds routes to the host, for this test."""
    added = []

    def add(*words):
        subprocess.run(["ip", "route", "add", *words], check=True)
        added.append(words)
    yield add
    for words in added:
        subprocess.run(["ip", "route", "delete", *words], capture_output=True)


def test_a_port_is_open_just_while_its_server_is_up(anyone, tcp_server):
    hosts = ["ok.test", "v6.test", SERVER4, SERVER6, "127.0.0.1", "::1"]
    box = Inside(anyone, *allow("ok.test", "v6.test", SERVER4, f"[{SERVER6}]", f"localhost:{PORT}"))
    for _ in range(2):
        assert [probe(box, host) for host in hosts] == ["ECONNREFUSED"] * 6
        remote, local = tcp_server(PORT), tcp_server(PORT, address="127.0.0.1", on_host=True)
        assert all(box(f"echoed(dial('{host}', {PORT}))") for host in hosts)
        assert (len(remote.connections), len(local.connections)) == (4, 2)
        remote.close()
        local.close()


@pytest.mark.parametrize("host", ["ok.test", "localhost"])
def test_nc_and_bash_agree_with_the_outside(user, tcp_server, host):
    script = f"nc -z {host} {PORT}; echo $?; bash -c ': </dev/tcp/{host}/{PORT}'; echo $?"

    def statuses():
        return {user.sandbox(script, *allow(f"{host}:{PORT}")).stdout, user.run("sh", "-c", script).stdout}

    assert statuses() == {"1\n1\n"}
    tcp_server(PORT, on_host=host == "localhost")
    assert statuses() == {"0\n0\n"}


@pytest.mark.parametrize("address", [SERVER4, SERVER6])
@pytest.mark.parametrize("kind, error", [("unreachable", "EHOSTUNREACH"), ("throw", "ENETUNREACH")])
def test_an_unreachable_host_fails_as_it_does_outside(user, route, address, kind, error):
    route(kind, address)
    host = f"[{address}]" if ":" in address else address
    assert probe(Inside(user, *allow(host)), address) == error


def test_a_silent_host_is_silent_and_is_dialled_once(user, dns):
    dns.set("ok.test", BLACKHOLE4)
    log = user.path("~/log")
    box = Inside(user, *allow("ok.test"), "--audit-log", log)
    box(HELPERS)
    box("sock = knock('ok.test')\nNone")
    wait_until(lambda: box("repeats()"))
    assert box("query('ok.test'), is_connected(sock), sock.getsockopt(1, socket.SO_ERROR)") == [[0, 1], False, 0]
    box.finish()
    assert [record["event"] for record in records(log)] == ["dns", "connect", "close"]


def test_a_burst_and_its_repeats_reach_the_server_once_each(user, tcp_server):
    server = tcp_server(PORT)
    box = Inside(user, *allow(SERVER4))
    box(HELPERS)
    os.kill(box.pid(), signal.SIGSTOP)
    box(f"socks = [knock('{SERVER4}') for _ in range(100)]\nNone")
    wait_until(lambda: box("repeats()") >= 100)
    os.kill(box.pid(), signal.SIGCONT)
    assert box("all(sock.settimeout(20) or echoed(sock) for sock in socks)")
    assert len(server.connections) == 100


def test_a_client_that_gave_up_leaves_nothing_open(user, tcp_server):
    server = tcp_server(PORT)
    box = Inside(user, *allow(SERVER4))
    box(HELPERS)
    os.kill(box.pid(), signal.SIGSTOP)
    box(f"knock('{SERVER4}').close()")
    os.kill(box.pid(), signal.SIGCONT)
    wait_until(lambda: server.connections and not server.open)


def test_a_live_deny_refuses_the_next_connection(user, tcp_server):
    servers = [tcp_server(PORT), tcp_server(PORT, on_host=True)]
    box = Inside(user, "--name", "box", *allow(SERVER4, f"localhost:{PORT}"))
    for host, rule in ((SERVER4, SERVER4), ("127.0.0.1", f"localhost:{PORT}")):
        assert box(f"echoed(dial('{host}', {PORT}))")
        user.hedgerow("deny", "box", rule, check=True)
        assert probe(box, host) == "ECONNREFUSED"
    assert [len(server.connections) for server in servers] == [1, 1]


def test_a_syn_with_the_forwarders_hop_limit_still_meets_the_rules(user, tcp_server):
    server = tcp_server(PORT)
    box = Inside(user, "--name", "box", *allow(SERVER4))
    marked = f"""
        sock = socket.socket()
        sock.setsockopt(0, socket.IP_TTL, 61)
        outcome(lambda: sock.connect(('{SERVER4}', {PORT})) or echoed(sock))"""
    assert box(f"echoed(dial('{SERVER4}', {PORT}))") and box(marked) is True
    user.hedgerow("deny", "box", SERVER4, check=True)
    assert box(marked) == "ECONNRESET" and len(server.connections) == 2


def test_an_intercepted_host_is_refused_like_any_other(user, tcp_server):
    policy = user.write("~/p.yaml", "network: {allow: [{host: ok.test, methods: [GET]}]}")
    box = Inside(user, "--policy", policy)
    assert probe(box, "ok.test") == "ECONNREFUSED"
    tcp_server(PORT)
    assert probe(box, "ok.test") is None
    assert box.finish() == [f"cannot reach ok.test:{PORT} (Connection refused)"]
