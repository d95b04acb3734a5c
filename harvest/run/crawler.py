"""Starts or resumes the walk, and keeps the workers going until no phase has more to queue."""

from typing import Self

from harvest import registry
from harvest.crawl.frontier.queues import Frontier
from harvest.crawl.frontier.retries import Retries
from harvest.crawl.frontier.walk import MENTIONED, Walk
from harvest.crawl.pool import ThreadPool
from harvest.crawl.worker import Worker
from harvest.data.manager import DataManager
from harvest.data.records import DAMAGED, NOWHERE, Entry, Outcome, Run, Verdict
from harvest.parse.model import Kind
from harvest.rules.spelling import Spelling
from harvest.run.phase import Phase
from harvest.run.position import Position
from harvest.run.seeds import Seeds
from harvest.stop import Stop

_SECONDS_TO_WIND_DOWN = 0.5
_UNLINKED = Verdict("unlinked", "no page leads to it any more")


class Crawler:
    def __init__(self) -> None:
        self._canonical = registry.get(Spelling).canonical
        self._data = registry.get(DataManager)
        self._frontier = registry.get(Frontier)
        self._pool = registry.get(ThreadPool)
        self._retries = registry.get(Retries)
        self._seeds = registry.get(Seeds)
        self._stop = registry.get(Stop)
        self._walk = registry.get(Walk)
        self._worker = Worker()
        self._wound_down = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.wind_down()

    def wind_down(self) -> None:
        self._wound_down = True
        self._frontier.close()
        self._pool.join(_SECONDS_TO_WIND_DOWN)

    def crawl(self, run: Run, last: Position, settings: int) -> None:
        """Raises StoppedError if the run is stopped."""
        self._pool.launch(self._worker.work)
        self._walk.answers_since = run.continues or run.number
        if last.resumable and (last.run, last.settings) == (run.number, settings):
            self._resume(last.walk)
        else:
            self._start(Position(last.walk + 1, run.number, settings))
        self.finish()

    def finish(self) -> None:
        self.drain()
        while self._offer_unlinked() or any(phase.advance() for phase in registry.extensions(Phase)):
            self.drain()
        self._stop.check()

    def drain(self) -> None:
        """Empty the queue, with one more pass over what failed for a passing reason."""
        self._frontier.drain()
        while not self._stop.reason and self._retries.last_pass():
            self._frontier.drain()
        self._stop.check()

    def fetch_again(self, damaged: list[Entry]) -> None:
        """Queue those that this walk has taken in; the others stay marked for a later run."""
        for entry in damaged:
            self._data.mark_damaged(entry)
            if self._walk.takes_in(entry):
                self._walk.queue(entry)

    def offer(self, url: str, kind: Kind, page: Entry | None) -> Entry:
        """Put a URL before the rules, and queue it if they accept it."""
        entry = self._data.entry(self._canonical(url))
        if page is None or self.without_views([entry], kind, page):
            self._walk.offer(entry, kind, page)
        return entry

    def without_views(self, entries: list[Entry], kind: Kind, page: Entry) -> list[Entry]:
        """Those that the skip lists of a stored page allow."""
        copy = self._data.copy(page)
        links = copy and self._data.links(copy)
        if not links:
            return entries
        return [entry for entry, _ in self._walk.without_views(page, links, [(e, kind) for e in entries])]

    def obtain(self, url: str, kind: Kind, page: Entry | None) -> Entry:
        """Offer a URL and wait until it is done with. The target of a redirect is only queued."""
        entry = self.offer(url, kind, page)
        with self._walk.finished_one:
            while entry.queued and not self._wound_down:
                self._stop.check()
                self._walk.finished_one.wait(0.1)
        return entry

    def _start(self, position: Position) -> None:
        self._walk.number = position.walk
        self._data.put_note("position", position)
        for entry in self._data.catalog:
            if entry.queued:
                self._data.set_queued(entry, False)
        for start in self._seeds.entries.values():
            self._walk.offer(start, Kind.START, None)
        self.drain()
        self._seeds.set_scope()
        for phase in registry.extensions(Phase):
            phase.begin()
        with self._data.lock:
            self._walk.landed = True
            # After a failed start the scope is not known for sure, so a resume begins there again.
            position.resumable = not self._seeds.faults()
            self._data.put_note("position", position)
            for page in self._seeds.pages():
                if page.media_type and page.accepted:
                    self._walk.queue(page)

    def _resume(self, walk: int) -> None:
        with self._data.lock:
            self._walk.number, self._walk.landed = walk, True
            for entry in self._data.catalog:
                if entry.walk == walk:
                    self._walk.budgets.recall(entry)
                if entry.queued:
                    self._walk.push(entry)
                elif self._walk.takes_in(entry) and (
                    entry.outcome == Outcome.FAILED or entry.checked == DAMAGED
                ):
                    self._walk.queue(entry)

    def _offer_unlinked(self) -> bool:
        """Check the saved URLs that this walk did not reach, in the roles that they last had."""
        catalog, number = self._data.catalog, self._walk.number
        with self._data.lock:
            for entry in [entry for entry in catalog if entry.walk != number or _is_only_mentioned(entry)]:
                page = entry if entry.parent == NOWHERE else catalog[entry.parent]
                if entry.media_type:
                    for kind in _last_roles(entry):
                        self._walk.offer(entry, kind, page)
                elif entry.outcome == Outcome.WAITING:
                    self._data.skip(entry, _UNLINKED)
            return bool(self._frontier.unfinished)


def _is_only_mentioned(entry: Entry) -> bool:
    """As by a canonical link. It was saved for a real one, which is gone."""
    return bool(entry.media_type) and not entry.offered and entry.rule == MENTIONED.rule


def _last_roles(entry: Entry) -> list[Kind]:
    kinds = entry.accepted & ~(Kind.START | Kind.SITEMAP)
    if entry.accepted & Kind.START or not entry.accepted:
        kinds |= Kind.LINK
    return [kind for kind in Kind if kinds & kind]
