"""Builds one segment of the index.

A segment's documents are one run of tokens: gaps at the even positions, words at the odd. A place is a
position with the token's role and the size of its heading, so ranking needs nothing else, and building needs
no step in Python for each word of each document.
"""

import re
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import chain, count
from operator import itemgetter, sub

from msgspec import Struct

from harvest.parse.model import Outline
from harvest.parse.outline import Role
from harvest.search.stems import Ending, Stems, language_code
from harvest.search.words import BLANK, Tokens, spellings, tidy, tokens

SIZES = 8  # a name of more words counts as one of 7
STRIDE = 8 * SIZES  # a power of two; place = position * STRIDE + role * SIZES + size
LONGEST_WORD = 80

_BETWEEN_DOCUMENTS = 4  # positions, so that no phrase runs from one into the next

_PLACES_PER_PIECE = 12_000
_TEXT_PER_PIECE = 50_000
_LONGEST_GAP = 16
_PROSE = Role.PROSE.value
_USUAL_GAPS = {"", *(sign + blank for sign in ("", ",", ".") for blank in (" ", BLANK))}
_SPACES = re.compile(rf"[\s{BLANK}]+")
# The name in a heading lies between its number and the site's name or a subtitle. That in a term or a row
# lies between its qualifiers and its arguments.
_HEADING = re.compile(r"(\s*(?:(?:\w+ )?(?:[A-Z]\.|\d+\.)[\d.]* )?)(.*?)((?: [-|–—·»] .*)?)", re.DOTALL)
_TERM = re.compile(r"(\s*(?:(?:\w+ )?(?:\w+\.(?=\w))+)?)([^(\n]*)(.*)", re.DOTALL)

Places = dict[str, "array[int]"]
Stored = tuple[int, int, str, str]  # a passage, after the position where it begins


class Vocabulary(Struct):
    """The places of `words` and then those of `gaps` are numbered in one run."""

    words: list[str]  # sorted as JavaScript compares; one for each spelling and language, so some repeat
    stems: list[str]
    counts: list[int]
    gaps: list[str]
    endings: dict[str, list[Ending]]
    first_places: list[int]  # of each piece
    first_texts: list[int]
    starts: list[int]  # the position of each document, and of the end
    lengths: list[int]  # of each document's own content, in words
    joins: list[int]  # the places of underscores between words, which every query needs


class SegmentWriter:
    def __init__(self, write: Callable[[str, object], object]) -> None:
        """`write` takes a piece's name and value."""
        self._write = write
        self._words: dict[str, Places] = defaultdict(_no_places)  # by language
        self._gaps = _no_places()
        self._vocabulary = Vocabulary([], [], [], [], {}, [], [], [0], [], [])
        self._texts: list[tuple[str, str, int, list[Stored]]] = []
        self._text_size = 0

    def add(self, url: str, title: str, name: str, outline: Outline) -> None:
        """`name` is that of its file, which counts as a small heading."""
        words, gaps = self._words[language_code(outline.language)].__getitem__, self._gaps
        position, length, stored = self._vocabulary.starts[-1], 0, []
        passages = [(Role.TITLE.value, "", title), *outline.passages, (Role.ROW.value, "", name)]
        for role, anchor, text in passages:
            if not text or text.isspace():
                continue
            start, text = position, tidy(text)
            stored.append((start, role, anchor, text))
            for level, (found, between) in _stretches(role, text):
                place = position * STRIDE + level
                deque(map(array.append, map(words, found), count(place + STRIDE, 2 * STRIDE)), 0)
                for gap in between:
                    if gap not in _USUAL_GAPS:
                        gaps[gap].append(place)
                    place += 2 * STRIDE
                position += 2 * len(found)  # two stretches share the position of a gap
            length += (position - start) // 2 if role != Role.FURNITURE else 0
            self._text_size += len(text)
        self._vocabulary.starts.append(position + _BETWEEN_DOCUMENTS)
        self._vocabulary.lengths.append(length)
        end = stored.pop()[0] if name.strip() else position  # the name is not shown
        self._texts.append((url, tidy(title), end, stored))
        if self._text_size > _TEXT_PER_PIECE:
            self._write_texts()

    def finish(self) -> None:
        self._write_texts()
        vocabulary, stems = self._vocabulary, Stems()
        rows = []
        for language, places in self._words.items():
            for row in zip(places, stems.of(places, language), places.values(), strict=True):
                if row[0].isascii() and len(row[0]) <= LONGEST_WORD:
                    rows.append(row)
                else:
                    rows += [(spelling[:LONGEST_WORD], row[1], row[2]) for spelling in spellings(row[0])]
        rows.sort(key=itemgetter(0))
        if max("".join(map(itemgetter(0), rows)), default="") > "\uffff":
            rows.sort(key=lambda row: row[0].encode("utf-16-be"))
        gaps = [(short, found) for gap, found in self._gaps.items() if (short := _short(gap))]
        vocabulary.words = list(map(itemgetter(0), rows))
        vocabulary.stems = list(map(itemgetter(1), rows))
        vocabulary.counts = list(map(len, map(itemgetter(2), rows)))
        vocabulary.gaps = list(map(itemgetter(0), gaps))
        vocabulary.joins = _steps(self._gaps["_"])
        vocabulary.endings = stems.endings()
        self._write_places(map(itemgetter(-1), chain(rows, gaps)))
        self._write("words", vocabulary)

    def _write_texts(self) -> None:
        if self._texts:
            firsts = self._vocabulary.first_texts
            self._write(f"texts-{len(firsts)}", self._texts)
            firsts.append(len(self._vocabulary.lengths) - len(self._texts))
            self._texts, self._text_size = [], 0

    def _write_places(self, lists: Iterator[array[int]]) -> None:
        firsts = self._vocabulary.first_places
        piece: list[list[int]] = []
        size = 0
        firsts.append(0)
        for number, places in enumerate(lists):
            length = len(places)
            if piece and size + length > _PLACES_PER_PIECE:
                self._write(f"places-{len(firsts) - 1}", piece)
                firsts.append(number)
                piece, size = [], 0
            piece.append(_steps(places))
            size += length
        self._write(f"places-{len(firsts) - 1}", piece)


def _steps(places: array[int]) -> list[int]:
    """The first, and then the distance to each next."""
    steps = places.tolist()
    if len(steps) > 1:
        steps[1:] = map(sub, steps[1:], steps, strict=False)
    return steps


def _no_places() -> Places:
    return defaultdict(array("Q").__copy__)


def _stretches(role: int, text: str) -> list[tuple[int, Tokens]]:
    """The tokens of a passage, in stretches that each have one role and size."""
    level = role * SIZES
    if role <= Role.FURNITURE:
        return [(level, tokens(text))]
    is_term = role >= Role.TERM
    parts = (_TERM if is_term else _HEADING).fullmatch(text)
    assert parts
    before, name, after = parts.groups()
    found = tokens(name)
    stretches = [(level + min(len(found[0]), SIZES - 1), found)]
    if before.strip():
        stretches.insert(0, (level + SIZES - 1, tokens(before)))
    if after:
        stretches.append((_PROSE if is_term else level + SIZES - 1, tokens(after)))
    return stretches


def _short(gap: str) -> str:
    """Empty for one that nobody would look for."""
    gap = _SPACES.sub(" ", gap)
    half = _LONGEST_GAP // 2
    return "" if gap in _USUAL_GAPS else gap if len(gap) <= _LONGEST_GAP else f"{gap[:half]} {gap[-half:]}"
