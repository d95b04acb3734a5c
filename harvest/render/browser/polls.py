"""Tells when a page keeps asking one address for news. Waiting for it to be still would never end."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

# A round is a request made after the last one to that address, its query aside, was answered.
MOST_ROUNDS = 100
MOST_SECONDS = 15


class Polls:
    def __init__(self) -> None:
        self._rounds: dict[str, int] = {}
        self._first_answered: dict[str, float] = {}
        self._endless: set[str] = set()

    def restart(self) -> None:
        """A new route may well ask the same API as the last one did."""
        self._rounds, self._first_answered = {}, {}

    def is_endless(self, address: str) -> bool:
        rounds = self._rounds.get(address, 0)
        slow = rounds > 1 and time.monotonic() - self._first_answered[address] > MOST_SECONDS
        if slow or rounds >= MOST_ROUNDS:
            self._endless.add(address)
        return address in self._endless

    @contextmanager
    def asking(self, address: str) -> Iterator[None]:
        this_round = self._rounds.get(address, 0) + 1
        yield
        self._rounds[address] = max(this_round, self._rounds.get(address, 0))
        self._first_answered.setdefault(address, time.monotonic())
