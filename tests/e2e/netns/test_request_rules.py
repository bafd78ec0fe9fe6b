"""Method and path rules, and HTTP through the interceptor."""
import hashlib
import json
import os
import queue
import signal
from pathlib import Path
from subprocess import PIPE

import pytest

from support.intercepted import PYTHON, READ_ONLY, TOKEN, WITH_CREDENTIAL, Runner
from testhost import SERVER4

RESTRICTED = {"network": [READ_ONLY]}
STATUS = "curl -s -o /dev/null -w '%{http_code} ' --path-as-is"


@pytest.fixture
def runner(user, ca):
    return Runner(user, ca)


def seen(web):
    return [f"{request.method} {request.path}" for request in web.requests]


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_only_listed_methods_and_paths_reach_the_server(runner, web, scheme):
    refused = ["/repos/evil/app", "/repos/acme/../evil", "/repos/acme/%2e%2e/evil", "/repos/acme/..%2fevil",
               "/repos/acme/..\\;/evil", "/repos/acme//x", "/repos/acme/x -X DELETE", "/repos/acme/x -d a",
               "/repos/acme/x -H Host:a.ok.test", "/repos/acme/x -H X-HTTP-Method-Override:DELETE"]
    script = "\n".join(f"{STATUS} {scheme}://ok.test{rest}" for rest in ["/repos/x/../%61cme/a?q=..", *refused])
    result = runner.sh({"network": [READ_ONLY, "a.ok.test"]}, script)
    assert result.stdout.split() == ["200"] + ["403"] * len(refused)
    assert seen(web) == ["GET /repos/acme/a?q=.."]


def test_a_refusal_names_the_rule_and_is_logged_without_its_query(runner, web):
    log = runner.user.path("~/audit.log")
    result = runner.sh(RESTRICTED, "curl -s https://ok.test/repos/acme/a?private https://ok.test/user?private",
                       "--audit-log", log)
    rule = "{host: ok.test, methods: [GET], paths: [/repos/acme/*]}"
    assert rule in result.stdout and "policy.yaml:1" in result.stdout
    assert "refused GET ok.test/user" in result.stderr
    records = [record for record in map(json.loads, log.read_text().splitlines()) if record["event"] == "request"]
    assert [(record["host"], record["port"], record["path"], record["verdict"]) for record in records] == [
        ("ok.test", 443, "/repos/acme/a", "allow"), ("ok.test", 443, "/user", "deny")]
    assert "private" not in log.read_text() + result.stderr
    assert len(web.connections) == 1


def test_a_deny_rule_takes_requests_out(runner, web):
    policy = {"network": {"allow": ["ok.test"], "deny": [{"host": "ok.test", "paths": ["/admin/*"]}]}}
    result = runner.sh(policy, f"for path in a admin/x ADMIN/x admin%2fx; do {STATUS} https://ok.test/$path; done")
    assert result.stdout.split() == ["200", "403", "403", "403"]
    assert seen(web) == ["GET /a"]


def test_there_is_no_way_around(runner, web, tcp_server):
    echo, post = tcp_server(), "curl -sk -m 20 -d a"
    script = f"""{post} http://ok.test/x; {post} https://ok.test/x
        for proxy in http://198.18.0.1:3128 socks5h://198.18.0.1:1080; do
            {post} -x $proxy https://ok.test/x; {post} -x $proxy http://ok.test/x
        done
        {post} --connect-to ::{SERVER4}: https://ok.test/x; {post} --connect-to ::a.ok.test: https://ok.test/x
        {post} -H Host:ok.test http://a.ok.test/x
        echo SSH-2.0-x | socat - TCP:ok.test:{echo.port}
        {post} https://a.ok.test/control"""
    for host in ("ok.test", "ok.test:443"):
        runner.sh({"network": ["*", "ok.test", {**READ_ONLY, "host": host}]}, script)
    assert seen(web) == ["POST /control"] * 2
    assert not any(connection.received for connection in echo.connections)


def test_a_server_that_speaks_first_is_not_relayed(runner, tcp_server):
    server = tcp_server(handler=lambda sock: sock.sendall(b"banner\n") or sock.recv(1))
    script = f"socat -u TCP:ok.test:{server.port} -"
    result = runner.sh(RESTRICTED, script)
    assert result.stdout == "" and "does not speak HTTP" in result.stderr


