"""What is allowed and what is refused: names, ports, addresses, DNS, and the notices."""
import os
from pathlib import Path

import pytest

from support.inside import GATEWAY, Inside, allow, records
from testhost import (BLACKHOLE4, BLACKHOLE6, HOST4, OTHER4, OTHER6, PRIVATE4, RESOLVER, SERVER4, SERVER6,
                      layout, wait_until)

NOERROR, NXDOMAIN, REFUSED = 0, 3, 5
A, PTR, TXT, AAAA = 1, 12, 16, 28


def hello(host):
    return f"hello from {host}"


def test_an_empty_allowlist_reaches_nothing_before_it_has_a_gateway_or_after(anyone, web, dns):
    box = Inside(anyone)
    assert [box.get(SERVER4), box.get("ok.test"), box.get(SERVER4)] == ["ENETUNREACH", "no name", "ECONNREFUSED"]
    assert not web.connections and not dns.queries


def test_a_wildcard_covers_only_what_is_below(anyone, web, dns):
    box = Inside(anyone, *allow("*.ok.test"))
    names = ["a.ok.test", "a.b.ok.test", "ok.test", "notok.test", "ok.test.no.test"]
    assert [box.get(name) for name in names] == [hello(names[0]), hello(names[1])] + ["no name"] * 3
    assert dns.names == set(names[:2]) and len(web.connections) == 2


def test_every_spelling_gets_one_verdict(user, web, dns):
    dns.set("xn--bcher-kva.test", SERVER4)
    box = Inside(user, *allow("*.OK.test.", "bücher.test"), "--deny", "B.ok.test")
    for name in ("A.OK.TEST", "a.ok.test.", "xn--bcher-kva.test"):
        assert box.get(name) == hello(name)
        assert box.get("a.ok.test", 80, name) == hello(name)
        assert " 200 " in box(f"exchange('{GATEWAY}', 3128, b'CONNECT {name}:80 HTTP/1.1\\r\\n\\r\\n')")
    for name in ("b.OK.TEST", "b.ok.test."):
        assert box.get(name) == "no name"
        assert box.get("a.ok.test", 80, name) == "ECONNRESET"
        assert " 403 " in box(f"exchange('{GATEWAY}', 3128, b'CONNECT {name}:80 HTTP/1.1\\r\\n\\r\\n')")
    assert len(web.requests) == 6


@pytest.mark.parametrize("rule", ["a*b.test", "ok.test:0", "ok.test:65536", "ok.test:80x", "https://ok.test/x"])
def test_a_bad_rule_stops_the_run(user, rule):
    user.write("p.yaml", f'network:\n  allow:\n    - "{rule}"\n')
    result = user.sandbox("echo ran", "--policy", "p.yaml")
    assert (result.returncode, result.stdout) == (125, "")
    assert "p.yaml:3" in result.stderr and rule in result.stderr


def test_a_denied_port_is_refused_alone(user, web, tcp_server):
    ssh = tcp_server(22)
    box = Inside(user, *allow("*.test"), "--deny", "ok.test:22")
    assert box("echoed(dial('a.ok.test', 22))")
    assert box("outcome(dial, 'ok.test', 22)") == "ECONNREFUSED"
    assert box.get("ok.test") == hello("ok.test")
    assert len(ssh.connections) == 1
    assert box.finish() == ["refused ok.test:22 (denied by ok.test:22 (--deny))"]


@pytest.mark.parametrize("address, kind", [("127.0.0.1", "a loopback"), (HOST4, "this machine's own")])
@pytest.mark.parametrize("rule", ["*.ok.test", "near.ok.test"])
def test_a_name_for_this_machine_needs_an_address_rule(user, web, dns, address, kind, rule):
    port = web.listen(address=address, on_host=True)
    dns.set("near.ok.test", address)
    box = Inside(user, *allow(rule))
    assert box.get("near.ok.test", port) == "ECONNREFUSED" and not web.connections
    assert box.finish() == [
        f"refused near.ok.test:{port} ({address} is {kind} address; add --allow {address}:{port})"]
    assert Inside(user, *allow(rule, f"{address}:{port}")).get("near.ok.test", port) == hello("near.ok.test")


def test_a_private_address_needs_an_exact_rule_or_its_own(user, web):
    assert Inside(user, *allow("*.test")).get("private.test") == "ECONNREFUSED" and not web.connections
    assert Inside(user, *allow("private.test")).get("private.test") == hello("private.test")
    assert Inside(user, *allow("*.test", "10.2.0.0/16:80")).get("private.test") == hello("private.test")


