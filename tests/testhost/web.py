"""A logging HTTP/1.1 and HTTPS server."""
import contextlib
import email.message
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Optional

from .tcp import TcpServer, plain


@dataclass
class Request:
    method: str
    path: str  # as sent, with any query
    headers: email.message.Message
    body: bytes
    address: str  # the one that the client dialled
    port: int
    server_name: Optional[str]  # from the TLS handshake

    @property
    def host(self):
        return self.headers["Host"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0].strip() or b"0", 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        while self.rfile.readline().strip():
            pass
        return b"".join(chunks)

    def reply(self, body=b"", status=200, headers=None):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def answer(self):
        address, port = self.connection.getsockname()[:2]
        self.body = self.read_body()
        self.server.requests.append(Request(self.command, self.path, self.headers, self.body, plain(address),
                                            port, getattr(self.connection, "server_name", None)))
        route = self.server.routes.get(self.path.split("?")[0], f"hello from {self.headers['Host']}\n")
        if callable(route):
            route(self)
        else:
            self.reply(route)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

    def log_message(self, *_):
        pass


class Web:
    """Answers "hello from HOST", unless routes[path] holds a body or a function of the Handler."""

    def __init__(self, authority):
        self.authority = authority
        self.routes = {}
        self.requests = []
        self.server_names = []
        self.servers = []

    def listen(self, port=0, tls=False, **where):
        """Opens another port, placed as for TcpServer, and returns its number."""
        self.servers.append(TcpServer(port, self.serve_tls if tls else self.serve, **where))
        return self.servers[-1].port

    @property
    def connections(self):
        return [connection for server in self.servers for connection in server.connections]

    def serve(self, sock):
        with contextlib.suppress(ValueError):
            Handler(sock, sock.getpeername(), self)

    def context(self, name):
        return self.authority.context(name)

    def serve_tls(self, sock):
        def choose_certificate(secure, name, _):
            secure.server_name = name
            self.server_names.append(name)
            if name:
                secure.context = self.context(name)

        context = self.context(plain(sock.getsockname()[0]))
        context.sni_callback = choose_certificate
        with context.wrap_socket(sock.dup(), server_side=True) as secure:
            self.serve(secure)

    def close(self):
        for server in self.servers:
            server.close()
