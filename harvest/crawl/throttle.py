"""How many requests one host gets at a time.

A server with capacity to spare answers as fast with more requests in flight; one without makes
them queue, and its other visitors too. So the limit rises only while the time to the first byte
stays where it was, and falls when it does not.
"""

import math
from typing import NamedTuple

START = 2
MAX_CONNECTIONS = 16

_FLAT = 1.08
_NO_RELIEF = 0.8
_SLACK = 0.002  # seconds; harvest's own threads delay each other by about this much
_OUTLIER = 3  # times the median
_CALM_SAMPLES = 48
_MAX_HOLD = 32  # windows
_REPLIES_TO_FORGET_A_REFUSAL = 500


class Experience(NamedTuple):
    """What a run has learnt of a host."""

    limit: int
    calm: list[float]


class Throttle:
    """It has no clock and no lock: the frontier tells it of each reply."""

    def __init__(self, fixed: int | None, most: int, last_time: Experience | None = None) -> None:
        self._last_limit, self._last_calm = last_time or (0, [])
        self.limit = min(fixed or START, most)
        self.epoch = 0  # rises with each change; a request sent before that says nothing about it
        self._fixed = fixed
        self._most = most
        self._ceiling = min(fixed or MAX_CONNECTIONS, most)
        self._refused_at = math.inf
        self._replies_since_refusal = 0
        self._calm: list[float] = []  # latencies while the server was not queueing
        self._window: list[float] = []
        self._saturated = False
        self._step = self.limit
        self._raised_from = 0  # while a rise is on trial
        self._before_cuts: tuple[int, float] | None = None  # limit and latency, while cuts are on trial
        self._struck = False
        self._hold = 0
        self._next_hold = 2

    @property
    def experience(self) -> Experience:
        return Experience(self.limit, self._calm[:_CALM_SAMPLES])

    def multiplexes(self, streams: int) -> None:
        self._ceiling = min(self._fixed or streams, self._most)

    def answered(self, latency: float, epoch: int, saturated: bool) -> None:
        """`saturated` says that the request took the last free slot, so more slots would be used."""
        self._replies_since_refusal += 1
        if self._replies_since_refusal % _REPLIES_TO_FORGET_A_REFUSAL == 0:
            self._refused_at += 1
        if epoch != self.epoch:
            return
        if self._last_calm and self._is_as_last_time(latency):
            self._saturated = True
            self._advance()
            return
        self._saturated |= saturated
        self._window.append(latency)
        if len(self._window) >= self._window_size():
            window, self._window = sorted(self._window), []
            self._judge([min(sample, _OUTLIER * window[len(window) // 2]) for sample in window])
            self._saturated = False

    def refused(self, epoch: int) -> None:
        """A 429, a 503 or a time-out."""
        if epoch == self.epoch:
            self._refused_at = max(2, self.limit)
            self._replies_since_refusal = 0
            self._retreat(self.limit // 2)

    def _is_as_last_time(self, latency: float) -> bool:
        """If the first reply is, then the last run's measure of the calm server holds."""
        self._calm, self._last_calm = list(self._last_calm), []
        usual, noise = self._usual(1)
        if abs(latency - usual) > min(noise, usual * (1 - _NO_RELIEF)) + _SLACK:
            self._calm = []
        return bool(self._calm)

    def _window_size(self) -> int:
        """A rise is judged quickly, since others wait if it was too much; doubling shows soonest."""
        if 2 * self._step >= self.limit and self._step > 1 and not self._struck:
            return max(3, self.limit // 2)
        return max(6, self.limit) if self._raised_from else max(16, 2 * self.limit)

    def _judge(self, window: list[float]) -> None:
        latency = sum(window) / len(window)
        usual, noise = self._usual(len(window))
        if latency + noise < usual * _NO_RELIEF:
            self._calm = []
        if self._fixed or not self._calm or latency <= usual * _FLAT + noise:
            if len(self._calm) < _CALM_SAMPLES and (self.limit <= START or latency <= usual + noise):
                self._calm += window
            self._calm = self._calm or window
            self._advance()
        elif not self._struck:
            self._struck = True
        else:
            self._relieve(window, latency, usual)

    def _relieve(self, window: list[float], latency: float, usual: float) -> None:
        limit, worst = self._before_cuts = self._before_cuts or (self.limit, latency)
        if self.limit == 1 or (self.limit <= limit // 2 and latency > worst * _NO_RELIEF):
            # Half the load brought no relief, so the delay is not of our making: it is the new calm.
            self._calm, self._before_cuts, self._struck, self._hold = window, None, False, 0
            self._step = self.limit
        else:
            self._retreat(self._raised_from or min(self.limit - 1, round(self.limit * usual / latency)))

    def _usual(self, samples: int) -> tuple[float, float]:
        """The calm latency, and how far the mean of so many samples may stray from it by chance."""
        if not self._calm:
            return 0, 0
        count = len(self._calm)
        mean = sum(self._calm) / count
        variance = sum((sample - mean) ** 2 for sample in self._calm) / max(1, count - 1)
        confidence = 2 + 8 / max(1, count - 1)  # a few samples may lie close together by luck
        return mean, _SLACK + confidence * math.sqrt(variance / samples + variance / count)

    def _advance(self) -> None:
        if self._raised_from:
            self._step = min(2 * self._step, self.limit)
            self._next_hold = max(2, self._next_hold // 2)
        self._struck, self._raised_from, self._before_cuts = False, 0, None
        if self._hold:
            self._hold -= 1
        elif self._saturated:
            # The first rise goes back to that of the last run, and is on trial like any other.
            wanted, self._last_limit = max(self.limit + self._step, self._last_limit), 0
            allowed = int(min(wanted, self._ceiling, self._refused_at - 1))
            if allowed > self.limit:
                self._raised_from, self._step = self.limit, max(self._step, allowed - self.limit)
                self._change(allowed)

    def _retreat(self, limit: int) -> None:
        self._step, self._struck, self._raised_from = 1, False, 0
        self._hold, self._next_hold = self._next_hold, min(2 * self._next_hold, _MAX_HOLD)
        self._change(max(1, limit))

    def _change(self, limit: int) -> None:
        self.limit = limit
        self.epoch += 1
        self._window = []
