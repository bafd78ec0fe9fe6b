"""HTTP/2 on intercepted hosts."""
import contextlib
import gzip
import hashlib
import json
import os
import threading

import pytest

from support.intercepted import CREDENTIAL, TOKEN, WITH_CREDENTIAL, Runner, authorizations
from testhost import wait_until
from testhost.http2 import Web2
from testhost.oauth import OAuth
from testhost.tls import Authority

RULE = {"host": "ok.test", "methods": ["GET", "POST"], "paths": ["/in/*"]}
RESTRICTED = {"network": [RULE, "no.test"], "credentials": [CREDENTIAL]}
CURL = 'curl -sS -H "Authorization: Bearer $TOKEN"'
NODE = """
const session = require("http2").connect("https://ok.test"), TOKEN = process.env.TOKEN;
const open = (path, fields = {}, options = {}) =>
    session.request({":path": path, authorization: "Bearer " + TOKEN, ...fields}, options);
const read = stream => new Promise(done => {
    const got = {body: ""};
    stream.on("response", head => got.head = head).on("trailers", fields => got.trailers = fields)
        .on("data", data => got.body += data).on("error", () => {})
        .on("close", () => done({...got, status: got.head?.[":status"], code: stream.rstCode}));
});
const ask = (...how) => read(open(...how));
const post = (path, body, fields) => read(open(path, {":method": "POST", ...fields}).end(body));
const show = value => console.log(JSON.stringify(value));
"""
# A client that sends what it is told to.
RAW = """
import h2.config, h2.connection, h2.events
context = ssl.create_default_context(cafile=os.environ["NODE_EXTRA_CA_CERTS"])
context.set_alpn_protocols(["h2"])
def connect():
    global sock, link
    sock = context.wrap_socket(socket.create_connection(("ok.test", 443)), server_hostname="ok.test")
    link = h2.connection.H2Connection(h2.config.H2Configuration(
        validate_outbound_headers=False, normalize_outbound_headers=False))
    link.initiate_connection()
def start(*more, path="/in/a", method="GET", authority="ok.test", end=True):
    number = link.get_next_available_stream_id()
    link.send_headers(number, [(":method", method), (":scheme", "https"), (":authority", authority),
                               (":path", path), *more], end)
    return number
def outcome(number):
    sock.sendall(link.data_to_send())
    while data := sock.recv(65536):
        for event in link.receive_data(data):
            if isinstance(event, h2.events.ResponseReceived) and event.stream_id == number:
                return event.headers[0][1].decode()
            if isinstance(event, h2.events.StreamReset) and event.stream_id == number:
                return "reset"
def await_close(extra=b""):
    sock.sendall(link.data_to_send() + extra)
    until(sock, b"no such mark")
def frame(kind, flags, number, payload):
    return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + number.to_bytes(4, "big") + payload
connect()
"""


@pytest.fixture
def runner(user, ca):
    return Runner(user, ca)


@pytest.fixture
def web2(ca):
    with contextlib.closing(Web2(ca)) as server:
        server.listen(443, tls=True)
        yield server


def node_argv(script):
    return "--", "node", "-e", f"{NODE}(async () => {{ {script}; session.destroy() }})()"


def node(runner, script, *flags, policy=RESTRICTED):
    return json.loads(runner.run(policy, *flags, *node_argv(script), check=True).stdout)


@pytest.mark.parametrize("server, flag, version", [("web2", "--http2", "2"), ("web2", "--http1.1", "1.1"),
                                                   ("web", "--http2", "1.1")])
def test_the_version_is_the_one_that_client_and_server_would_agree_on(runner, request, server, flag, version):
    web = request.getfixturevalue(server)
    result = runner.sh(RESTRICTED, f"{CURL} {flag} -w '%{{http_version}}' https://ok.test/in/a", check=True)
    assert (result.stdout, result.stderr) == (f"hello from ok.test\n{version}", "")
    assert authorizations(web) == [f"Bearer {TOKEN}"]


