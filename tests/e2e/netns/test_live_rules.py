"""hedgerow allow and hedgerow deny."""
import stat
import subprocess

import pytest

from support.inside import Inside, allow
from testhost import SERVER4, SERVER6


def test_allow_opens_a_name_that_was_just_refused(anyone, web):
    box = Inside(anyone, "--name", "agent")
    assert box.get("ok.test") == "no name"
    anyone.hedgerow("allow", "agent", "OK.test:80", f"[{SERVER6}]", check=True)
    assert [box.get("ok.test"), box.get("ok.test", 443)] == ["hello from ok.test", "ECONNREFUSED"]
    assert box.get(SERVER6) == f"hello from [{SERVER6}]"


def test_deny_cuts_open_connections_and_allow_takes_it_back(anyone, tcp_server):
    server = tcp_server()
    box = Inside(anyone, "--name", "agent", *allow("**.ok.test"))
    assert box(f"a, b = dial('a.ok.test', {server.port}), dial('b.ok.test', {server.port})\n"
               "echoed(a) and echoed(b)")
    anyone.hedgerow("deny", "agent", "a.ok.test", check=True)
    assert box("[outcome(a.recv, 1), echoed(b), outcome(dial, 'a.ok.test', 1)]") == ["ECONNRESET", True, "no name"]
    assert box("outcome(lambda: echoed(dial('198.18.1.0', b.getpeername()[1])))") is not True
    assert len(server.connections) == 2
    anyone.hedgerow("allow", "agent", "a.ok.test", check=True)
    assert box(f"echoed(dial('a.ok.test', {server.port}))")


@pytest.mark.parametrize("target", [SERVER4, "ok.test"])
@pytest.mark.parametrize("opening", ["hello(name)", "head(name)", "head('ok.test') + head(name) + head('c.ok.test')"])
def test_deny_cuts_the_connections_that_only_named_the_host(user, tcp_server, target, opening):
    """The server echoes, so it never answers a request."""
    port = tcp_server().port
    box = Inside(user, "--name", "agent", *allow(SERVER4, "**.ok.test"))
    assert box(f"""
        def hello(name):
            out = ssl.MemoryBIO()
            outcome(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), out, False, name).do_handshake)
            return out.read()
        def head(name):
            return b"GET / HTTP/1.1\\r\\nHost: %s\\r\\n\\r\\n" % name.encode()
        def begun(name):
            sock, data = dial('{target}', {port}), {opening}
            sock.sendall(data)
            assert sock.makefile("rb").read(len(data)) == data
            return sock
        a, b = begun("a.ok.test"), begun("b.ok.test")
        True""")
    user.hedgerow("deny", "agent", "a.ok.test", check=True)
    assert box("[outcome(a.recv, 1), echoed(b, head('b.ok.test'))]") == ["ECONNRESET", True]


def test_denying_a_range_cuts_the_names_that_led_there(user, tcp_server):
    box = Inside(user, "--name", "agent", *allow("ok.test"))
    assert box(f"sock = dial('ok.test', {tcp_server().port})\nechoed(sock)")
    user.hedgerow("deny", "agent", "203.0.113.0/24", check=True)
    assert box("outcome(sock.recv, 1)") == "ECONNRESET"


def test_a_localhost_port_can_be_opened_live(anyone, tcp_server):
    port = tcp_server(address="127.0.0.1", on_host=True).port
    box = Inside(anyone, "--name", "agent")
    assert box(f"outcome(dial, 'localhost', {port})") == "ECONNREFUSED"
    anyone.hedgerow("allow", "agent", f"localhost:{port}", check=True)
    assert box(f"echoed(dial('localhost', {port}))")


def test_the_policys_deny_still_wins_and_the_user_is_told(user, web):
    box = Inside(user, "--name", "agent", "--deny", "no.test")
    exact, wide = user.hedgerow("allow", "agent", "no.test"), user.hedgerow("allow", "agent", "*.test")
    assert exact.returncode == 125 and "no.test stays refused" in exact.stderr
    assert wide.returncode == 0 and "deny rule no.test still wins" in wide.stderr
    assert [box.get("no.test"), box.get("ok.test")] == ["no name", "hello from ok.test"]


def test_a_bad_rule_or_name_changes_nothing(user):
    box = Inside(user, "--name", "agent")
    for words, told in ((["agent", "ok.test", "a*b.test"], "a*b.test"), (["other", "ok.test"], "other")):
        result = user.hedgerow("allow", *words)
        assert result.returncode == 125 and told in result.stderr
    assert box.get("ok.test") == "no name"


SPEAK = r"""
def speak(sock):
    sock.connect("/proc/self/fd/%d" % __import__("os").open("{}", 0o10000000))  # O_PATH; the path is long
    outcome(sock.send, b"\3\0\0\0ok.test")
    return "".join(str(outcome(sock.recv, 9999)) for _ in range(2))
outcome(speak, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))"""


def test_the_control_socket_is_out_of_every_sandboxs_reach(user):
    # A sandbox hides only the data folder of its own environment.
    elsewhere = user.mkdir("~/data")
    earlier = Inside(user, "--allow-socket", elsewhere)
    box = Inside(user, "--name", "agent", env={"XDG_DATA_HOME": elsewhere})
    (control,) = elsewhere.rglob("control.sock")
    assert stat.S_IMODE(control.stat().st_mode) == 0o600
    assert box(SPEAK.format(control)) in ("ENOENT", "EACCES")
    assert "outside any sandbox" in earlier(SPEAK.format(control))
    assert box.get("ok.test") == "no name"


def links_and_routes():
    return [subprocess.check_output(["ip", *words.split()]) for words in ("link", "route", "-6 route")]


def test_a_named_run_on_the_hosts_network_leaves_that_network_alone(anyone, web):
    before = links_and_routes()
    box = Inside(anyone, "--network", "host", "--name", "agent")
    assert box.get("ok.test") == "hello from ok.test" and links_and_routes() == before
    refused = anyone.hedgerow("deny", "agent", "ok.test")
    assert refused.returncode == 125 and "--network=host" in refused.stderr
