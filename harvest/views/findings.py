"""What the report tells of the copy as it is, read off the catalog."""

import heapq
from collections import Counter, defaultdict

from harvest import urls
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Outcome, Verdict
from harvest.parse import media
from harvest.parse.model import NEEDED, Kind
from harvest.run.result import UNREMARKABLE
from harvest.views.referrers import Referrers

LISTED = 500  # rows of a table
_LARGEST = 6
_NO_VERDICT = Verdict("", "")


class Findings:
    def __init__(self, data: DataManager) -> None:
        self._data = data
        self.waiting: list[Entry] = []
        self.failed: list[Entry] = []
        self.held: list[Entry] = []
        self.dead: list[Entry] = []
        self.online: list[Entry] = []
        self.skipped: dict[Verdict, list[Entry]] = defaultdict(list)
        self.referrers = Referrers(data)
        sizes = self._sort_entries()
        self.files = Counter({media_type: len(each) for media_type, each in sizes.items()})
        self.bytes = Counter({media_type: sum(each) for media_type, each in sizes.items()})
        self.pages = sum(number for media_type, number in self.files.items() if media.is_page(media_type))
        least = min(heapq.nlargest(_LARGEST, (size for each in sizes.values() for size in each)), default=0)
        large = (entry for entry in data.catalog if entry.size >= least and entry.media_type)
        self.largest = heapq.nlargest(_LARGEST, large, key=lambda entry: entry.size)

    def find_all_referrers(self) -> None:
        """Of the rows in tables. Until then, each has only the first."""
        tables = self.failed, self.held, self.dead, self.online
        self.referrers.find_all(entry for rows in tables for entry in rows[:LISTED])

    def _sort_entries(self) -> dict[str, list[int]]:
        """Returns the sizes of the copies, by type."""
        sizes: dict[str, list[int]] = defaultdict(list)
        catalog, saved, frame = self._data.catalog, Outcome.SAVED, Kind.FRAME.value
        troubles = {Outcome.FAILED: self.failed, Outcome.HELD: self.held, Outcome.GONE: self.dead}
        walk = max((entry.walk for entry in catalog), default=0)
        for entry in catalog:
            if entry.media_type:
                sizes[entry.media_type].append(entry.size)
            if entry.queued:
                self.waiting.append(entry)
            elif entry.outcome == saved or entry.walk != walk:
                if entry.external_depth and entry.accepted & frame and entry.media_type:
                    self.online.append(entry)  # a player or a map is saved, but goes on calling its own site
            elif entry.outcome in troubles:
                troubles[entry.outcome].append(entry)
            elif entry.outcome == Outcome.SKIPPED:
                self._sort_skipped(entry, entry.verdict or _NO_VERDICT)
        return sizes

    def _sort_skipped(self, entry: Entry, verdict: Verdict) -> None:
        if verdict.rule not in UNREMARKABLE:
            self.skipped[verdict].append(entry)
            needed = entry.offered & NEEDED and not entry.media_type and verdict.rule != "ads"
            if needed and entry.url.startswith(urls.WEB_SCHEMES):
                self.online.append(entry)
