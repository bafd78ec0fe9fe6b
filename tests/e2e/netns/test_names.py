"""Hosts that share an address: the server name in a TLS hello, and HTTP's Host header."""
import pytest

from support.inside import Inside, allow
from testhost import SERVER4, wait_until

HELPERS = """
def hello(name):
    out = ssl.MemoryBIO()
    secure = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), out, server_hostname=name)
    outcome(secure.do_handshake)
    return out.read()

def in_records(name):
    body = hello(name)[5:]
    parts = [body[at:at + 50] for at in range(0, len(body), 50)]
    return b"".join(b"\\x16\\x03\\x01" + struct.pack("!H", len(part)) + part for part in parts)

def head(name):
    return f"GET / HTTP/1.1\\r\\nAccept: */*\\r\\nhOsT:  {name}:80 \\r\\n\\r\\n".encode()

def odd_method(name):
    return b"\\r\\nprop_" + head(name)

def odd_version(name):
    return b"\\x16\\x02" + hello(name)[2:]

def absolute(name):
    return f"GET http://{name}/ HTTP/1.1\\r\\nHost: ok.test\\r\\n\\r\\n".encode()

def comes_back(host, port, data, piece):
    with dial(host, port) as sock:
        sock.setsockopt(6, socket.TCP_NODELAY, 1)
        for at in range(0, len(data), piece):
            sock.sendall(data[at:at + piece])
            time.sleep(0.001)
        sock.shutdown(socket.SHUT_WR)
        return read_all(sock) == data.decode("latin-1")
None
"""


@pytest.fixture
def box(user):
    box = Inside(user, *allow("ok.test", "a.ok.test", SERVER4), "--deny", "denied.test")
    box(HELPERS)
    return box


def received(server):
    wait_until(lambda: not server.open)
    return b"".join(connection.received for connection in server.connections)


@pytest.mark.parametrize("message", ["hello", "in_records", "head", "absolute"])
def test_a_refused_name_never_reaches_a_shared_server(box, tcp_server, message):
    server = tcp_server()

    def passes(name, piece):
        return box(f"outcome(comes_back, 'ok.test', {server.port}, {message}('{name}'), {piece})") is True

    assert not passes("no.test", 9999) and not passes("no.test", 23)
    assert received(server) == b""
    assert passes("ok.test", 9999) and passes("A.ok.test", 23)
    assert box.finish() == [f"refused no.test:{server.port} (no rule; add --allow no.test:{server.port})"]


@pytest.mark.parametrize("message", ["odd_method", "odd_version"])
@pytest.mark.parametrize("piece", [9999, 7])
def test_an_unusual_opening_is_checked_too(box, tcp_server, message, piece):
    server = tcp_server()
    script = "data = {}('{}')\noutcome(comes_back, 'ok.test', {}, data, {})"
    assert box(script.format(message, "no.test", server.port, piece)) is not True
    assert len(received(server)) < box("len(data)") and b"HTTP/" not in received(server)
    assert box(script.format(message, "ok.test", server.port, piece)) is True


@pytest.mark.parametrize("data", ["b'hello'", "b'x' * 200000", "b'SET key ' + b'x' * 200000"])
def test_words_that_never_become_http_pass(box, tcp_server, data):
    port = tcp_server().port
    assert box(f"sock = dial('ok.test', {port})\nall(echoed(sock, ({data})[:50]) for _ in range(3))")
    assert box(f"comes_back('ok.test', {port}, {data}, 1400)")


def test_curl_cannot_borrow_an_allowed_address(user, web):
    result = user.sandbox("curl -sSk --connect-to ::ok.test: https://no.test/; "
                          "curl -sSk --connect-to ::ok.test: https://a.ok.test/", *allow("**.ok.test"))
    assert result.stdout == "hello from a.ok.test\n" and "access denied" in result.stderr
    assert web.server_names == ["a.ok.test"]


def test_an_address_rule_takes_any_name_that_is_not_denied(box, web):
    assert box.get(SERVER4, 80, "denied.test") == "ECONNRESET" and not web.requests
    assert box.get(SERVER4, 80, "intranet.test") == "hello from intranet.test"


@pytest.mark.parametrize("data", [
    b"GET / HTTP/1.1\r\nHost: ok.test\r\nHost: no.test\r\n\r\n",
    b"GET / HTTP/1.1\r\nHost: no.test\r\n",
    b"\x16\x03\x01\x00\x08\x01\x00\x00\x04junk",
], ids=["two hosts", "cut short", "bad hello"])
def test_a_malformed_opening_ends_only_that_connection(box, tcp_server, data):
    server = tcp_server()
    assert box(f"outcome(comes_back, 'ok.test', {server.port}, {data!r}, 9999)") is not True
    assert received(server) == b""
    assert box(f"comes_back('ok.test', {server.port}, head('ok.test'), 9999)")


def test_a_head_may_be_long_but_not_endless(box, tcp_server):
    server = tcp_server()
    head = "b'GET / HTTP/1.1\\r\\nCookie: ' + b'x' * {} + b'\\r\\nHost: ok.test\\r\\n\\r\\n'"
    assert box(f"outcome(comes_back, 'ok.test', {server.port}, {head.format(70000)}, 1400)") is not True
    assert received(server) == b""
    assert box(f"comes_back('ok.test', {server.port}, {head.format(65000)}, 1400)")


def test_half_a_line_is_passed_on_and_the_rest_is_still_checked(box, tcp_server):
    server = tcp_server()
    assert box(f"sock = dial('ok.test', {server.port})\nechoed(sock, b'GET /')")
    assert box("outcome(echoed, sock, b' HTTP/1.1\\r\\nHost: no.test\\r\\n\\r\\n')") == "ECONNRESET"
    assert received(server) == b"GET /"
    assert box(f"sock = dial('ok.test', {server.port})\nechoed(sock, b'PING') and echoed(sock, b'\\r\\n')")
