"""The main transport: HTTP/1.1 on urllib3's connections.

It works below urllib3's pools, which rewrite the request target and cannot bound a host dependably.
"""

import http.client
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import cast

from urllib3.connection import HTTPConnection, HTTPSConnection, ProxyConfig
from urllib3.exceptions import HTTPError

from harvest import urls
from harvest.errors import FetchError, PassingError
from harvest.net import faults
from harvest.net.decoding import PIECE
from harvest.net.idle import Idle
from harvest.net.messages import Reply, Request, values_of
from harvest.net.pace import Deadline
from harvest.net.proxies import Proxy
from harvest.net.routes import ProxyPasswordError, Routes
from harvest.net.tls import Trust
from harvest.net.wire import Wire, WireResponse

_TUNNEL_REFUSED = re.compile("Tunnel connection failed: 40[17]")
_FAULTS = (OSError, http.client.HTTPException, HTTPError)
# An unwanted body is read to keep its connection, if that is cheaper than making a new one.
_DRAIN_BYTES = 64 * 1024
_DRAIN_SECONDS = 0.2


class _Plain(HTTPConnection):
    response_class = WireResponse
    dial: Callable[[], socket.socket]
    wire: Wire
    forwarder: Proxy | None = None  # a proxy that is asked for whole URLs, with no tunnel

    def _new_conn(self) -> socket.socket:
        return self.dial()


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
    def __init__(self, routes: Routes, trust: Trust, idle_cap: int) -> None:
        self._routes = routes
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
            connection = deadline.call(lambda: self._connect(request.url))
            deadline.restart()
            reply = self._exchange(connection, origin, request, deadline)
        except _FAULTS as error:
            raise faults.explain(error, urls.host(request.url)) from error
        reply.first_on_connection = True
        return reply

    def close(self) -> None:
        self._idle.close()

    def _connect(self, url: str) -> _Plain:
        proxy = self._routes.proxy_for(url)
        if proxy and proxy.speaks_http:
            connection = self._to_proxy(url, proxy)
        else:
            connection = self._to(urls.host(url), urls.port(url), url.startswith("https:"))
        connection.dial = lambda: self._routes.dial(url)
        try:
            connection.connect()
        except _FAULTS as error:
            connection.close()
            if proxy and _TUNNEL_REFUSED.match(str(error)):
                raise ProxyPasswordError(proxy) from None
            raise
        connection.sock = connection.wire = Wire(connection.sock)
        return connection

    def _to(self, host: str, port: int, secure: bool) -> _Plain:
        name, timeout = host.strip("[]"), self._routes.timeout
        if secure:
            return _Secure(name, port, timeout=timeout, ssl_context=self._trust.context(host))
        return _Plain(name, port, timeout=timeout)

    def _to_proxy(self, url: str, proxy: Proxy) -> _Plain:
        if not url.startswith("https:"):
            connection = self._to(proxy.host, proxy.port, proxy.scheme == "https")
            connection.forwarder = proxy
            return connection
        connection = _Secure(
            proxy.host,
            proxy.port,
            timeout=self._routes.timeout,
            ssl_context=self._trust.context(urls.host(url)),
            proxy_config=ProxyConfig(self._trust.context(proxy.host), False, None, None),
        )
        connection.set_tunnel(urls.host(url), urls.port(url), proxy.headers(), proxy.scheme)
        return connection

    def _exchange(self, connection: _Plain, origin: str, request: Request, deadline: Deadline) -> Reply:
        connection.wire.deadline = deadline
        target, headers = request.url[len(origin) :], request.headers
        if proxy := connection.forwarder:
            target, headers = request.url, headers | proxy.headers()
        try:
            connection.request(request.method, target, request.body, headers)
            sent = monotonic()
            # urllib3's own response would only wrap this one, to decode and retry, which is done above.
            response = cast(WireResponse, http.client.HTTPConnection.getresponse(connection))
            if proxy and _is_refusal_by_proxy(response):
                raise ProxyPasswordError(proxy)
        except BaseException:
            connection.wire.hang_up()
            raise
        reply = _Reply(response, connection, lambda: self._idle.keep(origin, connection))
        reply.latency = monotonic() - sent
        return reply


def _is_refusal_by_proxy(response: WireResponse) -> bool:
    if response.status == 401:  # how tinyproxy answers a wrong password
        return any(server.startswith("tinyproxy") for server in values_of(response.fields, "server"))
    return response.status == 407
