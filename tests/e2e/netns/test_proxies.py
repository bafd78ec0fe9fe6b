"""The proxy inside, and a company's proxy outside."""
from subprocess import DEVNULL

import pytest

from support.inside import GATEWAY, Inside, allow
from testhost import HOST4, HOST6, OTHER4, PRIVATE4, RESOLVER, SERVER4, SHARED, layout

PROXIES = [f"http://{GATEWAY}:3128", f"socks5h://{GATEWAY}:1080", f"socks5://{GATEWAY}:1080"]
COMPANY, SOCKS, SECURE = f"{PRIVATE4}:8888", f"{PRIVATE4}:1080", "private.test:8443"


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


@pytest.fixture
def others(company, service, root, ca):
    """microsocks, which knows the same name, and TLS in front of the tinyproxy."""
    root.serve("unshare", "-m", "sh", "-c", f"mount --bind {SHARED}/proxy-hosts /etc/hosts && "
               f"exec microsocks -i {PRIVATE4} -u me -P hunter2", port=1080, stderr=DEVNULL)
    root.serve("socat", "-t5", f"OPENSSL-LISTEN:8443,fork,reuseaddr,verify=0,cert={ca.issue('private.test')}",
               f"TCP:{COMPANY}", port=8443, stderr=DEVNULL)


CHAINS = [f"http://me:hunter2@{COMPANY}", f"https://me:hunter2@{SECURE}", f"socks5h://me:hunter%32@{SOCKS}"]


@pytest.mark.parametrize("proxy", CHAINS)
def test_every_kind_of_proxy_is_asked_by_name(anyone, web, dns, ca, others, tcp_server, proxy):
    box = Inside(anyone, *allow("inner.test"), env={"ALL_PROXY": proxy, "SSL_CERT_FILE": ca.path})
    assert [box.get("inner.test"), box.get("secret.test")] == ["hello from inner.test", "no name"]
    assert box(f"""
        sock, data = dial('inner.test', {tcp_server().port}), bytes(range(256)) * 12000
        threading.Thread(target=sock.sendall, args=[data]).start()
        sock.makefile('rb').read(len(data)) == data""")
    assert box("outcome(dial, 'inner.test', 1)") == ("ECONNREFUSED" if "socks" in proxy else "EHOSTUNREACH")
    assert dns.names <= {"private.test"} and "hunter" not in box("str(os.environ)") + str(box.finish())


@pytest.mark.parametrize("proxy", CHAINS)
def test_an_intercepted_host_is_chained_too(user, web, ca, others, proxy):
    policy = user.write("~/p.yaml", f"network: {{allow: [{{host: inner.test, methods: [GET]}}], "
                                    f"upstream_proxy: '{proxy}'}}")
    result = user.sandbox("curl -sS https://inner.test; curl -sf -d x https://inner.test || echo no",
                          "--policy", policy, env={"SSL_CERT_FILE": ca.path})
    assert result.stdout == "hello from inner.test\nno\n" and len(web.requests) == 1


def test_socks5_is_given_an_address_that_passed_the_check(user, web, others):
    box = Inside(user, *allow("*.test"), env={"all_proxy": f"socks5://me:hunter2@{SOCKS}"})
    assert [box.get(f"{name}.test") for name in ("ok", "v6", "inner", "private")] == [
        "hello from ok.test", "hello from v6.test", "no name", "ECONNREFUSED"]
    assert web.connections[0].peer != HOST4 and web.connections[1].peer != HOST6


def test_a_schemes_own_variable_comes_before_all_proxy(user, web, company):
    box = Inside(user, *allow("inner.test"), env={"http_proxy": CHAINS[0], "ALL_PROXY": f"socks5h://{PRIVATE4}:1"})
    assert [box.get("inner.test"), box.get("inner.test", 443)] == ["hello from inner.test", "ECONNREFUSED"]


def test_tls_to_a_proxy_is_verified_in_a_confined_helper(anyone, web, ca, company, others):
    box = Inside(anyone, *allow("inner.test"), env={"https_proxy": CHAINS[1], "NODE_EXTRA_CA_CERTS": ca.path})
    assert box.get("inner.test") == "hello from inner.test"
    status = box.status("proxy-")
    assert status["Seccomp"] == ["2"] and int(status["CapPrm"][0], 16) == 0 and status["Uid"][0] != "0"
    box.finish()
    box = Inside(anyone, *allow("inner.test"),
                 env={"https_proxy": f"https://me:hunter2@{PRIVATE4}:8443", "SSL_CERT_FILE": ca.path})
    assert box.get("inner.test") == "EHOSTUNREACH" and len(company()) == 1
    assert "IP address mismatch" in box.finish()[0]


