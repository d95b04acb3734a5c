"""Writes a project's pages: on request, and around every run."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from harvest.data.manager import DataManager
from harvest.data.records import Run, Totals
from harvest.events import Events, FileSaved, Statistics
from harvest.registry import Registry
from harvest.views import gallery, library
from harvest.views.findings import Findings
from harvest.views.layout import GALLERY, SEARCH
from harvest.views.report import write_report, write_running_report
from harvest.views.search_page import write_search_page
from harvest.views.state import State


def write_pages(data: DataManager, in_full: bool = True, state: State | None = None) -> None:
    """For a project on which no run is at work. A run that has just ended gives its `state`."""
    last, found = data.last_run(), Findings(data)
    run = last or Run(1, time.time())
    card = library.card_of(data, last)
    if card.standing == "crashed":  # it had no time to count
        card.totals = Totals(found.pages, found.files.total(), found.bytes.total(), len(found.waiting))
    library.write_card(data.project, card)
    try:
        write_search_page(data)
        gallery.write_gallery(data)
        write_report(data, run, card, found, in_full)
    finally:
        (state or State(data)).end()


class Views:
    """A run's part in them. The mirror matters more than they do, so no fault here reaches the run."""

    def __init__(self, parts: Registry, stop: threading.Event) -> None:
        self._data, self._events = parts.get(DataManager), parts.get(Events)
        self._stop = stop
        self._feed: gallery.Feed | None = None
        self._state = State(self._data)

    def __enter__(self) -> Self:
        data, project = self._data, self._data.project
        with self._attempt("pages"):
            card = library.read_card(project)
            card.standing, card.time = "running", time.time()
            library.write_card(project, card)
            self._state.tell(Statistics())
            self._events.listen(Statistics, self._state.tell)
            self._feed = gallery.Feed(data)
            self._events.listen(FileSaved, self._feed.add)
            if not (project.folder / SEARCH).exists():
                write_search_page(data)
            if not (project.folder / GALLERY).exists():
                gallery.write_gallery(data)
            write_running_report(data, card)
        with suppress(Exception):  # it is tried again at the end, and reported then
            library.write_library(project.folder.parent)
        return self

    def __exit__(self, *error: object) -> None:
        self._events.forget(Statistics, self._state.tell)
        self._close_feed()

    def conclude(self) -> None:
        """After Ctrl-C the user is waiting, so the report is not written in full."""
        self._close_feed()
        with self._attempt("pages"):
            write_pages(self._data, not self._stop.is_set(), self._state)
        with self._attempt("library page"):
            library.write_library(self._data.project.folder.parent)

    def _close_feed(self) -> None:
        if self._feed:
            self._events.forget(FileSaved, self._feed.add)
            self._feed.close()

    @contextmanager
    def _attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._events.log("warning", f"could not write the {what}: {error}")
