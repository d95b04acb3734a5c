"""Hands queued URLs to workers. All waiting happens here, so a slow host holds up no thread."""

import heapq
import itertools
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harvest import registry, urls
from harvest.config.hosts import HostList
from harvest.config.schema import Config
from harvest.crawl.frontier.host import Host
from harvest.crawl.throttle import START, Experience, Throttle
from harvest.data.records import Entry
from harvest.errors import FetchError, OverloadError, PassingError
from harvest.net.messages import Response

_ID_BITS = 32  # a queue item is one int, priority above id, since a million may wait
_HOSTS_COMPARED = 8
MOST_SIGNED_IN = 4  # requests in flight; a site may close an account that is busier than a browser


@dataclass(slots=True)
class Lease:
    """One URL in a worker's hands, and a slot at its host until `Frontier.vacate`."""

    id: int
    host: Host
    epoch: int
    saturated: bool
    holds_slot: bool = True


class Frontier:
    def __init__(self, last_time: dict[str, Experience]) -> None:
        """`last_time` is what `experience` gave at the end of the last run."""
        self._last_time = last_time
        self._config = registry.get(Config)
        self._favoured = HostList(self._config.priorities.hosts)
        self._lock = threading.Lock()
        self._work = threading.Condition(self._lock)
        self._drained = threading.Condition(self._lock)
        self._hosts: dict[str, Host] = {}
        self._ready: deque[Host] = deque()
        self._alarms: list[tuple[float, int, Host, int | None]] = []  # a heap; None wakes the host
        self._alarm_order = itertools.count()
        self._closed = False
        self.unfinished = 0  # queued or leased
        self.paused_until = 0.0  # the end of the last wait that a server asked for

    def push(self, entry: Entry, priority: int = 0, delay: float = 0) -> None:
        """Lower priorities go first, and equal ones in the order of discovery."""
        item = (priority << _ID_BITS) + entry.id if priority else entry.id  # which makes no new object
        origin = urls.origin(entry.url)
        with self._lock:
            host = self._hosts.get(origin) or self._add_host(origin)
            self.unfinished += 1
            if delay:
                self._set_alarm(time.monotonic() + delay, host, item)
            else:
                heapq.heappush(host.queue, item)
                self._list(host)

    @contextmanager
    def lease(self) -> Iterator[Lease | None]:
        """Wait for a URL whose host has room. None says that the frontier is closed."""
        lease = self._take()
        try:
            yield lease
        finally:
            if lease:
                with self._lock:
                    self._free_slot(lease)
                    self.unfinished -= 1
                    if not self.unfinished:
                        self._drained.notify_all()

    def vacate(self, lease: Lease, response: Response | None = None) -> None:
        """The request is over; the host can have another while this reply is parsed."""
        host = lease.host
        with self._lock:
            host.answered()
            if response and response.signed_in and self._config.connections.per_host == "auto":
                host.most = MOST_SIGNED_IN
            if response and response.streams:
                host.throttle.multiplexes(response.streams)
            if response and not response.first_on_connection:
                host.throttle.answered(response.latency, lease.epoch, lease.saturated)
            self._free_slot(lease)

    def slow_down(self, lease: Lease, delay: float) -> None:
        with self._lock:
            lease.host.delay = max(lease.host.delay, delay)

    def fail(self, lease: Lease, error: FetchError, first_attempt: bool, whole_host: bool) -> None:
        with self._lock:
            # One page that always fails says nothing more about the server each time it does.
            if isinstance(error, OverloadError) and first_attempt:
                lease.host.throttle.refused(lease.epoch)
            lease.host.failed(error, whole_host)
            self._free_slot(lease)

    @contextmanager
    def host_alone(self, origin: str) -> Iterator[Host | None]:
        """No URL of the host is leased meanwhile. None if it is on hold already, or has been given up."""
        with self._lock:
            host = self._hosts[origin]
            is_taken, host.on_hold = host.on_hold or host.given_up, host.on_hold or not host.given_up
        if is_taken:
            yield None
            return
        try:
            yield host
        finally:
            with self._lock:
                host.on_hold = False
                self._list(host)

    def has_given_up(self, origin: str) -> bool:
        return origin in self._hosts and bool(self._hosts[origin].given_up)

    def experience(self) -> dict[str, Experience]:
        """By origin, where the limit is more than a host begins with."""
        with self._lock:
            now = {origin: host.throttle.experience for origin, host in self._hosts.items()}
        return {origin: one for origin, one in (self._last_time | now).items() if one.limit > START}

    def reopen_hosts(self) -> None:
        with self._lock:
            for host in self._hosts.values():
                if isinstance(host.given_up, PassingError):
                    host.given_up = None

    def drain(self) -> None:
        """Wait until nothing is queued and nothing is leased, or the frontier is closed."""
        with self._lock:
            # The time-out lets Windows deliver Ctrl-C.
            while self.unfinished and not self._closed:
                self._drained.wait(0.1)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._work.notify_all()
            self._drained.notify_all()

    def _add_host(self, origin: str) -> Host:
        connections = self._config.connections
        fixed = None if connections.per_host == "auto" else connections.per_host
        throttle = Throttle(fixed, min(connections.total, self._config.threads), self._last_time.get(origin))
        is_start = origin in map(urls.origin, self._config.url)
        host = self._hosts[origin] = Host(throttle, self._config.delay, self._config.retries, is_start)
        host.rank = self._favoured.position(origin + "/") - len(self._favoured.entries)
        return host

    def _take(self) -> Lease | None:
        with self._lock:
            while not self._closed:
                self._ring_alarms()
                if host := self._next_host():
                    host.in_flight += 1
                    id = heapq.heappop(host.queue) & ((1 << _ID_BITS) - 1)
                    self._list(host)
                    if self._alarms:
                        self._work.notify()  # this thread may have been the one to watch the clock
                    return Lease(id, host, host.throttle.epoch, host.in_flight >= host.throttle.limit)
                self._work.wait(self._alarms[0][0] - time.monotonic() if self._alarms else None)
        return None

    def _next_host(self) -> Host | None:
        while self._ready:
            # The least busy goes first, or a slow host would come to hold every thread.
            host = min(itertools.islice(self._ready, _HOSTS_COMPARED), key=_turn)
            self._ready.remove(host)
            if host.not_before > time.monotonic() and not host.given_up:
                self._set_alarm(host.not_before, host, None)
                self.paused_until = max(self.paused_until, host.not_before)
                continue
            host.listed = False
            if host.has_room():
                return host
        return None

    def _list(self, host: Host) -> None:
        if host.queue and not host.listed and host.has_room():
            host.listed = True
            self._ready.insert(0 if host.rank else len(self._ready), host)
            self._work.notify()

    def _free_slot(self, lease: Lease) -> None:
        if lease.holds_slot:
            lease.holds_slot = False
            lease.host.in_flight -= 1
            self._list(lease.host)

    def _set_alarm(self, when: float, host: Host, item: int | None) -> None:
        heapq.heappush(self._alarms, (when, next(self._alarm_order), host, item))
        self._work.notify()

    def _ring_alarms(self) -> None:
        while self._alarms and self._alarms[0][0] <= time.monotonic():
            _, _, host, item = heapq.heappop(self._alarms)
            if item is None:
                host.listed = False
            else:
                heapq.heappush(host.queue, item)
            self._list(host)


def _turn(host: Host) -> tuple[int, int]:
    return host.rank, host.in_flight
