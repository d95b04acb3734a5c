"""Keeps a link that switches the language, the currency or the theme from changing other pages.

Such a link sets a cookie with a short value. That cookie is tried on other pages, and is dropped if
one of them changes, unless it opens the page up.
"""

import threading
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.catalog import MAX_REDIRECTS
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry
from harvest.events import Events
from harvest.fetch.controls import Controls, Seen
from harvest.fetch.requests import request_for
from harvest.fetch.robots import Robots
from harvest.net.cookies import Cookie
from harvest.net.identity import Identity
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.rules.families import item_family
from harvest.rules.verbs import is_file
from harvest.stop import Stop

_MOST_TRIALS = 8  # for one name; a counter has a new value on every page
_SECONDS_BETWEEN_LOOKS = 0.05


class Switches:
    def __init__(self) -> None:
        self._controls = Controls()
        self._cookies = registry.get(Identity).cookies
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._robots = registry.get(Robots)
        self._stop = registry.get(Stop)
        self._spare_threads = threading.Semaphore(registry.get(Config).threads - 1)
        self._lock = threading.Lock()
        self._setters: set[Entry] = set()
        self._switching: set[tuple[str, str]] = set()  # origin and name
        self._trials: Counter[tuple[str, str]] = Counter()

    def take(self, entry: Entry, cookies: Sequence[Cookie]) -> None:
        """`cookies` came with the reply for `entry`, and are not in the jar yet."""
        if any(self._calls_for_trial(entry, cookie) for cookie in cookies):
            self._setters.add(entry)
            self._await_sibling(entry)
        for cookie in cookies:
            with self._lock:
                key = urls.origin(entry.url), cookie.name
                if self._calls_for_trial(entry, cookie):
                    self._trials[key] += 1
                    if self._switches(entry, cookie):
                        self._switching.add(key)
                        self._events.log("info", f"the cookie {cookie.name} from {entry.url} is not kept")
                if key not in self._switching and self._cookies.is_news(entry.url, cookie):
                    self._cookies.add(entry.url, cookie)

    def _calls_for_trial(self, entry: Entry, cookie: Cookie) -> bool:
        key = urls.origin(entry.url), cookie.name
        is_open = key not in self._switching and self._trials[key] < _MOST_TRIALS
        return is_open and self._cookies.is_news(entry.url, cookie)

    def _switches(self, entry: Entry, cookie: Cookie) -> bool:
        page = self._page_before(entry)
        if page is None:
            return False
        sibling = self._sibling(page, entry)
        return self._changes(page, cookie) or (sibling is not None and self._changes(sibling, cookie))

    def _changes(self, page: Entry, cookie: Cookie) -> bool:
        request = request_for(page, self._data.catalog, None)
        usual = self._controls.ask(request)
        changed = self._controls.ask(replace(request, trial_cookies=[cookie]))
        if not (usual and usual.document and changed):
            return False
        if not changed.document:
            return bool(changed.response.location)  # such as to /es/
        if changed.content == usual.content or _opens_up(usual, changed):
            return False
        # What differs between any two requests, as a nonce does, says nothing.
        again = self._controls.ask(request)
        return bool(
            again and (usual.content == again.content or _gist(usual) == _gist(again) != _gist(changed))
        )

    def _await_sibling(self, entry: Entry) -> None:
        """A link that the crawl has not tried may be another switch, or may act.

        An item does not wait, since the rest of its family waits for it. Nor does a gate that pages lead to.
        """
        page = self._page_before(entry)
        is_free_to_wait = page and page.id == entry.parent and not item_family(entry.url)
        if page and is_free_to_wait and self._spare_threads.acquire(blocking=False):
            try:
                links = self._plain_links(page)
                while self._awaits_first_answer([other for other in links if other not in self._setters]):
                    self._stop.sleep(_SECONDS_BETWEEN_LOOKS)
            finally:
                self._spare_threads.release()

    def _awaits_first_answer(self, links: list[Entry]) -> bool:
        return any(link.queued for link in links) and all(link.checked != self._data.run for link in links)

    def _sibling(self, page: Entry, entry: Entry) -> Entry | None:
        """A front page may be the same in every language. So a plain page that it links to is tried too."""
        fit = [
            other
            for other in self._plain_links(page)
            if other is not entry and not self._robots.objection(other)
            if media.is_page(other.media_type) or not (other.checked or item_family(other.url))
        ]
        return max(fit, key=lambda other: (other not in self._setters, other.checked), default=None)

    def _plain_links(self, page: Entry) -> list[Entry]:
        copy = self._data.copy(page)
        links = copy and self._data.links(copy)
        with self._data.lock:  # the walk may be in the middle of them
            return [
                other
                for other in self._data.catalog.many(links.ids if links else [])
                if other.accepted == Kind.LINK and other is not page and "?" not in other.url
                if urls.origin(other.url) == urls.origin(page.url) and not is_file(other.url)
            ]

    def _page_before(self, entry: Entry) -> Entry | None:
        for _ in range(MAX_REDIRECTS):
            if entry.parent == NOWHERE:
                break
            page = self._data.catalog[entry.parent]
            if not page.redirect:
                is_own = media.is_page(page.media_type) and urls.origin(page.url) == urls.origin(entry.url)
                return page if is_own else None
            entry = page
        return None


def _opens_up(usual: Seen, changed: Seen) -> bool:
    """As an age gate does, once it has been answered."""
    assert usual.document and changed.document
    return len(changed.document.urls) > 2 * len(usual.document.urls) or len(changed.content) > 3 * len(
        usual.content
    )


def _gist(seen: Seen) -> object:
    document = seen.document
    return document and (document.fingerprint, {url.partition("?")[0] for url in document.urls})
