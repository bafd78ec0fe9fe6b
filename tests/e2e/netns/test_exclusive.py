"""At a host for which the run holds a credential, no other login gets through."""
import base64
import hashlib
import json
from urllib.parse import parse_qs, urlsplit

import pytest
from support.intercepted import CREDENTIAL, TOKEN, WITH_CREDENTIAL, Runner, authorizations
from testhost import SERVER4
from testhost.daemons import GIT_IDENTITY
from testhost.oauth import OAuth

THEIRS = "ghp_AStrangersKey0123456789abcdefghijklm"
OURS = '-H "Authorization: Bearer $TOKEN"'
URL = "https://ok.test"
LFS = {"Content-Type": "application/vnd.git-lfs+json"}


@pytest.fixture
def runner(user, ca, web):
    return Runner(user, ca)


def statuses(runner, requests, policy=WITH_CREDENTIAL):
    """Runs curl with each of these arguments, in one sandbox."""
    script = "\n".join(f"curl -s -o /dev/null -w '%{{http_code}}\\n' {arguments}" for arguments in requests)
    return dict(zip(requests, runner.sh(policy, script).stdout.split(), strict=True))


def expect(runner, wanted, **options):
    assert statuses(runner, list(wanted), **options) == wanted


def strangers(web):
    return [request for request in web.requests if THEIRS in f"{request.path} {request.headers}"]


def test_another_login_is_refused_wherever_it_travels(runner, web):
    headers = ["Authorization: Bearer {}", "authorization: token {}", "Authorization: {}", "x-api-key: {}",
               "X_Api_Key: {}", "PRIVATE-TOKEN: {}", "x-goog-api-key: {}", "Proxy-Authorization: Basic {}",
               "Cookie: session={}", "Cookie: a=$TOKEN; b={}", "Authorization: Bearer {} $TOKEN",
               "Authorization: Bearer $TOKEN, Bearer {}", "X-Team: {},$TOKEN", "x-api-key: {}$TOKEN",
               "Sec-WebSocket-Protocol: realtime, openai-insecure-api-key.{}"]
    names = ["access_token", "a=1&key", "a=1;private_token", "%61pi%5fkey", "ACCESS.TOKEN", "token%5B0%5D", "sig"]
    requests = [f'{beside} -H "{header.format(THEIRS)}" {URL}' for header in headers for beside in ("", OURS)]
    requests += [f"{OURS} '{URL}/?{name}={THEIRS}'" for name in names]
    requests += [f"-u {login} {URL}" for login in (f"ann:{THEIRS}", f"{THEIRS}:$TOKEN", f"$TOKEN:{THEIRS}")]
    expect(runner, dict.fromkeys(requests, "403"))
    assert not web.requests


def test_our_login_and_none_pass(runner, web):
    headers = ["Authorization: token $TOKEN", "x-api-key: $TOKEN", "Authorization: Token token=$TOKEN", "x-api-key;",
               "Cookie: session=$TOKEN", "X-Team: $TOKEN", f"Idempotency-Key: {THEIRS}", f"X-CSRF-Token: {THEIRS}"]
    logins = ["x-access-token:$TOKEN", "$TOKEN:", "$TOKEN:x-oauth-basic", "Ann.Example1984@mail.test:$TOKEN"]
    requests = [URL, f"{URL}/?pageToken=abc", *(f'-H "{header}" {URL}' for header in headers),
                *(f"-u {login} {URL}" for login in logins), f"-H 'x-api-key: {THEIRS}' https://no.test"]
    expect(runner, dict.fromkeys(requests, "200"))
    assert f"token {TOKEN}" in authorizations(web)


def test_the_refusal_names_a_remedy_that_works_and_not_the_value(runner, web):
    script = f"curl -s -H 'x-api-key: {THEIRS}' {URL}"
    result = runner.sh(WITH_CREDENTIAL, script, "--audit-log", runner.user.path("~/audit"))
    for text in (result.stdout, result.stderr, runner.user.path("~/audit").read_text()):
        assert "header x-api-key" in text and "exclusive: false" in text and THEIRS not in text
    assert not web.requests
    absent = {"env": "ABSENT", "hosts": ["ok.test"], "optional": True}
    for more in ({"env": "TOKEN"}, absent):
        policy = {**WITH_CREDENTIAL, "credentials": [CREDENTIAL, {**more, "exclusive": False}]}
        assert runner.sh(policy, script).stdout == "hello from ok.test\n"


