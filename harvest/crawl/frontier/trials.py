"""Puts a family of links on trial: one is asked for, and the rest wait until it has proved harmless.

A link that acts has no page of its own. It sends the reader back, or shows a line of text, and
afterwards the list that it stood in is another.
"""

from collections import Counter
from collections.abc import Iterable

from harvest import registry
from harvest.crawl.frontier.gate import Gate
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry, Outcome
from harvest.fetch.controls import Controls
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.rules.acting import Acting, acts
from harvest.rules.families import item_family
from harvest.rules.judge.reply import Reply

_TEMPORARY = (302, 303, 307)
_MOST_TRIED = 3
_SHORT = 2000  # bytes


class Trials(Gate):
    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._controls = Controls()
        self._is_allowed = registry.get(Acting).is_allowed
        self._acting = self._data.note("acting", dict[str, str]) or {}  # the evidence, by family
        self._dead_ends: Counter[str] = Counter()
        self._harmless: set[str] = set()
        self._waiting: dict[str, list[Entry]] = {}  # the first of each is on trial

    def holds(self, entry: Entry) -> bool:
        family = item_family(entry.url) if entry.accepted == Kind.LINK else ""
        if not family or family in self._harmless or self._is_allowed(entry.url):
            return False
        if family in self._acting:
            self._data.skip(entry, acts(entry.url, self._acting[family]))
            self._data.set_queued(entry, False)
            return True
        if entry.checked:  # an earlier run has tried it
            return False
        waiting = self._waiting.setdefault(family, [entry])
        if waiting[0] is not entry:
            waiting.append(entry)
        return waiting[0] is not entry

    def examine(self, reply: Reply) -> None:
        """Call it outside the lock, since it may make a control request."""
        entry = reply.entry
        family = item_family(entry.url) if self._waiting else ""
        waiting = self._waiting.get(family, [])
        if (
            waiting[:1] == [entry]
            and entry.parent != NOWHERE
            and (evidence := self._evidence(reply, waiting[1:]))
        ):
            with self._data.lock:
                self._acting[family] = f"{entry.url} was tried, and {evidence}"
                self._data.put_note("acting", self._acting)

    def answered(self, entry: Entry) -> Iterable[Entry]:
        family = item_family(entry.url) if self._waiting else ""
        if self._waiting.get(family, [])[:1] != [entry]:
            return ()
        if entry.outcome in (Outcome.SAVED, Outcome.REDIRECTED) and family not in self._acting:
            self._harmless.add(family)
        # After a dead link the next is tried, but a long row of those is not worth waiting for.
        self._dead_ends[family] += 1
        if self._dead_ends[family] >= _MOST_TRIED and family not in self._acting:
            self._harmless.add(family)
        return self._waiting.pop(family)[1:]

    def _evidence(self, reply: Reply, others: list[Entry]) -> str:
        entry, version = reply.entry, reply.version
        page = self._data.catalog[entry.parent]
        siblings = [other for other in others if other.parent == page.id]
        listing = self._data.copy(page)
        if not (siblings and listing and media.is_page(listing.media_type)):
            return ""
        if version.status == 204:
            return "the answer was empty"
        is_temporary = version.redirect and version.status in _TEMPORARY
        if is_temporary and version.redirect == (page.id, ""):
            return "it led straight back to its page"
        is_notice = version.body and media.is_page(version.media_type) and version.body.size < _SHORT
        shows_the_list = version.title and version.title == listing.title and "?" in entry.url
        if not (
            is_temporary or (is_notice and not (reply.links and len(reply.links.ids) > 2)) or shows_the_list
        ):
            return ""
        now = self._controls.links_on(page)
        is_shorter = now is not None and entry.url not in now and all(other.url in now for other in siblings)
        return "then its page no longer had that link" if is_shorter else ""
