"""A page's requests: each is handed to the responder or refused, and counted while it is under way."""

import asyncio
import re
from contextlib import suppress
from urllib.parse import unquote

from playwright.async_api import ConsoleMessage, Error, Request, Route

from harvest import urls
from harvest.parse.model import Kind
from harvest.render.browser.messages import Answer, Job, Observation, PageRequest
from harvest.render.browser.polls import Polls

MOST_REQUESTS = 5000

_KINDS = {
    "document": Kind.FRAME,
    "stylesheet": Kind.STYLE,
    "image": Kind.IMAGE,
    "script": Kind.SCRIPT,
    "fetch": Kind.DATA,
    "xhr": Kind.DATA,
    "texttrack": Kind.DATA,
}
_NEVER = ("eventsource", "ping", "cspviolationreport")
_MISSING = re.compile(r"harvest: (asset|data|module|worker) not saved: (\S+)")
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")


class Traffic:
    """For one visit."""

    def __init__(self, job: Job, seen: Observation) -> None:
        self._job, self._seen = job, seen
        self.polls = Polls()
        self.pending = 0
        self.count = 0
        self.received: set[int] = set()  # live, a checksum of each body; from disk, of each address
        self.typed: set[str] = set()
        self._opened = False

    async def route(self, route: Route, request: Request) -> None:
        address = request.url.partition("?")[0]
        if _KINDS.get(request.resource_type) == Kind.DATA and self.polls.is_endless(address):
            self._seen.shortfall = f"it never stops asking for {address}"
            return  # unanswered, since after an error the page would only ask again
        self.begin()
        try:
            with self.polls.asking(address):
                await self._answer(route, request)
        finally:
            self.end()

    def begin(self, request: Request | None = None) -> None:
        self.pending, self.count = self.pending + 1, self.count + 1
        if request:
            self.received.add(hash(request.url))

    def end(self, request: Request | None = None) -> None:
        self.pending = max(self.pending - 1, 0)

    def hear(self, message: ConsoleMessage) -> None:
        """The runtime says on the console what the copy lacks."""
        missing = _MISSING.fullmatch(message.text)
        if missing and (url := urls.resolve(self._job.url, missing[2])) and not self.holds_typed(url):
            self._seen.requests.append(PageRequest(url, Kind[missing[1].upper()]))

    def holds_typed(self, url: str) -> bool:
        """A server's answer for the words that harvest happened to type is of no use to a reader."""
        values = {
            part.partition("=")[2].rstrip("*") for part in unquote(re.split("[?#]", f"{url}?")[1]).split("&")
        }
        return not self.typed.isdisjoint(values)

    async def _answer(self, route: Route, request: Request) -> None:
        responder, asked = self._job.responder, page_request(request)
        if self.count > MOST_REQUESTS:
            self._seen.shortfall = f"only {MOST_REQUESTS:,} of its requests were answered"
        if not (asked and responder) or self.count > MOST_REQUESTS or self.holds_typed(asked.url):
            return await (route.fulfill(status=204) if opens_page(request) else route.abort())
        if not opens_page(request):
            self._seen.requests.append(asked)
        elif self._opened:
            self._seen.links.append(asked.url)
            self._seen.leaves = True
            return await route.fulfill(status=204)  # the browser stays where it is
        else:
            self._opened, asked = True, PageRequest(self._job.url, Kind.LINK)
        if request.resource_type == "media":  # it is fetched later, and would only keep the visit waiting
            self.received.add(hash(asked.url))
            return await route.abort()
        answer = await asyncio.to_thread(responder.answer, asked, request.headers)
        if answer and answer.status == 200:
            self.received.add(hash(answer.content))
        return await fulfil(route, answer)


def page_request(request: Request) -> PageRequest | None:
    """None for one that is never sent: a write, but for the POST of a script, which the config may allow."""
    url, kind = urls.resolve(request.url, request.url), _KINDS.get(request.resource_type, Kind.ASSET)
    posts = request.method == "POST" and kind == Kind.DATA
    if not url or request.resource_type in _NEVER or not (posts or request.method in ("GET", "HEAD")):
        return None
    header = request.headers.get
    post = (header("content-type", ""), request.post_data_buffer or b"") if posts else None
    return PageRequest(url, kind, header("referer", ""), header("origin", ""), post)


def opens_page(request: Request) -> bool:
    with suppress(Error):  # a popup has no frame yet
        return request.is_navigation_request() and request.frame.parent_frame is None
    return True


async def fulfil(route: Route, answer: Answer | None) -> None:
    if answer is None:
        return await route.abort()
    status, headers, content = answer.status, answer.headers, answer.content
    if (
        status == 200
        and (part := _RANGE.fullmatch(route.request.headers.get("range", "")))
        and any(part.groups())
    ):
        first, last = part.groups()
        start = int(first) if first else max(len(content) - int(last), 0)
        status, content = 206, content[start : int(last) + 1 if first and last else None]
        headers = headers | {
            "content-range": f"bytes {start}-{start + len(content) - 1}/{len(answer.content)}"
        }
    return await route.fulfill(status=status, headers=headers, body=content)
