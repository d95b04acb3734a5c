"""The phase that finds out whether a fault of the site began or ended in the middle of the run.

The judge knows a break-in or an outage by how much of the site it took. One that covered only a part
of the run would pass for honest edits.
"""

from msgspec import Struct

from harvest import registry
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import DOUBT, Entry, Outcome
from harvest.parse import media
from harvest.rules.scope import Scope
from harvest.run.doubts import leave_unsettled
from harvest.run.phase import Phase

_SAMPLE = 3
_MANY_LOSSES = 10  # fewer are worth no requests in a run that went without a break


class _Group(Struct):
    """Pages that the run found all lost, or all sound."""

    pages: list[Entry]
    are_lost: bool

    @property
    def sample(self) -> list[Entry]:
        return self.pages[:: max(1, len(self.pages) // _SAMPLE)][:_SAMPLE]


class Recheck(Phase):
    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._scope = registry.get(Scope)
        self._walk = registry.get(Walk)
        self._last = self._data.last_run()
        self._sampled: list[_Group] = []
        self._met: set[Entry] = set()
        self._inherited: set[Entry] = set()
        # Once for a run, or one that a limit keeps stopping would never get through them.
        last = self._last
        if last and last.state != "finished" and self._data.note("rechecked", int) != last.number:
            self._inherited.update(filter(_is_open_loss, self._data.catalog))

    def advance(self) -> bool:
        with self._data.lock:
            due = self._overturned() or self._samples()
            for entry in due:
                leave_unsettled(self._data, entry)
                self._data.ask_again(entry)
                self._walk.queue(entry)
        return bool(due)

    def _overturned(self) -> list[Entry]:
        """The rest of each group whose sample no longer answers as it did."""
        groups, self._sampled = self._sampled, []
        turned = [group for group in groups if any(_is_lost(page) != group.are_lost for page in group.sample)]
        self._met.update(page for group in turned for page in group.pages)
        return [page for group in turned for page in group.pages if page not in group.sample]

    def _samples(self) -> list[Entry]:
        """Pages of both kinds, and all that was lost before the run was last stopped."""
        if not self._last:
            return []
        lost = [e for e in self._data.catalog if _is_open_loss(e) and e not in self._met and self._counts(e)]
        is_resumed = self._walk.answers_since <= self._last.number
        if len(lost) < (1 if is_resumed else _MANY_LOSSES):
            return []
        self._met.update(lost)
        inherited = self._inherited.intersection(lost) if is_resumed else set()
        if inherited:
            self._data.put_note("rechecked", self._data.run)
        sound = [e for e in self._data.catalog if _is_sound(e) and self._counts(e)]
        self._sampled = [_Group(sound, False), _Group([e for e in lost if e not in inherited], True)]
        due = [page for group in self._sampled for page in group.sample]
        return due + [entry for entry in lost if entry in inherited]

    def _counts(self, entry: Entry) -> bool:
        return self._walk.takes_in(entry) and self._walk.is_answered(entry) and self._scope.on_site(entry.url)


def _is_lost(entry: Entry) -> bool:
    return bool(entry.media_type) and entry.outcome in (Outcome.HELD, Outcome.GONE)


def _is_open_loss(entry: Entry) -> bool:
    """Those that are held for good stay so. Asked for again, a few of them would pass for edits."""
    return _is_lost(entry) and (entry.outcome == Outcome.GONE or entry.rule == DOUBT)


def _is_sound(entry: Entry) -> bool:
    return media.is_page(entry.media_type) and entry.outcome == Outcome.SAVED
