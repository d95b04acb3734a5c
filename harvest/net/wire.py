"""Reads HTTP/1.1 replies under a deadline, and corrects http.client where it would give wrong ones."""

import http.client
import io
import socket
import ssl
from typing import Any

from urllib3.util.wait import wait_for_read

from harvest.errors import PassingError, RefusedError
from harvest.net.faults import CUT_HEADERS, LONG_HEADERS, MOST_HEADER_BYTES
from harvest.net.messages import Headers, parse_headers
from harvest.net.pace import Deadline

_BUFFER = 64 * 1024


class Wire(io.RawIOBase):
    """Stands in for a connected socket. It never blocks for long, and makes no needless system call."""

    deadline: Deadline

    def __init__(self, sock: socket.socket) -> None:
        sock.settimeout(0)
        self._sock = sock

    def sendall(self, data: bytes) -> None:
        self._sock.sendall(data)  # a request fits the send buffer, so this does not wait

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            patience = self.deadline.patience()
            try:
                return self._sock.recv_into(buffer, len(buffer))
            except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                wait_for_read(self._sock, patience)

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self, _BUFFER)

    def settimeout(self, seconds: float | None) -> None:
        """The deadline does this job."""

    def close(self) -> None:
        """http.client closes while a body is still to be read; `hang_up` is the real end."""

    def hang_up(self) -> None:
        self._sock.close()


class WireResponse(http.client.HTTPResponse):
    """Reads the head itself, and leaves the framing of the body to its base.

    The base takes a 103 for the final reply and cut headers for whole ones, loses every header after
    a malformed one, and spends more time in the email parser than on all the rest of a request.
    """

    fields: Headers

    def begin(self) -> None:
        self.status = 100
        while self.status < 200:
            version, self.status, self.reason = self._read_status()  # type: ignore[attr-defined]
            self.fields = parse_headers(self._header_lines())
        named = {name.lower(): value.lower() for name, value in self.fields}
        bodiless = self.status in (204, 304) or self._method == "HEAD"  # type: ignore[attr-defined]
        self.chunked = not bodiless and "chunked" in named.get("transfer-encoding", "")
        self.chunk_left = None
        self.length = 0 if bodiless else None if self.chunked else _length(named.get("content-length", ""))
        wish = named.get("connection", "")
        persistent = "keep-alive" in wish if version == "HTTP/1.0" else "close" not in wish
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
