"""Streams through the forwarder: whole, in order, and under load."""
import hashlib
import random
import socket
import struct
import threading
import time

import pytest

from support.inside import Inside, allow
from testhost import BLACKHOLE4, wait_until

PAYLOAD = random.Random(1).randbytes(20 << 20)
DIGEST = hashlib.sha256(PAYLOAD).hexdigest()

# Holds connections without a thread for each.
SINK = """
import resource, selectors, socket
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
listener, selector = socket.create_server(("", 7000), backlog=4096), selectors.DefaultSelector()
selector.register(listener, selectors.EVENT_READ)
while True:
    for key, _ in selector.select():
        try:
            if key.fileobj is listener:
                selector.register(listener.accept()[0], selectors.EVENT_READ)
            elif not key.fileobj.send(key.fileobj.recv(99)):
                raise ConnectionError
        except ConnectionError:
            selector.unregister(key.fileobj).fileobj.close()
"""


def read_all(sock):
    return b"".join(iter(lambda: sock.recv(1 << 16), b""))


def reset_on_close(sock):
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


@pytest.fixture
def box(user):
    return Inside(user, *allow("**.ok.test"))


@pytest.fixture
def sink(service):
    service.serve("/usr/bin/python3", "-c", SINK, port=7000)


def test_a_slow_reader_gets_every_byte(box, tcp_server):
    port = tcp_server(handler=lambda sock: sock.sendall(PAYLOAD)).port
    before = box.memory_kib()
    box(f"import hashlib\nsock = dial('ok.test', {port})\ndigest = hashlib.sha256(sock.recv(1))\nNone")
    wait_until(lambda: "pipe" in box.descriptors(), what="bytes in flight")
    assert box.memory_kib() - before < 512
    assert box("""
        while data := sock.recv(1 << 16):
            digest.update(data)
            time.sleep(0.001)
        digest.hexdigest()""") == DIGEST
    wait_until(lambda: "pipe" not in box.descriptors(), what="the pipe to be closed")


def test_more_stalled_streams_than_pipes_all_arrive_and_block_no_other(box, tcp_server):
    bulk, echo = tcp_server(handler=lambda sock: sock.sendall(PAYLOAD[:8 << 20])).port, tcp_server().port
    box(f"import hashlib\nsocks = [dial('ok.test', {bulk}) for _ in range(20)]\nNone")
    wait_until(lambda: box.descriptors().count("pipe") == 32, what="every pipe to be lent")
    assert box(f"echoed(dial('ok.test', {echo}))")
    digests = box("[hashlib.sha256(read_all(sock).encode('latin-1')).hexdigest() for sock in socks[::-1]]")
    assert digests == [hashlib.sha256(PAYLOAD[:8 << 20]).hexdigest()] * 20


def test_an_answer_arrives_after_a_half_close(box, tcp_server):
    port = tcp_server(handler=lambda sock: (data := read_all(sock), time.sleep(3), sock.sendall(data))).port
    expected = box.descriptors().count("socket") + 1  # the port's listener
    assert box(f"exchange('ok.test', {port}, b'late')") == "late"
    wait_until(lambda: box.descriptors().count("socket") == expected, what="the sockets to be closed")


def test_a_servers_half_close_leaves_the_other_way_open(box, tcp_server):
    got = []
    port = tcp_server(handler=lambda sock: (sock.shutdown(socket.SHUT_WR), got.append(read_all(sock)))).port
    assert box(f"sock = dial('ok.test', {port})\nread_all(sock)") == ""
    box("sock.sendall(b'after'), sock.close()")
    assert wait_until(lambda: got) == [b"after"]


def test_a_reset_arrives_as_one_after_the_last_words(box, tcp_server):
    port = tcp_server(handler=lambda sock: (sock.recv(9), sock.sendall(b"sorry"), reset_on_close(sock))).port
    assert box(f"""
        sock = dial("ok.test", {port})
        sock.sendall(b"x\\n")
        [sock.recv(9).decode(), outcome(sock.recv, 9)]""") == ["sorry", "ECONNRESET"]


def test_an_urgent_byte_stalls_nothing(box, tcp_server):
    port = tcp_server(handler=lambda sock: sock.sendall(b"%d" % len(read_all(sock)))).port
    assert box(f"""
        sock = dial("ok.test", {port})
        sock.sendall(bytes(100000)), sock.send(b"!", socket.MSG_OOB), sock.sendall(bytes(100000))
        sock.shutdown(socket.SHUT_WR)
        read_all(sock)""") == "200001"


