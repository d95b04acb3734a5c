"""Follows recorded redirects, and ends those that would go on for ever."""

from harvest import registry
from harvest.crawl.frontier.walk import Walk
from harvest.data.catalog import MAX_REDIRECTS
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Outcome, Verdict

_LOOP = Verdict("error", "its redirects go in a circle")
_ENDLESS = Verdict("error", f"more than {MAX_REDIRECTS} redirects in a row")


class Redirects:
    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._catalog = self._data.catalog
        self._walk = registry.get(Walk)
        self._asked_twice: set[int] = set()

    def follow(self, entry: Entry) -> None:
        with self._data.lock:
            onward = self._catalog.redirects_from(entry)
            comes_back = onward[-1].redirect and onward[-1].redirect[0] == entry.id
            if comes_back and all(map(self._walk.is_answered, onward)):
                self._close_loop(entry, onward)
            elif len(self._catalog.redirects_to(entry)) > MAX_REDIRECTS:
                self._data.revise(entry, Outcome.GONE, _ENDLESS)
            elif entry.redirect:
                self._walk.follow_redirect(entry, self._catalog[entry.redirect[0]])

    def _close_loop(self, entry: Entry, loop: list[Entry]) -> None:
        """A way round often sets a cookie, so the URL where it began gets one more request."""
        first = loop[1 % len(loop)]
        if first.id in self._asked_twice:
            self._data.revise(entry, Outcome.GONE, _LOOP)
            return
        self._asked_twice.update(member.id for member in loop)
        self._data.ask_again(first)
        self._walk.queue(first)
