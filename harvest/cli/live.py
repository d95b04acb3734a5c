"""The live display. Only a run on a terminal imports this, and with it rich."""

import math

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from harvest.cli.printers import PlainPrinter
from harvest.cli.summary import overall
from harvest.cli.terminal import safe
from harvest.data.project import Project
from harvest.data.records import Run
from harvest.errors import HarvestError
from harvest.events import Event, Statistics, Tally, Working
from harvest.wording import size, span

_WIDEST = 100
_NARROW = 72
_ESSENTIAL = ("queued", "saved", "unchanged", "failed")
_COLUMNS = {
    "found": "",
    "queued": "",
    "in_flight": "cyan",
    "saved": "green",
    "unchanged": "",
    "retried": "yellow",
    "failed": "red",
}


def live_printer() -> LivePrinter | None:
    """None where the terminal cannot move its cursor."""
    console = Console(stderr=True)
    return LivePrinter(console) if console.is_interactive else None


class LivePrinter(PlainPrinter):
    """Keeps a panel below the lines that scroll by."""

    progress_interval = 0

    def __init__(self, console: Console) -> None:
        self._console = console
        self._phases: dict[str, str] = {}
        self._statistics: dict[str, Statistics] = {}
        self._lines: list[tuple[str, Event]] = []
        self._live: Live | None = None

    def event(self, name: str, event: Event) -> None:
        if isinstance(event, Working) and event.working:
            self._phases[name] = event.phase
            self._draw()
        elif isinstance(event, Working):
            self._forget(name)
            self._draw()
        elif isinstance(event, Statistics):
            # The panel waits for the first figures, so that it never covers a prompt for a password.
            if name in self._phases:
                self._statistics[name] = event
                self._draw()
        elif self._live:
            self._lines.append((name, event))  # drawing the panel again after each would slow the run
        else:
            super().event(name, event)

    def summary(self, project: Project, run: Run, dry_run: bool) -> None:
        self.close()
        super().summary(project, run, dry_run)

    def failure(self, error: HarvestError, name: str) -> None:
        self.close()
        super().failure(error, name)

    def close(self) -> None:
        """Take the panel away, and print the lines that waited for that."""
        if self._live:
            self._live.stop()
            self._live = None  # one that is started again erases lines above it
        lines, self._lines = self._lines, []
        for name, event in lines:
            super().event(name, event)

    def _forget(self, name: str) -> None:
        self._phases.pop(name, None)
        self._statistics.pop(name, None)

    def _draw(self) -> None:
        if self._lines or not self._statistics:
            self.close()
        if not self._statistics:
            return
        if not self._live:
            self._live = Live(
                console=self._console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        # The cursor rests on a line of its own, where an echoed ^C cannot wrap and shift the panel.
        shown = panel(self._statistics, self._phases, min(self._console.width, _WIDEST))
        self._live.update(Group(shown, ""), refresh=True)


def panel(projects: dict[str, Statistics], phases: dict[str, str], width: int) -> Panel:
    """One project in detail, or a row for each of several."""
    parts: list[RenderableType]
    if len(projects) == 1:
        [(name, statistics)] = projects.items()
        title = Text.assemble((safe(name), "bold"), (f"  {safe(phases[name])}".rstrip(), "cyan"))
        rows = {"pages": statistics.pages, "images": statistics.images, "other": statistics.others}
        parts = [_table(rows, width), "", _bar(overall(statistics)), _pace(statistics)]
    else:
        title = Text(f"{len(projects)} projects", "bold")
        parts = [_table({name: overall(statistics) for name, statistics in projects.items()}, width)]
    return Panel(Group(*parts), box.ROUNDED, title=title, title_align="left", border_style="dim", width=width)


def _table(rows: dict[str, Tally], width: int) -> Table:
    columns = [name for name in _COLUMNS if width >= _NARROW or name in _ESSENTIAL]
    if not any(tally.unchanged for tally in rows.values()):  # as in any first run
        columns = [name for name in columns if name != "unchanged"]
    table = Table(box=None, expand=True, pad_edge=False, padding=(0, 0, 0, 1), header_style="dim")
    table.add_column(no_wrap=True, max_width=max(width - 4 - 10 * len(columns), 6), style="bold")
    for name in columns:
        table.add_column(name.replace("_", " "), justify="right", no_wrap=True, ratio=1)
    for label, tally in rows.items():
        numbers = ((getattr(tally, name), _COLUMNS[name]) for name in columns)
        table.add_row(Text(safe(label)), *(Text(f"{n:,}", style if n else "dim") for n, style in numbers))
    return table


def _bar(tally: Tally) -> Table:
    done = max(tally.found - tally.queued - tally.in_flight, 0)
    row = Table.grid(expand=True, padding=(0, 0, 0, 2))
    row.add_column(ratio=1)
    row.add_column(justify="right")
    bar = ProgressBar(max(tally.found, 1), done, complete_style="green", finished_style="green")
    row.add_row(bar, f"{done:,} of {tally.found:,}")
    return row


def _pace(statistics: Statistics) -> Table:
    left = (
        "" if statistics.seconds_left is None else f", about {span(math.ceil(statistics.seconds_left))} left"
    )
    row = Table.grid(expand=True)
    row.add_column()
    row.add_column(justify="right")
    row.add_row(
        f"{size(statistics.bytes)} at {size(statistics.bytes_per_second)}/s",
        f"{span(int(statistics.elapsed))}{left}",
    )
    return row