def test_a_server_that_gives_up_on_an_idle_client_closes_it(runner, tcp_server):
    server = tcp_server(handler=lambda sock: None)
    runner.python(RESTRICTED, f"""
socket.setdefaulttimeout(50)
with contextlib.suppress(ssl.SSLError, ConnectionError):
    assert dial(port={server.port}).recv(1) == b""
""")
    assert len(server.connections) == 1


def test_malformed_http_ends_that_connection_only(runner, web):
    result = runner.python({"network": [{"host": "ok.test", "paths": ["/in/*"]}]}, r"""
good = b"GET /in/a HTTP/1.1\r\nHost: ok.test\r\n\r\n"
kept = dial()
for bad in (b"\0\1\2", b"GET /in/ HTTP/1.1\r\nHost: ok.test\r\nA: " + b"a" * 70000,
            b"POST /in/ HTTP/1.1\r\nHost: ok.test\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n"):
    sock = dial()
    sock.sendall(bad + good)
    print(until(sock, b"never").split()[1].decode())
kept.sendall(good + good.replace(b"/in", b"/out") + good)
print(*(part[:3].decode() for part in until(kept, b"never").split(b"HTTP/1.1 ")[1:]))
""")
    assert result.stdout.split() == ["400", "400", "400", "200", "403"]
    assert seen(web) == ["GET /in/a"]


def test_large_and_chunked_bodies_pass_whole_on_one_connection(runner, web):
    content = os.urandom(12 << 20)
    runner.user.write("upload", content)
    web.routes["/back"] = lambda handler: handler.reply(handler.body)
    result = runner.sh(WITH_CREDENTIAL, """curl -sv --expect100-timeout 50 -T upload https://ok.test/back --next \
                                           -s -T - https://ok.test/back <upload | sha256sum""", check=True)
    assert result.stdout.split()[0] == hashlib.sha256(content * 2).hexdigest()
    assert "100 Continue" in result.stderr and web.requests[1].headers["Transfer-Encoding"] == "chunked"
    assert len(web.connections) == 1


