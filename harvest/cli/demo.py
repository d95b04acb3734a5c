from pathlib import Path

import click

from harvest import demo
from harvest.cli.options import projects_option
from harvest.cli.reporter import Reporter, reporter_options
from harvest.cli.run import run_in_foreground
from harvest.data import files
from harvest.data.plan import DEFAULT_PROJECTS, plan_for_project, plan_for_url
from harvest.data.project import Project
from harvest.options import RunOptions

_NAME = "demo"


@click.command()
@projects_option
@reporter_options
def demo_command(projects: Path | None, reporter: Reporter) -> int:
    """Mirror a small site that comes with harvest. It is served on loopback, so no network is needed."""
    project = Project((projects or DEFAULT_PROJECTS) / _NAME)
    if project.demo_mark.exists():
        return run_in_foreground(plan_for_project(project), RunOptions(), reporter)
    with demo.served() as url:
        plan = plan_for_url(url, projects, _NAME, {"proxy": "none"})
        status = run_in_foreground(plan, RunOptions(), reporter)
    files.write(project.demo_mark, b"")
    return status
