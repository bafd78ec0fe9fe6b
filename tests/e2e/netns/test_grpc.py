"""gRPC, with a credential that stays outside."""
import subprocess

import pytest

from support.intercepted import CREDENTIAL, TOKEN, Runner
from testhost import in_servers

POLICY = {"network": [{"host": "ok.test", "paths": ["/demo/*"]}], "credentials": [CREDENTIAL]}
SERVER = """
import concurrent.futures, grpc, sys, threading
left = threading.Event()
def key(context):
    return dict(context.invocation_metadata())["authorization"]
def check(request, context):
    return b"right" if key(context) == sys.argv[2] else b"wrong"
def echo(request, context):
    if request == b"packed":
        context.set_compression(grpc.Compression.Gzip)
    context.set_trailing_metadata([("late", key(context)), ("late-bin", key(context).encode())])
    return key(context).encode() * 20
def fail(request, context):
    context.abort(grpc.StatusCode.NOT_FOUND, "no " + key(context))
def chat(requests, context):
    yield from (request.upper() for request in requests)
def stay(request, context):
    context.add_callback(left.set)
    yield b"here"
    left.wait(20)
unary = grpc.unary_unary_rpc_method_handler
server = grpc.server(concurrent.futures.ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("demo", {
    "check": unary(check), "echo": unary(echo), "fail": unary(fail), "left": unary(lambda *_: b"%d" % left.wait(20)),
    "chat": grpc.stream_stream_rpc_method_handler(chat), "stay": grpc.unary_stream_rpc_method_handler(stay)})])
pem = open(sys.argv[1], "rb").read()
server.add_secure_port("[::]:443", grpc.ssl_server_credentials([(pem, pem)]))
server.start()
print(flush=True)
sys.stdin.read()
"""
CLIENT = """
import grpc, queue
channel = grpc.secure_channel("ok.test:443", grpc.ssl_channel_credentials())
KEY = {"metadata": [("authorization", TOKEN)], "timeout": 20}
def call(path, request=b"", **options):
    try:
        answer, how = channel.unary_unary(path).with_call(request, **KEY, **options)
        return answer, [value for _, value in how.trailing_metadata()]
    except grpc.RpcError as error:
        return error.code().name, error.details()
"""


@pytest.fixture
def client(user, ca):
    with in_servers():
        server = subprocess.Popen(["/usr/bin/python3", "-c", SERVER, ca.issue("ok.test"), TOKEN],
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with server:
        assert server.stdout.readline()
        yield lambda script: Runner(user, ca).python(POLICY, CLIENT + script).stdout.splitlines()
        server.kill()


def test_calls_carry_the_real_value_and_bring_back_the_stand_in(client):
    assert client("""
print(call("/demo/check")[0])
answer, (late, binary) = call("/demo/echo")
print(answer == TOKEN.encode() * 20 and late == TOKEN and binary[:-1] == TOKEN.encode()[:-1])
print(call("/demo/fail") == ("NOT_FOUND", "no " + TOKEN))
code, text = call("/other/check")
print(code, text.startswith("hedgerow: refused POST ok.test:443/other/check"))
print(call("/demo/check", bytes(100000), compression=grpc.Compression.Gzip)[0])
""") == ["b'right'", "True", "True", "PERMISSION_DENIED True", "b'right'"]


def test_streams_run_both_ways_and_can_be_cancelled(client):
    assert client("""
words = queue.SimpleQueue()
answers = channel.stream_stream("/demo/chat")(iter(words.get, None), **KEY)
for word in b"one", b"two" * 500000, b"three":
    words.put(word)
    print(next(answers) == word.upper())
words.put(None)
print(list(answers), answers.code().name)
stay = channel.unary_stream("/demo/stay")(b"", **KEY)
print(next(stay), stay.cancel(), call("/demo/left")[0])
""") == ["True", "True", "True", "[] OK", "b'here' True b'1'"]


def test_a_compressed_message_carries_no_echo(client):
    assert client("""
code, text = call("/demo/echo", b"packed")
print(code, "compressed" in text, call("/demo/check")[0])
""") == ["UNAVAILABLE True b'right'"]
