"""Keeps a link that switches the language, the currency or the theme from changing other pages.

Such a link sets a cookie with a short value. That cookie is tried on a page that is saved already, and
is dropped if the page changes, unless it opens the page up.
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
from harvest.net.cookies import Cookie
from harvest.net.identity import Identity
from harvest.net.messages import Request
from harvest.parse import media

_MOST_TRIALS = 8  # for one name; a counter has a new value on every page


class Switches:
    def __init__(self) -> None:
        self._controls = Controls()
        self._cookies = registry.get(Identity).cookies
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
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
        copy = page and self._data.copy(page)
        if not (page and copy and copy.body):
            return False
        changed = self._controls.ask(Request(page.url, trial_cookies=[cookie]))
        if not changed or not changed.document:
            return bool(changed and changed.response.location)  # such as to /es/
        if changed.content == self._data.bodies.read(copy.body):
            return False
        usual, again = self._controls.ask(Request(page.url)), self._controls.ask(Request(page.url))
        if not (usual and usual.document and again) or _opens_up(usual, changed):
            return False
        # What differs between any two requests, as a nonce does, says nothing.
        if usual.content == again.content:
            return changed.content != usual.content
        return _gist(usual) == _gist(again) != _gist(changed)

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
