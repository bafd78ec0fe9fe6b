"""What the sandbox's resolver answers: absent names, records other than addresses, and search domains."""
import pytest

from support.inside import GATEWAY, Inside, allow, records
from support.intercepted import Runner
from testhost import OTHER4, RESOLVER, SERVER4, layout, wait_until

CNAME, MX, TXT, SRV = 5, 15, 16, 33
NXDOMAIN, SERVFAIL = [3, 0], [2, 0]
ENTRANCES = ["", f"-x http://{GATEWAY}:3128", f"-p -x http://{GATEWAY}:3128", f"-x socks5h://{GATEWAY}:1080"]


def wire(name):
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0"


def search(*lines):
    layout.replace("/etc/resolv.conf", "\n".join([f"nameserver {RESOLVER}", *lines, ""]))


@pytest.fixture
def zone(dns):
    dns.set("_mongodb._tcp.db.ok.test", (SRV, b"\0\1\0\2\x69\x89" + wire("node.no.test")))
    dns.set("db.ok.test", (TXT, b"\3a=b\0"), (MX, b"\0\5\4mail\xc0\x0c"), (CNAME, wire("ok.test")))
    dns.set("big.ok.test", *[(TXT, b"\xfa" + b"%250d" % number) for number in range(200)])
    return dns


def test_dig_sees_what_it_sees_outside(anyone, zone):
    script = ("for how in +notcp +tcp; do dig +short $how _mongodb._tcp.db.ok.test SRV db.ok.test TXT db.ok.test MX "
              "db.ok.test CNAME big.ok.test TXT db.ok.test SRV; done")
    inside = anyone.sandbox(script, *allow("db.ok.test", "big.ok.test"))
    assert (inside.stdout, inside.stderr) == (anyone.run("sh", "-c", script).stdout, "")
    assert inside.stdout.startswith('1 2 27017 node.no.test.\n"a=b" ""\n5 mail.db.ok.test.\nok.test.\n')
    assert inside.stdout.count("\n") == 2 * 204


def test_node_finds_a_service_and_its_target_needs_a_rule(user, zone):
    script = """const dns = require("dns").promises;
        dns.resolveSrv("_mongodb._tcp.db.ok.test").then(([found]) => dns.lookup(found.name))
           .catch(fault => console.log(fault.code, fault.hostname))"""
    result = user.sandbox(f"node -e '{script}'", *allow("db.ok.test"))
    assert result.stdout == "ENOTFOUND node.no.test\n" and zone.names == {"_mongodb._tcp.db.ok.test"}
    assert result.stderr == "hedgerow: refused node.no.test (no rule; add --allow node.no.test)\n"


def test_nothing_leaves_for_a_refused_name(user, zone):
    search("search corp.test")
    log = user.path("~/log")
    box = Inside(user, *allow("db.ok.test", "*.no.test"), "--deny", "db.no.test", "--audit-log", log)
    for name in ("ok.test", "_mongodb._tcp.ok.test", "_word._tcp.db.ok.test", "word._mongodb._tcp.db.ok.test",
                 "_mongodb._word.db.ok.test"):
        assert box(f"[query('{name}', kind) for kind in (1, 5, 15, 16, 33)]") == [NXDOMAIN] * 5
    assert box("query('_mongodb._tcp.db.no.test', 33)") == NXDOMAIN and not zone.queries
    assert box("query('_mongodb._tcp.db.ok.test', 33)") == [0, 1] and len(zone.queries) == 1
    assert "refused _word._tcp.db.ok.test (no rule; add --allow _word._tcp.db.ok.test)" in box.finish()
    assert [record["host"] for record in records(log) if record["verdict"] == "allow"] == ["db.ok.test"]


def test_an_allowed_name_exists_just_while_it_does_outside(user, zone):
    box = Inside(user, *allow("new.test", "db.ok.test"))
    assert box("[query('new.test', kind) for kind in (1, 28, 16)]") == [NXDOMAIN] * 3
    zone.set("new.test", SERVER4)
    assert box("[query('new.test', kind) for kind in (1, 28, 16)]") == [[0, 1], [0, 0], [0, 0]]
    assert box("query('db.ok.test')") == [0, 0]
    assert box.finish() == ["cannot reach new.test (no such name)"]


def test_a_malformed_or_missing_answer_fails_that_query_alone(user, zone):
    zone.set("bad.ok.test", (MX, b"\0\5\xff\xff"), (TXT, b"\7short"))
    zone.stalled.add("slow.ok.test")
    box = Inside(user, *allow("*.ok.test"))
    box("with dial('198.18.0.1', 53) as sock: sock.sendall(b'\\0\\x1e' + question('slow.ok.test', 16))\nNone")
    assert box("query('bad.ok.test', 15), query('bad.ok.test', 16), query('db.ok.test', 16)") == [
        SERVFAIL, SERVFAIL, [0, 1]]
    wait_until(lambda: "slow.ok.test" in zone.names)


