import sys
from collections.abc import Callable
from typing import Any

import click

from harvest import plugins, registry
from harvest.cli.browser import no_open_option, show
from harvest.cli.options import Command, json_option, project_argument
from harvest.cli.summary import shown
from harvest.cli.terminal import complain, safe, say, say_json
from harvest.data.manager import DataManager
from harvest.data.project import Project
from harvest.search.extractors import extractors_of
from harvest.search.index import Index
from harvest.search.pieces import DamagedIndexError, Pieces
from harvest.search.query import Part, Result, Searcher, parse_query
from harvest.views.frame import SEARCH
from harvest.views.links import is_of_type
from harvest.views.search_page import write_search_page
from harvest.wording import count

_WORTH_TELLING = 200  # files to index


def types_option(help: str) -> Callable[[Command], Command]:
    def gather(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> frozenset[str]:
        return frozenset(name.strip(" .").lower() for value in values for name in value.split(","))

    return click.option("--type", "types", multiple=True, metavar="TYPE", callback=gather, help=help)


@click.command()
@project_argument
@click.argument("words", nargs=-1)
@click.option("--exact", is_flag=True, help="Match whole words, and not also longer ones that begin so.")
@types_option("Only in files of this type: html, pdf, txt or a media type.")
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
    """Find the saved files that hold all WORDS. Put a phrase in quotes.

    It first indexes what has changed. Without WORDS it does only that, and opens the search page.
    """
    parts = parse_query(" ".join(map(_as_typed, words)), exact) if words else []
    with registry.fresh() as known:
        plugins.load(known)
        index = Index(known.add(DataManager(project)), extractors_of(known), complain, _progress)
        index.update()
        if not parts:
            write_search_page(project)
            return show(project.folder / SEARCH, no_open)
        try:
            total, results = _answer(project, parts, types, limit)
        except DamagedIndexError:
            index.discard()
            index.update()
            total, results = _answer(project, parts, types, limit)
    if as_json:
        for result in results:
            say_json(_record(project, result))
    else:
        _say_results(project, results, total)
    return None


def _as_typed(argument: str) -> str:
    """The shell has taken the quotes off a phrase."""
    return f'"{argument}"' if " " in argument.strip() and '"' not in argument else argument


def _answer(
    project: Project, parts: list[Part], types: frozenset[str], limit: int
) -> tuple[int, list[Result]]:
    searcher = Searcher(Pieces(project))
    matches = searcher.search(
        parts, [kind for kind in searcher.types if is_of_type(kind, types)] if types else None
    )
    return len(matches), [searcher.result(match, parts) for match in matches[: limit or None]]


def _progress(done: int, total: int) -> None:
    if total < _WORTH_TELLING:
        return
    if done == 1:
        say(f"Indexing {count(total, 'file')}; later searches need not wait", err=True)
    if sys.stderr.isatty() and (done % 50 == 0 or done == total):
        click.echo(f"\r{f'{done / total:.0%}' if done < total else '':4}\r", err=True, nl=False)


def _record(project: Project, result: Result) -> dict[str, Any]:
    return {
        "url": result.url,
        "file": project.site / result.file if result.file else None,
        "title": result.title,
        "media_type": result.media_type,
        "score": result.score,
        "matches": result.matches,
        "snippet": "".join(result.snippet),
    }


def _say_results(project: Project, results: list[Result], total: int) -> None:
    for result in results:
        matches = count(result.matches, "match", "matches")
        click.echo(f"{click.style(safe(result.title), bold=True)}  {click.style(matches, dim=True)}")
        say(f"  {shown(project.site / result.file) if result.file else result.url}", colour="green")
        pieces = (
            click.style(safe(piece), fg="yellow", bold=True) if place % 2 else safe(piece)
            for place, piece in enumerate(result.snippet)
        )
        click.echo(f"  {''.join(pieces)}\n")
    rest = f"; these are the best {len(results):,} (see --limit)" if total > len(results) else ""
    say(count(total, "result") + rest)