def test_a_kept_login_is_exclusive_once_someone_has_logged_in(runner, web):
    oauth = OAuth()
    web.routes.update({"/token": oauth.token, "/visit": lambda handler: handler.reply(headers={"Set-Cookie": "a=b"})})
    login = {"name": "agent", "token_urls": ["https://no.test/token"], "hosts": ["ok.test:443"]}
    policy = {"network": ["ok.test", "no.test"], "logins": [login]}
    request = f"-H 'x-api-key: {THEIRS}' {URL}"
    expect(runner, {f"{request}/early": "200", f"{URL}/visit": "200",
                    f"-d grant_type=authorization_code -d code={oauth.code()} https://no.test/token": "200",
                    request: "403", f"-b a=b {URL}": "200"}, policy=policy)
    expect(runner, {request: "403", f"-H 'x-api-key: {THEIRS}' http://ok.test": "403", URL: "200"}, policy=policy)
    expect(runner, {request: "200"}, policy={**policy, "logins": [{**login, "exclusive": False}]})


def test_a_stand_in_is_no_password_where_it_stays_a_stand_in(runner, web):
    """A stranger who has seen it can make it his own account's password."""
    named = "-H 'X-User: eve' -H X-Password:$TOKEN"
    expect(runner, {"-u eve:$TOKEN http://ok.test": "403", "-u $TOKEN:eves http://ok.test": "403",
                    f"{named} http://ok.test": "403", f'"{URL}/?user=eve&password=$TOKEN"': "403",
                    f"-u eve:$TOKEN {URL}": "200", f"{named} {URL}": "200"})
    assert len(web.requests) == 2


def test_an_open_neighbour_is_no_way_round_either(runner, web):
    neighbour = {"env": "OTHER", "hosts": ["no.test"], "exclusive": False}
    runner.env["OTHER"] = "the-real-value-for-the-other-host"
    theirs = f"-H 'x-api-key: {THEIRS}'"
    expect(runner, {f"{theirs} --connect-to ::no.test: http://ok.test": "000", f"{theirs} http://no.test": "200"},
           policy={**WITH_CREDENTIAL, "credentials": [CREDENTIAL, neighbour]})
    assert len(web.requests) == 1


def test_another_hosts_stand_in_passes_as_it_is_but_not_as_a_password(runner, web):
    policy = {**WITH_CREDENTIAL, "credentials": [CREDENTIAL, {"env": "OTHER", "hosts": ["no.test"]}]}
    runner.env["OTHER"] = "the-real-value-for-the-other-host"
    expect(runner, {f"{OURS} https://no.test": "200", "-u eve:$TOKEN https://no.test": "403"}, policy=policy)
    assert len(web.requests) == 1 and TOKEN not in authorizations(web)[0]


def test_of_an_ended_logins_stand_in_only_the_tag_goes_on(runner, web):
    tag = "hedgerow" + "0" * 24 + "A"
    expect(runner, {f"-H 'Authorization: Bearer {THEIRS} {tag}' {URL}": "200"})
    assert authorizations(web) == [f"Bearer {tag}"]


def test_neither_plain_http_nor_a_neighbours_address_is_a_way_round(runner, web):
    policy = {**WITH_CREDENTIAL, "credentials": [{"env": "TOKEN", "hosts": ["ok.test:443"]}]}
    theirs = f"-H 'x-api-key: {THEIRS}'"
    expect(runner, {f"{theirs} http://ok.test": "403", f"{OURS} http://ok.test": "200",
                    f"-k {theirs} --connect-to ::no.test: {URL}": "000",
                    f"{theirs} --connect-to ::no.test: http://ok.test": "000"}, policy=policy)
    assert runner.python(policy, f"""
rest = b" HTTP/1.1\\r\\nHost: ok.test\\r\\n\\r\\n"
for start in (b"GET /" + rest + b"GET /?key={THEIRS}" + rest, b"GET /?key={THEIRS}\\r\\n\\r\\n"):
    sock = socket.create_connection(("ok.test", 80))
    sock.sendall(start)
    print(b"hedgerow: refused" in until(sock, b"hedgerow: refused"))
""").stdout == "True\nTrue\n"
    assert not strangers(web) and TOKEN not in str(authorizations(web))


