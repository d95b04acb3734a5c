from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import click

from harvest import demo
from harvest.cli.options import projects_option
from harvest.cli.reporter import Reporter, reporter_options
from harvest.cli.run import run_in_foreground
from harvest.crawl.options import RunOptions
from harvest.data.plan import DEFAULT_PROJECTS, plan_for_project, plan_for_url
from harvest.data.project import Project
from harvest.errors import HarvestError

_NAME = "demo"


@click.command()
@projects_option
@reporter_options
def demo_command(projects: Path | None, reporter: Reporter) -> int:
    """Mirror a small site that comes with harvest. It is served on loopback, so no network is needed."""
    project = Project((projects or DEFAULT_PROJECTS) / _NAME)
    with ExitStack() as stack:
        port = _earlier_port(project)
        try:
            url = stack.enter_context(demo.served(port))
        except OSError as error:
            raise HarvestError(
                f"cannot serve the demo on port {port} ({error.strerror}); try --projects with a new folder"
            ) from None
        return run_in_foreground(
            plan_for_url(url, projects, _NAME, {"proxy": "none"}), RunOptions(), reporter
        )


def _earlier_port(project: Project) -> int:
    """The port is part of the site's address, so a second demo needs the same one to be a refresh."""
    if not project.exists() or not project.config.is_file():
        return 0
    start = urlsplit(plan_for_project(project).config.url[0])
    return (start.port or 0) if start.hostname == demo.HOST else 0
