"""Printing. Whatever a site or a file says passes through `safe`, so that it stays text."""

import json
import re
from collections.abc import Iterable, Sequence

import click

# Control codes, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """One line, with control codes spelled out. For rich, wrap it in `Text`, or it is read as markup."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(line: str = "", *, colour: str | None = None, bold: bool = False, err: bool = False) -> None:
    """Print one line. Its style shows only on a terminal."""
    line = safe(line)
    click.echo(click.style(line, fg=colour, bold=bold or None) if colour or bold else line, err=err)


def complain(message: str) -> None:
    for line in f"harvest: {message}".split("\n"):
        say(line, err=True)


def say_json(value: object) -> None:
    """One line of ASCII. `value` may hold structs."""
    import msgspec

    click.echo(json.dumps(msgspec.to_builtins(value, enc_hook=str)))


def say_table(heading: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[int] = ()) -> None:
    """`right` numbers the columns that are aligned to the right."""
    lines = [heading, *([safe(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.rjust(widths[n]) if n in right else cell.ljust(widths[n]) for n, cell in enumerate(line)
        )
        say("  ".join(cells).rstrip(), bold=line is heading)
