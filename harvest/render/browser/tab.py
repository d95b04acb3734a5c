"""A browser tab whose every request comes to harvest."""

import asyncio
import json
import re
from contextlib import suppress
from importlib.resources import files
from typing import Any

from playwright.async_api import Browser, BrowserContext, Error, Page, Request, Route

from harvest.render.browser.messages import Job, Observation
from harvest.render.browser.visit import MOST_SECONDS, Visit

_PROBE = "".join(
    files("harvest.render.browser").joinpath("probe", name).read_text("utf-8")
    for name in ("page.js", "freeze.js", "controls.js")
)
_RESTORE = "for (const [key, value] of Object.entries(%s[origin] ?? {})) localStorage[key] ??= value"


async def equipped(browser: Browser, storage: dict[str, dict[str, str]], **options: Any) -> BrowserContext:
    """A context whose pages have the probe. `storage` is what each origin finds in its localStorage."""
    context = await browser.new_context(service_workers="block", accept_downloads=False, **options)
    await context.add_init_script(_PROBE)
    if storage:
        await context.add_init_script(_RESTORE % json.dumps(storage))
    return context


class Tab:
    """Used for one visit after another, since a new one costs more than most pages do."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._visit: Visit | None = None

    @classmethod
    async def open(cls, browser: Browser, storage: dict[str, dict[str, str]]) -> Tab:
        context = await equipped(browser, storage, viewport={"width": 1280, "height": 900})
        tab = cls(await context.new_page())
        await context.route(re.compile("^https?:"), tab._route)
        return tab

    async def visit(self, job: Job) -> Observation:
        self._visit = Visit(self._page, job)
        try:
            return await self._visit.watch()
        finally:
            self._visit = None

    async def cleared(self) -> Tab | None:
        """What one page has stored must not spare the next one a request. A tab that fails is closed."""
        context = self._page.context
        try:
            async with asyncio.timeout(MOST_SECONDS):
                await self._page.evaluate("__harvestProbe.forget()")
                await self._page.goto("about:blank")
                await context.clear_cookies()
                for popup in context.pages[1:]:
                    await popup.close()
        except Error, TimeoutError:
            await self.close()
            return None
        return self

    async def close(self) -> None:
        with suppress(Error):
            await self._page.context.close()

    async def _route(self, route: Route, request: Request) -> None:
        with suppress(Error):  # the page may have gone meanwhile
            await (self._visit.traffic.route(route, request) if self._visit else route.abort())
