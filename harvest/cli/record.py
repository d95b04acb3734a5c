"""`harvest record`."""

import click

from harvest import urls
from harvest.cli.options import project_argument, settings_option
from harvest.cli.reporter import Reporter, reporter_options
from harvest.cli.run import run_in_foreground
from harvest.data.plan import plan_for_project
from harvest.data.project import Project
from harvest.errors import UsageError
from harvest.options import RunOptions
from harvest.render.browser.launch import program


@click.command()
@reporter_options
@project_argument
@settings_option
def record_command(project: Project, settings: tuple[str, ...], reporter: Reporter) -> int:
    """Open the site in a browser window. Whatever you visit joins the project; close the window to end.

    Each request goes through the crawl and its rules, so no form is posted and no link that acts is followed.
    """
    plan = plan_for_project(project, settings)
    if not any(url.startswith(urls.WEB_SCHEMES) for url in plan.config.url):
        raise UsageError(f"{plan.config.url[0]} is not a website, so there is nothing to record")
    program(for_a_person=True)  # says what is missing, before anything is fetched
    return run_in_foreground(plan, RunOptions(resume_only=True, record=True), reporter)
