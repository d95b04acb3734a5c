"""One visit to a page: load it, scroll it, wait until it is still, and say what was seen."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
from playwright.async_api import ConsoleMessage, Error, Page, Request, Route

from harvest import urls
from harvest.parse.model import Kind
from harvest.render.polls import Polls
from harvest.render.sight import Server, Sight, Want

# How long a page may keep the browser busy. Time spent waiting for the site does not count.
MOST_SECONDS = 20
MOST_REQUESTS = 5000
MOST_ROUTES = 500
_SETTLING_SECONDS = 3
_SCROLLS = 4  # an endless list is followed this far
_MOST_CLICKS = 50  # other visits take the rest
_UNHANDLED_CLICKS = 5  # after so many, the page is taken to have no router
_TICK = 0.05

_KINDS = {
    "document": Kind.FRAME,
    "stylesheet": Kind.STYLE,
    "image": Kind.IMAGE,
    "script": Kind.SCRIPT,
    "fetch": Kind.DATA,
    "xhr": Kind.DATA,
}
_NEVER = ("eventsource", "ping", "cspviolationreport")
_ROUTE = re.compile(r"#[/!][^?]*")
_MISSING = re.compile(r"harvest: (asset|data|module|worker) not saved: (\S+)")


class _Findings(msgspec.Struct):
    base: str
    text: str
    links: list[str]
    images: list[str]
    hints: list[str]
    workers: list[str]
    blocking: list[str]


class Visit:
    def __init__(self, page: Page, url: str, server: Server | None) -> None:
        self._page, self._url, self._server = page, url, server
        self._sight = Sight()
        self._polls = Polls()
        self._pending = 0
        self._requests = 0
        self._waited = 0.0
        self._began = self._clock()
        self._opened = False
        self._listeners: dict[Any, Callable[[Any], None]] = {"pageerror": self._note_error}
        if not server:
            self._listeners |= {
                "console": self._hear,
                "request": lambda _: self._count(1),
                "requestfinished": lambda _: self._count(-1),
                "requestfailed": lambda _: self._count(-1),
            }

    async def watch(self) -> Sight:
        for event, listener in self._listeners.items():
            self._page.on(event, listener)
        looking = asyncio.ensure_future(self._look())
        try:
            while not (await asyncio.wait([looking], timeout=_TICK))[0]:
                self._waited += _TICK if self._pending and self._server else 0
                if self._clock() - self._began > MOST_SECONDS:
                    self._sight.fault = f"it kept the browser busy for over {MOST_SECONDS} s"
                    return self._sight
            looking.result()
        except (Error, msgspec.ValidationError) as error:
            self._sight.fault = str(error).partition("\n")[0]
        finally:
            looking.cancel()
            for event, listener in self._listeners.items():
                self._page.remove_listener(event, listener)
        return self._sight

    async def route(self, route: Route, request: Request) -> None:
        address = request.url.partition("?")[0]
        if _KINDS.get(request.resource_type) == Kind.DATA and self._polls.is_endless(address):
            self._sight.shortfall = f"it never stops asking for {address}"
            return  # unanswered, since after an error the page would only ask again
        self._count(1)
        try:
            with self._polls.asking(address):
                await self._answer(route, request)
        finally:
            self._count(-1)

    async def _answer(self, route: Route, request: Request) -> None:
        url = urls.resolve(self._url, request.url)
        if self._requests > MOST_REQUESTS:
            self._sight.shortfall = f"only {MOST_REQUESTS:,} of its requests were answered"
        if not (url and self._server) or request.resource_type in _NEVER or self._requests > MOST_REQUESTS:
            return await route.abort()
        posts = request.method == "POST" and _KINDS.get(request.resource_type) == Kind.DATA
        if request.method not in ("GET", "HEAD") and not posts:
            return await route.abort()
        if request.is_navigation_request() and not self._is_framed(request):
            if self._opened:
                self._sight.links.append(url)
                self._sight.leaves = True
                return await route.fulfill(status=204)  # the browser stays where it is
            self._opened = True
            want = Want(self._url, Kind.LINK)
        else:
            kind = _KINDS.get(request.resource_type, Kind.ASSET)
            header = request.headers.get
            post = (header("content-type", ""), request.post_data_buffer or b"") if posts else None
            want = Want(url, kind, header("referer", ""), header("origin", ""), post)
            self._sight.wants.append(want)
        if request.resource_type == "media" or not (
            answer := await asyncio.to_thread(self._server.answer, want)
        ):
            return await route.abort()
        return await route.fulfill(status=answer.status, headers=answer.headers, body=answer.content)

    def _is_framed(self, request: Request) -> bool:
        with suppress(Error):  # a popup has no frame yet
            return request.frame.parent_frame is not None
        return False

    async def _look(self) -> None:
        await self._page.goto(self._url, timeout=0)
        state = await self._settle()
        for _ in range(_SCROLLS):
            await self._probe("scroll")
            before, state = state, await self._settle(state)
            if state == before:
                break
        found = await self._findings()
        self._sight.text = found.text
        if self._server:
            self._sight.frozen = str(await self._probe("frozen"))
            # The copy is compared with the page as it loaded, whatever the clicks go on to do.
            errors, leaves = list(self._sight.errors), self._sight.leaves
            await self._follow_fragments(found)
            await self._follow_router(found, self._server)
            self._sight.errors, self._sight.leaves = errors, leaves

    async def _follow_router(self, found: _Findings, server: Server) -> None:
        """A router that handles a click loads other files than the page that it leads to would."""
        unhandled = 0
        for url in islice(filter(server.claim, _resolved(found.base, found.links)), _MOST_CLICKS):
            self._begin_route()
            if await self._probe("click", url):
                await self._settle()
                self._take(await self._findings())
                if await self._probe("goBack"):
                    await self._settle()
            elif (unhandled := unhandled + 1) == _UNHANDLED_CLICKS:
                return

    async def _follow_fragments(self, found: _Findings) -> None:
        """Some apps keep their routes after the `#`, where no crawl can see them."""
        routes = list(dict.fromkeys(self._take(found)))
        for route in islice(routes, MOST_ROUTES):  # the list grows meanwhile
            self._begin_route()
            await self._page.evaluate("route => { location.hash = route }", route)
            await self._settle()
            routes += [new for new in dict.fromkeys(self._take(await self._findings())) if new not in routes]
        if len(routes) > MOST_ROUTES:
            self._sight.shortfall = f"only {MOST_ROUTES} of its routes were visited"

    def _begin_route(self) -> None:
        self._began = self._clock()
        self._polls.restart()

    async def _findings(self) -> _Findings:
        return msgspec.convert(await self._probe("findings"), _Findings)

    def _take(self, found: _Findings) -> list[str]:
        """Returns the routes in fragments that the page links to."""
        sight = self._sight
        sight.links += _resolved(found.base, found.links)
        for kind, named in (
            (Kind.IMAGE, found.images),
            (Kind.ASSET, found.hints),
            (Kind.WORKER, found.workers),
        ):
            sight.wants += [Want(url, kind) for url in _resolved(found.base, named)]
        sight.blocking = _resolved(found.base, found.blocking)
        return [route[0] for link in found.links if (route := _ROUTE.match(link))]

    async def _settle(self, last: object = None) -> object:
        """Wait until two looks in a row find the same page and no request under way."""
        began = self._clock()
        for _ in range(100):
            while self._pending and self._clock() - began < _SETTLING_SECONDS:
                await asyncio.sleep(0.01)
            state = await self._probe("state")
            now = state and (state, self._requests)
            if (now and now == last and not self._pending) or self._clock() - began > _SETTLING_SECONDS:
                break
            last = now
            await asyncio.sleep(_TICK)
        return last

    async def _probe(self, function: str, argument: str = "") -> Any:
        return await self._page.evaluate(f"argument => __harvestProbe.{function}(argument)", argument)

    def _note_error(self, error: Error) -> None:
        self._sight.errors.append(error.message.partition("\n")[0][:200])

    def _hear(self, message: ConsoleMessage) -> None:
        if (missing := _MISSING.fullmatch(message.text)) and (url := urls.resolve(self._url, missing[2])):
            self._sight.wants.append(Want(url, Kind[missing[1].upper()]))

    def _count(self, change: int) -> None:
        self._pending += change
        self._requests += change > 0

    def _clock(self) -> float:
        return time.monotonic() - self._waited


def _resolved(base: str, references: list[str]) -> list[str]:
    distinct = dict.fromkeys(reference.partition("#")[0] for reference in references)
    found = (urls.resolve(base, reference) for reference in distinct if reference)
    return [url for url in found if url and url.startswith(urls.WEB_SCHEMES)]
