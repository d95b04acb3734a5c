"""Writes a project's pages: on request, and around every run."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

import msgspec

from harvest.data.manager import DataManager
from harvest.data.records import Run
from harvest.events import Events, FileSaved
from harvest.registry import Registry
from harvest.views import gallery, library
from harvest.views.allowance import Allowance
from harvest.views.layout import REPORT
from harvest.views.report import write_report
from harvest.views.search_page import write_search_page

# After a run, the report may spend this share of its time on details.
_SHARE, _LEAST_SECONDS, _MOST_SECONDS = 0.015, 0.02, 10
_MOST_FOR_PICTURES = 0.2  # seconds, for tens of thousands


def write_pages(data: DataManager, seconds: float | None = None, standing: str = "") -> None:
    """`seconds` bounds the details of each page. One that leaves any out says so."""
    project, last = data.project, data.last_run()
    run = last or Run(1, time.time())
    card = library.card_of(data, run)
    card.standing = standing or (card.standing if last else "new")
    library.write_card(project, card)
    write_search_page(data)
    gallery.write_gallery(data, Allowance(seconds and min(seconds, _MOST_FOR_PICTURES)))
    write_report(data, run, card, Allowance(seconds))
    gallery.end_feed(project)


class Views:
    """A run's part in them. The mirror matters more than they do, so no fault here reaches the run."""

    def __init__(self, parts: Registry, stop: threading.Event) -> None:
        self._data, self._events = parts.get(DataManager), parts.get(Events)
        self._stop = stop
        self._feed: gallery.Feed | None = None

    def __enter__(self) -> Self:
        project = self._data.project
        with self._attempt("pages"):
            if not (project.folder / REPORT).exists():
                write_pages(self._data, _LEAST_SECONDS, "running")
            library.write_card(
                project, msgspec.structs.replace(library.read_card(project), standing="running")
            )
            self._feed = gallery.Feed(self._data)
            self._events.listen(FileSaved, self._feed.add)
        with suppress(Exception):  # it is tried again at the end, and reported then
            library.write_library(project.folder.parent)
        return self

    def __exit__(self, *error: object) -> None:
        self._close_feed()

    def conclude(self, elapsed: float = 0) -> None:
        self._close_feed()
        share = 0 if self._stop.is_set() else _SHARE * elapsed
        seconds = max(_LEAST_SECONDS, min(_MOST_SECONDS, share))
        with self._attempt("pages"):
            write_pages(self._data, seconds)
        with self._attempt("library page"):
            library.write_library(self._data.project.folder.parent)

    def _close_feed(self) -> None:
        if self._feed:
            self._events.forget(FileSaved, self._feed.add)
            self._feed.close()

    def _warn(self, text: str) -> None:
        self._events.log("warning", text)

    @contextmanager
    def _attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._warn(f"could not write the {what}: {error}")
