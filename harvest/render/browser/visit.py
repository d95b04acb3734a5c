"""One visit to a page: load it, scroll it, use its controls, and say what was seen."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
from playwright.async_api import Error, Page

from harvest import urls
from harvest.parse.model import Kind
from harvest.render.browser.explorer import Explorer
from harvest.render.browser.messages import Job, Observation, PageRequest, Responder
from harvest.render.browser.traffic import MOST_REQUESTS, Traffic

# How long a page may leave one step unanswered. Time spent waiting for the site does not count.
MOST_SECONDS = 20
LATE_SECONDS = 5
MOST_ROUTES = 500
_SETTLING_SECONDS = 3
_EXPLORED_ROUTES = 30
_SCROLLS = 4  # an endless list is followed this far
_MOST_CLICKS = 50  # other visits take the rest
_UNHANDLED_CLICKS = 5  # after so many, the page is taken to have no router
_TICK = 0.03

_ROUTE = re.compile(r"#[/!][^?]*")
# Scripts write such a query into links to pages that are the same without it.
_SEARCH = re.compile(r"\?(?:(?:search|highlight|h)=[^&]*&?)+$")


class PageState(msgspec.Struct):
    """What the probe's `findings` gives."""

    base: str
    text: str
    links: list[str]
    images: list[str]
    hints: list[str]
    workers: list[str]
    blocking: list[str]
    drawn: list[str]
    sought: list[str]

    def add_to(self, seen: Observation) -> None:
        seen.links = list(
            dict.fromkeys(seen.links + [_SEARCH.sub("", url) for url in self.resolved(self.links)])
        )
        for kind, named in ((Kind.IMAGE, self.images), (Kind.ASSET, self.hints), (Kind.WORKER, self.workers)):
            seen.requests += [PageRequest(url, kind) for url in self.resolved(named)]
        seen.requests = list(dict.fromkeys(seen.requests))
        seen.blocking, seen.drawn, seen.sought = (
            self.resolved(self.blocking),
            self.resolved(self.drawn),
            self.sought,
        )

    def resolved(self, references: list[str]) -> list[str]:
        distinct = dict.fromkeys(reference.partition("#")[0] for reference in references)
        found = (urls.resolve(self.base, reference) for reference in distinct if reference)
        return [url for url in found if url and url.startswith(urls.WEB_SCHEMES)]


