"""What the report tells of the changes since the run before."""

from typing import NamedTuple, get_args

from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.errors import DamagedBodyError
from harvest.history.changes import What, change_of, lines_of
from harvest.history.prune import last_pruned_run
from harvest.history.words import WordDiff, word_diff
from harvest.parse import media
from harvest.views.findings import LISTED
from harvest.views.memo import Memo

# Comparing a page costs more than fetching it did, so the diffs end at either of these.
_MOST_DIFFS = 200
_MOST_COMPARED = 10_000_000  # bytes of the new versions

_Summary = tuple[What | None, bool, int | None]  # whether it is invisible, and the id to which it moved


class Row(NamedTuple):
    entry: Entry
    destination: Entry | None
    diff: WordDiff | None


class News:
    def __init__(self, data: DataManager, number: int) -> None:
        self._data, self._number = data, number
        self._is_pruned = last_pruned_run(data) >= number - 1
        self._diffs = Memo[WordDiff | None](data.project, "diffs", WordDiff | None, number)
        self._diffs_left, self._bytes_left = _MOST_DIFFS, _MOST_COMPARED
        self.rows: dict[What, list[Row]] = {what: [] for what in get_args(What)}
        self.totals = dict.fromkeys(self.rows, 0)
        self.invisible = 0
        self.unknown = 0  # URLs that gave a new answer, and whose old one may be deleted
        self.without_diff = 0
        summaries = Memo[_Summary](data.project, "changes", _Summary, number)
        for entry in data.catalog:
            if entry.changed < number:
                continue
            if self._is_pruned and not summaries.knows(entry):
                self.unknown += 1
            else:
                self._add(entry, *summaries.get(entry, self._summarize))
        summaries.save()
        self._diffs.save()

    def _add(self, entry: Entry, what: What | None, invisible: bool, destination: int | None) -> None:
        if invisible:
            self.invisible += 1
        elif what:
            self.totals[what] += 1
            if self.totals[what] <= LISTED:
                diff = self._diff(entry) if what == "changed" and media.is_text(entry.media_type) else None
                moved_to = None if destination is None else self._data.catalog[destination]
                self.rows[what].append(Row(entry, moved_to, diff))

    def _diff(self, entry: Entry) -> WordDiff | None:
        is_at_hand = not self._is_pruned or self._diffs.knows(entry)
        if not (is_at_hand and self._diffs_left and entry.size <= self._bytes_left):
            self.without_diff += 1
            return None
        self._diffs_left -= 1
        self._bytes_left -= entry.size
        return self._diffs.get(entry, self._compare)

    def _summarize(self, entry: Entry) -> _Summary:
        change = change_of(self._data, entry, self._number - 1, self._number)
        if change is None:
            return None, False, None
        return change.what, change.invisible, change.destination.id if change.destination else None

    def _compare(self, entry: Entry) -> WordDiff | None:
        old, new = (self._data.copy(entry, run) for run in (self._number - 1, self._number))
        try:
            return word_diff(lines_of(self._data, old), lines_of(self._data, new))
        except DamagedBodyError:  # that is for `check` to report
            return None
