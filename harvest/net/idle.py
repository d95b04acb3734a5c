"""Connections that are open but not in use."""

import threading
from collections.abc import Callable


class Idle[Connection]:
    """Keeps at most `cap`, and closes first those of the origin that was used longest ago."""

    def __init__(self, cap: int, hang_up: Callable[[Connection], None]) -> None:
        self._room = cap
        self._hang_up = hang_up
        self._lock = threading.Lock()
        self._by_origin: dict[str, list[Connection]] = {}

    def take(self, origin: str) -> Connection | None:
        with self._lock:
            return self._pop(origin) if origin in self._by_origin else None

    def keep(self, origin: str, connection: Connection) -> None:
        with self._lock:
            waiting = self._by_origin[origin] = self._by_origin.pop(origin, [])
            waiting.append(connection)
            self._room -= 1
            if self._room < 0:
                self._hang_up(self._pop(next(iter(self._by_origin))))

    def drop(self, origin: str) -> None:
        while connection := self.take(origin):
            self._hang_up(connection)

    def close(self) -> None:
        with self._lock:
            while self._by_origin:
                self._hang_up(self._pop(next(iter(self._by_origin))))
            self._room = 0

    def _pop(self, origin: str) -> Connection:
        connection = self._by_origin[origin].pop()
        if not self._by_origin[origin]:
            del self._by_origin[origin]
        self._room += 1
        return connection
