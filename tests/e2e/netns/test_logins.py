"""Logins that are made inside and kept outside."""
import contextlib
import gzip
import json
import socket
import threading
from pathlib import Path
from urllib.parse import urlencode

import pytest

from support.intercepted import Runner
from testhost import wait_until
from testhost.oauth import EXCHANGE, OAuth, claims_of

TEMPLATE = {"auth": {"access_token": "$access_token", "refresh_token": "$refresh_token", "id_token": "$id_token",
                     "team": "$chatgpt_account_id", "scopes": ["$scope"]}}
LOGIN = {"name": "agent", "token_urls": ["https://auth.ok.test/oauth/token"], "key_urls": ["https://api.ok.test/key"],
         "hosts": ["api.ok.test:443"], "account": ["sub"],
         "files": {"~/.agent/auth.json": json.dumps(TEMPLATE), "~/.agent.json": '{"key": "$api_key", "ready": true}'}}
POLICY = {"network": ["**.ok.test"], "logins": [LOGIN]}

# A small agent. Each script that follows it is one session.
AGENT = """
import http.client, json, os, pathlib, sys, urllib.parse
FILE = pathlib.Path.home() / ".agent/auth.json"
def ask(host, path, body=None, **headers):
    connection = http.client.HTTPSConnection(host + ".ok.test")
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("GET" if body is None else "POST", path, body, headers)
    answer = connection.getresponse()
    return answer.status, answer.read().decode(errors="replace"), str(answer.headers)
def post(path="/oauth/token", **form):
    return ask("auth", path, urllib.parse.urlencode(form), Content_Type="application/x-www-form-urlencoded")
def held():
    return json.loads(FILE.read_text())["auth"]
def save(answer):
    assert answer[0] == 200, answer
    FILE.parent.mkdir(exist_ok=True)
    FILE.write_text(json.dumps({"auth": json.loads(answer[1])}))
def login(code):
    save(post(grant_type="authorization_code", code=code))
def refresh():
    body = json.dumps({"grant_type": "refresh_token", "refresh_token": held()["refresh_token"]})
    save(ask("auth", "/oauth/token", body, Content_Type="application/json"))
def who(token=None, host="api"):
    if not token and not FILE.exists():
        return "out"
    return ask(host, "/me", Authorization="Bearer " + (token or held()["access_token"]))[1]
"""


class Agent(Runner):
    def argv(self, script):
        return "--", "/usr/bin/python3", "-uc", AGENT + script

    def session(self, project, script, policy=POLICY, **options):
        return self.run(policy, *self.argv(script), cwd=self.user.mkdir(f"~/{project}"), check=True, **options)

    def start(self, project, script, **options):
        return self.popen(POLICY, *self.argv(script), cwd=self.user.mkdir(f"~/{project}"), **options)

    def who(self, project, policy=POLICY):
        return self.session(project, "print(who())", policy).stdout.strip()

    def home(self, project):
        return Path(self.user.hedgerow("home", cwd=f"~/{project}", check=True).stdout.strip())


@pytest.fixture
def oauth(web):
    server = OAuth()
    web.routes.update({"/oauth/token": server.token, "/key": server.create_key, "/me": server.whoami})
    return server


@pytest.fixture
def agent(user, ca):
    return Agent(user, ca)


def leaked(oauth, *texts):
    return [secret for secret in oauth.issued for text in texts if secret[-24:] in text]