def test_cookies_that_the_host_set_come_back_but_not_for_an_echo_or_a_login_form(runner, web):
    def sets(cookie):
        return lambda handler: handler.reply(headers={"Set-Cookie": cookie + "; Path=/"})
    web.routes.update({"/visit": sets("visit=0123456789"), "/post": sets("post=abcdefghij"),
                       "/balanced": sets("AWSALB=server-number-7"), "/echo": sets(f"echo={THEIRS}"),
                       "/form": sets(f"session={THEIRS}")})
    jar = "-b /tmp/jar -c /tmp/jar"
    expect(runner, {f"-b visit=0123456789 {URL}/early": "403", f"{jar} {URL}/visit": "200",
                    f"{jar} {OURS} -d a=b {URL}/post": "200", f"{jar} -d password=x {URL}/balanced": "200",
                    f"{jar} {URL}/echo?say=%67{THEIRS[1:]}": "200", f"{jar} {OURS} -d password=x {URL}/form": "200",
                    f"-b echo={THEIRS} {URL}": "403", f"-b session={THEIRS} {URL}": "403",
                    f"-b other=0123456789 {URL}": "403", f"-H 'x-api-key: 0123456789' {URL}": "403",
                    f"{jar} {URL}/last": "200"})
    assert set(web.requests[-1].headers["Cookie"].split("; ")) == {"visit=0123456789", "post=abcdefghij",
                                                                   "AWSALB=server-number-7"}


def test_a_signed_redirect_opens_its_one_url_and_launders_nothing(runner, web):
    def to(location):
        return lambda handler: handler.reply(status=302, headers={"Location": location})
    web.routes.update({
        "/asset": to(f"{URL}/blob?token=signed-by-the-host"), "/stored": to(f"/api?private_token={THEIRS}"),
        "/open": lambda handler: to(parse_qs(urlsplit(handler.path).query)["to"][0])(handler)})
    expect(runner, {f"-L {URL}/asset": "200", f"{URL}/api?token=signed-by-the-host": "403",
                    f"-d loot {URL}/blob?token=signed-by-the-host": "403", f"-L {URL}/stored": "403",
                    f"-L {URL}/open?to=/api%3Ftoken%3D{THEIRS}": "403"})
    assert [request.path.split("?")[0] for request in web.requests] == ["/asset", "/blob", "/stored", "/open"]


def test_a_signed_download_takes_no_body(runner, web):
    signed = f"{URL}/blob?token=signed-by-the-host"
    web.routes["/asset"] = lambda handler: handler.reply(status=302, headers={"Location": signed})
    expect(runner, {f"-L {URL}/asset": "200", f"-X GET -d loot {signed}": "403"})


def test_a_body_that_cannot_be_searched_launders_nothing(runner, web):
    web.routes["/open"] = lambda handler: handler.reply("", 307, {"Location": json.loads(handler.body)["to"]})
    web.routes["/form"] = lambda handler: handler.reply(headers={"Set-Cookie": f"session={THEIRS}"})
    web.routes["/sso"] = lambda handler: handler.reply(headers={"Set-Cookie": f"AWSELBAuthSessionCookie-0={THEIRS}"})
    runner.user.write("long", json.dumps({"to": f"/long?token={THEIRS}"}) + " " * 40000)
    runner.user.write("escaped", json.dumps({"to": f"/escaped?token={THEIRS}"}).replace("ghp_", "\\u0067hp_"))
    runner.user.write("form", '{"p\\u0061ssword": "x"}')
    expect(runner, {f"{OURS} -L -d @long {URL}/open": "403", f"{OURS} -L -d @escaped {URL}/open": "403",
                    f"{OURS} -d @form {URL}/form": "200", f"-b session={THEIRS} {URL}": "403",
                    f"-d password=x {URL}/sso": "200", f"-b AWSELBAuthSessionCookie-0={THEIRS} {URL}": "403"})
    assert not strangers(web)


def test_a_link_in_the_hosts_json_opens_that_download_and_carries_nothing_out(runner, web):
    def page(body, kind="application/json; charset=utf-8"):
        return lambda handler: handler.reply(body, headers={"Content-Type": kind})
    listing = [{"name": '"' * 9000, "download_url": f"{URL}/raw/a%20b?token=signed-by-the-host"},
               {"body": f"{URL}/text?token={THEIRS}", "target_url": f"{URL}/post?token={THEIRS}&text=loot"},
               {"url": f"{URL}/key?private_token={THEIRS}", "rawUrl": f"{URL}/php?token=signed-by-the-host"}]
    web.routes.update({
        "/contents": page(json.dumps(listing, indent=1).replace("/php", "\\/php")),
        "/file": page(json.dumps({"url": f"{URL}/stored?token={THEIRS}"}), "text/plain"),
        "/echo": lambda handler: page(handler.body)(handler)})
    echoed = json.dumps({"url": f"{URL}/echoed?token={THEIRS}"})
    download = f"{URL}/raw/a%20b?token=signed-by-the-host"
    refused = [f"text?token={THEIRS}", f"post?token={THEIRS}&text=loot", f"key?private_token={THEIRS}",
               f"stored?token={THEIRS}", f"echoed?token={THEIRS}", "raw/other?token=signed-by-the-host"]
    expect(runner, {f"{URL}/contents": "200", f"-I {download}": "403", f"{OURS} {URL}/contents": "200",
                    download: "200", f"{URL}/php?token=signed-by-the-host": "200", f"-d loot {download}": "403",
                    f"{OURS} {URL}/file": "200", f"{OURS} -d '{echoed}' {URL}/echo": "200",
                    **{f"'{URL}/{target}'": "403" for target in refused}})


