"""Where projects stand. Only the records of runs are read, so a million URLs cost nothing."""

from pathlib import Path
from typing import Any

import click

from harvest.cli import summary
from harvest.cli.options import json_option, project_argument, projects_option
from harvest.cli.terminal import complain, say, say_json, say_table
from harvest.data.manager import DataManager
from harvest.data.plan import DEFAULT_PROJECTS, all_projects
from harvest.data.project import Project
from harvest.data.records import Run
from harvest.errors import ExitStatus, ProjectError
from harvest.wording import count, moment, size

_RUNS_SHOWN = 10
_ADVICE = {
    "new": "no run has started",
    "running": "another harvest is working on it",
    "crashed": "its last run ended without closing; what it had saved is safe",
}


@click.command()
@projects_option
@json_option
def list_command(projects: Path | None, as_json: bool) -> int:
    """List the projects, and how the last run of each went."""
    rows, status = [], ExitStatus.COMPLETE
    for project in all_projects(projects):
        try:
            standing, runs = _read(project)
        except ProjectError as error:
            complain(str(error))
            standing, runs, status = "unreadable", [], ExitStatus.FAILED
        if as_json:
            say_json(_record(project, standing, runs))
        rows.append([project.name, standing, *(_figures(runs[-1]) if runs else [""] * 4)])
    if as_json:
        return status
    if rows:
        say_table(["project", "standing", "last run", "pages", "files", "size"], rows, right=(3, 4, 5))
    else:
        say(f"No projects in {projects or DEFAULT_PROJECTS}. Start one with: harvest run URL")
    return status


@click.command()
@project_argument
@json_option
def status_command(project: Project, as_json: bool) -> None:
    """Show where a project stands, and its last runs."""
    standing, runs = _read(project)
    if as_json:
        say_json(_record(project, standing, runs) | {"runs": [_run_record(run) for run in runs]})
        return
    say(f"{project.name}: {standing}" + (f" ({_ADVICE[standing]})" if standing in _ADVICE else ""), bold=True)
    if not runs:
        return
    if runs[-1].state != "running":
        summary.say_facts(summary.facts(project, runs[-1]))
    elif standing == "crashed":
        summary.say_facts([("Go on", summary.resume_command(project))])
    say()
    rows = [
        [str(run.number), standing if run is runs[-1] else _ended(run), *_figures(run)]
        for run in runs[-_RUNS_SHOWN:]
    ]
    say_table(["run", "outcome", "when", "pages", "files", "size"], rows, right=(0, 3, 4, 5))
    if len(runs) > _RUNS_SHOWN:
        say(f"and {count(len(runs) - _RUNS_SHOWN, 'earlier run')}; --json lists all")


def _read(project: Project) -> tuple[str, list[Run]]:
    with DataManager(project) as data:
        last = data.last_run()
        # A run that ends between these two reads must not pass for a crash.
        busy = (last is None or last.state == "running") and project.busy()
        runs = data.runs()
    return "running" if busy else _ended(runs[-1]) if runs else "new", runs


def _ended(run: Run) -> str:
    return "crashed" if run.state == "running" else summary.outcome(run)


def _figures(run: Run) -> list[str]:
    totals = run.totals
    counted = [f"{totals.pages:,}", f"{totals.files:,}", size(totals.bytes)]
    return [moment(run.ended or run.started), *(["-"] * 3 if run.state == "running" else counted)]


def _record(project: Project, standing: str, runs: list[Run]) -> dict[str, Any]:
    return {
        "project": project.name,
        "folder": project.folder,
        "standing": standing,
        "open": summary.file_to_open(project, runs[-1]) if runs else None,
        "last_run": _run_record(runs[-1]) if runs else None,
    }


def _run_record(run: Run) -> dict[str, Any]:
    fields = ("number", "started", "ended", "state", "status", "messages", "totals")
    return {field: getattr(run, field) for field in fields}
