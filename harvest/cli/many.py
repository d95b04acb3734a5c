"""`harvest run` with several projects, or on a cluster."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harvest import engine
from harvest.batch.jobs import Job, Result, attempt, lanes, not_begun, result_of, run_all, worst
from harvest.cli import summary
from harvest.cli.reporter import Reporter
from harvest.cli.signals import stop_on_signals
from harvest.cli.terminal import say, say_json, say_table
from harvest.config import secrets
from harvest.data.plan import plan_for
from harvest.data.project import Project
from harvest.errors import ExitStatus, HarvestError, UsageError
from harvest.options import RunOptions
from harvest.wording import count, size, span

_AT_ONCE = 4
_MOST_ON_A_CLUSTER = 256


class Batch(NamedTuple):
    """What the command line says."""

    targets: tuple[str, ...]
    projects: Path | None
    name: str | None
    settings: tuple[str, ...]
    dry_run: bool
    at_once: int | None
    cluster: str | None


def run_many(batch: Batch, reporter: Reporter) -> int:
    if batch.name and len(batch.targets) > 1:
        raise UsageError("--name suits one project; give each config a name of its own")
    if (batch.dry_run or reporter.sought) and batch.cluster is not None:
        raise UsageError("--dry-run and --find work on this machine only; leave out --cluster")
    jobs, results = _plan(batch, reporter)
    if jobs:
        with stop_on_signals() as stop, _runner(batch, jobs, reporter, stop) as (run_one, at_once):

            def run_and_tell(job: Job) -> Result:
                folder = job.plan.folder
                result = not_begun(folder) if stop.is_set() else attempt(folder, lambda: run_one(job))
                return _told(result, batch, reporter)

            results = run_all(jobs, run_and_tell, at_once) + results
    reporter.close()
    status = worst(results)
    if reporter.as_json:
        say_json({"event": "batch", "status": status, "projects": {r.name: r.status for r in results}})
    elif status or not reporter.quiet:
        _say_summary(results)
    return status


def _plan(batch: Batch, reporter: Reporter) -> tuple[list[Job], list[Result]]:
    """The jobs, and a result for each target that cannot become one."""
    jobs: dict[str, Job] = {}
    refused = []
    for target in dict.fromkeys(batch.targets):
        try:
            plan = plan_for(target, batch.projects, batch.name, batch.settings)
            # The display tells projects apart by name, and some file systems ignore case.
            other = jobs.setdefault(plan.folder.name.casefold(), Job(target, plan))
            if other.plan is not plan:
                raise UsageError(f"{_label(other.target)} has the name {plan.folder.name} too; set another")
        except (HarvestError, OSError) as error:
            status = error.status if isinstance(error, HarvestError) else ExitStatus.FAILED
            refused.append(_told(Result(_label(target), status, [str(error)]), batch, reporter))
    return list(jobs.values()), refused


@contextmanager
def _runner(
    batch: Batch, jobs: list[Job], reporter: Reporter, stop: threading.Event
) -> Iterator[tuple[Callable[[Job], Result], int]]:
    """Yield what runs one job, and how many it may be given at once."""
    if batch.cluster is None:
        options = RunOptions(dry_run=batch.dry_run)

        def run_here(job: Job) -> Result:
            events = reporter.events_for(job.plan.folder.name, batch.dry_run, stop)
            return result_of(job.plan.folder, engine.run(job.plan, options, events, stop))

        yield run_here, batch.at_once or _AT_ONCE
        return
    from harvest.batch.cluster import LOCAL, Cluster, check_settings, connect

    check_settings(batch.settings)
    local_workers = min(batch.at_once or os.cpu_count() or 1, len(lanes(jobs)))
    with connect(batch.cluster, local_workers) as client:
        if batch.cluster != LOCAL and not client.nthreads():
            say(f"Waiting for a worker to join {batch.cluster}.", err=True)
        cluster = Cluster(client, batch.settings, stop)

        def run_there(job: Job) -> Result:
            return cluster.run(job, reporter.events_for(job.plan.folder.name))

        yield run_there, batch.at_once or _MOST_ON_A_CLUSTER


def _told(result: Result, batch: Batch, reporter: Reporter) -> Result:
    """A program hears of each project as it ends. A reader gets one summary, and early word of an error."""
    if result.run and reporter.as_json:
        reporter.finished(Project(Path(result.folder)), result.run, batch.dry_run)
    elif not result.run and (reporter.as_json or result.status != ExitStatus.INTERRUPTED):
        error = HarvestError("\n".join(result.messages))
        error.status = ExitStatus(result.status)
        reporter.failed(error, result.name)
    return result


def _label(target: str) -> str:
    return secrets.split_credentials(target)[0]


def _say_summary(results: list[Result]) -> None:
    heading = ("Project", "Outcome", "Pages", "Files", "Size", "New", "Failed", "Time")
    say_table(heading, map(_row, results), right=range(2, len(heading)))
    for result in results:
        for line in "\n".join(result.messages).splitlines():
            say(f"{result.name}: {line}", colour="yellow")
    complete = sum(result.status == ExitStatus.COMPLETE for result in results)
    say(f"{complete:,} of {count(len(results), 'project')} complete", bold=True)


def _row(result: Result) -> list[str]:
    outcome = "bad config" if result.status == ExitStatus.USAGE else ExitStatus(result.status).name.lower()
    if result.run is None:
        return [result.name, outcome, *[""] * 6]
    totals, statistics = result.run.totals, result.run.statistics
    counts = [f"{totals.pages:,}", f"{totals.files:,}", size(totals.bytes)]
    changes = [f"{summary.overall(statistics).saved:,}", f"{totals.failed:,}"]
    return [result.name, outcome, *counts, *changes, span(statistics.elapsed)]