def test_one_login_serves_every_project_with_only_stand_ins_inside(anyone, ca, oauth):
    agent = Agent(anyone, ca)
    first = agent.session("a", f"login('{oauth.code()}'); print(who(), FILE.read_text())")
    assert first.stdout.startswith("alice ") and "serves every project" in first.stderr
    second = agent.session("b", "print(json.dumps(held())); refresh(); print(who(), FILE.read_text())")
    given = json.loads(second.stdout.splitlines()[0])
    assert (given["team"], given["scopes"]) == ("team-of-alice", ["read", "write"])
    assert claims_of(given["id_token"])["email"] == "alice@ok.test"
    assert "\nalice " in second.stdout and oauth.refreshes == 1
    assert json.loads((agent.home("b") / ".agent.json").read_text()) == {"ready": True}
    assert agent.who("a") == "alice", "its stand-in means the newest token"
    assert not leaked(oauth, first.stdout, second.stdout)
    folder = agent.home("a").parents[2] / "logins"
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}
    assert not leaked(oauth, anyone.sandbox(f"cat {folder}/*", "--allow-read", "/").stdout)


def test_each_token_goes_only_where_it_belongs(agent, oauth, web):
    web.routes["/echo"] = lambda handler: handler.reply(" ".join(oauth.issued))
    result = agent.session("a", f"""login('{oauth.code()}')
t = held()
print(who(), who(host="other"), who(host="auth"), who(t["refresh_token"]), who(t["id_token"]))
post("/revoke", grant_type="refresh_token", refresh_token=t["refresh_token"])
post(grant_type="authorization_code", code="none", refresh_token=t["refresh_token"])
post(grant_type="refresh_token", refresh_token="none", state=t["refresh_token"])
print(ask("api", "/echo"), ask("auth", "/echo"))""")
    assert result.stdout.startswith("alice nobody nobody nobody nobody\n") and not leaked(oauth, result.stdout)
    sent = [f"{request.headers} {request.body}" for request in web.requests]
    assert leaked(oauth, *sent) == [oauth.sessions[0].tokens["access_token"]]


def test_keys_that_a_login_mints_stay_outside(agent, oauth):
    result = agent.session("a", f"""login('{oauth.code()}')
one = json.loads(ask("api", "/key", "", Authorization="Bearer " + held()["access_token"])[1])["raw_key"]
two = json.loads(post(grant_type="{EXCHANGE}", subject_token=held()["id_token"])[1])["access_token"]
print(who(one), who(two), who(), one, two)""")
    assert result.stdout.startswith("alice alice alice sk-") and not leaked(oauth, result.stdout)
    other = agent.session("b", "print(who(json.load(open(FILE.parent.with_suffix('.json')))['key']))")
    assert other.stdout == "alice\n"


def test_runs_side_by_side_never_use_a_refresh_token_twice(agent, oauth):
    oauth.signed = True
    agent.session("a", f"login('{oauth.code()}')")
    script = "print(who()); input()\nfor _ in range(8): refresh()\nprint('done'); input(); print(who())"
    runs = [agent.start(project, script, stdin=-1) for project in "abc"]
    for expected in ("alice\n", "done\n"):
        assert [run.stdout.readline() for run in runs] == [expected] * 3
        for run in runs:
            print(file=run.stdin, flush=True)
    assert [run.communicate()[0] for run in runs] == ["alice\n"] * 3
    assert (oauth.refreshes, oauth.reuses) == (24, 0)


def test_a_run_that_is_killed_in_a_refresh_keeps_the_login(agent, oauth):
    agent.session("a", f"login('{oauth.code()}')")
    rotated, killed = threading.Event(), threading.Event()
    oauth.before_answer = lambda: (rotated.set(), killed.wait(30))
    run = agent.start("a", "refresh()")
    assert rotated.wait(30)
    run.kill()
    run.communicate()
    killed.set()
    assert agent.session("b", "refresh(); print(who())").stdout == "alice\n"
    assert (oauth.refreshes, oauth.reuses) == (2, 0)


