"""The commands that help to write a config."""

import shlex
import sys
from pathlib import Path

import click

from harvest.cli.terminal import say
from harvest.config import nodes
from harvest.config.naming import default_name
from harvest.config.nodes import ConfigError, Place
from harvest.config.reader import Reader, Values
from harvest.config.reference import commented_config, json_schema
from harvest.config.secrets import WITHHELD
from harvest.data import files
from harvest.errors import UsageError

_PASSWORD_VARIABLE = "SITE_PASSWORD"


@click.command()
@click.argument("url", required=False)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="project.yaml",
    show_default=True,
    help="The file to write. It must not exist.",
)
def init_command(url: str | None, output: Path) -> None:
    """Write a commented config. On a terminal it asks a few questions; Ctrl-C leaves at any of them."""
    if output.exists():
        raise UsageError(f"{output} exists already; name another file with --output")
    values = {} if url is None else _with({}, "url", url)
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():  # on Windows, NUL counts as a terminal
        try:
            values = _interview(values)
        except click.Abort:
            say()
            say("Nothing was written.")
            raise
    elif not values:
        raise UsageError("with no terminal to ask on, give the URL: harvest init URL")
    config = commented_config(values).replace(f":{WITHHELD}@", f":${{{_PASSWORD_VARIABLE}}}@")
    files.write(output, config.encode())
    if _PASSWORD_VARIABLE in config:
        say(f"The password was left out: put it in the environment variable {_PASSWORD_VARIABLE}.")
    say(f"Wrote {output}. Start with: harvest run {shlex.quote(str(output))}")


@click.command()
def schema_command() -> None:
    """Print the JSON Schema of a config, which gives editors completion and checks."""
    click.echo(json_schema(), nl=False)


def _interview(values: Values) -> Values:
    say("Enter takes the answer in brackets. Ctrl-C leaves without writing anything.")
    values = values or _ask(values, "url", "Where should the mirror start (URL)")
    values = _ask(values, "name", "Name of the project", default_name(values["url"][0]))
    values = _ask(values, "depth", "How many links deep", "unlimited")
    values = _ask(values, "fetch_level", "How far: folder, site, neighbours or web", "folder")
    return {key: value for key, value in values.items() if value is not None}


def _ask(values: Values, key: str, question: str, default: str | None = None) -> Values:
    while True:
        try:
            return _with(values, key, click.prompt(question, default))
        except ConfigError as error:
            say(f"  {error.mistakes[0].message}", colour="yellow")


def _with(values: Values, key: str, answer: str) -> Values:
    reader = Reader()
    values = reader.read(nodes.from_data({key: answer}, Place("command line")), over=values)
    reader.config(values)
    return values