def test_large_bodies_arrive_whole_both_ways(runner, web2):
    data = os.urandom(6 << 20)
    runner.user.write("data", data)
    web2.routes["/in/echo"] = lambda stream: stream.reply(stream.body)
    result = runner.sh(RESTRICTED, f"{CURL} --data-binary @data https://ok.test/in/echo | sha256sum; "
                                   f"{CURL} --data-binary @data -o /dev/null -w '%{{http_code}}' https://ok.test/out")
    assert result.stdout.split() == [hashlib.sha256(data).hexdigest(), "-", "403"]


def test_each_stream_is_judged_and_recorded_and_a_refusal_ends_it_alone(runner, web2):
    log = runner.user.path("~/audit")
    answers = node(runner, """
        const slow = open("/in/slow", {":method": "POST"}), late = read(slow);
        const answers = await Promise.all([ask("/in/x/../a"), ask("/out"), ask("/in/a", {":method": "DELETE"}),
            ask("/in/a", {":authority": "no.test"}), ask("/in/a", {":authority": "ok.test", host: "no.test"}),
            ask("/in/a", {"x-http-method-override": "PUT"})]);
        slow.end("at last");
        show([...answers, await late])""", "--audit-log", log)
    assert [answer["status"] for answer in answers] == [200, 403, 403, 403, 403, 403, 200]
    assert "refused GET ok.test:443/out (outside the rule" in answers[1]["body"]
    assert sorted((one.path, one.body) for one in web2.requests) == [("/in/a", b""), ("/in/slow", b"at last")]
    assert len(web2.connections) == 1
    records = [record for record in map(json.loads, log.read_text().splitlines()) if record["event"] == "request"]
    assert [record["verdict"] for record in records] == ["allow"] * 2 + ["deny"] * 5


def test_an_echo_is_covered_in_heads_across_frames_and_in_trailers(runner, web2):
    def echo(stream):
        stream.send_fields({":status": 103, "link": TOKEN})
        stream.send_fields({":status": 200, "echo": TOKEN, TOKEN.lower(): "name"})
        for byte in TOKEN:
            stream.send(byte.encode())
        stream.send_fields({"late": TOKEN}, end=True)

    web2.routes["/in/echo"] = echo
    web2.routes["/in/packed"] = lambda stream: stream.reply(gzip.compress(TOKEN.encode()), 200,
                                                            {"Content-Encoding": "gzip"})
    stand_in, early, answer, packed = node(runner, """
        let early;
        const answer = await read(open("/in/echo").on("headers", head => early = head.link));
        show([TOKEN, early, answer, await ask("/in/packed")])""")
    assert early == answer["head"]["echo"] == answer["trailers"]["late"] == stand_in != TOKEN
    assert answer["body"][6:] == stand_in[6:] and stand_in.lower() in answer["head"]
    assert packed["status"] == 502 and "compressed" in packed["body"]


def test_a_stream_that_nobody_reads_holds_back_its_server_and_no_other_stream(runner, web2):
    web2.routes["/in/endless"] = lambda stream: stream.reply(bytes(64 << 20))
    web2.routes["/in/large"] = "x" * (2 << 20)
    assert node(runner, """
        const stalled = open("/in/endless").on("error", () => {});
        await new Promise(done => stalled.on("response", done));
        show((await ask("/in/large")).body.length)""") == 2 << 20
    assert 0 < web2.streams[0].sent < 2 << 20


def test_resets_pass_both_ways_with_their_codes(runner, web2):
    def break_off(stream):
        stream.send_fields({":status": 200})
        with stream.link.turn() as connection:
            connection.reset_stream(stream.number, 11)

    web2.routes["/in/broken"] = break_off
    web2.routes["/in/open"] = lambda stream: stream.send_fields({":status": 200})
    broken = node(runner, """
        const stream = open("/in/open");
        await new Promise(done => stream.on("response", done));
        stream.close(8);
        show(await ask("/in/broken"))""")
    assert (broken["status"], broken["code"], web2.streams[0].reset_code) == (200, 11, 8)


