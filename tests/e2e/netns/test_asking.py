"""--ask, the page of refusals, and a run that starts with no rule."""
import socket

import pytest

from support.inside import GATEWAY, Inside, allow
from testhost import SERVER4, processes, wait_until

START = "results = []\nthread = threading.Thread(target=lambda: results.append({}))\nthread.start()\n1"
RESULT = "thread.join()\nresults[0]"


def waiting(box, call):
    box(START.format(call))
    line = box.process.stderr.readline()
    assert "waits 60 s for your answer" in line
    return line.split()[1]


def page(box):
    return box("import urllib.request\nurllib.request.urlopen(os.environ['HEDGEROW_REFUSALS']).read().decode()")


def test_a_run_with_no_rule_has_no_gateway_until_it_asks_and_then_gets_the_usual_refusal(anyone, web):
    box = Inside(anyone)
    assert box("socket.if_nameindex()") == [[1, "lo"]]
    assert "hedgerow-relay" not in [each.name for each in processes(box.process.pid)]
    assert box.get("ok.test") == "no name"
    anyone.hedgerow("allow", "ok.test", check=True)
    assert box.get("ok.test") == "hello from ok.test"
    assert box.finish() == ["refused ok.test (no rule; add --allow ok.test)"]


def test_a_run_with_no_rule_takes_one_before_any_query(anyone, web):
    box = Inside(anyone)
    anyone.hedgerow("allow", SERVER4, check=True)
    assert box.get(SERVER4) == f"hello from {SERVER4}"


def test_no_network_stays_none_and_a_bad_proxy_matters_only_once_the_network_does(user):
    box = Inside(user, "--network=none")
    assert user.hedgerow("allow", "ok.test").returncode == 125 and box.finish() == []
    assert user.sandbox("echo hi", env={"https_proxy": "ftp://["}, check=True).stderr == ""


@pytest.mark.parametrize("host", ["ok.test", SERVER4])
def test_a_connection_waits_with_nothing_sent_and_then_succeeds(anyone, dns, tcp_server, host):
    server = tcp_server()
    box = Inside(anyone, "--ask")
    rule = waiting(box, f"exchange('{host}', {server.port}, b'hello\\n')")
    assert f"waiting {rule} (no rule); ask the user to run: hedgerow allow {rule}" in page(box)
    assert not server.connections and not dns.queries
    anyone.hedgerow("allow", rule, check=True)
    assert box(RESULT) == "hello\n" and box.finish() == []


def test_an_answer_does_not_make_a_closed_port_seem_open(user):
    box = Inside(user, "--ask")
    user.hedgerow("allow", waiting(box, "outcome(dial, 'ok.test', 1)"), check=True)
    assert box(RESULT) == "ECONNREFUSED"


def test_deny_ends_the_wait_and_a_denied_host_never_asks(user, web):
    box = Inside(user, "--ask", "--deny", "no.test")
    assert waiting(box, f"exchange('{GATEWAY}', 3128, b'CONNECT ok.test:443 HTTP/1.1\\r\\n\\r\\n')") == "ok.test"
    user.hedgerow("deny", "ok.test", check=True)
    assert " 403 " in box(RESULT) and [box.get("no.test"), box.get("ok.test")] == ["no name"] * 2
    assert all("denied by" in line for line in box.finish())


def test_an_answer_for_another_port_leads_to_a_new_question(user, web):
    box = Inside(user, "--ask")
    waiting(box, "get('ok.test')")
    user.hedgerow("allow", "ok.test:443", check=True)
    assert "ok.test:80 waits" in box.process.stderr.readline()
    user.hedgerow("allow", "ok.test:80", check=True)
    assert box(RESULT) == "hello from ok.test"


def test_a_flood_of_questions_is_bounded(user, web):
    box = Inside(user, "--ask", *allow("ok.test"))
    box("for n in range(300): begin(f'h{n}.test', 80)\n1")
    wait_until(lambda: box("threading.active_count()") == 1 + 16)
    assert box.get("one-more.test") == "no name" and box.get("ok.test") == "hello from ok.test"
    lines = box.finish()
    assert sum("waits" in line for line in lines) == 16 and sum("16 at once" in line for line in lines) == 1


def test_the_page_says_what_to_ask_for_and_takes_no_answer(user):
    box = Inside(user, "--deny", "no.test")
    assert "Nothing was refused" in page(box)
    box.get("ok.test"), box.get("no.test")
    box(f"exchange('{GATEWAY}', 80, b'POST /allow/ok.test HTTP/1.1\\r\\nHost: {GATEWAY}\\r\\n\\r\\nok.test')")
    wanted, denied = page(box).splitlines()[-2:]
    assert wanted == "refused ok.test (no rule); ask the user to run: hedgerow allow ok.test"
    assert "denied by no.test" in denied and "hedgerow allow" not in denied and box.get("ok.test") == "no name"
    user.hedgerow("allow", "ok.test", check=True)
    assert "allowed ok.test\n" in page(box)


def test_a_port_is_published_live(anyone):
    box = Inside(anyone)
    box("server = socket.create_server(('127.0.0.1', 3000))\n1")
    port = int(anyone.hedgerow("publish", "3000", check=True).stdout.split()[2].rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port), 20) as client:
        box("server.accept()[0].sendall(b'inside')")
        assert client.recv(9) == b"inside"
    for words, told in ((["publish", f"{port}:3001"], "another host port"), (["publish", "x"], "x"),
                        (["allow", "localhost:3000"], "cannot both")):
        refused = anyone.hedgerow(*words)
        assert refused.returncode == 125 and told in refused.stderr
    box.finish()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port), 20)
