"""Which words differ between two texts."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal

from msgspec import Struct

Piece = tuple[Literal["same", "gone", "added"], str]

_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# A word, a character of a script without spaces, or a sign; each with the space that follows it.
_TOKEN = re.compile(rf"(?:[^\W{_UNSPACED}]+|\S) *|\s+")
_MOST_PAIRS = 1_000_000  # of items, to match; difflib's time grows with their number
_MOST_PASSAGES = 30
_MOST_PIECES = 200  # of a passage
_CONTEXT, _LONGEST_CHANGE = 80, 1500  # characters


class WordDiff(Struct, array_like=True):
    passages: list[list[Piece]] = []  # each is a run of lines that differ
    unlisted: int = 0  # further passages
    added: int = 0  # words, in all of them
    gone: int = 0


def word_diff(old: list[str], new: list[str]) -> WordDiff:
    diff = WordDiff()
    for same, old_lines, new_lines in _runs(old, new, is_lines=True):
        if same:
            continue
        pieces: list[Piece] = []
        for same_words, gone, added in _runs(_tokens(old_lines), _tokens(new_lines)):
            if same_words:
                pieces.append(("same", "".join(added)))
                continue
            diff.gone += sum(token[0].isalnum() for token in gone)
            diff.added += sum(token[0].isalnum() for token in added)
            pieces += [("gone", "".join(gone)), ("added", "".join(added))]
        if len(diff.passages) < _MOST_PASSAGES:
            diff.passages.append(list(_shortened([piece for piece in pieces if piece[1]])))
        else:
            diff.unlisted += 1
    return diff


def _tokens(lines: list[str]) -> list[str]:
    """Every line ends in a space, so that a word is the same there as in the middle of one."""
    return _TOKEN.findall(" \n".join(lines) + " ") if lines else []


def _runs(
    old: list[str], new: list[str], is_lines: bool = False
) -> Iterator[tuple[bool, list[str], list[str]]]:
    """Whether they are the same, and the items of each side."""
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - head) if old[-1 - at] != new[-1 - at]), shortest - head)
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    yield True, old[:head], new[:head]
    # Few lines repeat, so many of them are still quick to match.
    if len(before) * len(after) <= _MOST_PAIRS * (100 if is_lines else 1):
        for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            yield tag == "equal", before[start:end], after[new_start:new_end]
    else:
        yield False, before, after
    yield True, old[len(old) - tail :], new[len(new) - tail :]


def _shortened(pieces: list[Piece]) -> Iterator[Piece]:
    """What did not change is cut down to the words beside a change."""
    for place, (what, text) in enumerate(pieces[:_MOST_PIECES]):
        if what != "same":
            head = tail = _LONGEST_CHANGE // 2
        else:
            head, tail = _CONTEXT * (place > 0), _CONTEXT * (place < len(pieces) - 1)
        if len(text) > head + tail + _CONTEXT:
            start, end = text[:head], text[len(text) - tail :]
            text = f"{start.rpartition(' ')[0] or start} … {end.partition(' ')[2] or end}"
        yield what, text
    if pieces[_MOST_PIECES:]:
        yield "same", " …"
