"""The name check on each request of a cleartext HTTP/1 connection."""
import hashlib
import os
import re

import pytest

from support.inside import GATEWAY, Inside, allow
from testhost import SERVER4

HELPERS = r"""
def head(host, path="/", method="GET", more=""):
    return f"{method} {path} HTTP/1.1\r\nHost: {host}\r\n{more}\r\n".encode()

def until(sock, mark):
    data = b""
    while mark not in data and (more := sock.recv(65536)):
        data += more
    return data.decode()

UPGRADE = "Connection: Upgrade\r\nUpgrade: websocket\r\n"
DECOY = head("no.test") * 3000
None
"""
FIRST = {
    "plain": "head('ok.test')",
    "HEAD": "head('ok.test', method='HEAD')",
    "sized": r"head('ok.test', '/', 'POST', f'Content-Length: {len(DECOY)}\r\n') + DECOY",
    "chunked": r"head('ok.test', '/', 'POST', 'Transfer-Encoding: chunked\r\n')"
               r" + b'%x;a=b\r\n%s\r\n' % (len(DECOY), DECOY) * 2 + b'0\r\nLate: 1\r\n\r\n'",
    "declined upgrade": "head('ok.test', more=UPGRADE)",
    "declined CONNECT": "head('ok.test', 'ok.test:80', 'CONNECT')",
    "an answer that looks like an upgrade": "head('ok.test', '/decoy') + head('ok.test', more=UPGRADE)",
}
REFUSED = "refused no.test:80 (no rule; add --allow no.test:80)"


@pytest.fixture
def box(user, web, monkeypatch):
    monkeypatch.setattr("testhost.web.Handler.do_CONNECT", lambda handler: handler.reply(status=405), raising=False)
    web.routes["/decoy"] = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n"
    box = Inside(user, *allow("**.ok.test", SERVER4))
    box(HELPERS)
    return box


def hosts(web):
    return {request.host for request in web.requests}


def last_status(text):
    return re.findall(r"HTTP/1.1 (\d+)", text)[-1]


@pytest.mark.parametrize("first", FIRST)
def test_a_pipelined_request_is_checked(box, web, first):
    assert box(f"exchange('ok.test', 80, {FIRST[first]} + head('a.ok.test'))").endswith("hello from a.ok.test\n")
    answers = box(f"exchange('ok.test', 80, {FIRST[first]} + head('no.test') + head('b.ok.test'))")
    assert not answers.startswith("HTTP/1.1 403") and last_status(answers) == "403"
    assert hosts(web) - {"ok.test"} == {"a.ok.test"} and box.finish() == [REFUSED]


@pytest.mark.parametrize("entrance", [
    "sock = dial('ok.test', 80)",
    f"sock = dial('{GATEWAY}', 3128)\nsock.sendall(head('ok.test', 'ok.test:80', 'CONNECT'))\n"
    "until(sock, b'\\n\\r\\n')",
    f"sock = dial('{GATEWAY}', 3128)\nsock.sendall(head('ok.test', 'http://ok.test/', more=UPGRADE))\n"
    "until(sock, b'from ok.test')",
], ids=["direct", "by CONNECT", "by a whole URL"])
def test_a_request_after_an_answer_is_checked_however_it_is_split(box, web, entrance):
    box(f"{entrance}\nsock.setsockopt(6, socket.TCP_NODELAY, 1)")
    send = "for byte in head('{}'): sock.send(bytes([byte]))\n"
    assert box(send.format("a.ok.test") + "until(sock, b'from a.ok.test')").startswith("HTTP/1.1 200")
    assert box(send.format("no.test") + "read_all(sock)").startswith("HTTP/1.1 403")
    assert "no.test" not in hosts(web) and box.finish() == [REFUSED]