class Visit:
    def __init__(self, page: Page, job: Job) -> None:
        self._page, self._job = page, job
        self._seen = Observation()
        self.traffic = Traffic(job, self._seen)
        self._routes: dict[str, None] = {}  # those after a `#` that the page has linked to
        self._waited = 0.0
        self._answered = self._clock()
        self._listeners: dict[Any, Callable[[Any], None]] = {"pageerror": self._note_error}
        if not job.responder:
            self._listeners |= {
                "console": lambda message: self.traffic.hear(message),
                "request": lambda request: self.traffic.begin(request),
                "requestfinished": lambda _: self.traffic.end(),
                "requestfailed": lambda _: self.traffic.end(),
            }

    async def watch(self) -> Observation:
        for event, listener in self._listeners.items():
            self._page.on(event, listener)
        looking = asyncio.ensure_future(self._look())
        try:
            while not (await asyncio.wait([looking], timeout=_TICK))[0]:
                self._waited += _TICK if self.traffic.pending and self._job.responder else 0
                if self._clock() - self._answered > MOST_SECONDS:
                    raise Error(f"it kept the browser busy for over {MOST_SECONDS} s")
            looking.result()
        except (Error, msgspec.ValidationError) as error:
            self._seen.fault = str(error).partition("\n")[0]
        finally:
            looking.cancel()
            for event, listener in self._listeners.items():
                self._page.remove_listener(event, listener)
        return self._seen

    async def probe(self, function: str, argument: Any = None) -> Any:
        result = await self._page.evaluate(f"argument => __harvestProbe.{function}(argument)", argument)
        self._answered = self._clock()
        return result

    async def settle(self, last: object = None) -> object:
        """Wait until two looks in a row find the same page and no request under way."""
        began, traffic = self._clock(), self.traffic
        for _ in range(300):
            while traffic.pending and self._clock() - began < _SETTLING_SECONDS:
                await asyncio.sleep(0.01)
            state = await self.probe("state")
            if state is False:  # the probe waits for a worker only so long
                began = self._clock()
            now = state and (state, traffic.count)
            if (now and now == last and not traffic.pending) or self._clock() - began > _SETTLING_SECONDS:
                break
            last = now
            await asyncio.sleep(_TICK)
        return last

    async def collect(self, with_text: bool = False) -> PageState:
        state = msgspec.convert(await self.probe("findings", with_text), PageState)
        state.links = [link for link in state.links if not ("?" in link and self.traffic.holds_typed(link))]
        if self._job.responder:
            state.add_to(self._seen)
        self._routes |= {route[0]: None for link in state.links if (route := _ROUTE.match(link))}
        return state

    async def _look(self) -> None:
        seen, job = self._seen, self._job
        await self._page.goto(job.url, timeout=0)
        self._answered = self._clock()
        await self._page.mouse.move(1, 1)  # some pages put off all their scripts until a reader stirs
        state = await self.settle()
        for _ in range(_SCROLLS):
            await self.probe("scroll")
            before, state = state, await self.settle(state)
            if state == before:
                break
        first = await self.collect(with_text=True)
        began = self._clock()
        while job.is_whole and not job.is_whole(first.text) and self._clock() - began < LATE_SECONDS:
            await asyncio.sleep(5 * _TICK)
            first = await self.collect(with_text=True)
        seen.text = first.text
        if job.responder:
            seen.frozen = str(await self.probe("frozen"))
        # The copy is compared with the page as it loaded, whatever the clicks go on to do.
        errors, leaves = list(seen.errors), seen.leaves
        if job.responder:
            await self._follow_fragments()
            await self._follow_router(first, job.responder)
        with suppress(Error):  # what was seen stands, even if a control takes the page away
            await self._explore()
        seen.errors, seen.leaves = errors, leaves

    async def _follow_router(self, state: PageState, responder: Responder) -> None:
        """A router that handles a click loads other files than the page that it leads to would."""
        unhandled = 0
        for url in islice(filter(responder.claim, state.resolved(state.links)), _MOST_CLICKS):
            self.traffic.polls.restart()
            if await self.probe("click", url):
                await self.settle()
                await self.collect()
                if await self.probe("goBack"):
                    await self.settle()
            elif (unhandled := unhandled + 1) == _UNHANDLED_CLICKS:
                return

    async def _follow_fragments(self) -> None:
        """Some apps keep their routes after the `#`, where no crawl can see them."""
        if not self._routes:
            return
        await self.probe("keepRoute")
        home, done = await self._page.evaluate("location.hash"), 0
        while done < min(len(self._routes), MOST_ROUTES):  # they grow meanwhile
            await self._go_to_route(list(self._routes)[done])
            await self.collect()
            await self.probe("keepRoute")
            done += 1
        self._seen.frozen = str(await self.probe("frozen"))
        if len(self._routes) > MOST_ROUTES:
            self._seen.shortfall = f"only {MOST_ROUTES} of its routes were visited"
        await self._go_to_route(home)

    async def _go_to_route(self, route: str) -> None:
        self.traffic.polls.restart()
        await self._page.evaluate("route => { location.hash = route }", route)
        await self.settle()

    async def _explore(self) -> None:
        if not self._job.controls:
            return
        explorer = Explorer(self, self._job.controls, self._seen.text)
        await explorer.explore()
        self._seen.controls = sorted(explorer.needed)
        if not self._job.responder:
            return
        for route in list(self._routes)[:_EXPLORED_ROUTES]:
            await self._go_to_route(route)
            await explorer.explore()
        if explorer.ran_out:
            self._seen.shortfall = (
                f"its controls still brought files after {self._job.controls.most_uses} uses"
            )
        count = -1 if self.traffic.typed and await self.probe("readIndex") else self.traffic.count
        while count < self.traffic.count <= MOST_REQUESTS:
            count = self.traffic.count
            self.traffic.polls.restart()
            await self.settle()
        # Behind a button, an address with a query is too often a command.
        led_to = (urls.resolve(self._job.url, url) for url in await self.probe("destinations"))
        self._seen.links += [
            url for url in led_to if url and url.startswith(urls.WEB_SCHEMES) and "?" not in url
        ]

    def _note_error(self, error: Error) -> None:
        self._seen.errors.append(error.message.partition("\n")[0][:200])

    def _clock(self) -> float:
        return time.monotonic() - self._waited
