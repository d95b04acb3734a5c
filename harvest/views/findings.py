"""What the report tells, read off the records. Lists are cut to a length that a person can use."""

import heapq
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from harvest import urls
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry, Outcome, Run, Verdict
from harvest.errors import DamagedBodyError
from harvest.history.changes import Change, changes, text_diff
from harvest.history.prune import last_pruned_run
from harvest.parse import media
from harvest.parse.model import NEEDED, Kind
from harvest.run.result import UNREMARKABLE
from harvest.views.allowance import Allowance
from harvest.views.links import BROKEN, end_of, linking_files

Item = TypeVar("Item")

_LISTED = 500
_EXAMPLES = 20
_LARGEST = 6
_COMPARED_PER_SECOND = 10_000_000  # bytes
_NO_VERDICT = Verdict("", "")


@dataclass
class Sample(Generic[Item]):
    """The first few items, and how many there were."""

    most: int = _EXAMPLES
    items: list[Item] = field(default_factory=list)
    total: int = 0

    def add(self, item: Item) -> None:
        self.total += 1
        if self.total <= self.most:
            self.items.append(item)


class Findings:
    def __init__(self, data: DataManager, run: Run, allowance: Allowance) -> None:
        self._data, self._allowance = data, allowance
        self.files: Counter[str] = Counter()
        self.bytes: Counter[str] = Counter()
        self.largest: list[Entry] = []
        self.broken = Sample[Entry](_LISTED)
        self.online = Sample[Entry](_LISTED)
        self.skipped: dict[Verdict, Sample[Entry]] = defaultdict(Sample)
        self.holders: dict[int, Sample[Entry]] = defaultdict(Sample)  # of a broken link or an embed, by id
        self.changes = Sample[Change](_LISTED)
        self.diffs: dict[int, list[str]] = {}
        self.all_holders = self.all_changes = True
        self._sort_entries()
        if run.number > 1:
            self._find_changes(run.number)
        self._find_holders()

    def _sort_entries(self) -> None:
        sizes: dict[str, list[int]] = defaultdict(list)
        catalog, saved = self._data.catalog, Outcome.SAVED
        walk = max((entry.walk for entry in catalog), default=0)
        for entry in catalog:
            if entry.media_type:
                sizes[entry.media_type].append(entry.size)
            if entry.outcome != saved and entry.walk == walk and not entry.queued:
                self._sort_unsaved(entry)
            elif entry.accepted & Kind.FRAME and entry.external_depth and entry.media_type:
                self.online.add(entry)  # a player or a map is saved, but goes on calling its own site
        self.files.update({media_type: len(each) for media_type, each in sizes.items()})
        self.bytes.update({media_type: sum(each) for media_type, each in sizes.items()})
        least = min(heapq.nlargest(_LARGEST, (size for each in sizes.values() for size in each)), default=0)
        large = (entry for entry in catalog if entry.size >= least and entry.media_type)
        self.largest = heapq.nlargest(_LARGEST, large, key=lambda entry: entry.size)

    def _sort_unsaved(self, entry: Entry) -> None:
        verdict = entry.verdict or _NO_VERDICT
        if entry.outcome in BROKEN:
            self.broken.add(entry)
        elif entry.outcome == Outcome.SKIPPED and verdict.rule not in UNREMARKABLE:
            self.skipped[verdict].add(entry)
            needed = entry.offered & NEEDED and not entry.media_type and verdict.rule != "ads"
            if needed and entry.url.startswith(urls.WEB_SCHEMES):
                self.online.add(entry)

    def _find_changes(self, number: int) -> None:
        if last_pruned_run(self._data) >= number - 1:
            return
        for change in changes(self._data, number - 1, number):
            if self._allowance.spent:
                self.all_changes = False
                break
            if not change.invisible:
                self.changes.add(change)
        for change in self.changes.items:
            if change.what == "changed" and media.is_text(change.entry.media_type):
                self._compare(change)

    def _compare(self, change: Change) -> None:
        # A comparison cannot be stopped halfway.
        sizes = (version.body.size for version in (change.old, change.new) if version and version.body)
        if sum(sizes) > _COMPARED_PER_SECOND * self._allowance.left:
            self.all_changes = False
            return
        with suppress(DamagedBodyError):  # that is for `check` to report
            self.diffs[change.entry.id] = text_diff(self._data, change)

    def _find_holders(self) -> None:
        """Only the first page that led to a URL is on record. Finding the rest takes a look at every page."""
        catalog = self._data.catalog
        wanted = {entry.id: entry.id for entry in (*self.broken.items, *self.online.items)}
        if not wanted:
            return
        redirects = (entry for entry in catalog if entry.redirect)
        wanted |= {entry.id: end for entry in redirects if (end := end_of(catalog, entry).id) in wanted}
        for page, links in linking_files(self._data):
            if self._allowance.spent:
                self.all_holders = False
                break
            for id in {wanted[id] for id in wanted.keys() & links.ids}:
                self.holders[id].add(page)
        for entry in catalog.many(list(set(wanted.values()) - self.holders.keys())):
            if entry.parent != NOWHERE:
                self.holders[entry.id].add(catalog[entry.parent])