def test_only_the_addresses_that_pass_are_dialled(user, web, dns):
    dns.set("mixed.ok.test", PRIVATE4, OTHER4, SERVER4)
    box = Inside(user, *allow("*.ok.test"), "--deny", OTHER4)
    assert box.get("mixed.ok.test") == hello("mixed.ok.test")
    assert [connection.address for connection in web.connections] == [SERVER4]


def test_a_star_admits_public_literals_only(user, web):
    own = web.listen(address=HOST4, on_host=True)
    box = Inside(user, *allow("*"))
    assert [box.get(SERVER4), box.get(SERVER6)] == [hello(SERVER4), hello(f"[{SERVER6}]")]
    assert [box.get(PRIVATE4), box.get(f"::ffff:{PRIVATE4}")] == ["ECONNREFUSED"] * 2
    assert box.get(HOST4, own) == "ECONNREFUSED"
    assert [connection.address for connection in web.connections] == [SERVER4, SERVER6]


def test_an_address_rule_opens_only_that_address_and_port(anyone, web):
    box = Inside(anyone, *allow(f"{SERVER4}:80", f"[{SERVER6}]:80"))
    assert [box.get(SERVER4), box.get(SERVER6)] == [hello(SERVER4), hello(f"[{SERVER6}]")]
    for host, port in ((OTHER4, 80), (OTHER6, 80), (SERVER4, 443), (SERVER6, 443)):
        assert box(f"outcome(dial, '{host}', {port})") == "ECONNREFUSED"
    assert len(web.connections) == 2


def test_an_allowed_names_real_address_stays_closed(user, web):
    box = Inside(user, *allow("ok.test"))
    assert [box.get("ok.test"), box.get(SERVER4)] == [hello("ok.test"), "ECONNREFUSED"]


@pytest.mark.parametrize("dead, alive", [(BLACKHOLE6, SERVER4), (BLACKHOLE4, SERVER6), (BLACKHOLE4, SERVER4)])
def test_a_silent_address_falls_back_to_the_next(user, web, dns, dead, alive):
    dns.set("two.test", dead, alive)
    assert Inside(user, *allow("two.test")).get("two.test") == hello("two.test")


def test_udp_is_refused_at_once(user):
    box = Inside(user, *allow("ok.test", f"[{SERVER6}]"))
    for family, host in (("AF_INET", "ok.test"), ("AF_INET", OTHER4), ("AF_INET6", SERVER6)):
        for size in (1, 65000):
            assert box(f"""
                sock = socket.socket(socket.{family}, socket.SOCK_DGRAM)
                sock.connect(("{host}", 443))
                sock.send(bytes({size}))
                outcome(sock.recv, 1)""") == "ECONNREFUSED"
    assert box.finish()[0] == "refused ok.test:443 (UDP; only TCP is carried)"


def test_no_query_leaves_for_a_refused_name(user, web, dns):
    box = Inside(user, *allow("ok.test"))
    assert box(f"[query('no.test', {A}), query('no.test', {TXT})]") == [[NXDOMAIN, 0]] * 2
    assert box(f"query('ok.test', server='{RESOLVER}')") == [REFUSED, 0]
    assert box(f"outcome(dial, '{RESOLVER}', 53)") == "ECONNREFUSED"
    assert not dns.queries
    assert box.get("ok.test") == hello("ok.test") and dns.names == {"ok.test"}


def test_connections_follow_a_host_that_moves(user, web, dns):
    dns.set("twin.test", SERVER4)
    box = Inside(user, *allow("ok.test", "absent.test"))
    assert [box.get("ok.test"), box.get("twin.test")] == [hello("ok.test"), "no name"]
    dns.set("ok.test", OTHER4)
    assert box.get("ok.test") == hello("ok.test")
    assert [request.address for request in web.requests] == [SERVER4, OTHER4]
    assert box.get("absent.test") == "no name"
    assert box.finish()[-1] == "cannot reach absent.test (no such name)"


def test_dns_over_tcp_aaaa_and_the_hosts_file(user, web):
    with open("/etc/hosts", "a") as hosts:
        hosts.write(f"{SERVER4} listed.test\n")
    box = Inside(user, *allow("ok.test", "v6.test", "listed.test"))
    assert box(f"""
        sock = dial("{GATEWAY}", 53)
        for byte in b"".join(struct.pack("!H", len(q)) + q for q in map(question, ["ok.test", "no.test"])):
            sock.send(bytes([byte]))
        stream = sock.makefile("rb")
        [verdict(stream.read(int.from_bytes(stream.read(2), "big"))) for _ in range(2)]
        """) == [[NOERROR, 1], [NXDOMAIN, 0]]
    assert box(f"query('ok.test', {AAAA})") == [NOERROR, 0]
    assert [box.get("listed.test"), box.get("v6.test")] == [hello("listed.test"), hello("v6.test")]
    assert box("socket.gethostbyaddr(socket.gethostbyname('ok.test'))[0]") == "ok.test"


