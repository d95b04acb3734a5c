"""The commands that drive the engine."""

import threading
from pathlib import Path

import click

from harvest import engine
from harvest.cli import prompt
from harvest.cli.options import project_argument, projects_option, settings_option
from harvest.cli.reporter import Reporter, reporter_options
from harvest.cli.signals import stop_on_signals
from harvest.crawl.options import RunOptions
from harvest.data.plan import Plan, plan_for, plan_for_project
from harvest.data.project import Project
from harvest.data.records import Run
from harvest.events import CredentialsNeeded
from harvest.views.search.query import parse_query

_STATUSES = "Exit status: 0 complete, 1 failed, 2 bad usage or config, 3 incomplete, 130 interrupted."

dry_run_option = click.option(
    "--dry-run",
    is_flag=True,
    help="List what would be saved, and keep nothing. It still fetches, to find links.",
)


def run_plan(plan: Plan, options: RunOptions, reporter: Reporter, stop: threading.Event) -> Run:
    """Run one project and report on it. Several may share a reporter and `stop`."""
    project = Project(plan.folder)
    events = reporter.events_for(project.name, options.dry_run)
    if prompt.can_ask():
        events.listen(CredentialsNeeded, lambda question: reporter.ask(question, stop))
    run = engine.run(plan, options, events, stop)
    reporter.finished(project, run, options.dry_run)
    return run


def run_in_foreground(plan: Plan, options: RunOptions, reporter: Reporter) -> int:
    with stop_on_signals() as stop:
        return run_plan(plan, options, reporter, stop).status


@click.command(epilog=_STATUSES)
@click.argument("target", metavar="CONFIG|URL", type=click.Path(readable=False))
@projects_option
@click.option("--name", metavar="NAME", help="The project's name.  [default: from the URL]")
@settings_option
@dry_run_option
@click.option(
    "--find", metavar="WORDS", help="Print the new or changed pages that hold WORDS, as they arrive."
)
@reporter_options
def run_command(
    target: str,
    projects: Path | None,
    name: str | None,
    settings: tuple[str, ...],
    dry_run: bool,
    find: str | None,
    reporter: Reporter,
) -> int:
    """Mirror a site, from a config file or a URL.

    Run again, it resumes if the last run was cut short, and refreshes if that finished.
    """
    reporter.sought = [] if find is None else parse_query(find)
    return run_in_foreground(
        plan_for(target, projects, name, settings), RunOptions(dry_run=dry_run), reporter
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
def refresh_command(project: Project, settings: tuple[str, ...], reporter: Reporter, **flags: bool) -> int:
    """Bring a mirror up to date. Every version that is replaced stays in its history."""
    return run_in_foreground(plan_for_project(project, settings), RunOptions(refresh=True, **flags), reporter)


@click.command()
@reporter_options
@project_argument
@settings_option
def relink_command(project: Project, settings: tuple[str, ...], reporter: Reporter) -> None:
    """Make site/ again from the store, offline: after changing `localize`, or deleting files."""
    engine.relink(plan_for_project(project, settings), reporter.events_for(project.name))
    reporter.relinked(project)
