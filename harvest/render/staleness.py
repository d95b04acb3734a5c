"""Chooses the rendered pages to render again on a refresh."""

from collections import Counter
from collections.abc import Iterator

from harvest import registry
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Outcome
from harvest.data.snapshot import Snapshot
from harvest.parse import media
from harvest.parse.model import READ_BY_SCRIPTS, Kind
from harvest.render.findings import Findings

SAMPLES = 2

_INPUTS = READ_BY_SCRIPTS | Kind.SCRIPT
_NOTE = "scripts_sampled"  # the last run whose changed scripts were all tried


class StalePages:
    """A page whose markup or data changed is due. Where only scripts did, samples go first."""

    def __init__(self, freezes: bool) -> None:
        self._data = registry.get(DataManager)
        self._findings = registry.get(Findings)
        self._snapshot = Snapshot(self._data)
        self._freezes = freezes
        self._sampled = self._data.note(_NOTE, int) or 0
        self._checked: set[int] = set()
        self._due: list[Entry] = []
        self._doubtful: dict[Entry, set[int]] = {}  # with its changed scripts
        self._open: dict[Entry, set[int]] = {}
        self._credit: Counter[int] = (
            Counter()
        )  # by script: visits that brought files, less those that did not

    def check(self, pages: list[Entry]) -> None:
        for page in pages:
            if page.rendered and page.id not in self._checked:
                self._check(page)
        self._checked.update(page.id for page in pages)

    def next(self) -> Entry | None:
        if self._due:
            return self._due.pop()
        for page, scripts in self._doubtful.items():
            if any(self._credit[id] > -SAMPLES for id in scripts):
                self._credit.subtract(scripts)
                self._open[page] = self._doubtful.pop(page)
                return page
        return None

    def done(self, page: Entry, brought_files: bool) -> None:
        for id in self._open.pop(page, ()):
            self._credit[id] += 2 * brought_files

    def close(self) -> None:
        """The samples speak for the pages that are left."""
        if self._doubtful:
            self._data.put_note(_NOTE, self._data.run)

    def _check(self, page: Entry) -> None:
        if not (stored := self._findings.stored(page)):
            return
        rendering = self._data.rendering(stored[0])
        if rendering is None or rendering.proof == "unseen" or (self._freezes and not rendering.frozen):
            self._due.append(page)
        elif not rendering.frozen or page.outcome == Outcome.SAVED:  # else it is the last good copy
            changed = [entry for entry in self._inputs(stored[1]) if entry.changed > rendering.run]
            if any(rendering.frozen or entry.media_type != media.SCRIPT for entry in changed):
                self._due.append(page)
            elif scripts := {entry.id for entry in changed if entry.changed > self._sampled}:
                self._doubtful[page] = scripts

    def _inputs(self, links: Links) -> Iterator[Entry]:
        for entry, kind in zip(self._data.catalog.many(links.ids), links.kinds, strict=True):
            if kind & _INPUTS and not entry.template:
                yield entry
                if found := self._snapshot.destination(entry):
                    yield found[0]
