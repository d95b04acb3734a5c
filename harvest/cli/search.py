import re
import sys
from collections.abc import Callable
from typing import Any

import click

from harvest.cli.browser import no_open_option, show
from harvest.cli.options import Command, json_option, project_argument
from harvest.cli.summary import shown
from harvest.cli.terminal import complain, safe, say, say_json
from harvest.data.project import Project
from harvest.search.searcher import Answer, Result
from harvest.views.layout import SEARCH
from harvest.views.searching import Search
from harvest.wording import count

_WORTH_TELLING = 200  # files to index


def types_option(help: str) -> Callable[[Command], Command]:
    def gather(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> frozenset[str]:
        return frozenset(name.strip(" .").lower() for value in values for name in value.split(","))

    return click.option("--type", "types", multiple=True, metavar="TYPE", callback=gather, help=help)


class _WithExclusions(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A space keeps `-word` from being taken for an option."""
        return super().parse_args(ctx, [re.sub("^(?=-[^-])(?!-h$)", " ", argument) for argument in args])


@click.command(cls=_WithExclusions)
@project_argument
@click.argument("words", nargs=-1)
@click.option("--exact", is_flag=True, help="Match words as typed, and not also other forms or longer words.")
@types_option("Only in files of this type: html, pdf, docx or a media type.")
@click.option("--limit", type=click.IntRange(0), default=10, show_default=True, help="Results; 0 for all.")
@json_option
@no_open_option
def search_command(
    project: Project,
    words: tuple[str, ...],
    exact: bool,
    types: frozenset[str],
    limit: int,
    as_json: bool,
    no_open: bool,
) -> None:
    """Find the saved files that hold all WORDS.

    Put a phrase in quotes, OR between choices, and a minus before a word to leave out. `in:FOLDER` and
    `type:TYPE` narrow the search. Without WORDS it brings the index up to date, and opens the search page.
    """
    query = " ".join(map(_as_typed, words))
    with Search(project, _Progress(), complain) as search:
        if not query:
            search.update()
            return show(project.folder / SEARCH, no_open)
        answer, unreadable = search.answer(query, exact, types, limit), search.unreadable()
    if as_json:
        for result in answer.results:
            say_json(_record(project, result))
    else:
        _say_results(project, answer)
    if answer.suggestion:
        say(f"Did you mean: {answer.suggestion}", err=as_json)
    if unreadable and not answer.total:
        say(f"Not searched: {count(len(unreadable), 'unreadable file')}, such as {unreadable[0]}", err=True)
    return None


def _as_typed(argument: str) -> str:
    """The shell has taken the quotes off a phrase. An argument with operators in it is a whole query."""
    if " " not in argument.strip() or re.search(r'"| OR |\S +(?:-\w|in:|type:)', argument):
        return argument
    return re.sub(r"^ ?(-?(?:in:)?)(.*)", r'\1"\2"', argument)


class _Progress:
    def __init__(self) -> None:
        self._told = False

    def __call__(self, done: int, total: int) -> None:
        if total < _WORTH_TELLING:
            return
        if not self._told:
            say(f"Indexing {count(total, 'file')}", err=True)
            self._told = True
        if sys.stderr.isatty():
            click.echo(f"\r{done / total:4.0%}\r", err=True, nl=False)


def _record(project: Project, result: Result) -> dict[str, Any]:
    return {
        "url": result.url,
        "file": project.site / result.file if result.file else None,
        "title": result.title,
        "media_type": result.media_type,
        "score": result.score,
        "matches": result.matches,
        "snippet": "".join(result.snippet),
        "fragment": result.fragment,
        "page": result.page or None,
        "removed": result.removed,
    }


def _say_results(project: Project, answer: Answer) -> None:
    for result in answer.results:
        notes = [count(result.matches, "match", "matches")]
        notes += [f"page {result.page}"] if result.page else []
        notes += ["since removed from the site"] if result.removed else []
        click.echo(f"{click.style(safe(result.title), bold=True)}  {click.style(', '.join(notes), dim=True)}")
        say(f"  {shown(project.site / result.file) if result.file else result.url}", colour="green")
        pieces = (
            click.style(safe(piece), fg="yellow", bold=True) if place % 2 else safe(piece)
            for place, piece in enumerate(result.snippet)
        )
        click.echo(f"  {''.join(pieces)}\n")
    listed = len(answer.results)
    rest = f"; these are the best {listed:,} (see --limit)" if answer.total > listed else ""
    say(count(answer.total, "result") + rest)