def test_an_upload_goes_on_after_its_answer(runner, web2):
    bodies = []

    def answer_first(stream):
        stream.reply("go on")
        bodies.append(b"".join(iter(stream.pieces.get, None)))

    web2.duplex["/in/early"] = answer_first
    node(runner, """
        const stream = open("/in/early", {":method": "POST"}), answer = read(stream);
        await new Promise(done => stream.on("end", done));
        stream.end("late");
        await answer;
        show(await ask("/in/a"))""")
    assert wait_until(lambda: bodies) == [b"late"]


@pytest.mark.parametrize("limit", [3, 1000])
def test_streams_run_at_once_up_to_the_lower_limit(runner, web2, limit):
    web2.max_streams, at_once = limit, min(limit, 256)
    together = threading.Barrier(at_once)
    web2.routes["/in/all"] = lambda stream: (together.wait(20), stream.reply("met"))
    assert node(runner, f"""
        await ask("/in/a");
        const answers = await Promise.all(Array.from({{length: {2 * at_once}}}, () => ask("/in/all")));
        show([session.remoteSettings.maxConcurrentStreams, ...new Set(answers.map(one => one.body))])
        """) == [at_once, "met"]


def test_a_server_that_leaves_is_heard_out_and_then_dialled_anew(runner, web2):
    def leave(stream):
        with stream.link.turn() as connection:
            stream.reply(bytes(20000))
            connection.close_connection()
            stream.link.over = True

    web2.routes["/in/last"] = leave
    result = runner.sh(RESTRICTED, f"{CURL} https://ok.test/in/last https://ok.test/in/last | wc -c")
    assert (result.stdout, result.stderr, len(web2.connections)) == ("40000\n", "", 2)


def test_an_untrusted_server_gets_nothing_and_the_client_is_told(runner, web2):
    web2.authority = Authority()
    answer = node(runner, 'show(await ask("/in/a"))')
    assert answer["status"] == 502 and "not trusted" in answer["body"] and not web2.requests


def test_a_bad_request_ends_its_stream_alone(runner, web2):
    result = runner.python(RESTRICTED, RAW + """
for more, options in [([("a", "b\\r\\nc: d")], {}), ([("transfer-encoding", "chunked")], {}),
                      ([("content-length", "5")], {}), ([("host", "ok.test"), ("host", "no.test")], {}),
                      ([], {"path": "/in/a HTTP/1.1"}), ([], {"path": "https://no.test/in/a"}),
                      ([], {"authority": "me@ok.test"}),
                      ([("a", "b" * 4000)] * 17, {}), ([("a", "b" * 4000)] * 15, {})]:
    print(outcome(start(*more, **options)))
""")
    *refused, control = result.stdout.split()
    assert len(refused) == 8 and set(refused) == {"400", "reset"} and control == "200"
    assert len(web2.requests) == 1


@pytest.mark.parametrize("script, cause", [
    ("await_close(frame(4, 0, 0, b'odd'))", "bad HTTP/2 from the client"),
    ("await_close(frame(1, 0, 1, b'\\x82') + frame(9, 0, 1, b'') * 9)", "CONTINUATION"),
    ("for _ in range(1500): link.reset_stream(start(authority='no.test'))\nawait_close()", "resets"),
])
def test_a_bad_frame_or_a_flood_ends_its_connection_alone(runner, web2, script, cause):
    result = runner.python(WITH_CREDENTIAL, f"{RAW}{script}\nconnect()\nprint(outcome(start()))")
    assert result.stdout == "200\n"
    assert cause in result.stderr and len(web2.requests) == 1


def test_trailers_after_an_answers_oversized_head_end_that_stream_alone(runner, web2):
    def oversized(stream):
        with stream.link.turn() as connection:
            connection.send_headers(stream.number, [(":status", "200"), *[("a", "b" * 4000)] * 17])
            connection._data_to_send += b"\0\0\0\1\5" + stream.number.to_bytes(4, "big")  # trailers with no field

    web2.routes["/in/large"] = oversized
    assert node(runner, 'show([(await ask("/in/large")).status, (await ask("/in/a")).status])') == [502, 200]


