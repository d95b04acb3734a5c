"""The main transport: HTTP/1.1 on urllib3's connections.

It works below urllib3's pools, which rewrite the request target and cannot bound a host dependably.
"""

import http.client
from collections.abc import Callable
from contextlib import closing, suppress
from time import monotonic
from typing import cast

from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError

from harvest import urls
from harvest.errors import FetchError, OverloadError, PassingError
from harvest.net import faults
from harvest.net.decoding import PIECE
from harvest.net.idle import Idle
from harvest.net.messages import Reply, Request, Response, values_of
from harvest.net.pace import Deadline
from harvest.net.proxies import Proxy
from harvest.net.routes import ProxyPasswordError, Routes
from harvest.net.tls import Trust
from harvest.net.wire import Wire, WireResponse

_FAULTS = (OSError, http.client.HTTPException, HTTPError)
# An unwanted body is read to keep its connection, if that is cheaper than making a new one.
_DRAIN_BYTES = 64 * 1024
_DRAIN_SECONDS = 0.2
_CERTIFICATE_BYTES = 64 * 1024


class _Connection(HTTPConnection):
    """Speaks over a wire that is connected already."""

    response_class = WireResponse
    auto_open = 0
    forwarder: Proxy | None = None  # a proxy that is asked for whole URLs, with no tunnel

    def __init__(self, url: str, wire: Wire) -> None:
        super().__init__(urls.host(url).strip("[]"), urls.port(url))
        self.sock = self.wire = wire

    def ask(self, method: str, target: str, body: bytes | None, headers: dict[str, str]) -> WireResponse:
        self.request(method, target, body, headers)
        # urllib3's own response would only wrap this one, to decode and retry, which is done above.
        return cast(WireResponse, http.client.HTTPConnection.getresponse(self))


class _Reply(Reply):
    def __init__(self, response: WireResponse, connection: _Connection, keep: Callable[[], None]) -> None:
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
        self._idle: Idle[_Connection] = Idle(idle_cap, lambda connection: connection.wire.hang_up())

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
            connection = self._connect(request.url, deadline)
            deadline.restart()
            reply = self._exchange(connection, origin, request, deadline)
        except OverloadError:
            self._idle.drop(origin)  # if the route has changed, each of them would time out in turn
            raise
        except _FAULTS as error:
            raise faults.explain(error, urls.host(request.url)) from error
        reply.first_on_connection = True
        return reply

    def close(self) -> None:
        self._idle.close()

    def _connect(self, url: str, deadline: Deadline) -> _Connection:
        if not url.startswith("https:"):
            connection = _Connection(url, self._reach(url, deadline))
            proxy = self._routes.proxy_for(url)
            connection.forwarder = proxy if proxy and proxy.speaks_http else None
            return connection
        wire = self._trust.secured(
            urls.host(url),
            lambda: self._reach(url, deadline),
            lambda issuer: self._download(issuer, deadline),
        )
        return _Connection(url, wire)

    def _reach(self, url: str, deadline: Deadline) -> Wire:
        """A wire on which to begin TLS or, for a URL without it, to ask."""
        wire, proxy = self._routes.dial(url, deadline), self._routes.proxy_for(url)
        if proxy and proxy.scheme == "https":
            wire.secure(self._trust.context(proxy.host), proxy.host)
        if proxy and proxy.speaks_http and url.startswith("https:"):
            try:
                _open_tunnel(_Connection(url, wire), proxy, f"{urls.host(url)}:{urls.port(url)}")
            except BaseException:
                wire.hang_up()
                raise
        return wire

    def _download(self, url: str, deadline: Deadline) -> bytes:
        """An authority's certificate. The request says nothing of the user."""
        deadline.restart()
        with closing(self.send(Request(url, headers={"Host": urls.authority(url)}), deadline)) as reply:
            return Response(url, reply, deadline, None).read(_CERTIFICATE_BYTES)

    def _exchange(self, connection: _Connection, origin: str, request: Request, deadline: Deadline) -> Reply:
        connection.wire.deadline = deadline
        target, headers = request.url[len(origin) :], request.headers
        if proxy := connection.forwarder:
            target, headers = request.url, headers | proxy.headers()
        try:
            sent = monotonic()
            response = connection.ask(request.method, target, request.body, headers)
            if proxy and _is_refusal_by_proxy(response):
                raise ProxyPasswordError(proxy)
        except BaseException:
            connection.wire.hang_up()
            raise
        reply = _Reply(response, connection, lambda: self._idle.keep(origin, connection))
        reply.latency = monotonic() - sent
        return reply


def _open_tunnel(connection: _Connection, proxy: Proxy, target: str) -> None:
    status = connection.ask("CONNECT", target, None, {"Host": target} | proxy.headers()).status
    if status in (401, 407):
        raise ProxyPasswordError(proxy)
    if status >= 300:
        raise PassingError(f"{proxy} answers HTTP {status} when asked for {target}")


def _is_refusal_by_proxy(response: WireResponse) -> bool:
    if response.status == 401:  # how tinyproxy answers a wrong password
        return any(server.startswith("tinyproxy") for server in values_of(response.fields, "server"))
    return response.status == 407