def test_a_registrys_token_works_there_and_a_page_that_looks_like_one_blesses_nothing(runner, web):
    challenge = {"WWW-Authenticate": f'Bearer realm="{URL}/token",service="registry"'}
    web.routes.update({"/v2/": lambda handler: handler.reply(status=401, headers=challenge),
                       "/token": '{"token": "issued-for-this-run"}\n', "/raw/token": json.dumps({"token": THEIRS})})
    issued = "-H 'Authorization: Bearer issued-for-this-run'"
    expect(runner, {f"{URL}/v2/": "401", f"{issued} {URL}/v2/early": "403", f"-u ann:$TOKEN {URL}/token": "200",
                    f"{issued} {URL}/v2/app/tags/list": "200", f"{issued} {URL}/api": "403",
                    f"{URL}/raw/token": "200", f"-H 'Authorization: Bearer {THEIRS}' {URL}/v2/app": "403"})


def test_a_batch_answer_that_the_command_or_a_stranger_wrote_blesses_nothing(runner, web):
    action = {"href": f"{URL}/upload", "header": {"Authorization": f"Bearer {THEIRS}"}}
    page = json.dumps({"objects": [{"actions": {"upload": action}}]})
    web.routes.update({"/echo/objects/batch": lambda handler: handler.reply(handler.body, headers=LFS),
                       "/raw/objects/batch": lambda handler: handler.reply(page, headers=LFS)})
    disguised = page.replace("ghp_", "\\u0067hp_")
    expect(runner, {f"-d '{page}' {URL}/echo/objects/batch": "200",
                    f"-d '{disguised}' {URL}/echo/objects/batch": "200", f"{URL}/raw/objects/batch": "200",
                    f"-X PUT -H 'Authorization: Bearer {THEIRS}' {URL}/upload": "403"})


@pytest.mark.parametrize("echoes", [False, True], ids=["own token", "echoed login"])
def test_git_lfs_and_gh_work_under_the_preset(runner, web, dns, forge, echoes):
    content, stored = b"large\n" * 1000, {}
    oid = hashlib.sha256(content).hexdigest()
    basic = "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    issued = basic if echoes else "RemoteAuth issued-for-this-object"

    def batch(handler):
        if handler.headers["Authorization"] != basic:
            return handler.reply(status=401, headers={"WWW-Authenticate": "Basic"})
        action = {"href": f"https://github.com/lfs/{oid}", "header": {"Authorization": issued}}
        asked = json.loads(handler.body)
        objects = [{**item, "authenticated": True, "actions": {asked["operation"]: action}}
                   for item in asked["objects"]]
        handler.reply(json.dumps({"objects": objects}), headers=LFS)

    def storage(handler):
        if handler.headers["Authorization"] != issued:
            return handler.reply(status=403)
        handler.reply(stored.setdefault(oid, handler.body) if handler.command == "GET" else b"")
        stored.setdefault(oid, handler.body)

    for host in ("github.com", "api.github.com"):
        dns.set(host, SERVER4)
    forge.create("acme/app")
    forge.logins = {("x-access-token", TOKEN)}
    web.routes.update({"/acme/app.git/info/lfs/objects/batch": batch, f"/lfs/{oid}": storage, "/user": "{}",
                       "/acme/app.git/info/lfs/locks/verify": lambda handler: handler.reply(status=404)})
    runner.user.write("data.bin", content)
    runner.user.sandbox("""set -e; work=$PWD; cd /tmp; git lfs install --skip-repo
        git clone -q https://github.com/acme/app.git a; cd a; git lfs install --local; git lfs track '*.bin'
        cp "$work/data.bin" .; git add .; git commit -qm data; git push -q
        git clone -q https://github.com/acme/app.git ../b; cmp data.bin ../b/data.bin; gh api user""",
                        "--preset=github", env={**runner.env, **GIT_IDENTITY, "GH_TOKEN": TOKEN}, check=True)
    assert stored == {oid: content} and authorizations(web)[-1] == f"token {TOKEN}"
