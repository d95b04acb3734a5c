"""Watches a run from a thread of its own: commits, reports, and calls a halt where one is due."""

import shutil
import sqlite3
import threading
import time
from typing import Self

from harvest import registry
from harvest.config.schema import Config
from harvest.crawl.frontier import Frontier
from harvest.crawl.halt import INTERRUPTED, Halt
from harvest.crawl.progress import Progress
from harvest.data.manager import DataManager
from harvest.errors import ExitStatus
from harvest.events import Events

_TICK = 0.05
_SECONDS_BETWEEN_REPORTS = 0.2
_STEPS_BETWEEN_COMMITS = 24  # with the tick, this bounds what a kill makes the next run repeat
_TIMELINE_POINTS = 200
_TIMEOUTS_TO_A_STANDSTILL = 20


class Supervisor:
    def __init__(self, stop: threading.Event) -> None:
        self._config = registry.get(Config)
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._frontier = registry.get(Frontier)
        self._halt = registry.get(Halt)
        self._progress = registry.get(Progress)
        self._stop = stop
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="harvest-supervisor", daemon=True)
        self._closing = False
        self._steps = 0
        self._next_report = 0.0
        self._point_spacing = _SECONDS_BETWEEN_REPORTS
        self._last_idle = time.monotonic()
        self.timeline = [(0.0, 0, 0)]

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()

    def count_step(self) -> None:
        self._steps += 1
        if self._steps == _STEPS_BETWEEN_COMMITS:
            self._wake.set()

    def heed_stop(self) -> None:
        if self._stop.is_set():
            self._halt.call(INTERRUPTED, ExitStatus.INTERRUPTED)

    def heed_time(self) -> None:
        """Only while there is work that a resume can take up: writing site/ is not cut short."""
        limit = self._config.limits.time
        if limit is not None and self._progress.elapsed >= limit:
            self._halt.call("Reached `limits.time`. Resume to go on.")

    def _watch(self) -> None:
        while not self._closing:
            self.heed_stop()
            self._steps = 0
            try:
                self._data.commit()
                if self._progress.elapsed >= self._next_report:
                    self._report()
                    self._check_limits()
            except (OSError, sqlite3.Error) as error:
                self._halt.call_for_disk(error)
            self._wake.wait(_TICK)
            self._wake.clear()

    def _report(self) -> None:
        statistics = self._progress.statistics()
        self._next_report = statistics.elapsed + _SECONDS_BETWEEN_REPORTS
        self._events.emit(statistics)
        if statistics.elapsed >= self.timeline[-1][0] + self._point_spacing:
            self.timeline.append(self._progress.point())
            if len(self.timeline) > _TIMELINE_POINTS:
                self.timeline = self.timeline[::2]
                self._point_spacing *= 2

    def _check_limits(self) -> None:
        limits = self._config.limits
        if shutil.disk_usage(self._data.project.folder).free < limits.free_space:
            self._halt.call("The disk is nearly full (`limits.free_space`). Make room, then resume.")
        if self._frontier.unfinished:
            self.heed_time()
        else:
            self._last_idle = time.monotonic()
        silence = time.monotonic() - max(
            self._progress.last_reply, self._last_idle, self._frontier.paused_until
        )
        if silence > _TIMEOUTS_TO_A_STANDSTILL * self._config.timeout:
            self._halt.call(f"Nothing has arrived for {silence:.0f} seconds. Resume when the server answers.")
