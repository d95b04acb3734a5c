"""Reads HTTP/1.1 replies under a deadline, and corrects http.client where it would give wrong ones."""

import http.client
import io
import re
import socket
import ssl
from typing import Any, cast

from urllib3.util.ssltransport import SSLTransport

from harvest.errors import PassingError, RefusedError
from harvest.net.faults import CUT_HEADERS, LONG_HEADERS, MOST_HEADER_BYTES
from harvest.net.messages import Headers, parse_headers
from harvest.net.pace import Deadline
from harvest.net.tls_errors import forget_errors

_BUFFER = 64 * 1024
_STATUS_LINE = re.compile(rb"\s*(HTTP/\S+)\s+([1-9][0-9][0-9])(?:\s|$)")


class Wire(io.RawIOBase):
    """Stands in for a connected socket. It never blocks for long, and makes no needless system call."""

    def __init__(self, sock: socket.socket, deadline: Deadline) -> None:
        sock.settimeout(0)
        self.sock = sock
        self.deadline = deadline

    def sendall(self, data: bytes) -> None:
        self.sock.sendall(data)  # a request fits the send buffer, so this does not wait

    def secure(self, context: ssl.SSLContext, host: str, session: ssl.SSLSession | None = None) -> None:
        """Go on in TLS. If that fails, the connection is closed."""
        name = host.strip("[]").rstrip(".")
        try:
            if isinstance(self.sock, ssl.SSLSocket):  # within a proxy's TLS, which only a blocking call does
                outer = self.sock
                outer.settimeout(self.deadline.timeout)
                inner = self.deadline.call(lambda: SSLTransport(outer, context, name))
                self.sock = cast(socket.socket, inner)
                outer.settimeout(0)
            else:
                self.sock = secured = context.wrap_socket(
                    self.sock, server_hostname=name, do_handshake_on_connect=False, session=session
                )
                self.deadline.persist(secured.do_handshake, secured)
        except BaseException:
            self.hang_up()
            raise

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self.deadline.persist(lambda: self.sock.recv_into(buffer, len(buffer)), self.sock)

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self, _BUFFER)

    def settimeout(self, seconds: float | None) -> None:
        """The deadline does this job."""

    def close(self) -> None:
        """http.client closes while a body is still to be read; `hang_up` is the real end."""

    def hang_up(self) -> None:
        self.sock.close()
        if isinstance(self.sock, ssl.SSLSocket | SSLTransport):
            forget_errors()


class WireResponse(http.client.HTTPResponse):
    """Reads the head itself, and leaves the framing of the body to its base.

    The base takes a 103 for the final reply and cut headers for whole ones, loses every header after
    a malformed one, and spends more time in the email parser than on all the rest of a request.
    """

    fields: Headers

    def __init__(self, sock: Any, debuglevel: int = 0, method: str | None = None) -> None:
        super().__init__(sock, debuglevel, method)
        self._asked_for_head = method == "HEAD"

    def begin(self) -> None:
        self.status = 100
        while self.status < 200:
            if not (found := _STATUS_LINE.match(line := self.fp.readline(_BUFFER))):
                raise http.client.BadStatusLine("") if line else http.client.RemoteDisconnected("")
            version, self.status = found[1], int(found[2])
            self.fields = parse_headers(self._header_lines())
        named = {name.lower(): value.lower() for name, value in self.fields}
        bodiless = self.status in (204, 304) or self._asked_for_head
        self.chunked = not bodiless and "chunked" in named.get("transfer-encoding", "")
        self.chunk_left = None
        self.length = 0 if bodiless else None if self.chunked else _length(named.get("content-length", ""))
        wish = named.get("connection", "")
        persistent = "keep-alive" in wish if version == b"HTTP/1.0" else "close" not in wish
        self.will_close = not persistent or (self.length is None and not self.chunked)

    def _header_lines(self) -> list[bytes]:
        lines = []
        room = MOST_HEADER_BYTES
        while (line := self.fp.readline(room)) not in (b"\r\n", b"\n"):
            room -= len(line)
            if not room:
                raise RefusedError("ceiling", LONG_HEADERS)
            if not line.endswith(b"\n"):
                raise PassingError(CUT_HEADERS)
            lines.append(line)
        return lines


def _length(header: str) -> int | None:
    digits = header.partition(",")[0]
    return int(digits) if digits.isdecimal() and len(digits) < 20 else None
