"""Keeps a link that switches the language, the currency or the theme from changing other pages.

Such a link sets a cookie with a short value. That cookie is tried on other pages, and is dropped if
one of them changes, unless it opens the page up.
"""

import threading
from collections import Counter
from collections.abc import Sequence

from harvest import registry, urls
from harvest.data.catalog import MAX_REDIRECTS
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry
from harvest.events import Events
from harvest.fetch.controls import Controls, Seen
from harvest.fetch.robots import Robots
from harvest.net.cookies import Cookie
from harvest.net.identity import Identity
from harvest.net.messages import Request
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.rules.families import item_family
from harvest.rules.verbs import is_file

_MOST_TRIALS = 8  # for one name; a counter has a new value on every page


class Switches:
    def __init__(self) -> None:
        self._controls = Controls()
        self._cookies = registry.get(Identity).cookies
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._robots = registry.get(Robots)
        self._lock = threading.Lock()
        self._switching: set[tuple[str, str]] = set()  # origin and name
        self._trials: Counter[tuple[str, str]] = Counter()

    def take(self, entry: Entry, cookies: Sequence[Cookie]) -> None:
        """`cookies` came with the reply for `entry`, and are not in the jar yet."""
        for cookie in cookies:
            with self._lock:
                key = urls.origin(entry.url), cookie.name
                if key not in self._switching and self._cookies.is_news(entry.url, cookie):
                    self._trials[key] += 1
                    if self._trials[key] <= _MOST_TRIALS and self._switches(entry, cookie):
                        self._switching.add(key)
                        self._events.log("info", f"the cookie {cookie.name} from {entry.url} is not kept")
                    else:
                        self._cookies.add(entry.url, cookie)

    def _switches(self, entry: Entry, cookie: Cookie) -> bool:
        page = self._page_before(entry)
        if page is None:
            return False
        sibling = self._sibling(page, entry)
        return self._changes(page, cookie) or (sibling is not None and self._changes(sibling, cookie))

    def _changes(self, page: Entry, cookie: Cookie) -> bool:
        usual = self._controls.ask(Request(page.url))
        changed = self._controls.ask(Request(page.url, trial_cookies=[cookie]))
        if not (usual and usual.document and changed):
            return False
        if not changed.document:
            return bool(changed.response.location)  # such as to /es/
        if changed.content == usual.content or _opens_up(usual, changed):
            return False
        # What differs between any two requests, as a nonce does, says nothing.
        again = self._controls.ask(Request(page.url))
        return bool(
            again and (usual.content == again.content or _gist(usual) == _gist(again) != _gist(changed))
        )

    def _sibling(self, page: Entry, entry: Entry) -> Entry | None:
        """A front page may be the same in every language. So a plain page that it links to is tried too."""
        copy = self._data.copy(page)
        links = copy and self._data.links(copy)
        plain = [
            other
            for other in self._data.catalog.many(links.ids if links else [])
            if other.accepted == Kind.LINK and other not in (page, entry) and "?" not in other.url
            if urls.origin(other.url) == urls.origin(page.url) and not self._robots.objection(other)
            if media.is_page(other.media_type)
            or not (other.checked or item_family(other.url) or is_file(other.url))
        ]
        return max(plain, key=lambda other: bool(other.media_type), default=None)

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
