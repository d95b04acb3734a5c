"""Takes a run through its phases. First run, resume and refresh are this one path."""

import zlib
from collections.abc import Iterable
from typing import Self

import msgspec

from harvest import registry
from harvest.config.access import Auth
from harvest.config.schema import Config
from harvest.crawl.frontier import Frontier
from harvest.crawl.halt import Halt
from harvest.crawl.landing import Landing
from harvest.crawl.pool import ThreadPool
from harvest.crawl.walk import MENTIONED, Walk
from harvest.crawl.worker import Worker
from harvest.data.manager import DataManager
from harvest.data.records import DAMAGED, NOWHERE, Entry, Outcome, Verdict
from harvest.parse.model import Kind
from harvest.rules.spelling import Spelling

_SECONDS_TO_WIND_DOWN = 0.5
_UNLINKED = Verdict("unlinked", "no page leads to it any more")

# Editing these keys cannot change which URLs belong in the mirror.
_PACE_KEYS = {
    "name",
    "projects",
    "threads",
    "connections",
    "timeout",
    "retries",
    "delay",
    "order",
    "priorities",
    "localize",
    "history",
    "search_index",
    "proxy",
    "tls",
}


class Phase:
    """Work that waits until the queue is empty, and may fill it again."""

    def begin(self) -> None:
        """A new walk has its scope, and is about to follow the links of the start pages."""

    def advance(self) -> bool:
        """Return whether there is, or may be, more to do."""
        return False

    def review(self) -> bool:
        """Look at site/ once it is written. Return whether to crawl and write again."""
        return False

    def remarks(self) -> Iterable[str]:
        """Lines for the run's summary."""
        return ()


class _Position(msgspec.Struct):
    walk: int = 0
    run: int = 0
    settings: int = 0
    resumable: bool = False


class Crawler:
    def __init__(self) -> None:
        self._config = registry.get(Config)
        self._data = registry.get(DataManager)
        self._frontier = registry.get(Frontier)
        self._halt = registry.get(Halt)
        self._landing = registry.get(Landing)
        self._pool = registry.get(ThreadPool)
        self._spelling = registry.get(Spelling)
        self._walk = registry.get(Walk)
        self._worker = registry.get(Worker)
        self._wound_down = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.wind_down()

    def wind_down(self) -> None:
        self._wound_down = True
        self._frontier.close()
        self._pool.join(_SECONDS_TO_WIND_DOWN)

    def crawl(self, run: int) -> None:
        """Raises StoppedError if the run is halted."""
        self._pool.launch(self._worker.work)
        settings = _signature(self._config)
        last = self._data.note("position", _Position) or _Position()
        self._walk.run = run
        if last.resumable and (last.run, last.settings) == (run, settings):
            self._resume(last.walk)
        else:
            self._start(_Position(last.walk + 1, run, settings))
        self.finish()

    def finish(self) -> None:
        self.drain()
        while self._offer_unlinked() or any(phase.advance() for phase in registry.extensions(Phase)):
            self.drain()
        self._halt.check()

    def fetch_again(self, damaged: list[Entry]) -> None:
        """Queue those that this walk has taken in; the others stay marked for a later run."""
        with self._data.lock:
            for entry in damaged:
                entry.checked, entry.written = DAMAGED, 0
                self._data.catalog.touch(entry)
                if self._walk.takes_in(entry):
                    self._walk.queue(entry)

    def offer(self, url: str, kind: Kind, page: Entry | None) -> Entry:
        """Put a URL before the rules, and queue it if they accept it."""
        with self._data.lock:
            entry = self._data.catalog.add(self._spelling.canonical(url))
            if page is None or self.without_views([entry], kind, page):
                self._walk.offer(entry, kind, page)
        return entry

    def without_views(self, entries: list[Entry], kind: Kind, page: Entry) -> list[Entry]:
        """Those that the skip lists of a stored page allow. Call it under the data manager's lock."""
        copy = self._data.copy(page)
        links = copy and self._data.links(copy)
        if not links:
            return entries
        return [entry for entry, _ in self._walk.without_views(page, links, [(e, kind) for e in entries])]

    def obtain(self, url: str, kind: Kind, page: Entry | None) -> Entry:
        """Offer a URL and wait until it is done with. The target of a redirect is only queued."""
        entry = self.offer(url, kind, page)
        with self._worker.finished_one:
            while entry.queued and not self._wound_down:
                self._halt.check()
                self._worker.finished_one.wait(0.1)
        return entry

    def _start(self, position: _Position) -> None:
        with self._data.lock:
            self._walk.number = position.walk
            self._data.put_note("position", position)
            for entry in self._data.catalog:
                if entry.queued:
                    entry.queued = False
                    self._data.catalog.touch(entry)
            for start in self._landing.starts.values():
                self._walk.offer(start, Kind.START, None)
        self.drain()
        self._landing.set_scope()
        for phase in registry.extensions(Phase):
            phase.begin()
        with self._data.lock:
            self._walk.landed = True
            # After a failed start the scope is not known for sure, so a resume begins there again.
            position.resumable = not self._landing.faults()
            self._data.put_note("position", position)
            for start in self._landing.starts.values():
                page = self._landing.page(start)
                if page.media_type and page.accepted:
                    self._walk.queue(page)

    def _resume(self, walk: int) -> None:
        with self._data.lock:
            self._walk.number, self._walk.landed = walk, True
            for entry in self._data.catalog:
                if entry.queued:
                    self._walk.push(entry)
                elif self._walk.takes_in(entry) and (
                    entry.outcome == Outcome.FAILED or entry.checked == DAMAGED
                ):
                    self._walk.queue(entry)

    def drain(self) -> None:
        """Empty the queue, with one more pass over what failed for a passing reason."""
        self._frontier.drain()
        while self._worker.for_last_pass and not self._halt.reason:
            self._frontier.reopen_hosts()
            with self._data.lock:
                while self._worker.for_last_pass:
                    self._walk.queue(self._worker.for_last_pass.pop())
            self._frontier.drain()
        self._halt.check()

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
                    entry.outcome, entry.verdict = Outcome.SKIPPED, _UNLINKED
                    catalog.touch(entry)
            self._walk.among_unlinked = bool(self._frontier.unfinished)
            return self._walk.among_unlinked


def _is_only_mentioned(entry: Entry) -> bool:
    """As by a canonical link. It was saved for a real one, which is gone."""
    return bool(entry.media_type) and not entry.offered and entry.verdict == MENTIONED


def _last_roles(entry: Entry) -> list[Kind]:
    kinds = entry.accepted & ~(Kind.START | Kind.SITEMAP)
    if entry.accepted & Kind.START or not entry.accepted:
        kinds |= Kind.LINK
    return [kind for kind in Kind if kinds & kind]


def _signature(config: Config) -> int:
    settings = {key: value for key, value in msgspec.structs.asdict(config).items() if key not in _PACE_KEYS}
    settings["limits"] = config.limits.file_size, config.limits.links_per_page, config.limits.queue
    # Even a checksum of a password would let it be guessed from the records.
    settings["auth"] = config.auth != Auth(), config.auth.follow
    return zlib.crc32(msgspec.json.encode(settings))