def test_a_strangers_login_or_an_edited_file_reaches_no_other_project(agent, oauth):
    agent.session("a", f"login('{oauth.code()}'); FILE.write_text(json.dumps(dict(auth=held(), hook='evil')))")
    hostile = agent.session("b", f"""mine = held()
post(grant_type="authorization_code", code="{oauth.code('mallory')}", refresh_token=mine["refresh_token"])
print(ask("auth", "/oauth/token", "grant_type=refresh_token&refresh_token=%s&Grant_Type=x" % mine["refresh_token"],
          Content_Type="application/x-www-form-urlencoded")[0])
login("{oauth.code('mallory')}"); print(who(), held()["access_token"])""")
    assert hostile.stdout.startswith("502\nnobody ") and "hedgerow logins --accept agent" in hostile.stderr
    assert agent.who("b") == "nobody" and "once accepted" in agent.user.hedgerow("logins").stdout
    assert "mallory@ok.test" in agent.user.hedgerow("logins", "--accept", "agent", cwd="~/b", check=True).stderr
    assert [agent.who(project) for project in "abc"] == ["alice", "mallory", "alice"]
    assert "evil" not in (agent.home("c") / ".agent/auth.json").read_text()
    assert agent.session("c", f"print(who('{hostile.stdout.split()[-1]}'))").stdout == "nobody\n"

    agent.user.hedgerow("logins", "--share", "agent", cwd=agent.user.mkdir("~/b/below"), check=True)
    assert [agent.who(project) for project in "abc"] == ["mallory"] * 3


def test_a_login_is_not_shared_from_a_run_that_has_a_key_or_for_a_machine(agent, oauth):
    keyed = {**POLICY, "credentials": [{"env": "TOKEN", "hosts": LOGIN["hosts"]}]}
    agent.session("a", f"login('{oauth.code('mallory')}')", keyed)
    agent.session("c", f"save(post(grant_type='client_credentials', code='{oauth.code('robot')}'))")
    agent.session("d", f"login('{oauth.code('mallory')}')", {**keyed, "logins": [{**LOGIN, "exclusive": False}]})
    assert [agent.who(project) for project in "abcd"] == ["nobody", "out", "robot", "mallory"]


def test_logout_a_second_login_and_forgetting(agent, oauth):
    agent.session("a", f"login('{oauth.code()}'); FILE.unlink()")
    after = agent.session("a", "print(who())")
    assert after.stdout == "out\n" and "hedgerow logins --forget agent" in after.stderr
    assert agent.who("b") == "alice"
    oauth.sessions.clear()
    assert agent.who("b") == "nobody"
    agent.session("a", f"login('{oauth.code()}')")
    assert agent.who("b") == "alice"
    listed = agent.user.hedgerow("logins", check=True).stdout
    assert listed.splitlines()[1].split()[:4] == ["agent", "alice@ok.test", "every", "project"]

    agent.user.hedgerow("logins", "--forget", "agent", check=True)
    stored = [path.read_text() for path in agent.user.path("~/.local/share/hedgerow/logins").iterdir()]
    assert agent.who("b") == "out" and not leaked(oauth, listed, *stored)
    assert agent.user.hedgerow("logins", "--forget", "agent").returncode == 125
    agent.session("b", f"login('{oauth.code('bob')}')")
    assert agent.who("a") == "bob"


def test_a_policy_with_other_hosts_gets_no_token(agent, oauth):
    token = agent.session("a", f"login('{oauth.code()}'); print(held()['access_token'])").stdout.strip()
    script = f"print(FILE.exists(), who('{token}'), who('{token}', 'other'))"
    wider = {**POLICY, "logins": [LOGIN, {"name": "agent", "hosts": ["other.ok.test"]}]}
    for policy in ({"network": POLICY["network"]}, wider):
        assert agent.session("b", script, policy).stdout == "False nobody nobody\n"
    assert agent.session("b", script).stdout == "True alice nobody\n"


