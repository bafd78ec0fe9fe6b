"""Credentials with hosts: the sandbox holds a stand-in, and only those hosts get the real value."""
import base64
import gzip
import os
import re
from pathlib import Path
from subprocess import PIPE

import pytest

from support.intercepted import CREDENTIAL, TOKEN, WITH_CREDENTIAL, Runner, authorizations
from testhost import SERVER4, memory_holds, sanitized, wait_until
from testhost.images import busybox, file, folder, link, tar
from testhost.tls import Authority

CURL = 'curl -sS -H "Authorization: Bearer $TOKEN"'
CLIENTS = {
    "python": """/usr/bin/python3 -c 'import os, urllib.request as u
print(u.urlopen(u.Request("https://ok.test/", headers={"Authorization": "Bearer " + os.environ["TOKEN"]})).read())'
""",
    "node": """node -e 'fetch("https://ok.test/", {headers: {Authorization: "Bearer " + process.env.TOKEN}})
.then(answer => answer.text()).then(console.log)'""",
    "node with one variable": """env -i NODE_EXTRA_CA_CERTS=/run/hedgerow-ca/extra.pem "$(command -v node)" -e '
fetch("https://ok.test/", {headers: {Authorization: "Bearer " + process.argv[1]}})
.then(answer => answer.text()).then(console.log)' $TOKEN""",
    "java": "java Get.java",
    "curl": f"{CURL} https://ok.test/",
    "curl with no variables": f"env -i {CURL} https://ok.test/",
    "curl by the proxy address": f"{CURL} -x http://198.18.0.1:3128 https://ok.test/",
    "curl by socks": f"{CURL} -x socks5h://198.18.0.1:1080 https://ok.test/",
}
JAVA = """import java.net.http.*;
class Get { public static void main(String[] args) throws Exception {
    var request = HttpRequest.newBuilder(java.net.URI.create("https://ok.test/"))
        .header("Authorization", "Bearer " + System.getenv("TOKEN")).build();
    System.out.println(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
} }"""


@pytest.fixture
def runner(user, ca):
    return Runner(user, ca)


@pytest.mark.parametrize("client", CLIENTS)
def test_clients_trust_the_run_and_the_host_gets_the_real_value(runner, web, client):
    runner.user.write("Get.java", JAVA)
    assert "hello from ok.test" in runner.sh(WITH_CREDENTIAL, CLIENTS[client], check=True).stdout
    assert authorizations(web) == [f"Bearer {TOKEN}"]


