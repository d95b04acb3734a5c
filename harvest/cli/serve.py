import threading
from pathlib import Path

import click

from harvest.cli.browser import browse
from harvest.cli.options import project_names, projects_option
from harvest.cli.signals import stop_on_signals
from harvest.cli.summary import shown
from harvest.cli.terminal import say
from harvest.data.plan import find_project
from harvest.data.project import Project
from harvest.errors import ExitStatus, HarvestError
from harvest.server.listener import Listener, PortError
from harvest.server.site import Site
from harvest.wording import count

_USUAL_PORT = 8000
_SECONDS_BETWEEN_LOOKS = 0.2  # lets Windows deliver Ctrl-C


@click.command()
@click.argument("project", required=False, shell_complete=project_names)
@projects_option
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"[default: {_USUAL_PORT} for a PROJECT, or else a free one]",
)
@click.option("--open", "in_browser", is_flag=True, help="Also start a browser.")
def serve_command(project: str | None, projects: Path | None, port: int | None, in_browser: bool) -> int:
    """Serve the library to this machine, until Ctrl-C: start, watch and search mirrors in a browser.

    With PROJECT, serve that mirror alone.
    """
    with stop_on_signals() as stop:
        if project is None:
            _serve_library(projects, port or 0, in_browser, stop)
        else:
            _serve_mirror(find_project(project, projects), port, in_browser, stop)
    return ExitStatus.INTERRUPTED


def _serve_library(projects: Path | None, port: int, in_browser: bool, stop: threading.Event) -> None:
    from harvest.api import Library
    from harvest.server.library import serve_library

    library = Library(projects)
    with serve_library(library, port) as served:
        say(f"Serving the library in {shown(library.folder)} at {served.url} until Ctrl-C")
        say("Keep that address to yourself: whoever has it on this machine can run harvest as you.")
        if in_browser:
            browse(served.single_use_url)
        _wait_for(stop)
        if working := served.jobs.working():
            say(f"Stopping {count(len(working), 'run')}, which can be resumed")


def _serve_mirror(project: Project, port: int | None, in_browser: bool, stop: threading.Event) -> None:
    site = Site(project)
    if not site.start_page:
        raise HarvestError(f"{project.name} has no saved start page to serve")
    try:
        listener = Listener(site.app, _USUAL_PORT if port is None else port)
    except PortError:
        if port is not None:
            raise
        listener = Listener(site.app)
    with listener:
        say(f"Serving {project.name} at {listener.url} until Ctrl-C")
        if in_browser:
            browse(listener.url)
        _wait_for(stop)


def _wait_for(stop: threading.Event) -> None:
    while not stop.wait(_SECONDS_BETWEEN_LOOKS):
        pass
