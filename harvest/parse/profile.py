"""What makes a page that page, in a form in which two replies can be compared."""

import re
from collections.abc import Iterable
from itertools import chain

from msgspec import Struct

from harvest.parse.model import Kind

# Scripts that are written without spaces are taken two characters at a time.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(r"\b[^\W\d_]+\b")
_UNSPACED_RUN = re.compile(rf"[{_UNSPACED}]+")
_LAYOUT = Kind.STYLE | Kind.SCRIPT | Kind.MODULE


class Profile(Struct, frozen=True):
    title: frozenset[str]  # its words
    words: frozenset[str]
    layout: frozenset[str]  # its style sheets and scripts, without the query that names their version
    links: frozenset[str]


def profile(title: str, text: str, references: Iterable[tuple[str, int]]) -> Profile:
    pairs = list(references)
    return Profile(
        words(title),
        words(text),
        frozenset(url.partition("?")[0] for url, kind in pairs if kind & _LAYOUT),
        frozenset(url for url, kind in pairs if kind & (Kind.LINK | Kind.FRAME)),
    )


def words(text: str) -> frozenset[str]:
    return frozenset(chain.from_iterable(map(word_list, set(text.splitlines()))))


def word_list(text: str) -> list[str]:
    """What holds a digit is left out, which does away with dates, counters and request ids."""
    text = text.casefold()
    pairs = (run[at : at + 2] for run in _UNSPACED_RUN.findall(text) for at in range(len(run) - 1))
    return [*_WORD.findall(_UNSPACED_RUN.sub(" ", text)), *pairs]


def share_kept(old: frozenset[str], new: frozenset[str]) -> float:
    return len(old & new) / len(old) if old else 1
