"""A logging TCP server, in threads of the test process."""
import contextlib
import socket
import threading
from dataclasses import dataclass

from .network import in_servers


@dataclass
class Connection:
    address: str  # the one that the client dialled
    port: int
    peer: str
    received: bytes = b""  # kept by the default handler


def plain(address):
    return address.removeprefix("::ffff:")


def bound_socket(kind, address, port, on_host=False):
    with contextlib.nullcontext() if on_host else in_servers():
        sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    sock.bind((address, port))
    return sock


def in_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


class TcpServer:
    """Calls HANDLER(socket) in a thread for each client, then closes the socket. Without one, it echoes.

    It listens on every address of the servers' namespace unless told otherwise; ON_HOST puts it in the
    launcher's namespace instead. Port 0 picks a free one.
    """

    def __init__(self, port=0, handler=None, address="::", on_host=False):
        self.handler = handler
        self.connections = []
        self.open = set()
        self.listener = bound_socket(socket.SOCK_STREAM, address, port, on_host)
        self.listener.listen(4096)
        self.port = self.listener.getsockname()[1]
        self.acceptor = in_thread(self.accept)

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                sock, peer = self.listener.accept()
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection = Connection(plain(sock.getsockname()[0]), self.port, plain(peer[0]))
                self.connections.append(connection)
                self.open.add(sock)
                in_thread(self.serve, sock, connection)

    def serve(self, sock, connection):
        with sock, contextlib.suppress(OSError):
            if self.handler:
                self.handler(sock)
            else:
                self.echo(sock, connection)
        self.open.discard(sock)

    @staticmethod
    def echo(sock, connection):
        while data := sock.recv(65536):
            connection.received += data[:max(0, 2**20 - len(connection.received))]
            sock.sendall(data)

    def close(self):
        # Unlike close, shutdown wakes a thread that is blocked on the socket.
        for sock in [self.listener, *self.open.copy()]:
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
        self.acceptor.join()
        self.listener.close()
