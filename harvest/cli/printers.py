"""How a run is told: in lines for a log, or as JSON."""

import msgspec

from harvest.cli import summary
from harvest.cli.terminal import complain, say, say_json
from harvest.data.project import Project
from harvest.data.records import Run
from harvest.errors import HarvestError
from harvest.events import (
    Event,
    FetchFailed,
    FileSaved,
    LogLine,
    Statistics,
    TextFound,
    Working,
)
from harvest.wording import count, size, span


class PlainPrinter:
    """Lines for a log: progress on stderr, results on stdout."""

    progress_interval = 5.0  # seconds

    def event(self, name: str, event: Event) -> None:
        match event:
            case Working(working=True, phase=phase) if phase:
                say(f"{name}: {phase}", err=True)
            case Statistics():
                say(f"{name}: {_progress(event)}", err=True)
            case FileSaved():
                say(f"{size(event.size):>8}  {event.url}")
            case TextFound():
                say(f"{event.url}  {count(event.matches, 'match', 'matches')}", bold=True)
                say(f"  {event.snippet}")
            case FetchFailed():
                say(f"{name}: {event.url}: {event.reason}", colour="yellow", err=True)
            case LogLine():
                colour = "yellow" if event.level in ("error", "warning") else None
                say(f"{name}: {event.text}", colour=colour, err=True)

    def summary(self, project: Project, run: Run, dry_run: bool) -> None:
        summary.say_summary(project, run, dry_run)

    def relinked(self, project: Project) -> None:
        self.close()
        say(f"{project.name}: {summary.shown(project.site)} is up to date with the store")

    def failure(self, error: HarvestError, name: str) -> None:
        complain(f"{name}: {error}" if name else str(error))

    def close(self) -> None:
        """Give the terminal back."""


class JsonPrinter(PlainPrinter):
    progress_interval = 1.0

    def event(self, name: str, event: Event) -> None:
        say_json(msgspec.to_builtins(event) | {"project": name})

    def summary(self, project: Project, run: Run, dry_run: bool) -> None:
        say_json(summary.summary_record(project, run, dry_run))

    def relinked(self, project: Project) -> None:
        say_json({"event": "summary", "project": project.name, "status": 0, "messages": []})

    def failure(self, error: HarvestError, name: str) -> None:
        super().failure(error, name)
        say_json(
            {"event": "summary", "project": name or None, "status": error.status, "messages": [str(error)]}
        )


def _progress(statistics: Statistics) -> str:
    tally = summary.overall(statistics)
    left = "" if statistics.seconds_left is None else f", {span(statistics.seconds_left)} left"
    return (
        f"{tally.found:,} found, {tally.queued:,} queued, {tally.in_flight:,} in flight, "
        f"{tally.saved:,} saved, {tally.unchanged:,} unchanged, {tally.retried:,} retried, "
        f"{tally.failed:,} failed, {size(statistics.bytes_per_second)}/s{left}"
    )
