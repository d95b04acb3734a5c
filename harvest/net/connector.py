"""The one way to the network. Headers, cookies, guards and deadlines are decided here for all transports."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self
from urllib.parse import quote

from harvest import __version__, registry, urls
from harvest.config.schema import Config
from harvest.errors import FetchError, RefusedError
from harvest.net.addresses import Addresses
from harvest.net.cookies import Cookies
from harvest.net.decoding import ACCEPT_ENCODING
from harvest.net.http1 import Http1
from harvest.net.messages import GZIP_FILES, PRODUCT_TOKEN, Reply, Request, Response, values_of
from harvest.net.pace import Deadline, RateLimit
from harvest.net.semaphore import ConnectionSemaphore
from harvest.net.tls import Trust

__all__ = ["PRODUCT_TOKEN", "Connector"]

MOST_REDIRECTS = 5


class Connector:
    def __init__(self) -> None:
        config = registry.get(Config)
        self._slots = registry.get(ConnectionSemaphore)
        self._timeout = config.timeout
        self._aborted = threading.Event()
        self._rate = RateLimit(config.limits.rate, self._aborted) if config.limits.rate else None
        self._cookies = Cookies()
        self._usual_headers = {
            "User-Agent": user_agent(config.contact),
            "Accept": "*/*",
            "Accept-Encoding": ACCEPT_ENCODING,
        }
        hosts = Addresses(config.url, config.private_addresses)
        self._http1 = Http1(hosts, Trust(), config.connections.total)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._http1.close()

    @contextmanager
    def open(self, request: Request) -> Iterator[Response]:
        """One exchange, in one connection slot. Any status is a Response; a fault is a FetchError."""
        with self._slots.slot():
            deadline = Deadline(self._timeout, self._aborted)
            deadline.patience()
            reply = self._send(request, deadline)
            try:
                yield Response(request.url, reply, deadline, self._rate)
            finally:
                reply.close()

    def fetch(self, request: Request, limit: int) -> tuple[str, Response, bytes]:
        """Follow redirects. Gives the final URL, its response, and at most `limit` bytes of its body."""
        for _ in range(MOST_REDIRECTS + 1):
            with self.open(request) as response:
                if not (location := response.location):
                    return request.url, response, response.read(limit)
            request = Request(location, request.referer or request.url)
        raise FetchError(f"more than {MOST_REDIRECTS} redirects")

    def abort(self) -> None:
        """Make every exchange, present or future, fail with a PassingError."""
        self._aborted.set()

    def _send(self, request: Request, deadline: Deadline) -> Reply:
        url = request.url
        if not url.startswith(urls.WEB_SCHEMES):
            raise RefusedError("scheme", f"a web page cannot lead to {url.partition(':')[0]}: addresses")
        outgoing = Request(url, "", self._headers(request), request.method, request.body)
        reply = self._http1.send(outgoing, deadline)
        if set_cookies := values_of(reply.headers, "set-cookie"):
            self._cookies.receive(url, set_cookies)
        return reply

    def _headers(self, request: Request) -> dict[str, str]:
        url = request.url
        headers = {"Host": urls.authority(url), **self._usual_headers, **request.headers}
        if "Range" in headers or urls.extension(url) in GZIP_FILES:
            headers["Accept-Encoding"] = "identity"
        if referer := _referer(request.referer, url):
            headers["Referer"] = referer
        if cookie := self._cookies.header(url):
            headers["Cookie"] = cookie
        return headers


def user_agent(contact: str | None) -> str:
    product = f"{PRODUCT_TOKEN}/{__version__}"
    return f"{product} (+{quote(contact, safe=' @:/?&=+%#<>,')})" if contact else product


def _referer(page: str, url: str) -> str:
    """What a browser sends: all within an origin, the origin alone outside it, nothing down from HTTPS."""
    if not page.startswith(urls.WEB_SCHEMES if url.startswith("https:") else "http://"):
        return ""
    origin = urls.origin(page) + "/"
    return page if url.startswith(origin) else origin
