"""The commands that look at history, and the one that deletes from it."""

import sys
from collections import Counter
from pathlib import Path

import click

from harvest import engine
from harvest.cli.options import json_option, project_argument
from harvest.cli.summary import shown
from harvest.cli.terminal import say, say_json
from harvest.cli.why import find_entry
from harvest.config.schema import History
from harvest.config.units import read_duration
from harvest.data.manager import DataManager
from harvest.data.plan import plan_for_project
from harvest.data.project import Project
from harvest.errors import UsageError
from harvest.events import Events, LogLine
from harvest.history.changes import Change, change_of, changes, check_run, text_diff
from harvest.history.checkout import check_out
from harvest.history.excluded import excluded_copies
from harvest.history.prune import Pruning, last_pruned_run, plan_pruning, prune
from harvest.views import memo
from harvest.views.search_page import add_search
from harvest.wording import count, size

_COLOURS = {"added": "green", "changed": "yellow", "moved": "cyan", "gone": "red", "+": "green", "-": "red"}
_LISTED = 20


@click.command()
@project_argument
@click.argument("url", required=False)
@click.option("--from", "before", type=int, metavar="RUN", help="[default: the run before --to]")
@click.option("--to", "after", type=int, metavar="RUN", help="[default: the last run]")
@click.option("--all", "everything", is_flag=True, help="Also list pages that read as they did.")
@click.option("--source", is_flag=True, help="Compare the markup of URL, not its text.")
@json_option
def diff_command(
    project: Project,
    url: str | None,
    before: int | None,
    after: int | None,
    everything: bool,
    source: bool,
    as_json: bool,
) -> None:
    """List what was added, changed and gone between two runs, or show how URL's text changed."""
    with DataManager(project) as data:
        last = data.last_run()
        after = check_run(data, after if after is not None else last.number if last else 1)
        before = after - 1 if before is None else before and check_run(data, before)
        warn_if_pruned(data, min(before, after))
        if url:
            _show_page(data, change_of(data, find_entry(data.catalog, url), before, after), source, as_json)
            return
        found = sorted(changes(data, before, after), key=lambda change: (change.what, change.entry.url))
    listed = [change for change in found if everything or not change.invisible]
    for change in listed:
        if as_json:
            say_json({"change": change.what, "url": change.entry.url, "from": before, "to": after})
        else:
            say(f"{change.what:<8} {change.entry.url}", colour=_COLOURS[change.what])
    if not as_json:
        tally = ", ".join(f"{n:,} {what}" for what, n in Counter(change.what for change in listed).items())
        hidden = len(found) - len(listed)
        more = f" {count(hidden, 'page')} changed only in markup; --all lists those too." if hidden else ""
        say(f"{f'From run {before} to' if before else 'Up to'} run {after}: {tally or 'no change'}.{more}")


@click.command()
@project_argument
@click.argument("run", type=int)
@click.argument("folder", type=click.Path(path_type=Path))
def checkout_command(project: Project, run: int, folder: Path) -> None:
    """Write the mirror as RUN left it into FOLDER. `harvest status` lists the runs."""
    with DataManager(project) as data:
        index = check_out(data, run, folder, add_search)
        warn_if_pruned(data, run)
    say(f"Open {shown(index.absolute())}")


@click.command()
@project_argument
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Keep N superseded versions of each URL.")
@click.option("--older-than", metavar="TIME", help="Keep versions superseded within TIME, such as 90d.")
@click.option("--gone", is_flag=True, help="Also delete the last copy of pages that have left the site.")
@click.option("--excluded", is_flag=True, help="Delete what the config now excludes, and by itself no more.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def prune_command(
    project: Project, keep: int | None, older_than: str | None, gone: bool, excluded: bool, yes: bool
) -> None:
    """Delete superseded versions, after saying which.

    Without --keep or --older-than, the config's `history` decides; without that, all of them go.
    """
    plan = plan_for_project(project)
    try:
        retention = History(keep, None if older_than is None else read_duration(older_than))
    except ValueError as error:
        raise UsageError(f"--older-than needs {error}") from None
    with project.locked(), DataManager(project) as data:
        unwanted = excluded_copies(data, plan.config) if excluded else set()
        if retention == History():
            retention = History(keep_versions=sys.maxsize) if excluded and not gone else plan.config.history
        pruning = plan_pruning(data, retention, gone, unwanted)
        if not pruning.doomed:
            say("Nothing to delete.")
            return
        _say_doomed(pruning)
        if not yes and not sys.stdin.isatty():
            raise UsageError("nothing was deleted; without a terminal, confirm with --yes")
        if not yes and not click.confirm("Delete them for good?"):
            return
        prune(data, pruning)
        memo.forget(project)
    if any(item.last_copy for item in pruning.doomed):
        events = Events()
        events.listen(LogLine, lambda line: say(line.text, err=True))
        engine.relink(plan, events)  # links to the deleted pages now go online
    say("Deleted.")


def _show_page(data: DataManager, change: Change | None, source: bool, as_json: bool) -> None:
    lines = text_diff(data, change, source) if change else []
    if as_json:
        say_json({"change": change and change.what, "diff": lines})
    elif not lines:
        say(f"It is {change.what}, with no difference in its text." if change else "No change.")
    for line in () if as_json else lines:
        say(line, colour=_COLOURS.get(line[:1]))


def _say_doomed(pruning: Pruning) -> None:
    for item in sorted(pruning.doomed, key=lambda item: not item.last_copy)[:_LISTED]:
        runs = ", ".join(str(version.run) for version in item.versions)
        say(f"{item.entry.url}  from run {runs}{'  (its last copy)' if item.last_copy else ''}")
    if len(pruning.doomed) > _LISTED:
        say(f"and {count(len(pruning.doomed) - _LISTED, 'more URL')}")
    versions = count(sum(len(item.versions) for item in pruning.doomed), "version")
    vanished = sum(item.last_copy for item in pruning.doomed)
    last = f", with the last copy of {count(vanished, 'URL')}" if vanished else ""
    say(f"This deletes {versions}{last}: {size(sum(pruning.bodies.values()))} before compression.")


def warn_if_pruned(data: DataManager, run: int) -> None:
    if 0 < run <= last_pruned_run(data):
        say(f"Run {run} may not be whole: versions from that time were pruned.", err=True)
