"""The main transport: HTTP/1.1 on urllib3's connections.

It works below urllib3's pools, which rewrite the request target and cannot bound a host dependably.
"""

import http.client
import socket
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import cast

from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError

from harvest import urls
from harvest.errors import FetchError, PassingError
from harvest.net import addresses, faults
from harvest.net.decoding import PIECE
from harvest.net.idle import Idle
from harvest.net.messages import Reply, Request
from harvest.net.pace import Deadline
from harvest.net.tls import Trust
from harvest.net.wire import Wire, WireResponse

_FAULTS = (OSError, http.client.HTTPException, HTTPError)
# An unwanted body is read to keep its connection, if that is cheaper than making a new one.
_DRAIN_BYTES = 64 * 1024
_DRAIN_SECONDS = 0.2


class _Plain(HTTPConnection):
    response_class = WireResponse
    dial: Callable[[], socket.socket]
    wire: Wire

    def _new_conn(self) -> socket.socket:
        sock = self.dial()
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return sock


class _Secure(_Plain, HTTPSConnection):
    pass


class _Reply(Reply):
    def __init__(self, response: WireResponse, connection: _Plain, keep: Callable[[], None]) -> None:
        super().__init__(response.status, response.fields)
        self._response = response
        self._connection = connection
        self._keep = keep
        self._whole = response.length == 0
        self._broken = False

    def read(self) -> bytes:
        if self._whole:
            return b""
        self._broken = True
        try:
            piece = self._response.read1(PIECE)
        except _FAULTS as error:
            raise faults.explain(error, self._connection.host) from error
        if not piece and self._response.length:
            raise PassingError(faults.CUT_BODY)
        self._broken = False
        self._whole = not piece or self._response.length == 0
        return piece

    def close(self) -> None:
        reusable = not self._response.will_close
        if reusable and not (self._whole or self._broken) and (self._response.length or 0) <= _DRAIN_BYTES:
            self._drain()
        self._response.close()
        if reusable and self._whole:
            self._keep()
        else:
            self._connection.wire.hang_up()

    def _drain(self) -> None:
        self._connection.wire.deadline.restart(_DRAIN_SECONDS)
        room = _DRAIN_BYTES
        with suppress(FetchError):
            while room >= 0 and (piece := self.read()):
                room -= len(piece)


class Http1:
    def __init__(self, hosts: addresses.Addresses, trust: Trust, idle_cap: int) -> None:
        self._hosts = hosts
        self._trust = trust
        self._idle: Idle[_Plain] = Idle(idle_cap, lambda connection: connection.wire.hang_up())

    def send(self, request: Request, deadline: Deadline) -> Reply:
        origin = urls.origin(request.url)
        try:
            # A kept connection may prove closed, so only what is safe to repeat goes over one.
            if request.body is None and (kept := self._idle.take(origin)):
                with suppress(OSError, http.client.BadStatusLine):
                    reply = self._exchange(kept, origin, request, deadline)
                    if reply.status != 408:  # a server's farewell to an idle connection
                        return reply
                    kept.wire.hang_up()
                deadline.restart()
            connection = deadline.call(lambda: self._connect(request.url, deadline.timeout))
            deadline.restart()
            reply = self._exchange(connection, origin, request, deadline)
        except _FAULTS as error:
            raise faults.explain(error, urls.host(request.url)) from error
        reply.first_on_connection = True
        return reply

    def close(self) -> None:
        self._idle.close()

    def _connect(self, url: str, timeout: float) -> _Plain:
        host, port = urls.host(url), urls.port(url)
        vetted = self._hosts.vetted(host)
        if url.startswith("https:"):
            connection: _Plain = _Secure(
                host.strip("[]"), port, timeout=timeout, ssl_context=self._trust.context()
            )
        else:
            connection = _Plain(host.strip("[]"), port, timeout=timeout)
        connection.dial = lambda: addresses.dial(vetted, port, timeout)
        try:
            connection.connect()
        except BaseException:
            connection.close()
            raise
        connection.sock = connection.wire = Wire(connection.sock)
        return connection

    def _exchange(self, connection: _Plain, origin: str, request: Request, deadline: Deadline) -> Reply:
        connection.wire.deadline = deadline
        try:
            connection.request(request.method, request.url[len(origin) :], request.body, request.headers)
            sent = monotonic()
            # urllib3's own response would only wrap this one, to decode and retry, which is done above.
            response = cast(WireResponse, http.client.HTTPConnection.getresponse(connection))
        except BaseException:
            connection.wire.hang_up()
            raise
        reply = _Reply(response, connection, lambda: self._idle.keep(origin, connection))
        reply.latency = monotonic() - sent
        return reply