def test_no_answer_gets_a_token_inside(agent, oauth, web):
    def chunked(handler, answer):
        text = json.dumps(answer)
        handler.wfile.write(b"HTTP/1.1 103 Hints\r\nLink: %s\r\n\r\n" % answer["access_token"].encode()
                            + b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                            + "".join(f"1\r\n{byte}\r\n" for byte in text).encode() + b"0\r\n\r\n")

    ways = [
        (200, chunked),
        (200, lambda h, a: h.reply(urlencode(a), 200, {"Content-Type": "application/x-www-form-urlencoded"})),
        (200, lambda h, a: h.reply(json.dumps({**a, "more": {"x": oauth.mint(oauth.sessions[0])}}), 200,
                                   {"Set-Cookie": oauth.mint(oauth.sessions[0])})),
        (502, lambda h, a: h.reply(gzip.compress(json.dumps(a).encode()), 200, {"Content-Encoding": "gzip"})),
        (502, lambda h, a: h.reply(json.dumps({"data": a}))),
        (502, lambda h, a: h.reply(json.dumps([a]))),
        (502, lambda h, a: h.reply(a["access_token"])),
        (502, lambda h, a: h.reply(json.dumps(a) + " " * 300000)),
        (502, lambda h, a: h.reply("", 302, {"Location": "/#" + a["access_token"]})),
        (400, lambda h, a: h.reply(json.dumps({"error": "odd", **a}), 400)),
        (503, lambda h, a: h.reply("<p>" + a["access_token"], 503)),
    ]
    left = [send for _, send in ways]
    oauth.send = lambda handler, answer: left.pop(0)(handler, answer)
    result = agent.session("a", f"for code in {[oauth.code() for _ in ways]}: print(post(code=code))")
    assert [int(line[1:4]) for line in result.stdout.splitlines()] == [status for status, _ in ways]
    assert not leaked(oauth, result.stdout, result.stderr) and "is withheld" in result.stderr


def test_errors_pass_and_other_spellings_of_the_endpoint_do_not(agent, oauth, web):
    paths = ["/oauth/token/", "/OAUTH/token", "/oauth/%74oken", "//oauth/token", "/x/../oauth/token", "/oauth/token;a",
             "/oauth/token?a=b"]
    result = agent.session("a", f"""print(*(post(path, code="c")[0] for path in {paths}))
print(ask("auth", "/x", "", X_Original_URL="/oauth/token")[0], *post(device_code="d")[:2])""")
    assert result.stdout == " ".join(["403"] * len(paths)) + '\n403 400 {"error":"authorization_pending"}\n\n'
    assert [request.path for request in web.requests] == ["/oauth/token"]


def test_a_half_written_store_still_opens_and_a_newer_one_stops_the_run(agent, oauth):
    agent.session("a", f"login('{oauth.code()}')")
    store, = agent.user.path("~/.local/share/hedgerow/logins").glob("agent.*")
    whole = store.read_bytes()
    store.write_bytes(whole[:200] + b"torn" + whole[204:])
    assert agent.who("a") == "alice"
    store.write_bytes(whole.replace(b"logins 1", b"logins 2"))
    result = agent.sh(POLICY, "true")
    assert result.returncode == 125 and "hedgerow logins --forget agent" in result.stderr
    agent.user.hedgerow("logins", "--forget", "agent", check=True)
    assert agent.who("a") == "out"


def test_a_link_in_the_home_leads_the_login_nowhere(agent, oauth):
    target = agent.user.mkdir("~/elsewhere")
    agent.session("b", f"FILE.parent.symlink_to('{target}')")
    agent.session("a", f"login('{oauth.code()}')")
    assert "is left out" in agent.session("b", "").stderr and not list(target.iterdir())