@pytest.mark.parametrize("rule", ["wiki.corp.test", "*.corp.test"])
def test_a_short_name_is_found_in_the_hosts_search_domains(anyone, web, dns, rule):
    search("search other.test eu.corp.test corp.test")
    dns.set("wiki.corp.test", SERVER4)
    dns.set("wiki.other.test", OTHER4)
    result = anyone.sandbox("curl -sS http://wiki/; curl -s http://blog/; curl -s no.test", *allow(rule))
    assert result.stdout == "hello from wiki\n" and [each.address for each in web.connections] == [SERVER4]
    assert result.stderr.splitlines() == [f"hedgerow: refused {name} (no rule; add --allow {name})"
                                          for name in ("blog", "no.test")]
    assert not {"wiki", "wiki.other.test", "blog", "no.test"} & dns.names


def test_ndots_decides_which_names_a_wildcard_completes(user, web, dns):
    dns.set("*.corp.test", SERVER4)
    for ndots, expected in ((1, "no name"), (2, "hello from db.team")):
        search("search corp.test", f"options ndots:{ndots}")
        box = Inside(user, *allow("*.corp.test"), "--deny", "denied")
        assert [box.get("db.team"), box.get("denied")] == [expected, "no name"]
        assert box.get("denied.corp.test", 80, "denied") == "ECONNRESET"
        assert box.get("db.team.corp.test", 80, "db.team") == ("ECONNRESET" if ndots == 1 else expected)
        box.finish()


def test_an_ordinary_name_gets_no_line_for_its_expansions(user, web):
    search("search a.test b.test", "options ndots:5")
    result = user.sandbox("curl -sS ok.test", *allow("ok.test"))
    assert (result.stdout, result.stderr) == ("hello from ok.test\n", "")


def by_each_entrance(*urls):
    return "; ".join(f"curl -sf {how} {' '.join(urls)} || echo no" for how in ENTRANCES)


@pytest.mark.parametrize("rule", ["wiki.corp.test", "*"])
def test_a_short_name_works_through_the_proxy_inside(user, web, dns, rule):
    search("search other.test corp.test")
    dns.set("wiki.corp.test", SERVER4)
    dns.set("wiki", OTHER4)
    result = user.sandbox(by_each_entrance("wiki/a", "wiki/b"), *allow(rule))
    assert (result.stdout, result.stderr) == ("hello from wiki\n" * 8, "")
    assert {each.address for each in web.connections} == {SERVER4}


@pytest.mark.parametrize("rules", [["--allow", "*", "--deny", "wiki.corp.test"], allow("wiki", "gone.test")])
def test_an_allowed_name_leads_to_no_refused_expansion(user, web, dns, rules):
    search("search corp.test")
    dns.set("wiki.corp.test", SERVER4)
    assert user.run("curl", "-s", "wiki").stdout == "hello from wiki\n"
    dns.queries.clear()
    result = user.sandbox(by_each_entrance("wiki") + "; curl -s gone.test", *rules)
    assert result.stdout == "no\n" * 4 and len(web.connections) == 1
    assert "wiki (no such name; it may be short for wiki.corp.test, which is not allowed)" in result.stderr
    assert dns.names == {"wiki", "gone.test", *["gone.test.corp.test"] * ("*" in rules)}


def test_the_hosts_file_comes_before_the_search_domains(user, web, dns):
    search("search corp.test")
    dns.set("wiki.corp.test", OTHER4)
    layout.replace("/etc/hosts", f"{SERVER4}\tlisted.test Wiki # a comment\n")
    assert user.sandbox(by_each_entrance("wiki"), *allow("*")).stdout == "hello from wiki\n" * 4
    assert {each.address for each in web.connections} == {SERVER4} and not dns.queries


def test_a_short_name_reaches_an_intercepted_host_under_its_rules(user, ca, web, dns):
    search("search corp.test")
    dns.set("wiki.corp.test", SERVER4)
    script = "; ".join(f"curl -ksf {how} {scheme}://wiki/{path} || echo no"
                       for how in ENTRANCES for scheme in ("http", "https") for path in ("open", "shut"))
    script += "; curl -sf -H Host:wiki.corp wiki/open || echo no; curl -s https://wiki/open"
    result = Runner(user, ca).sh({"network": [{"host": "wiki.corp.test", "paths": ["/open"]}]}, script)
    assert result.stdout == "hello from wiki\nno\n" * 8 + "no\n"
    assert "write wiki.corp.test in place of wiki" in result.stderr