def test_a_ca_that_a_command_wrote_does_not_vouch_for_a_proxy(user, ca):
    user.sandbox("cat > ca.pem", input=ca.path.read_text()).check_returncode()
    result = user.sandbox("true", *allow("ok.test"), env={"https_proxy": CHAINS[1], "SSL_CERT_FILE": "ca.pem"})
    assert result.returncode == 125 and "hedgerow trust" in result.stderr


@pytest.mark.parametrize("scheme", ["https", "socks5h"])
@pytest.mark.parametrize("junk", [b"", b"\5", b"\5\0\5\0\0\7", b"HTTP/1.0 400 Bad\r\n\r\n"])
def test_a_malformed_answer_ends_that_connection(user, web, tcp_server, scheme, junk):
    proxy = tcp_server(handler=lambda sock: (sock.recv(9999), sock.sendall(junk)))
    box = Inside(user, *allow("ok.test", "no.test"),
                 env={"ALL_PROXY": f"{scheme}://private.test:{proxy.port}", "no_proxy": "ok.test"})
    assert [box.get("no.test"), box.get("ok.test")] == ["EHOSTUNREACH", "hello from ok.test"]
    assert len(web.connections) == 1 and "the proxy" in box.finish()[0]


@pytest.mark.parametrize("proxy", CHAINS)
def test_a_pull_goes_through_the_proxy(user, web, ca, others, proxy):
    policy = user.write("~/p.yaml", f"network: {{upstream_proxy: '{proxy}'}}")
    for words, env in ((["pull"], {"ALL_PROXY": proxy}), (["run", "--policy", policy], {})):
        web.requests.clear()
        result = user.hedgerow(*words, "inner.test/app:1", env={**env, "SSL_CERT_FILE": ca.path})
        assert "/v2/" in [request.path for request in web.requests] and "hunter" not in result.stderr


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


@pytest.mark.parametrize("proxy, told, error", [
    (f"http://{COMPANY}", "407, login required", "EHOSTUNREACH"),
    (f"http://me:wrong@{COMPANY}", "login refused", "EHOSTUNREACH"),
    (f"http://{PRIVATE4}:1", "Connection refused", "ECONNREFUSED"),
    (f"socks5h://{SOCKS}", "login required", "EHOSTUNREACH"),
    (f"socks5://me:wrong@{SOCKS}", "login refused", "EHOSTUNREACH"),
    (f"https://me:wrong@{SECURE}", "SSL_CERT_FILE", "EHOSTUNREACH"),
])
def test_a_failing_proxy_is_reported_with_no_direct_fallback(user, web, company, others, proxy, told, error):
    box = Inside(user, *allow("ok.test"), env={"http_proxy": proxy})
    assert box.get("ok.test") == error and not web.connections
    (notice,) = box.finish()
    assert f"the proxy {proxy.partition(':')[0]}://" in notice and told in notice and "wrong" not in notice


def test_a_banner_that_comes_with_the_proxys_answer_is_kept(user, tcp_server):
    proxy = tcp_server(handler=lambda sock: (sock.recv(999), sock.sendall(b"HTTP/1.0 200 OK\r\n\r\n220 hi")))
    box = Inside(user, *allow("ok.test"), env={"HTTPS_PROXY": f"private.test:{proxy.port}"})
    assert box("read_all(dial('ok.test', 25))") == "220 hi"


def test_a_proxy_that_cannot_be_used_stops_the_run(user):
    result = user.sandbox("echo ran", *allow("ok.test"), env={"HTTPS_PROXY": "socks4://me:hunter2@ok.test:1"})
    assert (result.returncode, result.stdout) == (125, "")
    assert "HTTPS_PROXY" in result.stderr and "hunter2" not in result.stderr


def test_a_proxy_may_have_a_short_name_but_is_sent_none_for_a_denied_host(user, web, dns, company):
    layout.replace("/etc/resolv.conf", f"nameserver {RESOLVER}\nsearch corp.test\n")
    dns.set("proxy.corp.test", PRIVATE4)
    result = user.sandbox("curl -s inner.test wiki", *allow("*"), "--deny", "wiki.corp.test",
                          env={"ALL_PROXY": "http://me:hunter2@proxy:8888"})
    assert result.stdout == "hello from inner.test\n" and company() == ["inner.test:80"]
    assert "refused wiki.corp.test:80" in result.stderr
