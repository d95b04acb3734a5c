"""The commands that drive the engine."""

from pathlib import Path
from typing import Any

import click

from harvest import engine
from harvest.cli.options import project_argument, projects_option, settings_option
from harvest.cli.reporter import Reporter, reporter_options
from harvest.cli.signals import stop_on_signals
from harvest.data.plan import Plan, plan_for, plan_for_project
from harvest.data.project import Project
from harvest.options import RunOptions

_STATUSES = "Exit status: 0 complete, 1 failed, 2 bad usage or config, 3 incomplete, 130 interrupted."

dry_run_option = click.option(
    "--dry-run",
    is_flag=True,
    help="Show what would be saved, and keep nothing. It still fetches pages, to find links.",
)


def run_in_foreground(plan: Plan, options: RunOptions, reporter: Reporter) -> int:
    project = Project(plan.folder)
    with stop_on_signals() as stop:
        run = engine.run(plan, options, reporter.events_for(project.name, options.dry_run, stop), stop)
        reporter.finished(project, run, options.dry_run)
    return run.status


@click.command(epilog=_STATUSES)
@click.argument("targets", metavar="CONFIG|URL...", nargs=-1, required=True, type=click.Path(readable=False))
@projects_option
@click.option("--name", metavar="NAME", help="The project's name.  [default: from the URL]")
@settings_option
@dry_run_option
@click.option(
    "--find", metavar="WORDS", help="Print the new or changed pages that hold WORDS, as they arrive."
)
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Run N projects at a time.  [default: 4]")
@click.option("--cluster", metavar="ADDRESS|local", help="Run the projects on a Dask cluster.")
@reporter_options
def run_command(
    targets: tuple[str, ...],
    projects: Path | None,
    name: str | None,
    settings: tuple[str, ...],
    dry_run: bool,
    find: str | None,
    jobs: int | None,
    cluster: str | None,
    reporter: Reporter,
) -> int:
    """Mirror a site, from a config file or a URL.

    Run again, it resumes if the last run was cut short, and refreshes if that finished.
    Given several configs, it runs a few at a time, and exits with the worst status.
    """
    reporter.sought = find or ""
    if len(targets) > 1 or cluster is not None:
        from harvest.cli.many import Batch, run_many

        return run_many(Batch(targets, projects, name, settings, dry_run, jobs, cluster), reporter)
    return run_in_foreground(
        plan_for(targets[0], projects, name, settings), RunOptions(dry_run=dry_run), reporter
    )


@click.command(epilog=_STATUSES)
@reporter_options
@project_argument
@settings_option
def resume_command(project: Project, settings: tuple[str, ...], reporter: Reporter) -> int:
    """Go on with a run that was cut short.

    After a run that finished, it fetches only what an edited config newly allows.
    """
    return run_in_foreground(plan_for_project(project, settings), RunOptions(resume_only=True), reporter)


@click.command(epilog=_STATUSES)
@reporter_options
@project_argument
@settings_option
@click.option("--quick", is_flag=True, help="Ask only for what sitemaps and feeds say has changed.")
@click.option("--force", is_flag=True, help="Download everything, even what the server calls unchanged.")
@click.option("--accept", is_flag=True, help="Take new pages even if they look like a stand-in for the site.")
@dry_run_option
def refresh_command(project: Project, settings: tuple[str, ...], reporter: Reporter, **flags: Any) -> int:
    """Bring a mirror up to date. Every version that is replaced stays in its history."""
    return run_in_foreground(plan_for_project(project, settings), RunOptions(refresh=True, **flags), reporter)


@click.command()
@reporter_options
@project_argument
@settings_option
def relink_command(project: Project, settings: tuple[str, ...], reporter: Reporter) -> None:
    """Make site/ again from the store, offline: after changing `localize`, or deleting files."""
    with stop_on_signals() as stop:
        engine.relink(plan_for_project(project, settings), reporter.events_for(project.name), stop)
    reporter.relinked(project)
