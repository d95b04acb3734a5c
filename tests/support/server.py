"""A web server on loopback whose replies a test scripts, and which remembers every request."""

import hashlib
import io
import ssl
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


@dataclass
class Reply:
    body: str | bytes = ""
    type: str = "text/html; charset=utf-8"
    status: int = 200
    headers: dict = field(default_factory=dict)
    validators: bool = True  # send an ETag, and answer a matching request with 304


@dataclass
class Wire:
    """Exact bytes, or an iterable of pieces, after which the connection closes."""

    data: object


@dataclass
class Seen:
    method: str
    target: str  # as sent
    headers: Message
    body: bytes
    time: float
    secure: bool
    status: int = 0
    sent: int = 0  # body bytes in the reply


def html(body, head=""):
    return f'<!doctype html><meta charset="utf-8"><title>Page</title>{head}<body>{body}'


def linking(*targets, text=""):
    return html(text + "".join(f'<a href="{target}">more</a>' for target in targets))


def moved(location, status=301, **headers):
    return Reply(status=status, headers={"Location": location} | headers)


def image(width=8, height=8, colour="teal"):
    buffer = io.BytesIO()
    Image.new("RGB", (width, height), colour).save(buffer, "PNG")
    return Reply(buffer.getvalue(), "image/png")


def one_by_one(*replies):
    """A route that gives these replies in order, and then repeats the last."""
    remaining = list(replies)
    return lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        site = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        secure = isinstance(self.connection, ssl.SSLSocket)
        seen = Seen(self.command, self.path, self.headers, body, time.monotonic(), secure)
        with site.counting:
            site.seen.append(seen)
            site.active += 1
            site.peak = max(site.peak, site.active)
        try:
            reply = site.routes.get(self.path, site.fallback)
            reply = reply(seen) if callable(reply) else reply
        finally:
            with site.counting:
                site.active -= 1
        if isinstance(reply, Wire):
            self.close_connection = True
            for piece in [reply.data] if isinstance(reply.data, bytes) else reply.data:
                seen.sent += len(piece)
                self.wfile.write(piece)
        else:
            self.reply(Reply(reply) if isinstance(reply, str) else reply, seen)

    do_GET = do_HEAD = do_POST = do_OPTIONS = answer  # noqa: N815

    def reply(self, reply, seen):
        content = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {"Content-Type": reply.type, "Content-Length": str(len(content))}
        seen.status = reply.status
        if reply.validators and reply.status == 200:
            headers["ETag"] = f'"{hashlib.md5(content).hexdigest()}"'
            if self.headers["If-None-Match"] == headers["ETag"]:
                seen.status = 304
        self.send_response(seen.status)
        for name, value in (headers | reply.headers).items():
            if value:
                self.send_header(name, value)
        self.end_headers()
        if seen.status != 304 and self.command != "HEAD":
            seen.sent = len(content)
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class Site(ThreadingHTTPServer):
    """`routes` maps a request target to HTML, a Reply, a Wire, or a function that gives one."""

    request_queue_size = 256

    def __init__(self, address="127.0.0.1", tls=None):
        super().__init__((address, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.authority = f"{address}:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.authority}/"
        self.routes = {}
        self.fallback = Reply("no such page", status=404)
        self.seen = []
        self.counting = threading.Lock()
        self.active = self.peak = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_bind(self):
        # The base class would look up the host's name.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()
        self.server_port = self.server_address[1]

    def asked(self, prefix="/"):
        """The targets requested under `prefix`, but for the looks at robots.txt and the usual sitemap."""
        targets = [seen.target for seen in self.seen if seen.target.startswith(prefix)]
        return [
            t for t in targets if t != "/robots.txt" and (t in self.routes or not t.endswith("/sitemap.xml"))
        ]

    def handle_error(self, request, client_address):
        """Tests cut connections on purpose."""

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
