"""Web, for a server that prefers HTTP/2. Routes are the same, and each stream has a thread."""
import contextlib
import email.message
import io
import queue
import select
import socket
import ssl
import threading

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import h2.settings

from .tcp import in_thread, plain
from .web import Request, Web


class Stream:
    """Has what routes use of web.Handler, and can also answer piece by piece."""

    def __init__(self, link, number, fields):
        self.link, self.number, self.headers = link, number, email.message.Message()
        for name, value in fields:
            self.headers[name.replace(":authority", "Host")] = value
        self.command, self.path = self.headers[":method"], self.headers[":path"]
        self.pieces, self.body = queue.SimpleQueue(), b""
        self.sent = self.received = 0
        self.reset_code = None

    def answer(self, web, sock):
        address, port = sock.getsockname()[:2]
        request = Request(self.command, self.path, self.headers, b"", plain(address), port, sock.server_name)
        web.requests.append(request)
        web.streams.append(self)
        path = self.path.split("?")[0]
        if path not in web.duplex:
            request.body = self.body = b"".join(iter(self.pieces.get, None))
        route = web.duplex.get(path) or web.routes.get(path, f"hello from {self.headers['Host']}\n")
        with contextlib.suppress(h2.exceptions.ProtocolError, OSError):
            route(self) if callable(route) else self.reply(route)

    def send_fields(self, fields, end=False):
        with self.link.turn() as connection:
            connection.send_headers(self.number, [(name, str(value)) for name, value in fields.items()], end)

    def send(self, data, end=False):
        unsent = io.BytesIO(data)
        while unsent.tell() < len(data):
            with self.link.turn() as connection:
                self.link.changed.wait_for(lambda: self.link.over or self.reset_code is not None
                                           or connection.local_flow_control_window(self.number) > 0)
                if self.link.over:
                    return
                piece = unsent.read(min(connection.local_flow_control_window(self.number), 16384))
                connection.send_data(self.number, piece)
                self.sent += len(piece)
        if end:
            with self.link.turn() as connection:
                connection.end_stream(self.number)

    def reply(self, body=b"", status=200, headers=None):
        body = body.encode() if isinstance(body, str) else body
        self.send_fields({":status": status, "Content-Length": len(body), **(headers or {})})
        self.send(b"" if self.command == "HEAD" else body, end=True)


class Link:
    """Only `serve` touches the socket, since TLS takes one thread at a time."""

    def __init__(self, max_streams):
        self.connection = h2.connection.H2Connection(h2.config.H2Configuration(False, "latin-1"))
        self.connection.local_settings = h2.settings.Settings(
            False, {h2.settings.SettingCodes.MAX_CONCURRENT_STREAMS: max_streams})
        self.connection.initiate_connection()
        self.changed = threading.Condition()
        self.bell, self.knocker = socket.socketpair()
        self.knocker.setblocking(False)
        self.streams, self.over = {}, False

    @contextlib.contextmanager
    def turn(self):
        with self.changed:
            yield self.connection
        with contextlib.suppress(BlockingIOError):
            self.knocker.send(b".")

    def take(self, event, web, sock):
        stream = self.streams.get(getattr(event, "stream_id", 0))
        if isinstance(event, h2.events.RequestReceived):
            self.streams[event.stream_id] = stream = Stream(self, event.stream_id, event.headers)
            in_thread(stream.answer, web, sock)
        elif isinstance(event, h2.events.DataReceived):
            stream.pieces.put(event.data)
            stream.received += len(event.data)
            if stream.received <= web.reads_at_most:
                self.connection.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif event.data:
                self.connection.increment_flow_control_window(event.flow_controlled_length)
        elif stream and isinstance(event, (h2.events.StreamEnded, h2.events.StreamReset)):
            stream.reset_code = getattr(event, "error_code", None)
            stream.pieces.put(None)

    def serve(self, web, sock):
        with self.bell, self.knocker, contextlib.suppress(h2.exceptions.ProtocolError, OSError):
            while self.step(web, sock):
                pass
        with self.changed:
            self.over = True
            self.changed.notify_all()

    def step(self, web, sock):
        with self.changed:
            unsent, over = self.connection.data_to_send(), self.over
        sock.sendall(unsent)
        if over or (not sock.pending() and self.bell in select.select([sock, self.bell], [], [])[0]):
            return not over and self.bell.recv(4096)
        data = sock.recv(65536)
        with self.changed:
            # After its GOAWAY, h2 raises on any frame, and what it had yet to send would be lost.
            for event in [] if self.over else self.connection.receive_data(data):
                self.take(event, web, sock)
            self.changed.notify_all()
        return data


class Web2(Web):
    """A function in duplex[path] is called before the body, which it reads from `pieces`."""

    def __init__(self, authority, max_streams=1000):
        super().__init__(authority)
        self.duplex, self.streams, self.max_streams = {}, [], max_streams
        self.reads_at_most = float("inf")  # of each request's body

    def context(self, name):
        context = super().context(name)
        context.set_alpn_protocols(["h2", "http/1.1"])
        return context

    def serve(self, sock):
        if not isinstance(sock, ssl.SSLSocket) or sock.selected_alpn_protocol() != "h2":
            return super().serve(sock)
        return Link(self.max_streams).serve(self, sock)
