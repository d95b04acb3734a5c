"""The one way to the network. Headers, cookies, guards and deadlines are decided here for all transports."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self
from urllib.parse import quote

from harvest import __version__, registry, urls
from harvest.config.schema import Config
from harvest.errors import FetchError
from harvest.events import Events
from harvest.net.decoding import ACCEPT_ENCODING
from harvest.net.identity import Account, Identity
from harvest.net.messages import GZIP_FILES, PRODUCT_TOKEN, Reply, Request, Response, values_of
from harvest.net.pace import Deadline, RateLimit
from harvest.net.scrubber import Scrubber
from harvest.net.semaphore import ConnectionSemaphore
from harvest.net.transports import Transports

MOST_REDIRECTS = 5


class Connector:
    def __init__(self) -> None:
        config = registry.get(Config)
        self._slots = registry.get(ConnectionSemaphore)
        self._timeout = config.timeout
        self._aborted = threading.Event()
        self._rate = RateLimit(config.limits.rate, self._aborted) if config.limits.rate else None
        self._identity = registry.get(Identity)
        self._cookies = self._identity.cookies
        self._scrubber = Scrubber(self._identity)
        self._usual_headers = {
            "User-Agent": config.user_agent or user_agent(config.contact),
            "Accept": "*/*",
            "Accept-Encoding": ACCEPT_ENCODING,
        }
        if config.language:
            self._usual_headers["Accept-Language"] = config.language
        self._transports = Transports(config, registry.get(Events))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._transports.close()

    @contextmanager
    def open(self, request: Request) -> Iterator[Response]:
        """One exchange, in one connection slot. Any status is a Response; a fault is a FetchError."""
        with self._slots.slot():
            deadline = Deadline(self._timeout, self._aborted)
            deadline.patience()
            account = self._identity.account(request.url)
            reply = self._send(request, account, deadline)
            if reply.status == 401 and account:
                reply = self._answer_challenge(request, account, reply, deadline)
            try:
                response = Response(request.url, reply, deadline, self._rate)
                response.signed_in = self._identity.is_signed_in(request.url)
                if account and (location := response.location):
                    self._identity.follow_upgrade(request.url, location)
                yield response
            finally:
                reply.close()

    def fetch(self, request: Request, limit: int) -> tuple[str, Response, bytes]:
        """Follow redirects. Gives the final URL, its response, and at most `limit` bytes of its body."""
        for _ in range(MOST_REDIRECTS + 1):
            with self.open(request) as response:
                if not (location := response.location):
                    return request.url, response, response.read(limit)
            if location.startswith("file:") and not request.url.startswith("file:"):
                raise FetchError("it redirects to a local file")
            request = Request(location, request.referer)
        raise FetchError(f"more than {MOST_REDIRECTS} redirects")

    def abort(self) -> None:
        """Make every exchange, present or future, fail with a PassingError."""
        self._aborted.set()

    def _send(self, request: Request, account: Account | None, deadline: Deadline) -> Reply:
        url, era = self._scrubber.real_url(request.url), self._cookies.era
        headers = self._headers(url, request)
        if account:
            headers |= account.headers_for(request.method, url)
        reply = self._transports.send(Request(url, "", headers, request.method, request.body), deadline)
        if (set_cookies := values_of(reply.headers, "set-cookie")) and era == self._cookies.era:
            self._cookies.receive(url, set_cookies)
        if account and account.headers:  # some servers echo a token, or hand out its successor
            reply.headers = [pair for pair in reply.headers if not account.is_secret_header(pair[0])]
        if self._identity.is_anyone:
            reply.headers = self._scrubber.scrub(url, headers.get("Cookie", ""), reply.headers)
        return reply

    def _answer_challenge(
        self, request: Request, account: Account, reply: Reply, deadline: Deadline
    ) -> Reply:
        try:
            if not self._identity.meet(account, values_of(reply.headers, "www-authenticate")):
                return reply
        except BaseException:
            reply.close()
            raise
        reply.close()
        deadline.restart()
        return self._send(request, account, deadline)

    def _headers(self, url: str, request: Request) -> dict[str, str]:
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
