"""harvest export"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from harvest.cli.options import json_option, project_argument
from harvest.cli.signals import stop_on_signals
from harvest.cli.terminal import say, say_json
from harvest.data.manager import DataManager
from harvest.data.project import Project
from harvest.data.records import Run
from harvest.errors import UsageError
from harvest.export.formats import FORMATS, Options
from harvest.wording import size

_SECONDS_BETWEEN_LINES = 5


@click.command()
@project_argument
@click.option("-f", "--format", type=click.Choice(list(FORMATS)), help="[default: from the output's name]")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="The file to write; for markdown and publish, a new folder.  [default: from the project's name]",
)
@click.option("--run", "number", type=int, metavar="N", help="[default: the last run that finished]")
@click.option(
    "--base-url", default="", metavar="URL", help="For publish: the site's new address, if it has one."
)
@click.option("--allow-private", is_flag=True, help="For publish: go on although the project is private.")
@json_option
@click.option("-q", "--quiet", is_flag=True, help="Print nothing unless something goes wrong.")
def export_command(
    project: Project,
    format: str | None,
    output: Path | None,
    number: int | None,
    as_json: bool,
    quiet: bool,
    base_url: str,
    allow_private: bool,
) -> None:
    """Write a run as a web archive, a ZIM for Kiwix, a zip, Markdown or a site to publish, offline."""
    from harvest.export.exporter import chosen_run, export

    format = format or _format_of(output)
    if format != "publish" and (base_url or allow_private):
        raise UsageError("--base-url and --allow-private are for --format publish")
    output = output or Path(project.name + FORMATS[format].endings[0])
    with DataManager(project) as data:
        run = chosen_run(data, number)
        _warn_about(data, run, asked=number is not None)
        with stop_on_signals() as stop, _progress(project.name, quiet) as on_progress:
            remarks = export(data, run, format, output, on_progress, stop, Options(base_url, allow_private))
    written = sum(path.stat().st_size for path in (output, *output.rglob("*")) if path.is_file())
    if as_json:
        facts = {"run": run.number, "format": format, "output": output.absolute(), "bytes": written}
        say_json({"event": "export", "project": project.name} | facts)
    elif not quiet:
        say(f"{project.name}: run {run.number} is in {output} ({size(written)})")
    for remark in () if quiet else remarks:
        say(remark, err=True)


def _format_of(output: Path | None) -> str:
    for name, format in FORMATS.items():
        if output and output.name.lower().endswith(format.endings):
            return name
    raise UsageError(f"choose a --format: {', '.join(FORMATS)}")


def _warn_about(data: DataManager, run: Run, asked: bool) -> None:
    from harvest.cli.history import warn_if_pruned

    warn_if_pruned(data, run.number)
    if run.state != "finished":
        say(f"Run {run.number} has not finished, so the export holds only what it has so far.", err=True)
    elif not asked and (last := data.last_run()) and last.number > run.number:
        say(f"Run {last.number} has not finished, so this is run {run.number}.", err=True)


@contextmanager
def _progress(name: str, quiet: bool) -> Iterator[Callable[[str, int, int], None]]:
    if quiet:
        yield lambda phase, done, total: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            tasks = {}

            def advance(phase: str, done: int, total: int) -> None:
                if phase not in tasks:
                    for earlier in bar.task_ids:
                        bar.remove_task(earlier)
                    tasks[phase] = bar.add_task(phase, total=total or None)
                bar.update(tasks[phase], completed=done)

            yield advance
    else:
        yield _lines(name)


def _lines(name: str) -> Callable[[str, int, int], None]:
    due = 0.0

    def tell(phase: str, done: int, total: int) -> None:
        nonlocal due
        if not done or time.monotonic() > due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            say(f"{name}: {phase}{f', {done:,} of {total:,}' if done else ''}", err=True)

    return tell