def test_git_logs_in_over_https(runner, web, git_server):
    repository = git_server.create("app")
    git_server.git("app", "update-server-info")
    login = "Basic " + base64.b64encode(f"x:{TOKEN}".encode()).decode()

    def serve(content):
        return lambda handler: (handler.reply(content) if handler.headers["Authorization"] == login
                                else handler.reply(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'}))

    for path in filter(Path.is_file, repository.rglob("*")):
        web.routes[f"/app.git/{path.relative_to(repository)}"] = serve(path.read_bytes())
    result = runner.sh(WITH_CREDENTIAL, 'git clone -q "https://x:$TOKEN@ok.test/app.git" && cat app/README')
    assert result.stdout == "app\n", result.stderr
    assert TOKEN not in runner.user.path("app/.git/config").read_text()


GITHUB = {"github.com": True, "api.github.com": True, "uploads.github.com": True, "raw.githubusercontent.com": True,
          "codeload.github.com": False, "objects.githubusercontent.com": False, "ok.test": False}


@pytest.mark.parametrize("preset, name, hosts", [
    ("github", "GITHUB_TOKEN", GITHUB),
    ("github", "GH_TOKEN", GITHUB),
    ("gitlab", "GITLAB_TOKEN", {"gitlab.com": True, "ok.test": False}),
])
def test_a_forges_preset_gives_the_key_to_its_own_hosts_alone(user, ca, dns, web, preset, name, hosts):
    for host in hosts:
        dns.set(host, SERVER4)
    web.routes["/"] = lambda handler: handler.reply(str(handler.headers))
    script = "env; " + "; ".join(f'curl -sSf -H "X-Key: ${name}" -u "x:${name}" https://{host}/' for host in hosts)
    result = user.sandbox(script, "--preset", preset, "--allow", "ok.test", check=True,
                          env={name: TOKEN, "SSL_CERT_FILE": ca.path})
    login = base64.b64encode(f"x:{TOKEN}".encode()).decode()
    assert {request.host: request.headers["X-Key"] == TOKEN for request in web.requests} == hosts
    assert {request.host: request.headers["Authorization"] == f"Basic {login}" for request in web.requests} == hosts
    assert TOKEN not in result.stdout and login[16:40] not in result.stdout


def test_the_value_goes_nowhere_else(anyone, ca, web):
    script = f"""echo $TOKEN; for url in http://ok.test/ https://no.test/ https://a.ok.test/; do {CURL} $url; done
                 {CURL} -d $TOKEN https://ok.test/$TOKEN?$TOKEN"""
    stand_in = Runner(anyone, ca).sh(WITH_CREDENTIAL, script, check=True).stdout.split()[0]
    assert stand_in != TOKEN and re.fullmatch("ghp_[A-Za-z0-9]{36}", stand_in)
    assert authorizations(web) == [f"Bearer {value}" for value in (stand_in, stand_in, stand_in, TOKEN)]
    assert (web.requests[-1].path, web.requests[-1].body) == (f"/{stand_in}?{stand_in}", stand_in.encode())


def test_other_hosts_and_protocols_stay_end_to_end(runner, web, ca, sshd):
    result = runner.sh(WITH_CREDENTIAL, f"""curl -s --cacert {ca.path} --capath /none https://no.test/
                                            curl -s --cacert {ca.path} --capath /none https://ok.test/; echo $?
                                            {' '.join(map(str, sshd.command))} git@ok.test echo over ssh""")
    assert result.stdout == "hello from no.test\n60\nover ssh\n", result.stderr


def test_an_echo_comes_back_as_the_stand_in(runner, web):
    def echo(handler):
        value = handler.headers["Authorization"]
        packed = "gzip" in handler.headers["Accept-Encoding"] or handler.path.endswith("always")
        handler.reply(gzip.compress(value.encode()) if packed else value,
                      headers={"Echo": value, **({"Content-Encoding": "gzip"} if packed else {})})

    web.routes["/echo"] = echo
    result = runner.sh(WITH_CREDENTIAL, f"echo $TOKEN; {CURL} -i --compressed https://ok.test/echo "
                                        "https://ok.test/echo?always", check=True)
    assert result.stdout.count("Bearer " + result.stdout.split()[0]) == 2
    assert "502" in result.stdout and TOKEN not in result.stdout
    assert authorizations(web) == [f"Bearer {TOKEN}"] * 2


@pytest.mark.parametrize("saved", [TOKEN, f"{TOKEN}\n", f"\ufeff {TOKEN} \r\n\r\n"])
def test_a_file_holds_a_stand_in(runner, web, saved):
    path = runner.user.write("~/.config/tool/token", saved, 0o600)
    policy = {"network": ["ok.test"], "credentials": [{"file": "~/.config/tool/token", "hosts": ["ok.test"]}]}
    result = runner.sh(policy, f"TOKEN=$(cat {path}); echo $TOKEN; {CURL} https://ok.test/", env={"TOKEN": None})
    assert result.stdout.startswith("ghp_") and TOKEN not in result.stdout, result.stderr
    assert authorizations(web) == [f"Bearer {TOKEN}"]
    assert path.read_bytes() == saved.encode()


def test_the_file_that_is_read_is_the_one_that_is_hidden(runner):
    user = runner.user
    path = user.write("~/links/token", TOKEN)
    user.path("~/links/project").symlink_to(user.workspace)
    policy = {"network": ["ok.test"], "filesystem": {"workspace": "~/links/project"},
              "credentials": [{"file": "../token", "hosts": ["ok.test"]}]}
    assert runner.sh(policy, f"cat {path}").stdout.startswith("ghp_")
    assert ": hidden" in user.hedgerow("explain", *runner.flags(policy), path).stdout


def family(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid] + [member for child in children for member in family(int(child))]


@pytest.mark.parametrize("source", ["env", "file"])
def test_only_the_launcher_and_the_confined_interceptor_hold_the_value(runner, web, source):
    if source == "env" and sanitized():
        pytest.skip("ASan keeps a copy of the environment")
    path = runner.user.write("~/token", TOKEN)
    runner.env.update({"MIRROR": f"https://x:{TOKEN}@ok.test/"} if source == "env" else {"TOKEN": None})
    credential = CREDENTIAL if source == "env" else {"file": str(path), "hosts": ["ok.test"]}
    log = runner.user.path("~/audit.log")
    script = f': ${{TOKEN:=$(cat {path})}}; echo "$({CURL} https://ok.test/)"; read line'
    process = runner.popen({"network": ["ok.test"], "credentials": [credential]}, "--name", "held", "--audit-log",
                           log, "--", "sh", "-c", script, stdin=PIPE)
    assert process.stdout.readline() == "hello from ok.test\n"
    holders = [pid for pid in family(process.pid)[1:] if memory_holds(pid, TOKEN)]
    assert [Path(os.readlink(f"/proc/{pid}/exe")).name for pid in holders] == ["hedgerow-intercept"]
    status = Path(f"/proc/{holders[0]}/status").read_text()
    assert "Seccomp:\t2" in status and "NoNewPrivs:\t1" in status and "CapEff:\t0000000000000000" in status
    for place in (runner.user.home, runner.user.runtime_dir):
        assert [found for found in place.rglob("*")
                if found.is_file() and found != path and TOKEN.encode() in found.read_bytes()] == []
    process.kill()
    process.wait()


def test_a_bundle_holds_no_value(runner):
    runner.user.hedgerow("spec", *runner.flags(WITH_CREDENTIAL), "--bundle", "out", "--", "true", env=runner.env,
                         check=True)
    config = runner.user.path("out/config.json").read_text()
    assert "TOKEN=ghp_" in config and TOKEN not in config


def test_the_authority_is_new_and_constrained(runner):
    script = "openssl x509 -in $NODE_EXTRA_CA_CERTS -noout -pubkey -ext nameConstraints"
    first, second = (runner.sh(WITH_CREDENTIAL, script, check=True).stdout for _ in range(2))
    assert first != second
    assert re.findall(r"(?:DNS|IP):\S+|Excluded|critical", first)[:5] == [
        "critical", "DNS:invalid", "DNS:ok.test", "Excluded", "IP:0.0.0.0/0.0.0.0"]


@pytest.mark.parametrize("fault", ["another authority", "another name"])
def test_a_server_that_fails_verification_gets_nothing(runner, ca, tcp_server, fault):
    context = Authority().context("ok.test") if fault == "another authority" else ca.context("no.test")
    received = []
    server = tcp_server(handler=lambda sock: received.append(context.wrap_socket(sock, server_side=True).recv(99)))
    result = runner.sh(WITH_CREDENTIAL, f"{CURL} -k https://ok.test:{server.port}/")
    assert "certificate is not trusted" in result.stdout and "certificate is not trusted" in result.stderr
    assert len(server.connections) == 1 and not any(received)


def test_the_system_store_verifies_servers_by_default(runner, web, ca):
    store, script = Path("/etc/ssl/certs/ca-certificates.crt"), f"{CURL} https://ok.test/"
    assert "not trusted" in runner.sh(WITH_CREDENTIAL, script, env={"SSL_CERT_FILE": None}).stdout
    store.write_bytes(store.read_bytes() + ca.path.read_bytes())
    assert runner.sh(WITH_CREDENTIAL, script, env={"SSL_CERT_FILE": None}).stdout == "hello from ok.test\n"


def test_a_hashed_folder_verifies_servers_too(runner, web, ca):
    certs = runner.user.write("~/certs/company.pem", ca.path.read_bytes()).parent
    (certs / "0123abcd.0").symlink_to("absent.pem")
    env, script = {"SSL_CERT_FILE": None, "SSL_CERT_DIR": f"/absent:{certs}"}, f"{CURL} https://ok.test/"
    assert "not trusted" in runner.sh(WITH_CREDENTIAL, script, env=env).stdout and not web.requests
    runner.user.run("openssl", "rehash", certs, check=True)
    assert runner.sh(WITH_CREDENTIAL, script, env=env).stdout == "hello from ok.test\n"


def test_the_launchers_additions_for_node_verify_servers_too(runner, web, ca):
    def fetch(extra):
        env = {"SSL_CERT_FILE": None, "NODE_EXTRA_CA_CERTS": extra}
        return runner.sh(WITH_CREDENTIAL, f"{CURL} https://ok.test/", env=env).stdout
    assert "not trusted" in fetch("/absent.pem") and not web.requests
    assert fetch(ca.path) == "hello from ok.test\n"


def test_nss_trusts_the_runs_authority_and_the_home_keeps_only_its_own(runner, web, ca):
    nss = "certutil -d sql:$HOME/.pki/nssdb"
    runner.user.write("own.pem", ca.path.read_bytes())
    runner.sh(WITH_CREDENTIAL, f"{nss} -A -t C,, -n own -i own.pem", check=True)
    serve = "openssl s_client -connect ok.test:443 </dev/null | openssl x509 > /tmp/leaf.pem"
    check = f"{serve} && vfychain -d sql:$HOME/.pki/nssdb -pp -u 1 -a /tmp/leaf.pem"
    with runner.popen(WITH_CREDENTIAL, "--", "sh", "-c", f"echo up; read _; {check}", stdin=PIPE, stdout=PIPE) as first:
        first.stdout.readline()
        runner.sh(WITH_CREDENTIAL, check, check=True)
        first.communicate("\n", timeout=60)
    assert first.returncode == 0
    kept = runner.user.sandbox(f"{nss} -L -h all", check=True).stdout
    assert "own" in kept and "hedgerow" not in kept


@pytest.mark.parametrize("home", ["scratch", "read-only"])
@pytest.mark.parametrize("has_own", [False, True], ids=["no database", "the user's database"])
def test_nss_trusts_the_run_in_the_hosts_home(runner, web, home, has_own):
    if has_own:
        runner.user.write("~/.pki/nssdb/key4.db", "private")
    runner.sh({**WITH_CREDENTIAL, "filesystem": {"home": home}}, """set -e; test ! -e ~/.pki/nssdb/key4.db
        openssl s_client -connect ok.test:443 </dev/null | openssl x509 > /tmp/leaf.pem
        certutil -d sql:$HOME/.pki/nssdb -N --empty-password
        vfychain -d sql:$HOME/.pki/nssdb -pp -u 1 -a /tmp/leaf.pem""", check=True)
    assert [path.name for path in runner.user.path("~/.pki").glob("*/*")] == ["key4.db"] * has_own


def test_a_clients_own_authorities_stay_trusted_and_its_keys_stay_out(runner, web, ca):
    other = Authority()
    mixed = runner.user.write("~/mixed.pem", ca.path.read_bytes() + ca.issue("me.test").read_bytes())
    script = """node -e 'fetch("https://no.test/").then(answer => answer.text()).then(console.log)'
                cat $NODE_EXTRA_CA_CERTS $SSL_CERT_FILE"""
    result = runner.sh(WITH_CREDENTIAL, script, env={"SSL_CERT_FILE": other.path, "NODE_EXTRA_CA_CERTS": mixed})
    assert "hello from no.test" in result.stdout and "PRIVATE KEY" not in result.stdout


def test_it_works_through_an_upstream_proxy(runner, web, service):
    config = service.write("tinyproxy.conf", f'Port 8888\nLogFile "{service.home}/log"\nLogLevel Connect\n')
    service.serve("tinyproxy", "-d", "-c", config, port=8888)
    runner.sh(WITH_CREDENTIAL, f"{CURL} https://ok.test/", env={"HTTPS_PROXY": f"http://{SERVER4}:8888"}, check=True)
    assert authorizations(web) == [f"Bearer {TOKEN}"]
    wait_until(lambda: "CONNECT ok.test:443" in (service.home / "log").read_text())


@pytest.mark.parametrize("host", [SERVER4, "localhost", "127.0.0.1"])
def test_addresses_and_localhost_can_have_a_credential(runner, web, host):
    port = web.listen(tls=True, **({} if host == SERVER4 else {"address": "127.0.0.1", "on_host": True}))
    rule = f"{SERVER4 if host == SERVER4 else 'localhost'}:{port}"
    result = runner.sh({"network": [rule], "credentials": [{**CREDENTIAL, "hosts": [rule]}]},
                       f"{CURL} https://{host}:{port}/")
    assert authorizations(web) == [f"Bearer {TOKEN}"], result


@pytest.mark.parametrize("store", [True, False])
def test_an_image_trusts_the_run_and_keeps_its_own_authorities(runner, store):
    own = Authority().path.read_text()
    layer = tar(folder("etc"), folder("etc/ssl"), folder("etc/ssl/certs"), file("etc/own.pem", own),
                link("etc/ssl/certs/ca-certificates.crt", "/etc/own.pem"))
    image = busybox(runner.user, *([layer] if store else []))
    script = 'echo $TOKEN; cat $NODE_EXTRA_CA_CERTS; echo SPLIT; cat $SSL_CERT_FILE; ls ${JAVA_TOOL_OPTIONS#*=}'
    first, bundle = runner.run(WITH_CREDENTIAL, "--rm", image, "sh", "-c", script, check=True).stdout.split("SPLIT")
    stand_in, authority = first.split("\n", 1)
    assert stand_in.startswith("ghp_") and stand_in != TOKEN
    assert "CERTIFICATE" in authority and authority in bundle and (own in bundle) == store


@pytest.mark.parametrize("client", ["curl", "python", "node", "java"])
def test_clients_in_an_image_trust_the_run(runner, web, client):
    """The image has no trust store, and borrows the host's programs."""
    links = [link(name, f"usr/{name}") for name in ("lib", "lib64")]
    image = busybox(runner.user, tar(*links, file("Get.java", JAVA)))
    volumes = ["/usr", "/etc/alternatives", *map(str, Path("/etc").glob("java-*"))]
    result = runner.run(WITH_CREDENTIAL, "--rm", *(f"--volume={path}:{path}:ro" for path in volumes), image, "sh",
                        "-c", CLIENTS[client])
    assert authorizations(web) == [f"Bearer {TOKEN}"], result


@pytest.mark.parametrize("flags", [[], ["--user=1234", "--read-only"]])
def test_nss_in_an_image_trusts_the_run(runner, web, flags):
    links = [link(name, f"usr/{name}") for name in ("lib", "lib64")]
    image = busybox(runner.user, tar(*links))
    runner.run(WITH_CREDENTIAL, "--rm", "--volume=/usr:/usr:ro", *flags, image, "sh", "-c",
               "openssl s_client -connect ok.test:443 </dev/null 2>&1 | openssl x509 > /tmp/leaf.pem && "
               "certutil -d sql:$HOME/.pki/nssdb -N --empty-password && "
               "vfychain -d sql:$HOME/.pki/nssdb -pp -u 1 -a /tmp/leaf.pem", check=True)


@pytest.mark.parametrize("network, value, cause", [
    (["no.test"], TOKEN, "is for ok.test, which is not allowed"),
    ({"allow": ["*"], "deny": ["ok.test"]}, TOKEN, "not allowed"),
    (["ok.test"], None, "TOKEN is not set"),
    (["ok.test"], " ", "TOKEN is empty"),
    (["ok.test"], f"{TOKEN}\nInjected: 1", "TOKEN holds a line break"),
])
def test_a_credential_that_cannot_be_kept_stops_the_run(runner, network, value, cause):
    result = runner.sh({"network": network, "credentials": [CREDENTIAL]}, "echo ran", env={"TOKEN": value})
    assert (result.returncode, result.stdout) == (125, "")
    assert "policy.yaml:1" in result.stderr and cause in result.stderr and TOKEN not in result.stderr


def test_an_absent_optional_credential_starts_no_interceptor(runner):
    policy = {"network": ["ok.test"], "credentials": [{**CREDENTIAL, "optional": True}]}
    script = "echo ${TOKEN:+token} ${NODE_EXTRA_CA_CERTS:+trust}"
    assert runner.sh(policy, script, env={"TOKEN": None}, check=True).stdout == "\n"
    assert runner.sh(policy, script, check=True).stdout == "token trust\n"


def test_a_detached_sandbox_and_its_exec_use_the_stand_in(runner, web):
    user = runner.user
    runner.run(WITH_CREDENTIAL, "-d", "--name", "held", "-e", f"TOKEN={TOKEN}", "--", "sleep", "600",
               env={"TOKEN": None}, check=True)
    try:
        result = user.hedgerow("exec", "held", "sh", "-c", f"env; {CURL} https://ok.test/", env=runner.env)
        assert TOKEN not in result.stdout + user.hedgerow("inspect", "held", check=True).stdout
        assert user.run("grep", "-rlF", "-Dskip", TOKEN, user.home, user.runtime_dir).stdout == ""
    finally:
        user.hedgerow("rm", "-f", "-t", "0", "held", check=True)
    assert authorizations(web) == [f"Bearer {TOKEN}"], result


@pytest.mark.parametrize("inner", ["--allow ok.test", "--policy inner.yaml"])
def test_a_nested_sandbox_uses_the_outer_credential(runner, web, inner):
    runner.user.write("inner.yaml", "{network: [ok.test], credentials: [{env: TOKEN, hosts: [ok.test]}]}")
    result = runner.sh({**WITH_CREDENTIAL, "nested": True},
                       f"hedgerow run {inner} -e TOKEN -- sh -c '{CURL} https://ok.test/'")
    assert authorizations(web) == [f"Bearer {TOKEN}"], result


@pytest.mark.parametrize("flags", [[], ["--read-only"]])
def test_a_volume_does_not_show_a_credentials_real_file(anyone, ca, flags):
    path = anyone.write("secrets/token", f"{TOKEN}\n")
    policy = {"network": ["ok.test"], "credentials": [{"file": "secrets/token", "hosts": ["ok.test"]}]}
    result = Runner(anyone, ca).run(policy, "--rm", *flags, "-v", f"{anyone.workspace}:/work", busybox(anyone), "cat",
                                    path, "/work/secrets/token")
    assert result.stdout.startswith("ghp_") and TOKEN not in result.stdout, result.stderr
