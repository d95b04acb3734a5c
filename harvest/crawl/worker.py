"""One URL's way: lease, ask, judge, record, offer."""

import sqlite3
import threading
import time
import traceback
from contextlib import nullcontext

from harvest import registry, urls
from harvest.crawl.frontier.queues import Frontier, Lease
from harvest.crawl.frontier.redirects import Redirects
from harvest.crawl.frontier.retries import Retries
from harvest.crawl.frontier.trials import Trials
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Outcome, Verdict, Version
from harvest.errors import DamagedBodyError, FetchError, RefusedError, StoppedError
from harvest.events import Events
from harvest.fetch.evidence import StoredEvidence
from harvest.fetch.fetcher import Fetcher
from harvest.fetch.reader import Reader
from harvest.fetch.recorder import Recorder
from harvest.fetch.robots import Robots
from harvest.fetch.switches import Switches
from harvest.options import RunOptions
from harvest.progress import Progress
from harvest.rules.judge.reply import Finding, judge
from harvest.rules.reply_filters import ReplyFilters
from harvest.stop import Stop

# Bodies that wait to be parsed. Fetching further ahead only takes memory, and is lost to a kill.
_MOST_UNREAD = 8


class Worker:
    """One object serves all threads of the pool."""

    def __init__(self) -> None:
        self._accept = registry.get(RunOptions).accept
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._evidence = registry.get(StoredEvidence)
        self._filters = registry.get(ReplyFilters)
        self._frontier = registry.get(Frontier)
        self._progress = registry.get(Progress)
        self._reader = registry.get(Reader)
        self._retries = registry.get(Retries)
        self._robots = registry.get(Robots)
        self._stop = registry.get(Stop)
        self._walk = registry.get(Walk)
        self._reading = threading.Semaphore(_MOST_UNREAD)
        self._trials, self._switches = registry.get(Trials), Switches()
        self._fetcher, self._recorder, self._redirects = registry.get(Fetcher), Recorder(), Redirects()

    def work(self) -> None:
        while True:
            with self._frontier.lease() as lease:
                if lease is None:
                    return
                entry = self._data.catalog[lease.id]
                self._walk.take_up(entry)
                self._walk.put_down(entry, self._visit_safely(lease, entry))

    def _visit(self, lease: Lease, entry: Entry) -> float | None:
        """Return the seconds after which to try again, or None if the URL is done with."""
        if self._walk.needs_no_request(entry):
            pass
        elif lease.host.given_up:
            self._retries.give_up(entry, lease.host.given_up)
        elif self._robots.must_read(entry):
            self._frontier.slow_down(lease, self._robots.read(urls.origin(entry.url)))
            self._frontier.vacate(lease)
            return 0
        elif objection := self._robots.objection(entry):
            self._data.skip(entry, objection)
        else:
            self._fetch(lease, entry)
            return None
        self._follow_stored(entry)
        return None

    def _fetch(self, lease: Lease, entry: Entry) -> None:
        self._progress.check_room_for_a_file()
        versions, sent = self._data.versions_in_turn(entry), time.monotonic()
        download = self._fetcher.ask(entry, versions)
        with self._reading if download.content else nullcontext():
            self._frontier.vacate(lease, download.response)
            reply = self._fetcher.read(entry, versions, download)
        self._trials.examine(reply)
        self._switches.take(entry, download.response.deferred_cookies)
        finding = judge(reply, self._evidence, self._accept)
        unwanted = self._filters.objection_to_page(reply) if finding.outcome != Outcome.FAILED else None
        self._recorder.record(reply, Finding(Outcome.SKIPPED, unwanted.verdict) if unwanted else finding)
        if reply.links and (unwanted or finding.outcome == Outcome.SAVED):
            self._walk.follow(entry, reply.version, reply.links, unwanted)
        else:
            self._follow_stored(entry, reply.old if reply.unchanged else None)
        self._retries.watch_for_ban(reply, download.response, sent)

    def _follow_stored(self, entry: Entry, copy: Version | None = None) -> None:
        """What is stored carries the crawl past a page that is unchanged, held, failing or gone."""
        if entry.outcome == Outcome.SKIPPED:
            return
        if entry.redirect:
            self._redirects.follow(entry)
        elif entry.media_type and (version := copy or self._data.copy(entry)):
            try:
                self._walk.follow(entry, version, self._reader.stored(entry, version))
            except DamagedBodyError:
                if entry.outcome == Outcome.SAVED:  # else the server has no better copy to give
                    raise

    def _visit_safely(self, lease: Lease, entry: Entry) -> float | None:
        try:
            self._stop.check()
            self._data.keep_up()
            return self._visit_or_retry(lease, entry)
        except StoppedError as error:
            self._stop.request(str(error))
        except (OSError, sqlite3.Error) as error:
            self._stop.for_disk(error)
        except DamagedBodyError:
            self._data.mark_damaged(entry)
        except Exception as error:
            self._events.log("error", f"a fault in harvest, at {entry.url}\n{traceback.format_exc()}")
            self._recorder.failure(entry, Verdict("error", f"a fault in harvest: {error!r}"))
            return None
        return 0

    def _visit_or_retry(self, lease: Lease, entry: Entry) -> float | None:
        try:
            return self._visit(lease, entry)
        except RefusedError as error:
            self._data.skip(entry, Verdict(error.rule, str(error), error.remedy))
        except FetchError as error:
            self._stop.check()
            if (pause := self._retries.after(error, lease, entry, self._robots.must_read(entry))) is not None:
                return pause
        self._follow_stored(entry)
        return None