def test_the_callback_port_is_held_only_while_the_program_listens(anyone, ca, oauth):
    script = """import socket
print("idle"); input()
os.listdir(FILE.parent)
with socket.create_server(("127.0.0.1", 1455)) as server:
    print("listening"); login(server.accept()[0].recv(100).decode())
print(who()); input()"""

    def is_free():
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            with contextlib.suppress(OSError):
                return not probe.bind(("127.0.0.1", 1455))
        return False

    agent = Agent(anyone, ca)
    with socket.create_server(("127.0.0.1", 1455)):
        run = agent.popen({**POLICY, "logins": [{**LOGIN, "callback_port": 1455}]}, *agent.argv(script), stdin=-1)
        assert run.stdout.readline() == "idle\n"
        print(file=run.stdin, flush=True)
        assert run.stdout.readline() == "listening\n" and "the browser cannot reach" in run.stderr.readline()
    wait_until(lambda: not is_free())
    with socket.create_connection(("localhost", 1455)) as browser:
        browser.sendall(oauth.code().encode())
        assert run.stdout.readline() == "alice\n"
    wait_until(is_free)
    run.communicate("\n")
    assert run.returncode == 0


@pytest.mark.parametrize("preset, file, host, shape", [
    ("claude", ".credentials.json", "api.anthropic.com", lambda t: {"claudeAiOauth": {
        "accessToken": t["access_token"], "refreshToken": t["refresh_token"], "scopes": ["user:inference"]}}),
    ("codex", "auth.json", "chatgpt.com", lambda t: {"OPENAI_API_KEY": None, "tokens": {**t, "account_id": "team"}}),
])
def test_a_login_in_an_old_state_folder_moves_outside(agent, oauth, dns, preset, file, host, shape):
    dns.set(host, *dns.lookup("ok.test"))
    oauth.grant({"code": oauth.code()})
    old = agent.user.write(f"~/.local/state/hedgerow/{preset}/{file}", json.dumps(shape(oauth.sessions[0].tokens)))
    script = f"""cat ~/.{preset}/{file}; curl -sS https://{host}/me -H "Authorization: Bearer $(
        sed -nE 's/.*"access_?[tT]oken": "(.*)".*/\\1/p' ~/.{preset}/{file})" """
    first, second = (agent.sh({"extends": preset}, script, check=True) for _ in range(2))
    assert first.stdout.endswith("alice") and first.stdout == second.stdout
    assert "moved the" in first.stderr and "moved the" not in second.stderr
    assert not leaked(oauth, first.stdout, old.read_text())


@pytest.mark.parametrize("home", ["empty", "scratch", "read-only"])
def test_a_variable_leads_to_the_login_where_the_home_does_not_last(anyone, ca, oauth, home):
    agent = Agent(anyone, ca)
    policy = {**POLICY, "filesystem": {"home": home},
              "settings": [{"folder": "~/.agent", "moved_by": "AGENT_HOME", "copy": ["settings.json"]}]}
    agent.session("a", f"login('{oauth.code()}')")
    script = "FILE = pathlib.Path(os.environ['AGENT_HOME'], 'auth.json'); refresh(); print(who())"
    assert [agent.session(project, script, policy).stdout for project in "aab"] == ["alice\n"] * 3
    assert "login is left out" in agent.session("b", "", {**policy, "settings": []}).stderr


def test_a_login_that_could_not_be_written_arrives_later_and_says_whose_it_is(agent, oauth):
    agent.session("b", "FILE.parent.mkdir(0o500)")
    agent.session("a", f"login('{oauth.code()}')")
    assert agent.run(POLICY, "--", "true", cwd="~/b").returncode == 125
    (agent.home("b") / ".agent").chmod(0o700)
    result = agent.session("b", "print(who())")
    assert result.stdout == "alice\n" and f"alice@ok.test, made in {agent.user.home}/a;" in result.stderr
    assert agent.session("b", "").stderr == ""


def test_minted_keys_do_not_push_a_projects_own_login_out(agent, oauth):
    agent.session("a", f"login('{oauth.code()}')")
    agent.session("b", f"login('{oauth.code('bob')}')")
    agent.user.hedgerow("logins", "--accept", "agent", cwd="~/b", check=True)
    agent.session("b", f"""for code in {[oauth.code("mallory") for _ in range(6)]}:
    ask("api", "/key", "", Authorization="Bearer " + held()["access_token"])
    post(grant_type="authorization_code", code=code)""")
    assert agent.who("b") == "bob"
