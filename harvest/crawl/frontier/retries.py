"""Queues again what failed for a passing reason, and stops asking a host that has banned the crawl."""

import time
from collections import Counter

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.crawl.frontier.host import backoff
from harvest.crawl.frontier.queues import Frontier, Lease
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Verdict
from harvest.errors import BannedError, FetchError, OverloadError, PassingError, UnreachableError
from harvest.events import Events
from harvest.fetch.bans import Bans
from harvest.fetch.download import ContinuableError
from harvest.fetch.recorder import Recorder, is_guess
from harvest.net.messages import Response
from harvest.parse import media
from harvest.progress import Progress
from harvest.rules.judge import streaks
from harvest.rules.judge.reply import Reply


class Retries:
    def __init__(self) -> None:
        self._most = registry.get(Config).retries
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._frontier = registry.get(Frontier)
        self._progress = registry.get(Progress)
        self._walk = registry.get(Walk)
        self._bans, self._recorder = Bans(), Recorder()
        self._failures: Counter[int] = Counter()
        self._for_last_pass: list[Entry] = []

    def after(self, error: FetchError, lease: Lease, entry: Entry, of_robots: bool) -> float | None:
        """Return the seconds after which to try again, or None to give up."""
        failures = self._failures[entry.id]
        whole_host = of_robots or isinstance(error, UnreachableError)
        self._frontier.fail(lease, error, not failures, whole_host)
        if isinstance(error, ContinuableError):
            return 0
        # A server that names a time to come back is only pacing the crawl.
        if not (failures or whole_host or (isinstance(error, OverloadError) and error.retry_after)):
            self._note(entry, time.monotonic(), streaks.FAILURE)
        self._failures[entry.id] = failures = failures + 1
        if not isinstance(error, PassingError) or failures > self._most or lease.host.given_up:
            self.give_up(
                entry, lease.host.given_up if isinstance(lease.host.given_up, BannedError) else error
            )
            return None
        self._progress.count(entry, "retried")
        self._data.fail(entry, Verdict("error", str(error)))
        self._events.log("debug", f"will retry {entry.url}: {error}")
        return backoff(failures)

    def give_up(self, entry: Entry, error: FetchError) -> None:
        verdict = Verdict("error", str(error), code=streaks.BAN if isinstance(error, BannedError) else "")
        if isinstance(error, PassingError) and self._most and self._failures[entry.id] <= self._most + 1:
            self._failures[entry.id] = self._most + 2  # the last pass is a single attempt
            self._data.fail(entry, verdict)
            self._for_last_pass.append(entry)
        else:
            self._recorder.failure(entry, verdict)

    def watch_for_ban(self, reply: Reply, response: Response, sent: float) -> None:
        """A picture that arrives says nothing: a ban often spares what a cache serves."""
        shown = reply.old if reply.unchanged and reply.old else reply.version
        if not shown.body or media.is_page(shown.media_type):
            like = streaks.likeness(response.status, response.location, shown.title, shown.fingerprint)
            self._note(reply.entry, sent, like)

    def last_pass(self) -> bool:
        """Call it when the queue is empty. Return whether anything has been queued again."""
        for origin in self._bans.due_at_the_end():
            self._check(origin)
        self._frontier.reopen_hosts()
        while self._for_last_pass:
            self._walk.queue(self._for_last_pass.pop())
        return bool(self._frontier.unfinished)

    def _note(self, entry: Entry, sent: float, like: streaks.Likeness) -> None:
        if is_guess(entry):
            return
        if self._bans.note(entry, sent, like):
            self._check(urls.origin(entry.url))
        if self._bans.takes_back(entry, sent, like):
            self._walk.queue(entry)

    def _check(self, origin: str) -> None:
        with self._frontier.host_alone(origin) as host:
            if host is None:
                return
            victims, ban = self._bans.check(origin)
            if victims:
                self._events.log("warning", f"{origin} refused pages that it gave before; slowing down")
                host.banned(BannedError(ban.reason) if ban else None)
        for entry in victims:
            self._walk.queue(entry)
