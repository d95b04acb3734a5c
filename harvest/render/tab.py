"""One visit to a page: load it, scroll it, wait until it is still, and say what was seen."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any

import msgspec
from playwright.async_api import Browser, ConsoleMessage, Error, Page, Request, Route

from harvest import urls
from harvest.parse.model import Kind
from harvest.render.sight import Answer, Sight, Want

# How long a page may keep the browser busy. Time spent waiting for the site does not count.
MOST_SECONDS = 20
MOST_REQUESTS = 2000
_SETTLING_SECONDS = 3
_SCROLLS = 4  # an endless list is followed this far
_TICK = 0.05

_PROBE = files("harvest.render").joinpath("probe.js").read_text("utf-8")
_KINDS = {
    "document": Kind.FRAME,
    "stylesheet": Kind.STYLE,
    "image": Kind.IMAGE,
    "script": Kind.SCRIPT,
    "fetch": Kind.DATA,
    "xhr": Kind.DATA,
}
_NEVER = ("eventsource", "ping", "cspviolationreport")
_MISSING = re.compile(r"harvest: (asset|data|module|worker) not saved: (\S+)")

Serve = Callable[[Want], Awaitable[Answer | None]]


class _Findings(msgspec.Struct):
    base: str
    text: str
    links: list[str]
    images: list[str]
    hints: list[str]
    workers: list[str]
    blocking: list[str]


async def visit(browser: Browser, url: str, serve: Serve | None = None) -> Sight:
    """`serve` answers the page's requests. Without it, the page has no network at all."""
    context = await browser.new_context(
        viewport={"width": 1280, "height": 900}, service_workers="block", accept_downloads=False
    )
    try:
        await context.add_init_script(_PROBE)
        tab = _Tab(await context.new_page(), url, serve)
        if serve:
            await context.route("**/*", tab.route)
        return await tab.watch()
    finally:
        with suppress(Error):
            await context.close()


class _Tab:
    def __init__(self, page: Page, url: str, serve: Serve | None) -> None:
        self._page, self._url, self._serve = page, url, serve
        self._sight = Sight()
        self._pending = 0
        self._requests = 0
        self._waited = 0.0
        self._opened = False
        page.on("pageerror", lambda error: self._sight.errors.append(error.message.partition("\n")[0][:200]))
        if not serve:
            page.on("console", self._hear)
            page.on("request", lambda _: self._count(1))
            page.on("requestfinished", lambda _: self._count(-1))
            page.on("requestfailed", lambda _: self._count(-1))

    async def watch(self) -> Sight:
        looking, began = asyncio.ensure_future(self._look()), self._clock()
        try:
            while not (await asyncio.wait([looking], timeout=_TICK))[0]:
                self._waited += _TICK if self._pending and self._serve else 0
                if self._clock() - began > MOST_SECONDS:
                    self._sight.fault = f"it kept the browser busy for over {MOST_SECONDS} s"
                    return self._sight
            looking.result()
        except (Error, msgspec.ValidationError) as error:
            self._sight.fault = str(error).partition("\n")[0]
        finally:
            looking.cancel()
        return self._sight

    async def route(self, route: Route, request: Request) -> None:
        self._count(1)
        try:
            with suppress(Error):  # the tab may have closed meanwhile
                await self._answer(route, request)
        finally:
            self._count(-1)

    async def _answer(self, route: Route, request: Request) -> None:
        assert self._serve
        url = urls.resolve(self._url, request.url)
        if not url or request.resource_type in _NEVER or self._requests > MOST_REQUESTS:
            return await route.abort()
        if request.method not in ("GET", "HEAD"):
            self._sight.refused.append(f"{request.method} {url}")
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
            want = Want(url, kind, request.headers.get("referer", ""), request.headers.get("origin", ""))
            self._sight.wants.append(want)
        if request.resource_type == "media" or not (answer := await self._serve(want)):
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
        found = msgspec.convert(await self._probe("findings"), _Findings)
        sight = self._sight
        sight.text = found.text
        if self._serve:
            sight.links += _resolved(found.base, found.links)
            sight.wants += [Want(url, Kind.IMAGE) for url in _resolved(found.base, found.images)]
            sight.wants += [Want(url, Kind.ASSET) for url in _resolved(found.base, found.hints)]
            sight.wants += [Want(url, Kind.WORKER) for url in _resolved(found.base, found.workers)]
            sight.blocking = _resolved(found.base, found.blocking)
            sight.frozen = str(await self._probe("frozen"))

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

    async def _probe(self, function: str) -> Any:
        return await self._page.evaluate(f"__harvestProbe.{function}()")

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
