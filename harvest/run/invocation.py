"""One invocation from beginning to end: its state, its phases, how it stops, and its result."""

import sqlite3
import time
from enum import Enum

from harvest import registry
from harvest.config.schema import Config
from harvest.crawl.frontier.queues import Frontier
from harvest.data.manager import DataManager
from harvest.data.records import Run
from harvest.errors import ExitStatus, StoppedError
from harvest.events import Events, Working
from harvest.fetch.parsers import Parsers
from harvest.fetch.reader import Reader
from harvest.fetch.session import Session
from harvest.options import RunOptions
from harvest.progress import Progress
from harvest.run.crawler import Crawler
from harvest.run.doubts import close_earlier_doubts
from harvest.run.logs import Logs
from harvest.run.monitor import Monitor
from harvest.run.phase import Phase
from harvest.run.position import Position, next_run, signature
from harvest.run.preview import preview
from harvest.run.publisher import Publisher
from harvest.run.result import Result
from harvest.run.seeds import MovedAwayError, Seeds
from harvest.stop import Stop


class State(Enum):
    """Each leads to the next, but for REVIEWING, which goes back to CRAWLING while it finds more to fetch."""

    CRAWLING = "crawling"
    WRITING = "writing site/"
    REVIEWING = "reviewing"
    CLOSING = "closing"


class Invocation:
    def __init__(self) -> None:
        self._config = registry.get(Config)
        self._crawler = registry.get(Crawler)
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._options = registry.get(RunOptions)
        self._publisher = registry.get(Publisher)
        self._stop = registry.get(Stop)
        self._position = self._data.note("position", Position) or Position()
        self._settings = signature(self._config, registry.get(Reader).signature)
        last = self._data.last_run()
        self._run = next_run(last, self._options, self._position.settings != self._settings)
        self._run.scan = self._config.scan
        self._known = {e.id for e in self._data.catalog if e.media_type} if self._options.dry_run else set()
        self._writes_site = not (self._options.dry_run or self._config.scan)
        if last and last.number != self._run.number:
            close_earlier_doubts(self._data)

    def run(self) -> Run:
        steps = {State.CRAWLING: self._crawl, State.WRITING: self._write, State.REVIEWING: self._review}
        state = State.CRAWLING
        self._data.put_run(self._run)
        try:
            self._data.commit()
            while state is not State.CLOSING:
                state = steps[state]()
        except (OSError, sqlite3.Error) as error:
            self._stop.for_disk(error)
            self._run.state = "stopped"
        self._crawler.wind_down()
        self._close()
        return self._run

    def _crawl(self) -> State:
        is_first = self._run.state == "running"
        try:
            if is_first:
                self._events.emit(Working(True, State.CRAWLING.value))
                if self._writes_site and self._config.localize.when == "arrival":
                    self._publisher.write_on_arrival()
                self._crawler.crawl(self._run, self._position, self._settings)
            else:
                self._crawler.finish()
            self._run.state = "finished"
        except StoppedError as error:
            self._stop_for(error)
        registry.get(Parsers).dismiss_children()
        return State.WRITING if self._writes_site else State.CLOSING

    def _write(self) -> State:
        self._events.emit(Working(True, State.WRITING.value))
        damaged = self._publisher.publish(registry.get(Seeds).pages())
        self._run.start_page = self._publisher.write_index(list(registry.get(Seeds).entries.values()))
        self._crawler.fetch_again(damaged)
        if self._publisher.unwritten:
            self._stop.heed_interrupt()
            self._stop.request(self._publisher.shortfall())
            self._run.state = "stopped"
        if self._stop.reason:
            return State.CLOSING
        return State.CRAWLING if damaged else State.REVIEWING

    def _review(self) -> State:
        try:
            if any(phase.review() for phase in registry.extensions(Phase)):
                return State.CRAWLING
        except StoppedError as error:
            self._stop_for(error)
        return State.CLOSING

    def _stop_for(self, error: StoppedError) -> None:
        self._stop.request(str(error))
        self._crawler.wind_down()
        self._run.state = "finished" if isinstance(error, MovedAwayError) else "stopped"

    def _close(self) -> None:
        run, stop, progress = self._run, self._stop, registry.get(Progress)
        if stop.reason and stop.status != ExitStatus.INTERRUPTED:
            run.status, run.messages = stop.status.value, [stop.reason]
        elif run.state == "stopped":
            run.status = stop.status.value
        run.messages += [line for line in self._publisher.remarks() if line != stop.reason]
        Result(run).fill_in()
        if self._options.dry_run:
            measured = registry.get(Session).downloader.measured
            run.preview = preview(self._data, self._known, measured)
            run.totals.files += sum(not entry.media_type for entry in measured)
            run.totals.bytes += sum(size - entry.size for entry, (_, size) in measured.items())
        run.ended, run.statistics = time.time(), progress.statistics()
        run.timeline = [*registry.get(Monitor).timeline, progress.point()]
        self._events.emit(run.statistics)
        try:
            self._data.put_run(run)
            self._data.put_note("hosts", registry.get(Frontier).experience())
            self._data.commit()
            registry.get(Logs).conclude(run)
        except (OSError, sqlite3.Error) as error:
            if not run.status:
                stop.for_disk(error)
                run.status, run.messages = ExitStatus.INCOMPLETE.value, [stop.reason]
