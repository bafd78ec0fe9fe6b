"""The proxy inside, and a company's proxy outside."""
import pytest

from support.inside import GATEWAY, Inside, allow
from testhost import OTHER4, PRIVATE4, SERVER4, SHARED, layout

PROXIES = [f"http://{GATEWAY}:3128", f"socks5h://{GATEWAY}:1080", f"socks5://{GATEWAY}:1080"]
COMPANY = f"{PRIVATE4}:8888"


@pytest.mark.parametrize("proxy", PROXIES)
def test_the_inner_proxy_follows_the_same_rules(user, web, ca, dns, proxy):
    urls = f"http://ok.test https://ok.test http://no.test https://no.test {OTHER4} private.test"
    result = user.sandbox(f"for url in {urls}; do curl -sf -x {proxy} --cacert {ca.path} $url || echo no; done",
                          *allow("*.test"), "--deny", "no.test")
    assert result.stdout == "hello from ok.test\n" * 2 + "no\n" * 4
    assert [connection.address for connection in web.connections] == [SERVER4] * 2
    assert "no.test" not in dns.names


def test_the_403_names_the_host_and_the_rule(user):
    result = user.sandbox(f"curl -si -x {PROXIES[0]} no.test", *allow("ok.test"))
    assert result.stdout.startswith("HTTP/1.1 403")
    assert result.stdout.endswith("hedgerow: refused no.test:80 (no rule; add --allow no.test:80)\n")


def test_a_body_follows_an_absolute_request_and_proxy_headers_do_not(user, web):
    user.sandbox(f"head -c 300000 /dev/zero | curl -sf -U me:pw -x {PROXIES[0]} --data-binary @- "
                 "-H 'Host: no.test' 'ok.test/up?x'", *allow("ok.test")).check_returncode()
    (request,) = web.requests
    assert (request.path, request.host, request.body) == ("/up?x", "ok.test", bytes(300000))
    assert not [name for name in request.headers if name.lower().startswith("proxy-")]


def test_a_tunnel_gets_the_name_check_too(user, web):
    result = user.sandbox(f"for host in no.test ok.test; do curl -s -p -x {PROXIES[0]} -H Host:$host ok.test; done",
                          *allow("ok.test"))
    assert result.stdout == "hello from ok.test\n" and len(web.requests) == 1


def test_malformed_bytes_end_one_exchange(user, tcp_server):
    port = tcp_server().port
    box = Inside(user, *allow("ok.test"))
    for junk in (b"", b"\0" * 99, b"GET / HTTP/1.1\r\n\r\n", b"CONNECT ok.test", b"\5\0", b"\5\1\0\5\2\0\1" + bytes(6),
                 b"\5\1\0\5\1\0\3\3a\0b\0P", b"\0\5junk!", b"\xff\xff"):
        for service in (3128, 1080, 53):
            assert box(f"outcome(exchange, '{GATEWAY}', {service}, {junk!r})") != "timed out"
        box(f"socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto({junk!r}, ('{GATEWAY}', 53))")
    good = b"\5\1\0\5\1\0\3\7ok.test" + port.to_bytes(2, "big") + b"early bytes"
    assert box(f"exchange('{GATEWAY}', 1080, {good!r})").endswith("early bytes")
    assert box("query('ok.test')") == [0, 1]


@pytest.fixture
def company(service, root):
    """A tinyproxy with a login, which alone knows the name inner.test. Returns the CONNECTs in its log."""
    log, hosts = service.write("~/proxy.log", ""), SHARED / "proxy-hosts"
    layout.replace(hosts, f"{SERVER4} inner.test secret.test\n")
    config = service.write("~/proxy.conf", f'Port 8888\nListen {PRIVATE4}\nBasicAuth me hunter2\nUser git\n'
                           f'Group git\nLogFile "{log}"\nLogLevel Connect\n')
    root.serve("unshare", "-m", "sh", "-c", f"mount --bind {hosts} /etc/hosts && exec tinyproxy -d -c {config}",
               port=8888)
    return lambda: [line.split()[-2] for line in log.read_text().splitlines() if ": CONNECT " in line]


def test_policy_first_then_chained_by_name(anyone, web, dns, company):
    box = Inside(anyone, *allow("inner.test", "ok.test"),
                 env={"HTTPS_PROXY": f"http://me:hunter2@{COMPANY}", "NO_PROXY": "localhost, .ok.test"})
    assert [box.get("inner.test"), box.get("secret.test")] == ["hello from inner.test", "no name"]
    assert box.get("ok.test") == "hello from ok.test"
    assert company() == ["inner.test:80"] and dns.names == {"ok.test"}
    assert box("[name for name in os.environ if 'proxy' in name.lower()]") == []
    assert "hunter2" not in box("str(os.environ)") + str(box.finish())


def test_the_policys_proxy_wins_and_its_password_stays_out_of_a_bundle(user, web, ca, company):
    policy = user.write("~/p.yaml", f"network: {{allow: [inner.test], upstream_proxy: 'me:hunter%32@{COMPANY}'}}")
    result = user.sandbox(f"curl -sS --cacert {ca.path} https://inner.test", "--policy", policy,
                          env={"https_proxy": f"http://{OTHER4}:1"})
    assert result.stdout == "hello from inner.test\n" and company() == ["inner.test:443"]
    config = user.hedgerow("spec", "--policy", policy, "--", "true", check=True).stdout
    assert COMPANY in config and "hunter" not in config


def test_a_variable_may_be_an_alias_of_the_proxy(user):
    policy = user.write("~/p.yaml", f"network: {{upstream_proxy: &url 'me:pw@{COMPANY}'}}\nenv: {{set: {{VIA: *url}}}}")
    assert user.sandbox("echo $VIA", "--policy", policy).stdout == f"me:pw@{COMPANY}\n"


@pytest.mark.parametrize("proxy, told", [(COMPANY, "407, login required"), (f"me:wrong@{COMPANY}", "login refused"),
                                         (f"{PRIVATE4}:1", "Connection refused")])
def test_a_failing_proxy_is_reported_with_no_direct_fallback(user, web, company, proxy, told):
    box = Inside(user, *allow("ok.test"), env={"http_proxy": f"http://{proxy}"})
    assert box.get("ok.test") == "ECONNRESET" and not web.connections
    (notice,) = box.finish()
    assert f"the proxy http://{PRIVATE4}:" in notice and told in notice and "wrong" not in notice


def test_a_banner_that_comes_with_the_proxys_answer_is_kept(user, tcp_server):
    proxy = tcp_server(handler=lambda sock: (sock.recv(999), sock.sendall(b"HTTP/1.0 200 OK\r\n\r\n220 hi")))
    box = Inside(user, *allow("ok.test"), env={"HTTPS_PROXY": f"private.test:{proxy.port}"})
    assert box("read_all(dial('ok.test', 25))") == "220 hi"


def test_a_proxy_that_cannot_be_used_stops_the_run(user):
    result = user.sandbox("echo ran", *allow("ok.test"), env={"HTTPS_PROXY": "socks5://me:hunter2@ok.test:1"})
    assert (result.returncode, result.stdout) == (125, "")
    assert "HTTPS_PROXY" in result.stderr and "hunter2" not in result.stderr
