"""The steps that a worker takes for one URL."""

import os
import sqlite3
import threading
import traceback
from collections import Counter

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.crawl.dates import Dates
from harvest.crawl.download import ContinuableError, Download
from harvest.crawl.frontier import Frontier, Lease
from harvest.crawl.halt import Halt
from harvest.crawl.host import backoff
from harvest.crawl.options import RunOptions
from harvest.crawl.posts import Posts
from harvest.crawl.progress import Progress
from harvest.crawl.reader import Reader
from harvest.crawl.recorder import Recorder
from harvest.crawl.redirects import Redirects
from harvest.crawl.session import Session
from harvest.crawl.supervisor import Supervisor
from harvest.crawl.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import DAMAGED, NOWHERE, Entry, Outcome, Verdict, Version, validators
from harvest.errors import (
    DamagedBodyError,
    FetchError,
    PassingError,
    RefusedError,
    StoppedError,
    UnreachableError,
)
from harvest.events import Events
from harvest.net.messages import Request
from harvest.rules.robots import Robots


class Worker:
    """One object serves all threads of the pool."""

    def __init__(self) -> None:
        self._retries = registry.get(Config).retries
        self._force = registry.get(RunOptions).force
        self._data = registry.get(DataManager)
        self._dates = registry.get(Dates)
        self._session = registry.get(Session)
        self._events = registry.get(Events)
        self._frontier = registry.get(Frontier)
        self._halt = registry.get(Halt)
        self._posts = registry.get(Posts)
        self._progress = registry.get(Progress)
        self._reader = registry.get(Reader)
        self._recorder = registry.get(Recorder)
        self._redirects = registry.get(Redirects)
        self._robots = registry.get(Robots)
        self._supervisor = registry.get(Supervisor)
        self._walk = registry.get(Walk)
        self._failures: Counter[int] = Counter()
        self.for_last_pass: list[Entry] = []
        self.finished_one = threading.Condition(self._data.lock)

    def work(self) -> None:
        while True:
            with self._frontier.lease() as lease:
                if lease is None:
                    return
                self._serve(lease, self._data.catalog[lease.id])

    def _serve(self, lease: Lease, entry: Entry) -> None:
        with self._data.lock:
            self._walk.take_up(entry)
        again_in = self._visit_safely(lease, entry)
        with self._data.lock:
            self._walk.put_down(entry, again_in)
            self.finished_one.notify_all()
        self._supervisor.count_step()

    def _visit_safely(self, lease: Lease, entry: Entry) -> float | None:
        """Return the seconds after which to try again, or None if the URL is done with."""
        try:
            return self._visit(lease, entry)
        except StoppedError as error:
            self._halt.call(str(error))
        except (OSError, sqlite3.Error) as error:
            self._halt.call_for_disk(error)
        except DamagedBodyError:
            entry.checked = DAMAGED
        except Exception as error:
            self._events.log("error", f"a fault in harvest, at {entry.url}\n{traceback.format_exc()}")
            self._recorder.failure(entry, Outcome.FAILED, f"a fault in harvest: {error!r}")
            return None
        return 0

    def _visit(self, lease: Lease, entry: Entry) -> float | None:
        self._halt.check()
        self._data.keep_up()
        reading_robots = self._robots.must_read(entry)
        try:
            if self._walk.is_answered(entry) or self._dates.spares(entry):
                pass
            elif lease.host.given_up:
                self._give_up(entry, lease.host.given_up)
            elif reading_robots:
                self._frontier.slow_down(lease, self._robots.read(urls.origin(entry.url)))
                self._frontier.vacate(lease)
                return 0
            elif objection := self._robots.objection(entry):
                self._recorder.conclude(entry, Outcome.SKIPPED, objection)
            elif self._fetch(lease, entry):
                return None
        except RefusedError as error:
            self._recorder.conclude(entry, Outcome.SKIPPED, Verdict(error.rule, str(error), error.remedy))
        except FetchError as error:
            self._halt.check()
            if (pause := self._after_failure(lease, entry, error, reading_robots)) is not None:
                return pause
        return self._follow_stored(entry)

    def _fetch(self, lease: Lease, entry: Entry) -> bool:
        """Return whether a new copy came, whose links have been followed."""
        self._progress.check_room_for_a_file()
        versions = self._data.versions(entry)
        current = versions[-1] if versions and versions[-1].body and not versions[-1].held else None
        conditions = validators(current.headers) if current and self._is_trusted(entry, current) else {}
        request = self._posts.as_sent(Request(entry.url, self._referer(entry), conditions))
        download = self._session.fetch(entry, request)
        self._frontier.vacate(lease, download.response)
        status = download.response.status
        if (conditions and status == 304) or (current and _is_same(current, download)):
            self._recorder.same_copy(entry, versions, download)
        elif download.body:
            self._recorder.new_copy(entry, versions, download)
            return True
        elif download.response.location:
            self._recorder.redirect(entry, versions, download)
        else:
            self._recorder.gone(entry, versions, download)
        return False

    def _follow_stored(self, entry: Entry) -> float | None:
        """What is stored carries the crawl past a page that is unchanged, failing or gone."""
        if entry.outcome == Outcome.SKIPPED:
            return None
        if entry.redirect:
            with self._data.lock:
                self._redirects.follow(entry)
        elif entry.media_type and (version := self._data.copy(entry)):
            try:
                links = self._reader.stored(entry, version)
            except DamagedBodyError:
                if entry.outcome == Outcome.SAVED:
                    raise
                return None  # the server has no better copy to give
            with self._data.lock:
                self._walk.follow(entry, version, links)
        return None

    def _after_failure(self, lease: Lease, entry: Entry, error: FetchError, robots: bool) -> float | None:
        failures = self._failures[entry.id]
        self._frontier.fail(lease, error, not failures, robots or isinstance(error, UnreachableError))
        if isinstance(error, ContinuableError):
            return 0
        self._failures[entry.id] = failures = failures + 1
        if not isinstance(error, PassingError) or failures > self._retries or lease.host.given_up:
            self._give_up(entry, error)
            return None
        with self._data.lock:
            self._progress.tally(entry).retried += 1
            self._recorder.conclude(entry, Outcome.FAILED, Verdict("error", str(error)))
        self._events.log("debug", f"will retry {entry.url}: {error}")
        return backoff(failures)

    def _give_up(self, entry: Entry, error: FetchError) -> None:
        if (
            isinstance(error, PassingError)
            and self._retries
            and self._failures[entry.id] <= self._retries + 1
        ):
            self._failures[entry.id] = self._retries + 2  # the last pass is a single attempt
            self._recorder.conclude(entry, Outcome.FAILED, Verdict("error", str(error)))
            self.for_last_pass.append(entry)
        else:
            self._recorder.failure(entry, Outcome.FAILED, str(error))

    def _is_trusted(self, entry: Entry, version: Version) -> bool:
        assert version.body
        return (
            not self._force
            and entry.checked != DAMAGED
            and os.path.exists(self._data.bodies.path(version.body))
        )

    def _referer(self, entry: Entry) -> str:
        page = self._redirects.chain_to(entry)[-1].parent
        return "" if page == NOWHERE else self._data.catalog[page].url


def _is_same(version: Version, download: Download) -> bool:
    return (version.body, version.media_type, version.charset) == (
        download.body,
        download.media_type,
        download.charset,
    )