@pytest.mark.parametrize("target", ["/run/resolver/resolv.conf", "/run/nothing/resolv.conf"])
def test_resolv_conf_may_be_a_link(anyone, web, target):
    Path("/run/resolver").mkdir(exist_ok=True)
    layout.replace("/run/resolver/resolv.conf", f"nameserver {RESOLVER}\n")
    layout.replace("/etc/hosts", f"{SERVER4} listed.test\n")
    os.unlink("/etc/resolv.conf")
    os.symlink(target, "/etc/resolv.conf")
    name = "ok.test" if os.path.exists(target) else "listed.test"
    assert Inside(anyone, *allow(name)).get(name) == hello(name)
    assert os.readlink("/etc/resolv.conf") == target and not os.path.exists("/run/nothing")
    assert Path("/run/resolver/resolv.conf").read_text() == f"nameserver {RESOLVER}\n"


def test_resolv_conf_may_be_replaced_mid_run(anyone, web):
    box = Inside(anyone, *allow("**.ok.test"))
    assert box.get("ok.test") == hello("ok.test")
    layout.replace("/etc/resolv.new", f"# renewed\nnameserver {RESOLVER}\n")
    os.rename("/etc/resolv.new", "/etc/resolv.conf")
    # The test host's /etc is an overlay, so the sandbox has a bind, which the guard must put back.
    wait_until(lambda: box.get("a.ok.test") == hello("a.ok.test"))
    assert Path("/etc/resolv.conf").read_text().startswith("# renewed")


def test_bad_names_are_refused_and_escaped(user, dns):
    box = Inside(user, *allow("*"), "--audit-log", user.path("~/log"))
    for first in (b"a\0b", b"\x1b[2J", b"a.b", b"a b", b'"\n'):
        assert box(f"query([{first!r}, b'ok', b'test'])") == [NXDOMAIN, 0]
    assert box("query([b'x' * 63] * 5)")[0] != NOERROR
    assert box("query('ok.test')") == [NOERROR, 1]
    notices = box.finish()
    assert r"refused a\x00b.ok.test (not a host name)" in notices and "\x1b" not in "".join(notices)
    assert r"\x1b[2J.ok.test" in [record["host"] for record in records(user.path("~/log"))]
    assert dns.names == {"ok.test"}


def test_a_refusal_is_told_once_and_quiet_silences_it(user):
    script = "curl -s no.test; curl -s no.test; curl -s ok.test:81; curl -s ok.test:81"
    assert user.sandbox(script, *allow("ok.test:80")).stderr.splitlines() == [
        "hedgerow: refused no.test (no rule; add --allow no.test)",
        "hedgerow: refused ok.test:81 (no rule; add --allow ok.test:81)"]
    assert user.sandbox(script, "--quiet", *allow("ok.test:80")).stderr == ""


def test_synthetic_addresses_come_from_the_policys_range_until_it_is_spent(user, web):
    user.write("p.yaml", "network: {allow: ['*.ok.test'], stand_in_range: 100.100.0.0/23}")
    box = Inside(user, "--policy", "p.yaml")
    assert box("socket.gethostbyname('a.ok.test')") == "100.100.1.0"
    assert box("sum(query(f'{n}.ok.test')[1] for n in range(300))") == 254
    assert box.get("a.ok.test") == hello("a.ok.test")
    assert "every synthetic address is taken" in box.finish()[0]


def test_an_added_host_is_reached_under_its_name_rule(user, web, dns):
    added = ["--add-host", f"db.test:{PRIVATE4}"]
    assert Inside(user, *added, *allow("ok.test")).get("db.test") == "ECONNREFUSED" and not web.connections
    assert Inside(user, *added, *allow("db.test")).get("db.test") == hello("db.test")
    assert not dns.queries


def test_rules_cannot_be_combined_with_the_hosts_network(user, web):
    refused = user.sandbox("echo ran", "--network=host", "--deny", "no.test")
    assert (refused.returncode, refused.stdout) == (125, "") and "--network=host" in refused.stderr
    assert user.sandbox("curl -s ok.test", "--network=host").stdout == hello("ok.test") + "\n"
