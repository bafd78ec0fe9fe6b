"""Localhost both ways: the host's ports inside, and the sandbox's ports outside."""
import socket

import pytest

from support.inside import Inside, allow
from testhost import HOST4

SERVE = """
listener = socket.create_server(({0!r}, 3000), family=socket.AF_INET6 if ":" in {0!r} else socket.AF_INET)
def serve():
    while True:
        with listener.accept()[0] as client:
            client.sendall(read_all(client).upper().encode())
threading.Thread(target=serve, daemon=True).start()
"""


def ask(host, port):
    with socket.create_connection((host, port), 20) as sock:
        sock.sendall(b"hi")
        sock.shutdown(socket.SHUT_WR)
        return sock.recv(9)


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_only_the_granted_port_of_the_host_answers(anyone, tcp_server, address):
    granted, other = (tcp_server(address=address, on_host=True) for _ in range(2))
    box = Inside(anyone, *allow(f"localhost:{granted.port}"))
    for host in ("localhost", "127.0.0.1", "::1"):
        assert box(f"echoed(dial('{host}', {granted.port}))")
        assert box(f"outcome(dial, '{host}', {other.port})") == "ECONNREFUSED"
    assert not other.connections


def test_a_low_port_and_a_loopback_address_can_be_granted(user, tcp_server):
    tcp_server(631, address="127.0.0.7", on_host=True)
    box = Inside(user, *allow("127.0.0.7:631"))
    assert box("echoed(dial('127.0.0.7', 631))")
    assert box("outcome(dial, '127.0.0.1', 631)") == "ECONNREFUSED"


@pytest.mark.parametrize("bound", ["127.0.0.1", "::1", "0.0.0.0", "198.18.0.2"])
def test_a_published_server_is_reached_with_an_empty_allowlist(anyone, web, bound):
    box = Inside(anyone, "-p", "8080:3000")
    box(SERVE.format(bound))
    assert ask("127.0.0.1", 8080) == ask("::1", 8080) == b"HI"
    with pytest.raises(ConnectionRefusedError):
        ask(HOST4, 8080)
    assert box.get("ok.test") == "no name" and not web.connections


def test_an_address_publishes_there_alone(user):
    box = Inside(user, "-p", f"{HOST4}:8079-8080:2999-3000")
    box(SERVE.format("127.0.0.1"))
    assert ask(HOST4, 8080) == b"HI"
    with pytest.raises(ConnectionRefusedError):
        ask("127.0.0.1", 8080)


def test_a_port_of_our_choosing_is_announced(user):
    box = Inside(user, "-p", "3000")
    box(SERVE.format("127.0.0.1"))
    words, _, port = box.process.stderr.readline().rpartition(":")
    assert words == "hedgerow: port 3000 is published on 127.0.0.1"
    assert ask("127.0.0.1", int(port)) == b"HI"


def test_a_taken_port_stops_the_run(user, tcp_server):
    taken = tcp_server(address="127.0.0.1", on_host=True).port
    result = user.sandbox("echo ran", "-p", f"{taken}:3000")
    assert (result.returncode, result.stdout) == (125, "")
    assert f"127.0.0.1:{taken}: Address already in use" in result.stderr


def test_the_port_is_free_as_soon_as_the_run_ends(user):
    box = Inside(user, "-p", "8080:3000")
    with pytest.raises(OSError):
        ask("127.0.0.1", 8080)
    assert box.finish() == ["cannot reach the published port 3000 inside (Connection refused)"]
    socket.create_server(("127.0.0.1", 8080)).close()


def test_a_port_cannot_lead_both_ways(user):
    result = user.sandbox("echo ran", "-p", "8080:8080", *allow("localhost:8080"))
    assert (result.returncode, result.stdout) == (125, "") and "port 8080 inside" in result.stderr


@pytest.mark.parametrize("free", [40000, 40007, None])
def test_a_port_that_is_ours_to_pick_is_free_on_both_loopbacks(user, free):
    """In a network of its own, where the kernel has eight ports to pick from."""
    script = f"""import socket, subprocess, sys
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
open("/proc/sys/net/ipv4/ip_local_port_range", "wb", 0).write(b"40000 40007")
taken = [socket.create_server(("::1", port), family=socket.AF_INET6) for port in range(40000, 40008) if port != {free}]
sys.exit(subprocess.call("setpriv --ambient-caps=-all --inh-caps=-all hedgerow run -p 3000 -- true".split()))"""
    result = user.run("unshare", "-cn", "--keep-caps", "/usr/bin/python3", "-c", script)
    assert result.returncode == (0 if free else 125) and str(free or "in use") in result.stderr, result.stderr