def test_small_requests_that_grow_when_judged_cannot_fill_the_memory(runner, web2):
    policy = {"network": [{"host": "ok.test", "push": ["docs"]}]}
    result = runner.python(policy, RAW + """
import gzip
commands = gzip.compress(b"0065%s %s refs/heads/docs" % (b"0" * 40, b"1" * 40) * 10000)
def push(rest, end):
    number = start(("content-encoding", "gzip"), method="POST", path="/a.git/git-receive-pack", end=False)
    link.send_data(number, rest, end)
    return number
print(outcome(push(gzip.compress(gzip.decompress(commands) + b"0000"), True)))
unfinished = [push(commands[:-8], False) for _ in range(15)]
print(outcome(start()))
for number in unfinished:
    with contextlib.suppress(h2.exceptions.StreamClosedError):
        link.reset_stream(number)
outcome(start())
print(outcome(start()))
""")
    assert result.stdout.split() == ["200", "503", "200"] and "32 MiB" in result.stderr


LOGIN = {"network": ["ok.test"],
         "logins": [{"name": "agent", "token_urls": ["https://ok.test/token"], "hosts": ["ok.test:443"]}]}
GRANT = """const form = fields => [String(new URLSearchParams(fields)),
                                   {"content-type": "application/x-www-form-urlencoded", authorization: undefined}];
const grant = async fields => JSON.parse((await post("/token", ...form(fields))).body);
const who = async held => (await ask("/me", {authorization: "Bearer " + held.access_token})).body;
"""


def test_calls_to_a_token_endpoint_take_turns_on_one_connection(runner, web2):
    oauth = OAuth()
    web2.routes.update({"/token": oauth.token, "/me": oauth.whoami})
    answers = node(runner, GRANT + f"""
        const first = await grant({{grant_type: "authorization_code", code: "{oauth.code()}"}});
        const later = await Promise.all([1, 2, 3].map(
            () => grant({{grant_type: "refresh_token", refresh_token: first.refresh_token}})));
        show([first, later, await who(later[2])])""", policy=LOGIN)
    assert answers[2] == "alice" and len(web2.connections) == 1
    assert not [secret for secret in oauth.issued if secret[-24:] in str(answers)]


def test_a_refresh_is_kept_although_its_stream_was_cancelled(runner, web2):
    oauth, arrived, cancelled = OAuth(), threading.Event(), threading.Event()

    def token(stream):
        if b"refresh_token" in stream.body:
            arrived.set()
            cancelled.wait(20)
        oauth.token(stream)

    web2.routes.update({"/token": token, "/me": oauth.whoami,
                        "/arrived": lambda stream: (arrived.wait(20), stream.reply()),
                        "/cancelled": lambda stream: (cancelled.set(), stream.reply())})
    assert node(runner, GRANT + f"""
        const first = await grant({{grant_type: "authorization_code", code: "{oauth.code()}"}});
        const again = {{grant_type: "refresh_token", refresh_token: first.refresh_token}}, [body, fields] = form(again);
        const stream = open("/token", {{":method": "POST", ...fields}}).end(body);
        await ask("/arrived", {{authorization: undefined}});
        await new Promise(done => stream.close(8, done));
        await ask("/cancelled", {{authorization: undefined}});
        show(await who(await grant(again)))""", policy=LOGIN) == "alice"


def test_other_logins_and_pushes_are_judged_on_each_stream(runner, web2):
    policy = {"network": [{"host": "ok.test", "push": ["docs"]}], "credentials": [CREDENTIAL]}
    result = runner.run(policy, "--", "node", "-e", NODE + """
const push = name => post("/a.git/git-receive-pack", `0065${"0".repeat(40)} ${"1".repeat(40)} refs/heads/${name}0000`);
Promise.all([ask("/", {"x-api-key": "theirs"}), ask("/", {cookie: ["a=" + TOKEN, "b=theirs"]}), push("main"),
             push("docs"), ask("/")]).then(all => { show(all.map(got => got.status)); session.close(); });
""", check=True)
    assert json.loads(result.stdout) == [403, 403, 403, 200, 200] and len(web2.requests) == 2
