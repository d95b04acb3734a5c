"""One invocation from beginning to end: which run it belongs to, and how it is closed."""

import sqlite3
import time

from harvest import registry
from harvest.config.schema import Config
from harvest.crawl.assessment import assess
from harvest.crawl.crawler import Crawler, Phase
from harvest.crawl.halt import INTERRUPTED, Halt
from harvest.crawl.landing import Landing, MovedAwayError
from harvest.crawl.logs import Logs
from harvest.crawl.options import RunOptions
from harvest.crawl.parsers import Parsers
from harvest.crawl.progress import Progress
from harvest.crawl.publisher import Publisher
from harvest.crawl.standins import hold_stand_ins
from harvest.crawl.supervisor import Supervisor
from harvest.crawl.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import Run
from harvest.errors import ExitStatus, StoppedError
from harvest.events import Events, Working


class Conductor:
    def __init__(self) -> None:
        self._crawler = registry.get(Crawler)
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._halt = registry.get(Halt)
        self._options = registry.get(RunOptions)
        self._publisher = registry.get(Publisher)

    def conduct(self) -> Run:
        run = self._open_run()
        try:
            self._data.commit()
            self._crawl(run)
            self._publish(run)
        except (OSError, sqlite3.Error) as error:
            self._halt.call_for_disk(error)
            run.state = "stopped"
        self._crawler.wind_down()
        self._close_run(run)
        return run

    def _open_run(self) -> Run:
        last = self._data.last_run()
        if last and last.state == "running" and not self._options.accept:
            hold_stand_ins(self._data, last.number)  # it died before it could look
        if last and not self._options.refresh and (last.state != "finished" or self._options.resume_only):
            run = Run(last.number, last.started, start_page=last.start_page)
        else:
            run = Run(last.number + 1 if last else 1, time.time(), start_page=last.start_page if last else "")
        run.scan = registry.get(Config).scan
        self._data.put_run(run)
        return run

    def _crawl(self, run: Run) -> None:
        self._events.emit(Working(True, "crawling"))
        try:
            self._crawler.crawl(run.number)
            run.state = "finished"
        except StoppedError as error:
            self._halt.call(str(error))
            self._crawler.wind_down()
            run.state = "finished" if isinstance(error, MovedAwayError) else "stopped"
        registry.get(Parsers).dismiss_children()
        if not self._options.accept:
            hold_stand_ins(self._data, run.number)

    def _publish(self, run: Run) -> None:
        if self._options.dry_run or run.scan:
            return
        self._events.emit(Working(True, "writing site/"))
        if damaged := self._publisher.publish():
            self._crawler.fetch_again(damaged)
            if not self._halt.reason:
                try:
                    self._crawler.finish()
                except StoppedError:
                    run.state = "stopped"
                self._publisher.publish()
        self._review(run)
        run.start_page = self._publisher.write_index(list(registry.get(Landing).starts.values()))
        if self._publisher.unwritten:
            self._halt.call(INTERRUPTED, ExitStatus.INTERRUPTED)
            run.state = "stopped"

    def _review(self, run: Run) -> None:
        try:
            while not self._halt.reason and any(phase.review() for phase in registry.extensions(Phase)):
                self._crawler.finish()
                self._publisher.publish()
        except StoppedError:
            run.state = "stopped"

    def _close_run(self, run: Run) -> None:
        progress = registry.get(Progress)
        if self._halt.status != ExitStatus.INTERRUPTED and self._halt.reason:
            run.status, run.messages = self._halt.status.value, [self._halt.reason]
        elif run.state == "stopped":
            run.status = self._halt.status.value
        if unwritten := self._publisher.unwritten:
            run.messages.append(
                f"No time to bring {unwritten:,} files of site/ up to date; `relink` does that."
            )
        assess(run, registry.get(Walk).number)
        run.messages += [line for phase in registry.extensions(Phase) for line in phase.remarks()]
        run.ended, run.statistics = time.time(), progress.statistics()
        run.timeline = [*registry.get(Supervisor).timeline, progress.point()]
        self._events.emit(run.statistics)
        try:
            self._data.put_run(run)
            self._data.commit()
            registry.get(Logs).conclude(run)
        except (OSError, sqlite3.Error) as error:
            if not run.status:
                self._halt.call_for_disk(error)
                run.status, run.messages = ExitStatus.INCOMPLETE.value, [self._halt.reason]
