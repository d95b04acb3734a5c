"""One reporter decides what is told about a run; its printer decides how."""

import sys
import threading
import time
from collections.abc import Callable
from enum import IntEnum
from functools import wraps
from typing import Any, Self

import click

from harvest.cli import prompt
from harvest.cli.options import Command, json_option
from harvest.cli.printers import JsonPrinter, PlainPrinter
from harvest.data.project import Project
from harvest.data.records import Run
from harvest.errors import HarvestError
from harvest.events import (
    CredentialsNeeded,
    Event,
    Events,
    FetchFailed,
    FileSaved,
    LogLine,
    Statistics,
    TextFound,
    Working,
)


class Verbosity(IntEnum):
    QUIET = 0
    NORMAL = 1
    VERBOSE = 2


_HEARD_FROM = {"error": Verbosity.QUIET, "warning": Verbosity.NORMAL}


class Reporter:
    """Serves any number of projects at once, from any thread."""

    def __init__(self, as_json: bool = False, verbosity: Verbosity = Verbosity.NORMAL) -> None:
        self.as_json = as_json
        self.quiet = verbosity == Verbosity.QUIET
        self._verbosity = verbosity
        self._lock = threading.Lock()
        self.sought = ""  # words to look for in pages as they arrive
        self._printer = JsonPrinter() if as_json else PlainPrinter()
        if not as_json and verbosity > Verbosity.QUIET and sys.stderr.isatty():
            from harvest.cli.live import live_printer

            self._printer = live_printer() or self._printer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._printer.close()

    def events_for(self, name: str, dry_run: bool = False, stop: threading.Event | None = None) -> Events:
        """The events to hand to the engine for the project `name`. With `stop`, it may ask for a password."""
        events = Events()

        def show(event: Event) -> None:
            with self._lock:
                self._printer.event(name, event)

        def log(line: LogLine) -> None:
            if self._verbosity >= _HEARD_FROM.get(line.level, Verbosity.VERBOSE):
                show(line)

        events.listen(LogLine, log)
        if self.sought:
            events.listen(TextFound, show)
            from harvest.search.finder import find_in_arriving_pages

            find_in_arriving_pages(events, self.sought)
        if not self.quiet:
            events.listen(Working, show)
            events.listen(FetchFailed, show)
            events.listen(Statistics, _every(self._printer.progress_interval, show))
        if (dry_run and self.as_json) or self._verbosity == Verbosity.VERBOSE:
            events.listen(FileSaved, show)
        if stop and prompt.can_ask():
            events.listen(CredentialsNeeded, lambda question: self._ask(question, stop))
        return events

    def _ask(self, question: CredentialsNeeded, stop: threading.Event) -> None:
        """Nothing else is printed meanwhile."""
        with self._lock:
            self._printer.close()
            prompt.ask(question, stop)
        if stop.is_set():
            time.sleep(0.3)  # so that the run ends as interrupted, before it can fail for want of a password

    def finished(self, project: Project, run: Run, dry_run: bool = False) -> None:
        if self.as_json or not self.quiet or run.status:
            with self._lock:
                self._printer.summary(project, run, dry_run)

    def relinked(self, project: Project) -> None:
        if self.as_json or not self.quiet:
            self._printer.relinked(project)

    def failed(self, error: HarvestError, name: str = "") -> None:
        """A project could not start."""
        with self._lock:
            self._printer.failure(error, name)


def reporter_options(command: Command) -> Command:
    """Adds --json, -v and -q. The command gets `reporter`, which also tells of an error that it raises."""

    @wraps(command)
    def with_reporter(*, as_json: bool, verbose: bool, quiet: bool, **others: Any) -> Any:
        verbosity = Verbosity.QUIET if quiet else Verbosity.VERBOSE if verbose else Verbosity.NORMAL
        with Reporter(as_json, verbosity) as reporter:
            try:
                return command(reporter=reporter, **others)
            except HarvestError as error:
                reporter.failed(error)
                return error.status

    verbose = click.option("-v", "--verbose", is_flag=True, help="Also list each file, and the whole log.")
    quiet = click.option("-q", "--quiet", is_flag=True, help="Print nothing unless something goes wrong.")
    return json_option(verbose(quiet(with_reporter)))


def _every(interval: float, show: Callable[[Event], None]) -> Callable[[Statistics], None]:
    due = interval

    def listener(statistics: Statistics) -> None:
        nonlocal due
        if statistics.elapsed >= due:
            due = statistics.elapsed + interval
            show(statistics)

    return listener
