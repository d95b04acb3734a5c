"""What every format is made from: one run of a project, and a place to work."""

import threading
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harvest.data.manager import DataManager
from harvest.data.plan import plan_for_project
from harvest.data.records import Entry, Run, Version
from harvest.data.snapshot import Snapshot
from harvest.errors import DamagedBodyError, ProjectError
from harvest.export.formats import Options
from harvest.localize.deadline import Deadline
from harvest.localize.file_names import FileNames
from harvest.localize.localizer import Localizer, write_index
from harvest.parse import media
from harvest.views.search_page import add_search

# The phase, the items done, and the items in all; 0 where they cannot be counted.
OnProgress = Callable[[str, int, int], None]


class Described(NamedTuple):
    """What is worth holding in memory about each copy."""

    url: str
    media_type: str
    title: str


class Folder(NamedTuple):
    """The browsable form of a run."""

    root: Path  # holds index.html and site/
    site: Path
    copies: dict[str, Described]  # by file, relative to `site`; the localizer adds files of its own
    start_page: str


class Source:
    def __init__(
        self,
        data: DataManager,
        run: Run,
        scratch: Path,
        on_progress: OnProgress,
        stop: threading.Event,
        options: Options,
    ) -> None:
        self.options = options
        self.remarks: list[str] = []  # for the user, once the export is done
        self.data, self.run, self.scratch = data, run, scratch
        self.name = data.project.name
        self.snapshot = Snapshot(data, run.number)
        self._on_progress, self._stop = on_progress, stop

    @cached_property
    def start(self) -> tuple[Entry, Version]:
        """The run's start page, or else the first page that it has, or the first file."""

        def rank(copy: tuple[Entry, Version]) -> tuple[bool, bool]:
            return copy[0].name != self.run.start_page, not media.is_page(copy[1].media_type)

        found = min(self.snapshot.copies(), key=rank, default=None)
        if found is None:
            raise ProjectError(f"run {self.run.number} of {self.name} saved nothing")
        return found

    @property
    def title(self) -> str:
        return self.start[1].title or self.name

    def begin(self, phase: str) -> None:
        self._step(phase, 0, 0)

    def each[Item](self, phase: str, items: Collection[Item]) -> Iterator[Item]:
        for done, item in enumerate(items):
            self._step(phase, done, len(items))
            yield item

    def browsable(self, searchable: bool = False) -> Folder:
        """Written afresh, since site/ may belong to a later run, or hold the user's own edits."""
        self.begin("linking pages")
        root = self.scratch / "browsable"
        localizer = Localizer(self.snapshot, plan_for_project(self.data.project).config, root / "site")
        if damaged := localizer.write_all(Deadline(self._stop)):
            raise damage(damaged[0])
        self._check_stop()
        roster = FileNames(self.snapshot, root / "site")
        roster.settle(self.data.catalog)
        copies = {
            roster.name(entry): Described(entry.url, version.media_type, version.title)
            for entry, version in self.snapshot.copies()
        }
        start_page = roster.name(self.start[0])
        write_index(root / "index.html", start_page)
        if searchable:
            self.begin("indexing")
            add_search(self.snapshot, root / "site", roster.name, start_page)
        return Folder(root, root / "site", copies, start_page)

    def _step(self, phase: str, done: int, total: int) -> None:
        self._check_stop()
        self._on_progress(phase, done, total)

    def _check_stop(self) -> None:
        """Only between steps: libzim cannot take an exception in the middle of one."""
        if self._stop.is_set():
            raise KeyboardInterrupt


def damage(entry: Entry) -> DamagedBodyError:
    return DamagedBodyError(f"the stored copy of {entry.url} is missing or damaged; see harvest check")


def names_in(folder: Path) -> list[str]:
    """Of all files below it, with forward slashes."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def iso_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
