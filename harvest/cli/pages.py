"""The commands that show a page in the browser."""

from contextlib import suppress
from pathlib import Path

import click

from harvest.cli.browser import no_open_option, show
from harvest.cli.options import project_argument, projects_option
from harvest.cli.terminal import complain
from harvest.data.manager import DataManager
from harvest.data.plan import DEFAULT_PROJECTS, all_projects, find_project
from harvest.data.project import Project
from harvest.errors import ProjectError, UsageError
from harvest.views.layout import GALLERY, REPORT
from harvest.views.library import read_card, write_library
from harvest.views.pages import write_pages


@click.command()
@click.argument("project", required=False)
@projects_option
@no_open_option
def open_command(project: str | None, projects: Path | None, no_open: bool) -> None:
    """Open the mirror of PROJECT in a browser. Without one, open the library of all projects."""
    if project:
        found = find_project(project, projects)
        return show(found.index if found.index.is_file() else _rewritten(found) / REPORT, no_open)
    home = projects or DEFAULT_PROJECTS
    if not (everything := all_projects(home)):
        raise UsageError(f"no projects in {home}. Start one with: harvest run URL")
    for each in everything:
        try:
            if not (each.folder / REPORT).is_file() or read_card(each).standing == "running":
                _rewritten(each)
        except ProjectError as error:
            complain(str(error))
    return show(write_library(home.absolute()), no_open)


@click.command()
@project_argument
@no_open_option
def report_command(project: Project, no_open: bool) -> None:
    """Write the report in full, and open it: what was saved, broken, skipped and changed."""
    show(_rewritten(project) / REPORT, no_open)


@click.command()
@project_argument
@no_open_option
def gallery_command(project: Project, no_open: bool) -> None:
    """Show the site's pictures, as a collage and a slideshow. During a run it grows as they arrive."""
    show(_rewritten(project) / GALLERY, no_open)


def _rewritten(project: Project) -> Path:
    with DataManager(project) as data:
        run = data.last_run()
        # A run writes its own pages as it ends, and older ones must not replace those.
        if not (run and run.state == "running" and project.busy()):
            write_pages(data)
            with suppress(ProjectError):  # the folder has an index.html of the user's
                write_library(project.folder.parent)
    return project.folder
