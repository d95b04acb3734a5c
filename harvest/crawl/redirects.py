"""Follows recorded redirects, and ends those that would go on for ever."""

from harvest import registry
from harvest.crawl.recorder import Recorder
from harvest.crawl.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry, Outcome, Verdict
from harvest.data.snapshot import MAX_REDIRECTS

_LOOP = Verdict("error", "its redirects go in a circle")
_ENDLESS = Verdict("error", f"more than {MAX_REDIRECTS} redirects in a row")


class Redirects:
    def __init__(self) -> None:
        self._catalog = registry.get(DataManager).catalog
        self._recorder = registry.get(Recorder)
        self._walk = registry.get(Walk)
        self._asked_twice: set[int] = set()

    def follow(self, entry: Entry) -> None:
        onward = self.chain_from(entry)
        comes_back = onward[-1].redirect and onward[-1].redirect[0] == entry.id
        if comes_back and all(map(self._walk.is_answered, onward)):
            self._close_loop(entry, onward)
        elif len(self.chain_to(entry)) > MAX_REDIRECTS:
            self._recorder.conclude(entry, Outcome.GONE, _ENDLESS)
        else:
            self._walk.follow_redirect(entry)

    def chain_from(self, entry: Entry) -> list[Entry]:
        """`entry` and the URLs to which it redirects, each once."""
        chain = [entry]
        while entry.redirect and len(chain) <= MAX_REDIRECTS:
            entry = self._catalog[entry.redirect[0]]
            if entry in chain:
                break
            chain.append(entry)
        return chain

    def chain_to(self, entry: Entry) -> list[Entry]:
        """`entry` and, backwards, the redirects by which the walk came to it."""
        chain = [entry]
        while entry.parent != NOWHERE and len(chain) <= MAX_REDIRECTS:
            parent = self._catalog[entry.parent]
            if not parent.redirect or parent.redirect[0] != entry.id:
                break
            chain.append(entry := parent)
        return chain

    def _close_loop(self, entry: Entry, loop: list[Entry]) -> None:
        """A way round often sets a cookie, so the URL where it began gets one more request."""
        first = loop[1 % len(loop)]
        if first.id in self._asked_twice:
            self._recorder.conclude(entry, Outcome.GONE, _LOOP)
            return
        self._asked_twice.update(member.id for member in loop)
        first.outcome = Outcome.WAITING
        self._walk.queue(first)
