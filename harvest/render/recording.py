"""`harvest record`: what a person visits in a window joins the project."""

import asyncio

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.catalog import MAX_REDIRECTS
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.errors import BrowserError, StoppedError
from harvest.events import Events, Working
from harvest.parse.model import Kind
from harvest.render.browser.messages import Observation, Responder
from harvest.render.browser_session import BrowserSession
from harvest.render.findings import Findings
from harvest.render.gateway import Gateway
from harvest.run.crawler import Crawler
from harvest.run.phase import Phase

# A visit overrules these, which only bound how far the crawl goes by itself.
_REACH = ("fetch_level", "depth", "external_depth")


class Recording(Phase):
    def __init__(self) -> None:
        self._browser = registry.get(BrowserSession)
        self._crawler = registry.get(Crawler)
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._findings = registry.get(Findings)
        self._start = next(url for url in registry.get(Config).url if url.startswith(urls.WEB_SCHEMES))
        self._visits: list[tuple[Gateway, Observation]] = []
        self._is_over = False

    def advance(self) -> bool:
        from harvest.render.browser.window import Window

        if self._is_over:
            return False
        self._is_over = True
        self._events.emit(Working(True, "recording"))
        try:
            asyncio.run(Window(self).run(self._start, self._browser.storage, self._browser.check_stop))
        except BrowserError as error:
            raise StoppedError(f"Cannot record: {error}") from error
        finally:
            for gateway, seen in self._visits:
                if stored := self._findings.stored(gateway.page):
                    self._findings.attach(gateway.page, gateway.found(seen, stored[1]))
        return True

    def open(self, url: str) -> tuple[str, Responder, Observation] | str:
        page = self._findings.entry(self._start)
        for _ in range(MAX_REDIRECTS):
            page = self._obtain(url, page)
            if not (page.redirect and self._findings.reached(page)):
                break
            url = self._data.catalog[page.redirect[0]].url
        if not (page.media_type and self._findings.reached(page)):
            return page.verdict.reason if page.verdict else "it could not be fetched"
        self._visits.append((Gateway(page), Observation()))
        return page.url, *self._visits[-1]

    def _obtain(self, url: str, referrer: Entry) -> Entry:
        """A page beyond the crawl's reach is taken as a frame is: with what it needs, and no more."""
        page = self._crawler.obtain(url, Kind.LINK, referrer)
        if not self._findings.reached(page) and page.rule in (*_REACH, "mention"):
            page = self._crawler.obtain(url, Kind.FRAME, referrer)
        return page
