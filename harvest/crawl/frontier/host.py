"""One origin's queue, and what decides when it may be asked again."""

import math
import time
from dataclasses import dataclass, field

from harvest.crawl.throttle import Throttle
from harvest.errors import BannedError, FetchError, OverloadError, UnreachableError

_DELAY_AFTER_A_BAN, _MOST_DELAY_AFTER_A_BAN = 0.1, 5
MAX_WAIT = 15 * 60  # a host that wants a longer pause is left to a later run


def backoff(failures: int) -> float:
    return min(0.25 * 2.0 ** min(failures - 1, 10), 30)


@dataclass(eq=False, slots=True)
class Host:
    """Guarded by the frontier's lock."""

    throttle: Throttle
    delay: float
    retries: int
    is_start: bool
    queue: list[int] = field(default_factory=list)  # a heap
    rank: int = 0  # below 0 for those in `priorities.hosts`
    in_flight: int = 0
    most: float = math.inf  # in flight, whatever the throttle says
    listed: bool = False  # among the frontier's ready or sleeping hosts
    not_before: float = 0
    given_up: FetchError | None = None  # each of its URLs fails with this, unasked
    on_hold: bool = False  # while a control request finds out whether it has banned the crawl
    _known: bool = False  # until it has answered once, it gets one request at a time
    _outages: int = 0

    def has_room(self) -> bool:
        alone = not self._known or self.delay or self._outages
        return not self.on_hold and self.in_flight < (1 if alone else min(self.throttle.limit, self.most))

    def wait(self, seconds: float) -> None:
        if seconds > MAX_WAIT:
            self.given_up = FetchError(f"the server asks for a pause of {seconds / 60:.0f} minutes")
        elif seconds:
            self.not_before = max(self.not_before, time.monotonic() + seconds)

    def banned(self, lasting: BannedError | None) -> None:
        """After a ban that has passed, it gets one request at a time, at half the pace of the last ban."""
        self.given_up = lasting
        self.delay = min(max(2 * self.delay, _DELAY_AFTER_A_BAN), max(self.delay, _MOST_DELAY_AFTER_A_BAN))

    def answered(self) -> None:
        self._known = True
        self._outages = 0
        self.wait(self.delay)

    def failed(self, error: FetchError, whole_host: bool) -> None:
        # Requests that were in flight together fail together, and count as one outage.
        if whole_host and time.monotonic() >= self.not_before:
            self._outages += 1
            if self._outages > self._patience(error):
                self.given_up = error
            else:
                self.wait(backoff(self._outages))
        self.wait(max(self.delay, error.retry_after if isinstance(error, OverloadError) else 0))

    def _patience(self, error: FetchError) -> int:
        if self._known:
            return 2 * self.retries
        # Old pages embed hosts that are long dead. The last pass tries those once more.
        return 0 if isinstance(error, UnreachableError) and not self.is_start else self.retries