@pytest.mark.parametrize("chunked", [True, False])
def test_events_arrive_one_by_one(runner, web, chunked):
    events = queue.Queue()

    def stream(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n" + b"Transfer-Encoding: chunked\r\n" * chunked + b"\r\n")
        while event := events.get(timeout=60):
            handler.wfile.write(b"%x\r\n%s\r\n" % (len(event), event) if chunked else event)
        handler.wfile.write(b"0\r\n\r\n" * chunked)
        handler.close_connection = True

    web.routes["/events"] = stream
    process = runner.popen(WITH_CREDENTIAL, "--", "timeout", "50", "curl", "-sN", "https://ok.test/events")
    for event in ("data: 1\n\n", "ping"):
        events.put(event.encode())
        assert process.stdout.read(len(event)) == event
    events.put(None)
    assert process.wait(60) == 0


def test_a_websocket_streams_both_ways(runner, web):
    def upgrade(handler):
        handler.wfile.write(b"HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
                            + handler.headers["Authorization"].encode() + b"\n")
        while data := handler.rfile.read1(99):
            handler.wfile.write(data.upper())
        handler.close_connection = True

    web.routes["/ws"] = upgrade
    result = runner.python(WITH_CREDENTIAL, r"""
sock = dial()
sock.sendall(b"GET /ws HTTP/1.1\r\nHost: ok.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
             b"Sec-WebSocket-Extensions: permessage-deflate\r\nAuthorization: %s\r\n\r\n" % TOKEN.encode())
assert until(sock, TOKEN.encode() + b"\n").startswith(b"HTTP/1.1 101")
for word in (b"one", b"two"):
    sock.sendall(word)
    print(until(sock, word.upper()).decode())
""")
    assert result.stdout.split() == ["ONE", "TWO"]
    assert web.requests[0].headers["Authorization"] == TOKEN
    assert "Sec-WebSocket-Extensions" not in web.requests[0].headers


@pytest.mark.parametrize("script", [
    """node -e 'require("http2").connect("https://ok.test").on("error", () => {}).request().on("error", () => {})'""",
    "curl -s --http2-prior-knowledge http://ok.test/repos/acme/a",
])
def test_a_client_that_insists_on_http2_where_there_is_none_is_told(runner, web, script):
    result = runner.sh(RESTRICTED, f"{script}; curl -s --http2 https://ok.test/repos/acme/b")
    assert "insists on HTTP/2" in result.stderr
    assert seen(web) == ["GET /repos/acme/b"]


def test_many_connections_at_once(runner, web):
    """curl reads its roots anew for each, and with all of them a slow machine misses the handshake's deadline."""
    script = 'curl -s --cacert "$NODE_EXTRA_CA_CERTS" -Z --parallel-immediate https://ok.test/[1-60]'
    result = runner.sh(WITH_CREDENTIAL, script, check=True)
    assert result.stdout == "hello from ok.test\n" * 60


HOLD = PYTHON + r"""
sock = dial()
sock.sendall(b"GET /repos/acme/a HTTP/1.1\r\nHost: ok.test\r\n\r\n")
print(until(sock, b"hello from ok.test\n").split()[1].decode(), flush=True)
for attempt in (lambda: sock.recv(1), dial):
    try:
        assert not attempt()
    except OSError:
        pass
"""


def test_a_live_deny_cuts_an_intercepted_connection(runner, web):
    process = runner.popen(RESTRICTED, "--name", "held", "--", "/usr/bin/python3", "-c", HOLD)
    assert process.stdout.readline() == "200\n"
    runner.user.hedgerow("deny", "held", "ok.test", check=True)
    assert process.wait(60) == 0


def test_if_the_interceptor_dies_its_hosts_are_closed(runner, web):
    process = runner.popen(RESTRICTED, "--", "/usr/bin/python3", "-c", HOLD, stderr=PIPE)
    assert process.stdout.readline() == "200\n"
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    interceptor, = (pid for pid in children if os.readlink(f"/proc/{pid}/exe").endswith("hedgerow-intercept"))
    os.kill(int(interceptor), signal.SIGKILL)
    assert process.wait(60) == 0 and "the interceptor ended" in process.stderr.read()


def test_a_bundle_with_request_rules_is_refused_not_widened(runner, web):
    runner.user.hedgerow("spec", *runner.flags(RESTRICTED), "--bundle", "out", "--", "curl", "-d", "a",
                         "http://ok.test/", check=True)
    annotations = json.loads(runner.user.path("out/config.json").read_text())["annotations"]
    assert "ok.test" not in annotations.get("hedgerow.network.allow", "")
    result = runner.user.run("hedgerow-oci", "run", "--bundle", "out", "widened")
    assert result.returncode != 0 and "method" in result.stderr
    assert web.connections == []


def test_a_rule_in_unicode_matches_the_name_that_clients_send(user, web, dns):
    dns.set("xn--bcher-kva.test", SERVER4)
    result = user.sandbox("curl -s http://bücher.test/ http://XN--BCHER-KVA.test./", "--allow", "BÜCHER.test")
    assert result.stdout.lower().count("hello from xn--bcher-kva.test") == 2, result.stderr
    assert "xn-- form" in user.sandbox("true", "--allow", "ü\u200d.test").stderr


@pytest.mark.parametrize("rules, dialled", [
    (["[::1]"], "::1"),
    (["[::1]", "localhost"], "localhost"),
], ids=["by the server name", "by the fallback address"])
def test_another_spelling_of_the_loopback_keeps_the_rules(runner, web, rules, dialled):
    port = web.listen(tls=True, address="::1", on_host=True)
    network = [{**READ_ONLY, "host": f"{rules[0]}:{port}"}, *(f"{host}:{port}" for host in rules[1:])]
    result = runner.python({"network": network}, f"""
for method in (b"DELETE", b"GET"):
    plain = socket.create_connection(("{dialled}", {port}))
    sock = ssl.create_default_context().wrap_socket(plain, server_hostname="localhost")
    sock.sendall(method + b" /repos/acme/x HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n")
    print(until(sock, b"\\n").split()[1].decode())""")
    assert result.stdout.split() == ["403", "200"] and seen(web) == ["GET /repos/acme/x"]
