"""Real programs reach an allowed host with no set-up, and no other host."""
import shlex

import pytest

from support.inside import PYTHON, Inside, allow
from testhost import SERVER4, SERVER6

JAVA = """
import java.net.URI;
import java.net.http.*;
class Get {
    public static void main(String[] urls) throws Exception {
        for (String url : urls) {
            HttpRequest request = HttpRequest.newBuilder(URI.create(url)).build();
            try {
                System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString())
                                 .body());
            } catch (java.net.ConnectException refused) {
                System.out.println("refused");
            }
        }
    }
}
"""
NODE = """
(async () => { for (const url of process.argv.slice(1))
    process.stdout.write(await fetch(url).then(answer => answer.text(), () => "refused\\n")) })()
"""
URLLIB = """
import sys, urllib.request
for url in sys.argv[1:]:
    try:
        print(urllib.request.urlopen(url).read().decode(), end="")
    except OSError:
        print("refused")
"""
CLIENTS = {
    "curl": ["sh", "-c", 'for url; do curl -s "$url" || echo refused; done', "-"],
    "node": ["node", "-e", NODE],
    "python": [PYTHON, "-c", URLLIB],
    "java": ["java", "-XX:TieredStopAtLevel=1", "Get.java"],
}


@pytest.mark.parametrize("client", CLIENTS)
def test_http_clients_need_no_set_up(user, web, dns, client):
    user.write("Get.java", JAVA)
    result = user.hedgerow("run", "--allow", "ok.test", "--", "env", "-i", f"PATH={user.env['PATH']}",
                           *CLIENTS[client], "http://ok.test/", "http://no.test/")
    assert result.stdout == "hello from ok.test\nrefused\n", result.stderr
    assert result.stderr == "hedgerow: refused no.test (no rule; add --allow no.test)\n"
    assert [connection.address for connection in web.connections] == [SERVER4]
    assert dns.names == {"ok.test"}


def test_tls_stays_end_to_end(anyone, web, ca):
    result = anyone.sandbox(f"curl -sS --cacert {ca.path} https://ok.test/", "--allow", "ok.test:443")
    assert (result.stdout, result.stderr) == ("hello from ok.test\n", "")
    assert web.server_names == ["ok.test"]


@pytest.mark.parametrize("url", ["git://{}/app.git", "git@{}:app.git"])
def test_git_clones_over_its_own_protocol_and_ssh(user, sshd, git_server, url):
    git_server.create("app")
    clone = f"env -i git -c core.sshCommand={shlex.quote(shlex.join(sshd.command))} clone -q "
    refused = user.sandbox(clone + url.format("no.test"), "--allow", "ok.test")
    assert refused.returncode != 0 and "refused no.test" in refused.stderr
    assert not sshd.connections and not git_server.connections
    allowed = user.sandbox(clone + url.format("ok.test"), "--allow", "ok.test")
    assert allowed.returncode == 0, allowed.stderr
    assert user.path("app/README").read_text() == "app\n"


@pytest.mark.parametrize("port", [25, 443, 65535])
def test_a_banner_arrives_before_the_client_speaks(user, tcp_server, port):
    tcp_server(port, lambda sock: (sock.sendall(b"220 ready\r\n"), sock.recv(1)))
    box = Inside(user, *allow("ok.test"))
    assert box(f"dial('ok.test', {port}).recv(99).decode()") == "220 ready\r\n"


def test_the_first_connection_waits_for_no_second_syn(user, web):
    box = Inside(user, *allow("ok.test", f"[{SERVER6}]"))
    for host in ("ok.test", SERVER6):
        total_retransmits = "struct.unpack_from('I', sock.getsockopt(6, socket.TCP_INFO, 104), 100)[0]"
        assert box(f"sock = dial('{host}', 80)\n{total_retransmits}") == 0


def test_no_proxy_variable_is_set_and_a_server_inside_can_use_an_open_port(user, tcp_server):
    server = tcp_server()
    box = Inside(user, *allow("ok.test"))
    assert box("[name for name in os.environ if 'proxy' in name.lower()]") == []
    assert box(f"echoed(dial('ok.test', {server.port}))")
    assert box(f"socket.create_server(('', {server.port})).getsockname()[1]") == server.port


def test_the_sandbox_resolves_its_own_name(user):
    box = Inside(user, "--hostname", "mine", *allow("ok.test"))
    assert box("socket.gethostbyname(socket.gethostname())").startswith("127.")
    assert box.finish() == []


def test_a_nested_sandbox_has_both_sets_of_rules(user, web):
    policy = user.write("inner.yaml", "network: [ok.test, no.test]")
    result = user.hedgerow("run", "--nested", *allow("**.ok.test"), "--", "hedgerow", "run", "--policy", policy,
                           "--", *CLIENTS["curl"], "ok.test", "a.ok.test", "no.test")
    assert result.stdout == "hello from ok.test\nrefused\nrefused\n", result.stderr
    assert [request.host for request in web.requests] == ["ok.test"]
