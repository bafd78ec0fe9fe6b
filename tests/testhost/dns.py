"""The test host's resolver, on UDP and TCP. It logs every query, and a test may change its records."""
import contextlib
import ipaddress
import socket
import struct
from collections import namedtuple

from .network import OTHER4, PRIVATE4, RESOLVER, SERVER4, SERVER6
from .tcp import TcpServer, bound_socket, in_thread

Query = namedtuple("Query", "name type transport")
TYPES = {1: "A", 5: "CNAME", 15: "MX", 16: "TXT", 28: "AAAA", 33: "SRV"}
NXDOMAIN = 3
DEFAULT_RECORDS = {
    "ok.test": [SERVER4], "*.ok.test": [SERVER4], "no.test": [OTHER4], "*.no.test": [OTHER4],
    "notok.test": [OTHER4], "v6.test": [SERVER6], "dual.test": [SERVER4, SERVER6], "private.test": [PRIVATE4],
}


def address_record(text):
    return 28 if ":" in text else 1, ipaddress.ip_address(text).packed


class Resolver:
    def __init__(self):
        self.reset()
        self.udp = bound_socket(socket.SOCK_DGRAM, RESOLVER, 53)
        self.tcp = TcpServer(53, self.serve_tcp, RESOLVER)
        in_thread(self.serve_udp)

    def reset(self):
        self.records = dict(DEFAULT_RECORDS)
        self.stalled = set()  # names that get no reply
        self.queries = []

    def set(self, name, *addresses):
        """NAME may start with "*.". Other records are pairs of a type and bytes. Answers have a TTL of 0."""
        self.records[name] = list(addresses)

    def remove(self, name):
        del self.records[name]

    @property
    def names(self):
        """Every name that was asked for."""
        return {query.name for query in self.queries.copy()}

    def lookup(self, name):
        labels = name.split(".")
        patterns = [name] + [".".join(["*", *labels[i:]]) for i in range(1, len(labels) + 1)]
        return next((self.records[pattern] for pattern in patterns if pattern in self.records), None)

    def reply(self, packet, transport):
        labels, at = [], 12
        while packet[at]:
            labels.append(packet[at + 1:at + 1 + packet[at]].decode("latin-1").lower())
            at += 1 + packet[at]
        name, (kind,) = ".".join(labels), struct.unpack_from("!H", packet, at + 1)
        self.queries.append(Query(name, TYPES.get(kind, kind), transport))
        if name in self.stalled:
            return None
        addresses = self.lookup(name)
        packed = [record if isinstance(record, tuple) else address_record(record) for record in addresses or []]
        answers = [struct.pack("!HHHIH", 0xC00C, kind, 1, 0, len(data)) + data
                   for each, data in packed if each == kind]
        cut = 0x200 if transport == "udp" and at + 5 + sum(map(len, answers)) > 512 else 0
        answers = [] if cut else answers
        header = struct.pack("!5H", 0x8580 | cut | (NXDOMAIN if addresses is None else 0), 1, len(answers), 0, 0)
        return packet[:2] + header + packet[12:at + 5] + b"".join(answers)

    def serve_udp(self):
        while True:
            packet, peer = self.udp.recvfrom(4096)
            with contextlib.suppress(IndexError, struct.error, OSError):
                if reply := self.reply(packet, "udp"):
                    self.udp.sendto(reply, peer)

    def serve_tcp(self, sock):
        with sock.makefile("rb") as stream, contextlib.suppress(IndexError, struct.error):
            while length := stream.read(2):
                if reply := self.reply(stream.read(int.from_bytes(length, "big")), "tcp"):
                    sock.sendall(struct.pack("!H", len(reply)) + reply)
