"""The one way to the network. Headers, cookies, guards and deadlines are decided here for all transports."""

import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self
from urllib.parse import quote

from msgspec.structs import replace

from harvest import __version__, registry, urls
from harvest.config.schema import Config
from harvest.errors import FetchError
from harvest.events import Events
from harvest.net.decoding import ACCEPT_ENCODING
from harvest.net.identity import Account, Identity
from harvest.net.messages import GZIP_FILES, PRODUCT_TOKEN, Reply, Request, Response, Transport, values_of
from harvest.net.pace import Deadline, RateLimit
from harvest.net.scrubber import Scrubber
from harvest.net.semaphore import ConnectionSemaphore
from harvest.net.transports import Transports

MOST_REDIRECTS = 5
MOST_CHALLENGES = 3

_STALE = re.compile(r'stale\s*=\s*"?true', re.IGNORECASE)
_MARKED_AS_COMPRESSED = re.compile(r'((?:W/)?"[^"]*)-(?:gzip|br|zstd)"')


class Connector:
    def __init__(self, archive: Transport | None = None) -> None:
        """Given an archive, all replies come from that."""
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
            "Accept-Encoding": ACCEPT_ENCODING,
        }
        if config.language:
            self._usual_headers["Accept-Language"] = config.language
        self.is_live = archive is None
        self._transports = archive or Transports(config, registry.get(Events))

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
            account = None if request.anonymous else self._identity.account(request.url)
            reply = (
                self._send_as(account, request, deadline) if account else self._send(request, {}, deadline)
            )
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
            request = _redirected(request, response.status, location)
        raise FetchError(f"more than {MOST_REDIRECTS} redirects")

    def abort(self) -> None:
        """Make every exchange, present or future, fail with a PassingError."""
        self._aborted.set()

    def _send_as(self, account: Account, request: Request, deadline: Deadline) -> Reply:
        """A challenge serves one request at a time, so that Digest's counts reach the server in order."""
        url, challenge = self._scrubber.real_url(request.url), account.borrow_challenge()
        for attempt in range(MOST_CHALLENGES + 1):
            reply = self._send(request, account.headers_for(challenge, request.method, url), deadline)
            if account.headers:  # some servers hand out a token's successor
                reply.headers = [pair for pair in reply.headers if not account.is_secret_header(pair[0])]
            if reply.status != 401:
                account.give_back(challenge)
                break
            offers = values_of(reply.headers, "www-authenticate")
            # A fresh challenge that fails means a wrong password, unless the server calls it stale.
            if attempt == MOST_CHALLENGES or (attempt and not _STALE.search(",".join(offers))):
                break
            with ExitStack() as unless_returned:
                unless_returned.callback(reply.close)
                if not (challenge := self._identity.meet(account, offers)):
                    unless_returned.pop_all()
                    break
            deadline.restart()
        return reply

    def _send(self, request: Request, credentials: dict[str, str], deadline: Deadline) -> Reply:
        url, era = self._scrubber.real_url(request.url), self._cookies.era
        headers = self._headers(url, request) | credentials
        reply = self._transports.send(Request(url, "", headers, request.method, request.body), deadline)
        sets_none = request.anonymous or request.trial_cookies or era != self._cookies.era
        if (set_cookies := values_of(reply.headers, "set-cookie")) and not sets_none:
            reply.deferred_cookies = self._cookies.receive(url, set_cookies, request.defers_cookies)
        if self._identity.is_anyone:
            reply.headers = self._scrubber.scrub(url, headers.get("Cookie", ""), reply.headers)
        return reply

    def _headers(self, url: str, request: Request) -> dict[str, str]:
        headers = {
            "Host": urls.authority(url),
            "Accept": request.accept,
            **self._usual_headers,
            **request.headers,
        }
        if tag := _MARKED_AS_COMPRESSED.fullmatch(headers.get("If-None-Match", "")):
            # Apache adds this to a tag when it compresses, and then knows only the tag without it.
            headers["If-None-Match"] = f'{tag[1]}", {tag[0]}'
        if "Range" in headers or urls.extension(url) in GZIP_FILES:
            headers["Accept-Encoding"] = "identity"
        if referer := _referer(request.referer, url):
            headers["Referer"] = referer
        if not request.anonymous and (cookie := self._cookies.header(url, request.trial_cookies or ())):
            headers["Cookie"] = cookie
        return headers


def user_agent(contact: str | None) -> str:
    product = f"{PRODUCT_TOKEN}/{__version__}"
    return f"{product} (+{quote(contact, safe=' @:/?&=+%#<>,')})" if contact else product


def _redirected(request: Request, status: int, location: str) -> Request:
    """307 and 308 repeat a POST, but its body may hold a password, and so stays with its host."""
    if request.body is None or status not in (307, 308):
        return Request(location, request.referer, accept=request.accept, anonymous=request.anonymous)
    upgraded = request.url.startswith("http:") and location.startswith("https:")
    same_host = urls.host(location) == urls.host(request.url)
    if urls.origin(location) != urls.origin(request.url) and not (upgraded and same_host):
        raise FetchError(f"it would have the form sent on to another site, {urls.origin(location)}")
    return replace(request, url=location)


def _referer(page: str, url: str) -> str:
    """What a browser sends: all within an origin, the origin alone outside it, nothing down from HTTPS."""
    if not page.startswith(urls.WEB_SCHEMES if url.startswith("https:") else "http://"):
        return ""
    origin = urls.origin(page) + "/"
    return page if url.startswith(origin) else origin
