"""A sandbox that runs Python for the test, step by step, so that the test can act on the host in between."""
import json
import os
import select
import textwrap
from pathlib import Path
from subprocess import PIPE

from testhost import processes, sanitized

PYTHON = "/usr/bin/python3"
GATEWAY = "198.18.0.1"

PRELUDE = r'''
import errno, json, os, resource, socket, ssl, struct, sys, threading, time
socket.setdefaulttimeout(20)
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

def dial(host, port):
    return socket.create_connection((host, port))

def read_all(sock):
    return b"".join(iter(lambda: sock.recv(1 << 16), b"")).decode("latin-1")

def outcome(function, *arguments):
    """What FUNCTION returns, or the name of its failure."""
    try:
        return function(*arguments)
    except socket.gaierror:
        return "no name"
    except OSError as fault:
        return errno.errorcode.get(fault.errno, "timed out")

def begin(host, port):
    """Dials in the background."""
    threading.Thread(target=outcome, args=[dial, host, port], daemon=True).start()

def exchange(host, port, data):
    with dial(host, port) as sock:
        sock.sendall(data)
        sock.shutdown(socket.SHUT_WR)
        return read_all(sock)

def get(host, port=80, named=None):
    """The body of a page, or the name of the failure."""
    def fetch():
        with dial(host, port) as sock:
            name = named or (f"[{host}]" if ":" in host else host)
            sock.sendall(f"GET / HTTP/1.1\r\nHost: {name}\r\nConnection: close\r\n\r\n".encode())
            return read_all(sock).partition("\r\n\r\n")[2].strip()
    return outcome(fetch)

def echoed(sock, data=b"x\n"):
    sock.sendall(data)
    return sock.recv(len(data)) == data

def question(name, kind=1):
    labels = name if isinstance(name, list) else name.encode().split(b".")
    return (struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + b"".join(bytes([len(x)]) + x for x in labels)
            + struct.pack("!BHH", 0, kind, 1))

def verdict(answer):
    return [answer[3] & 15, answer[7]]

def query(name, kind=1, server="198.18.0.1"):
    """The response code and the number of records."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        sock.sendto(question(name, kind), (server, 53))
        return verdict(sock.recv(4096))

print("null", flush=True)
for line in sys.stdin:
    *statements, last = json.loads(line).split("\n")
    exec("\n".join(statements))
    print(json.dumps(eval(last)), flush=True)
'''


class Inside:
    """Call it with Python code, and get the value of the last line. LAUNCHER goes before `hedgerow`."""

    def __init__(self, user, *flags, launcher=(), **options):
        self.process = user.popen(*launcher, "hedgerow", "run", *flags, "--", PYTHON, "-ISc", PRELUDE,
                                  stdin=PIPE, **options)
        self.answer()

    def answer(self):
        assert select.select([self.process.stdout], [], [], 90)[0], "the sandbox gave no answer"
        line = self.process.stdout.readline()
        assert line, f"the sandbox ended: {self.process.stderr.read()}"
        return json.loads(line)

    def __call__(self, code):
        print(json.dumps(textwrap.dedent(code).strip()), file=self.process.stdin, flush=True)
        return self.answer()

    def get(self, *arguments):
        return self(f"get(*{arguments!r})")

    def finish(self):
        """Ends the command, and returns hedgerow's lines without their prefix."""
        stderr = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, stderr
        return [line.removeprefix("hedgerow: ") for line in stderr.splitlines()]

    def pid(self, role="relay"):
        """Of the network's "relay", "broker" or "socket", or the sandbox's "init"."""
        (found,) = [each.pid for each in processes(self.process.pid) if each.name == f"hedgerow-{role}"]
        return found

    def descriptors(self):
        """The kinds of the forwarder's open files, such as "socket" and "pipe"."""
        kinds = []
        for link in Path(f"/proc/{self.pid()}/fd").iterdir():
            try:
                kinds.append(os.readlink(link).partition(":")[0])
            except FileNotFoundError:
                pass
        return kinds

    def status(self, role="relay"):
        lines = Path(f"/proc/{self.pid(role)}/status").read_text().splitlines()
        return {key: value.split() for key, _, value in (line.partition(":") for line in lines)}

    def memory_kib(self):
        """The forwarder's own memory; under ASan, whose bookkeeping would drown it, 0."""
        return 0 if sanitized() else int(self.status()["RssAnon"][0])


def allow(*rules):
    return [word for rule in rules for word in ("--allow", rule)]


def records(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]
