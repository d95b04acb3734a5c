"""Picks the transport for a request. All but the main one are imported when first needed."""

import threading
from collections.abc import Callable

from harvest.config.schema import Config
from harvest.errors import RefusedError
from harvest.events import Events
from harvest.net.addresses import Addresses
from harvest.net.http1 import Http1
from harvest.net.messages import Reply, Request, Transport
from harvest.net.pace import Deadline
from harvest.net.proxies import Proxies
from harvest.net.routes import ProxyPasswordError, Routes
from harvest.net.tls import Trust


class Transports:
    def __init__(self, config: Config, events: Events) -> None:
        self._config = config
        self._idle_cap = config.connections.total
        self._proxies = Proxies(config.proxy, events)
        self._routes = Routes(Addresses(config.url, config.private_addresses), self._proxies, config.timeout)
        self._trust = Trust(config)
        self._http1 = Http1(self._routes, self._trust, self._idle_cap)
        self._others: dict[str, Transport] = {}
        self._lock = threading.Lock()

    def send(self, request: Request, deadline: Deadline) -> Reply:
        transport = self._choose(request)
        try:
            return transport.send(request, deadline)
        except ProxyPasswordError as error:
            if not self._proxies.ask_for_password(error.proxy):
                raise
        deadline.restart()
        return transport.send(request, deadline)

    def close(self) -> None:
        for transport in (self._http1, *self._others.values()):
            transport.close()

    def _choose(self, request: Request) -> Transport:
        scheme = request.url.partition(":")[0]
        if scheme == "http":
            return self._http1
        if scheme == "file":
            return self._made(scheme, self._local)
        if scheme not in ("https", "ftp"):
            raise RefusedError("scheme", "not an address that harvest can fetch")
        proxy = self._proxies.for_url(request.url)
        if scheme == "ftp":
            return self._http1 if proxy and proxy.speaks_http else self._made(scheme, self._ftp)
        if self._config.http2 and not proxy and request.method == "GET":
            return self._made(scheme, self._http2)
        return self._http1

    def _made(self, scheme: str, make: Callable[[], Transport]) -> Transport:
        if scheme not in self._others:
            with self._lock:
                self._others[scheme] = self._others.get(scheme) or make()
        return self._others[scheme]

    def _http2(self) -> Transport:
        try:
            from harvest.net.http2 import Http2
        except ImportError:  # the extra is not installed
            return self._http1
        return Http2(self._http1, self._routes.hosts, self._trust, self._idle_cap)

    def _ftp(self) -> Transport:
        from harvest.net.ftp import Ftp

        return Ftp(self._routes, self._trust, self._idle_cap)

    def _local(self) -> Transport:
        from harvest.net.local import Local

        return Local(self._config)