@pytest.mark.parametrize("size", [5, 2 << 20])
def test_what_a_command_sent_just_before_its_end_is_delivered(user, tcp_server, size):
    got = []
    port = tcp_server(handler=lambda sock: (time.sleep(0.2), got.append(read_all(sock)))).port
    user.write("data", bytes(size))
    user.hedgerow("run", *allow("ok.test"), "--", "bash", "-c", f"cat data > /dev/tcp/ok.test/{port}", check=True)
    assert wait_until(lambda: got) == [bytes(size)]


def test_a_quiet_stream_outlasts_aborts_and_costs_no_cpu(box, tcp_server, sink):
    wake = threading.Event()
    port = tcp_server(handler=lambda sock: (sock.sendall(b"1"), wake.wait(90), sock.sendall(b"2"))).port
    assert box(f"stream = dial('ok.test', {port})\nstream.recv(9).decode()") == "1"
    expected = box.descriptors().count("socket") + 1  # the second port's listener
    box("""
        for n in range(200):
            with dial("ok.test", 7000) as sock:
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                n % 2 and echoed(sock)
        None""")

    def sleeps_through_a_while():
        before = [box.status(role)["voluntary_ctxt_switches"] for role in ("relay", "broker")]
        time.sleep(1.2)
        after = [box.status(role) for role in ("relay", "broker")]
        return [(status["State"][0], status["voluntary_ctxt_switches"]) for status in after] == [
            ("S", count) for count in before]

    wait_until(sleeps_through_a_while)
    assert box.descriptors().count("socket") == expected
    wake.set()
    assert box("stream.recv(9).decode()") == "2"


def test_5000_connections_are_held_in_10_mib_with_no_pipe(box, sink):
    assert box("""
        address = socket.gethostbyname("ok.test")
        socks = [dial(address, 7000) for _ in range(5000)]
        sum(map(echoed, socks))""") == 5000
    assert box.memory_kib() < 10 << 10 and "pipe" not in box.descriptors()
    assert box("sum(map(echoed, socks))") == 5000


def test_running_out_of_descriptors_refuses_only_new_connections(user, sink):
    box = Inside(user, *allow("ok.test"), launcher=["prlimit", "--nofile=128"])
    held, refused = box("""
        socks = []
        def one_more():
            sock = dial("ok.test", 7000)
            return echoed(sock) and socks.append(sock)
        failures = [outcome(one_more) for _ in range(80)]
        [len(socks), sorted(set(filter(None, failures)))]""")
    assert 40 < held < 64 and set(refused) <= {"ECONNREFUSED", "ECONNRESET", "EPIPE"}
    assert box("outcome(lambda: echoed(dial('ok.test', 7001)))") in ("ECONNREFUSED", "ECONNRESET")
    assert box("all(map(echoed, socks)) and echoed(socks[0], bytes(50))")
    box("socks.clear()")
    wait_until(lambda: box("outcome(one_more)") is None)
    assert "out of descriptors" in box.finish()[0]


def test_a_stalled_resolver_or_server_blocks_no_other_connection(box, dns, tcp_server):
    port = tcp_server().port
    dns.stalled |= {f"{n}.ok.test" for n in range(50)}
    dns.set("silent.ok.test", BLACKHOLE4)
    box(f"for n in [*range(50), 'silent']: begin(f'{{n}}.ok.test', {port})\nNone")
    wait_until(lambda: dns.stalled <= dns.names)
    assert box(f"sock = dial('ok.test', {port})\nsock.settimeout(4)\nechoed(sock)")


def test_more_names_at_once_than_lookups_all_connect(box, sink):
    assert box("socks = [dial(f'{n}.ok.test', 7000) for n in range(400)]\nsum(map(echoed, socks))") == 400


def test_100_sandboxes_at_once_all_get_their_network(user, sink):
    script = "exec 3<>/dev/tcp/ok.test/7000; echo hi >&3; read -r word <&3; echo $word; read -r _ || :"
    runs = [user.popen("hedgerow", "run", *allow("ok.test"), "--", "bash", "-c", script, stdin=-1)
            for _ in range(100)]
    assert [run.stdout.readline() for run in runs] == ["hi\n"] * 100
    assert [run.communicate(timeout=60) for run in runs] == [("", "")] * 100
