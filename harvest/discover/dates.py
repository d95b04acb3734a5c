"""The dates that sitemaps and feeds give, which let a quick refresh leave most URLs unasked."""

import time
from contextlib import suppress
from datetime import UTC, datetime

from harvest import registry
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import DAMAGED, Entry, Outcome
from harvest.fetch.fetcher import Fetcher
from harvest.net.messages import http_date
from harvest.options import RunOptions
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.progress import Progress

_DAY = 24 * 3600
_ALWAYS_ASKED = Kind.START | Kind.SITEMAP | Kind.FEED
_SETTLED = (Outcome.SAVED, Outcome.REDIRECTED, Outcome.GONE)


class Dates:
    """A URL counts as unchanged while its date is the one that it had when it was last asked for.

    Comparing dates with the time of the last run would miss a page that was written before that
    run and published after it.
    """

    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._fetcher = registry.get(Fetcher)
        self._progress = registry.get(Progress)
        self._walk = registry.get(Walk)
        self._now: dict[int, str] = {}  # by id
        self._before = self._data.note("dates", dict[int, str]) or {}
        self._run_starts: dict[int, float] = {}
        self._unasked: set[int] = set()
        self._doubted: set[int] = set()
        self._reviewed: set[int] = set()
        options = registry.get(RunOptions)
        self.wanted = options.quick and not options.force
        self.trusted = False

    def note(self, entry: Entry, date: str) -> None:
        if date and (earlier := self._now.setdefault(entry.id, date)) != date:
            self._now[entry.id] = max(sorted((earlier, date)), key=_moment)

    def believe(self, entry: Entry, date: str) -> None:
        """An inventory's date outweighs a 304. MediaWiki answers that for a page that it has moved."""
        if date and self._before.get(entry.id, date) != date:
            self._fetcher.distrust(entry)

    def trust(self) -> None:
        """Call it once all dates are noted. Without any, there is nothing to go by."""
        self._run_starts = {run.number: run.started for run in self._data.runs()}
        self.trusted = bool(self._now)
        self._walk.spares = self.spares

    def spares(self, entry: Entry) -> bool:
        """Whether a URL goes unasked, and so is counted as unchanged."""
        if not self.trusted or entry.outcome not in _SETTLED or entry.checked == DAMAGED:
            return False
        if entry.accepted & _ALWAYS_ASKED or entry.id in self._doubted or not self._seems_unchanged(entry):
            return False
        if entry.id not in self._unasked and entry.outcome == Outcome.SAVED:
            self._progress.count(entry, "unchanged")
        self._unasked.add(entry.id)
        return True

    def doubt_what_changed_pages_use(self) -> bool:
        """Queue the undated files that were spared although a page that uses them has changed."""
        if not self.trusted:
            return False
        doubted = len(self._doubted)
        with self._data.lock:
            for page in [entry for entry in self._data.catalog if entry.changed == self._data.run]:
                copy = None if page.id in self._reviewed else self._data.copy(page)
                self._reviewed.add(page.id)
                links = copy and self._data.links(copy)
                for entry in self._data.catalog.many(links.ids) if links else ():
                    self._doubt(entry)
        return len(self._doubted) > doubted

    def keep(self) -> None:
        """Store the dates of the URLs that this run has asked for."""
        with self._data.lock:
            catalog = self._data.catalog
            asked = {id: date for id, date in self._now.items() if self._walk.is_answered(catalog[id])}
            if asked:
                self._data.put_note("dates", (self._data.note("dates", dict[int, str]) or {}) | asked)

    def _doubt(self, entry: Entry) -> None:
        if entry.id in self._unasked and entry.id not in self._now and entry.id not in self._doubted:
            self._doubted.add(entry.id)
            self._progress.count(entry, "unchanged", -(entry.outcome == Outcome.SAVED))
            self._walk.queue(entry)
            if entry.redirect:
                self._doubt(self._data.catalog[entry.redirect[0]])

    def _seems_unchanged(self, entry: Entry) -> bool:
        date = self._now.get(entry.id)
        if date is None:
            return entry.outcome != Outcome.SAVED or not media.is_page(entry.media_type)
        # A page that was asked for during the day that it names may have changed again by nightfall.
        overtaken = self._run_starts.get(entry.checked, 0) < _moment(date) <= time.time()
        return date == self._before.get(entry.id) and not overtaken


def _moment(date: str) -> float:
    """For a date without a time, the end of that day; 0 for what is no date."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + (0 if ":" in date else _DAY)
    return http_date(date) or 0