def test_the_proxy_sends_no_request_to_the_server_of_an_earlier_one(box, web):
    data = "head('ok.test', 'http://ok.test/', more=UPGRADE) + head('a.ok.test', 'http://a.ok.test/')"
    assert last_status(box(f"exchange('{GATEWAY}', 3128, {data})")) == "421" and hosts(web) == {"ok.test"}


@pytest.mark.parametrize("opening, answer", [
    ("head('ok.test', more=UPGRADE)", b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\n\r\n"),
    ("head('ok.test', 'a.ok.test:1', 'CONNECT')", b"HTTP/1.1 200 OK\r\n\r\n"),
])
def test_what_follows_an_accepted_upgrade_is_opaque(box, tcp_server, opening, answer):
    def serve(sock):
        with sock.makefile("rb") as stream:
            while stream.readline().strip():
                pass
            sock.sendall(answer)
            sock.sendall(hashlib.sha256(stream.read()).hexdigest().encode())

    port = tcp_server(handler=serve).port
    assert box(f"import hashlib\ndata = b'\\0' + DECOY\nexchange('ok.test', {port}, {opening} + data)"
               ".endswith(hashlib.sha256(data).hexdigest())")


@pytest.mark.parametrize("bad", [
    r"head('ok.test', '/bad', 'POST', 'Content-Length: 5\r\nTransfer-Encoding: chunked\r\n') + b'0\r\n\r\n'",
    r"head('ok.test', '/bad', 'POST', 'A: b\nContent-Length: 1\r\n') + b'x'",
    r"b'GET /bad  HTTP/1.1\r\nHost: no.test\r\n\r\n'",
])
def test_a_malformed_later_request_is_answered_after_the_one_before(box, web, bad):
    answers = box(f"exchange('ok.test', 80, head('ok.test') + {bad})")
    assert "hello from ok.test" in answers and last_status(answers) == "400" and len(web.requests) == 1


def test_large_bodies_pass_whole_on_a_kept_connection(user, web):
    data = os.urandom(3 << 20)
    user.write("data", data)
    web.routes["/echo"] = lambda handler: handler.reply(handler.body)
    result = user.sandbox("for how in Sized:yes Transfer-Encoding:chunked; do curl -sS -H $how --data-binary @data "
                          "ok.test/echo ok.test/echo | sha256sum; done", *allow("ok.test"))
    assert result.stdout.split()[::2] == [hashlib.sha256(data * 2).hexdigest()] * 2 and len(web.connections) == 2


def test_cleartext_http2_is_barred_only_where_strangers_share_a_server(box, web, tcp_server):
    preface, port = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", tcp_server().port
    assert box(f"outcome(exchange, 'ok.test', 80, {preface!r})") in ("ECONNRESET", "ENOTCONN")
    assert box(f"exchange('ok.test', {port}, {preface!r})") == preface.decode()
    assert "505" in box(f"exchange('{SERVER4}', 80, {preface!r})")
    assert "HTTP/2 in cleartext" in box.finish()[0]


def test_an_offer_of_cleartext_http2_reaches_no_port_of_a_name(box, web):
    web.listen(8080)
    for host, port in ("ok.test", 80), ("ok.test", 8080), (SERVER4, 8080):
        assert "hello" in box(f"exchange('{host}', {port}, head('ok.test', more='Upgrade: h2c\\r\\n'))")
    assert [request.headers["Upgrade"].strip() for request in web.requests] == ["", "", "h2c"]


def test_only_unanswered_requests_count_towards_the_limit_of_hosts(box, web):
    box("sock = dial('ok.test', 80)\nnames = [f'n{i}.ok.test' for i in range(17)]\nNone")
    assert box("all(sock.sendall(head(name)) or name in until(sock, b'from ' + name.encode()) for name in names)")
    assert last_status(box("exchange('ok.test', 80, b''.join(map(head, names[:16])))")) == "200"
    assert last_status(box("exchange('ok.test', 80, b''.join(map(head, names)))")) == "403"
    assert any("16 hosts" in line for line in box.finish())
