"""A window for a person, whose every request comes to harvest."""

import asyncio
import html
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from playwright.async_api import Error, Frame, Request, Route

from harvest import urls
from harvest.parse.model import Kind
from harvest.render.browser.launch import launched, open_window
from harvest.render.browser.messages import Answer, Observation, PageRequest, Responder
from harvest.render.browser.tab import equipped
from harvest.render.browser.traffic import fulfil, opens_page, page_request
from harvest.render.browser.visit import PageState

_SECONDS_BETWEEN_LOOKS = 0.2


class Host(Protocol):
    def open(self, url: str) -> tuple[str, Responder, Observation] | str:
        """May block. Where the page ends up, who answers for it, and what to fill in; or a refusal."""


class Window:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._shown: dict[Frame, tuple[Responder, Observation]] = {}

    async def run(self, url: str, storage: dict[str, dict[str, str]], check: Callable[[], None]) -> None:
        """Returns when the person has closed it. `check` raises to close it sooner."""
        async with launched(for_a_person=True, online=False) as browser:
            context = await equipped(browser, storage, no_viewport=True)
            await context.route(re.compile("^https?:"), self._route)
            await open_window(context, url)
            while context.pages and browser.is_connected():
                check()
                for frame, (_, seen) in list(self._shown.items()):
                    with suppress(Error):  # it may be between two pages, or closed
                        state = PageState(**await frame.evaluate("__harvestProbe.findings(false)"))
                        state.links = []  # only what the person visits joins the project
                        state.add_to(seen)
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)

    async def _route(self, route: Route, request: Request) -> None:
        with suppress(Error):  # the page may have gone meanwhile
            asked = page_request(request)
            if opens_page(request):
                await fulfil(route, await self._open(request, asked))
            elif asked and (shown := self._shown.get(request.frame.page.main_frame)):
                shown[1].requests.append(asked)
                await fulfil(route, await asyncio.to_thread(shown[0].answer, asked, request.headers))
            else:
                await route.abort()

    async def _open(self, request: Request, asked: PageRequest | None) -> Answer | None:
        if asked is None:
            return _notice("harvest sends no form that may change the site. Go back to carry on.")
        opened = await asyncio.to_thread(self._host.open, asked.url)
        if isinstance(opened, str):
            return _notice(f"harvest did not save this page: {opened}. Go back to carry on.")
        url, responder, seen = opened
        try:
            frame = request.frame
        except Error:  # a new tab has none yet, and does when it asks again
            frame = None
        if frame is None or url != urls.resolve(url, request.url):
            # The browser would follow a real redirect without asking.
            return _notice("", f'<meta http-equiv=refresh content="0; url={html.escape(url)}">')
        self._shown[frame] = responder, seen
        return await asyncio.to_thread(responder.answer, PageRequest(url, Kind.LINK), request.headers)


def _notice(text: str, head: str = "") -> Answer:
    return Answer(200, {"content-type": "text/html; charset=utf-8"}, f"{head}<p>{html.escape(text)}".encode())
