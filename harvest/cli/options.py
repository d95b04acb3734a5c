"""The arguments and options that commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from harvest.config.shapes import config_shape
from harvest.data.plan import all_projects, find_project

Command = Callable[..., Any]


def project_names(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    return [
        project.name for project in all_projects(ctx.params.get("projects")) if project.name.startswith(start)
    ]


def _config_keys(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    keys = [
        f"{outer}.{inner}=" if inner else f"{outer}="
        for outer, shape in config_shape().keys.items()
        for inner in shape.keys or [""]
    ]
    return [key for key in keys if key.startswith(start)]


projects_option = click.option(
    "--projects",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder that holds projects.  [default: ./projects]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON lines.")
settings_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    shell_complete=_config_keys,
    help="Set a config key for this run; a new project keeps it.",
)


def project_argument(command: Command) -> Command:
    """Adds PROJECT and --projects. The command gets `project`: a Project of a known format."""

    @wraps(command)
    def with_project(*, project: str, projects: Path | None, **others: Any) -> Any:
        return command(project=find_project(project, projects), **others)

    return click.argument("project", shell_complete=project_names)(projects_option(with_project))
