"""How many requests one host gets at a time.

A server with capacity to spare answers as fast with more requests in flight; one without makes
them queue, and its other visitors too. So the limit rises only while the time to the first byte
stays where it was.
"""

import math

START = 2
MAX_CONNECTIONS = 16

_FLAT = 1.1
_RISING = 1.3
_SLACK = 0.003  # seconds; harvest's own threads delay each other by about this much
_CALM_SAMPLES = 32
_MAX_HOLD = 32  # windows
_REPLIES_TO_FORGET_A_REFUSAL = 500


class Throttle:
    """It has no clock and no lock: the frontier tells it of each reply."""

    def __init__(self, fixed: int | None, most: int) -> None:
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
        self._doubling = True
        self._raised_from = 0  # while a rise is on trial
        self._cut_at = 0.0  # the latency that caused a cut, while that is on trial
        self._strikes = 0
        self._hold = 0
        self._next_hold = 2

    def multiplexes(self, streams: int) -> None:
        self._ceiling = min(self._fixed or streams, self._most)

    def answered(self, latency: float, epoch: int, saturated: bool) -> None:
        """`saturated` says that the request took the last free slot, so more slots would be used."""
        self._replies_since_refusal += 1
        if self._replies_since_refusal % _REPLIES_TO_FORGET_A_REFUSAL == 0:
            self._refused_at += 1
        if epoch != self.epoch:
            return
        self._saturated |= saturated
        self._window.append(latency)
        if len(self._window) >= (max(3, self.limit // 2) if self._doubling else max(12, 2 * self.limit)):
            window, self._window = sorted(self._window)[:-1], []
            self._judge(window)
            self._saturated = False

    def refused(self, epoch: int) -> None:
        """A 429, a 503 or a time-out."""
        if epoch == self.epoch:
            self._refused_at = max(2, self.limit)
            self._replies_since_refusal = 0
            self._retreat(self.limit // 2)

    def _judge(self, window: list[float]) -> None:
        latency = sum(window) / len(window)
        usual, noise = self._usual(len(window))
        # If less load brought no relief, the delay was not of our making: the server is just slower now.
        unrelieved = self._cut_at and latency > max(self._cut_at / _FLAT, usual * _FLAT + noise)
        self._cut_at = 0
        if unrelieved or latency * _RISING + noise < usual:
            self._calm = []
        if self._fixed or not self._calm or latency <= usual * _FLAT + noise:
            if len(self._calm) < _CALM_SAMPLES:
                self._calm += window
            self._advance()
        elif self._raised_from or latency > usual * _RISING + noise:
            self._strikes += 1
            if self._strikes == 2:
                self._retreat(self._raised_from or round(self.limit * usual / latency))
                self._cut_at = latency

    def _usual(self, samples: int) -> tuple[float, float]:
        """The calm latency, and how far the mean of so many samples may stray from it by chance."""
        if not self._calm:
            return 0, 0
        count = len(self._calm)
        mean = sum(self._calm) / count
        variance = sum((sample - mean) ** 2 for sample in self._calm) / max(1, count - 1)
        return mean, _SLACK + 2 * math.sqrt(variance / samples + variance / count)

    def _advance(self) -> None:
        if self._raised_from:
            self._next_hold = 2
        self._strikes = self._raised_from = 0
        if self._hold:
            self._hold -= 1
        elif self._saturated:
            wanted = self.limit * 2 if self._doubling else self.limit + max(1, self.limit // 8)
            allowed = int(min(wanted, self._ceiling, self._refused_at - 1))
            if allowed > self.limit:
                self._raised_from = self.limit
                self._change(allowed)

    def _retreat(self, limit: int) -> None:
        self._doubling = False
        self._strikes = self._raised_from = 0
        self._hold, self._next_hold = self._next_hold, min(2 * self._next_hold, _MAX_HOLD)
        self._change(max(1, limit))

    def _change(self, limit: int) -> None:
        self.limit = limit
        self.epoch += 1
        self._window = []
