"""Answers a query. assets/query.js takes the same steps in the page, and a test holds the two together."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import msgspec

from harvest.errors import UsageError
from harvest.search.pieces import TYPE_MARK, Document, Pieces, Posting, Segment, order
from harvest.search.words import LEAST_PREFIX, PART, pattern_for, tidy, words

BEFORE, AFTER = 12, 24  # words of a snippet, around its match
PROSE = 10  # words in a line
TRIED = 50  # matches, in looking for such a line
PHRASE_WEIGHT = 220


class Part(NamedTuple):
    """A word or a phrase. A document must hold every part of a query."""

    words: list[str]
    open_ended: bool  # its last word may be the start of a longer one


class Hit(NamedTuple):
    weight: int
    positions: list[int]


class Match(NamedTuple):
    score: int
    segment: int
    document: int
    hits: list[Hit]  # one for each part


class Result(NamedTuple):
    url: str
    file: str
    title: str
    media_type: str
    score: int
    matches: int
    snippet: list[str]


Lookup = Callable[[str, bool], dict[int, Hit]]  # a word, and whether it is open-ended: hits by document


def parse_query(query: str, exact: bool = False) -> list[Part]:
    parts = [
        Part(found, not (exact or phrase) and len(found[-1].encode()) >= LEAST_PREFIX)
        for phrase, bare in re.findall(PART, tidy(query))
        if (found := words(phrase or bare))
    ]
    if not parts:
        raise UsageError("give a word to look for; punctuation is not indexed")
    return parts


def hits_of(part: Part, lookup: Lookup) -> dict[int, Hit]:
    last = len(part.words) - 1
    each = [lookup(word, part.open_ended and place == last) for place, word in enumerate(part.words)]
    if not last:
        return each[0]
    hits = {}
    for document in set(each[0]).intersection(*each[1:]):
        found = [hits_by_document[document] for hits_by_document in each]
        starts = set(found[0].positions)
        for offset, hit in enumerate(found[1:], 1):
            starts.intersection_update([position - offset for position in hit.positions])
        if starts:
            weight = min(hit.weight for hit in found) + PHRASE_WEIGHT * len(starts) // (len(starts) + 1)
            hits[document] = Hit(weight, sorted(starts))
    return hits


class Searcher:
    def __init__(self, pieces: Pieces) -> None:
        self._segments = pieces.manifest().segments
        self._words = lru_cache(maxsize=8)(lambda name: pieces.read(name, dict[str, msgspec.Raw]))
        self._texts = lru_cache(maxsize=8)(lambda name: pieces.read(name, list[Document]))
        self._decode = msgspec.json.Decoder(list[Posting]).decode
        self.types = sorted({media_type for segment in self._segments for media_type in segment.types})

    def search(self, parts: list[Part], types: Collection[str] | None = None) -> list[Match]:
        """The best first."""
        found = [[self._hits(segment, part) for part in parts] for segment in self._segments]
        documents = sum(segment.size - len(segment.dead) for segment in self._segments)
        holding = [sum(map(len, of_part)) for of_part in zip(*found, strict=True)]
        rarities = [int(100 * math.log(1 + (documents + 1) / (number + 0.5))) for number in holding]
        matches = []
        for number, (segment, each) in enumerate(zip(self._segments, found, strict=True)):
            common = set(each[0]).intersection(*each[1:])
            if types is not None:
                common &= {doc for kind in types for doc in self._lookup(segment, TYPE_MARK + kind, False)}
            for document in common:
                hits = [hits_by_document[document] for hits_by_document in each]
                score = sum(hit.weight * rarity for hit, rarity in zip(hits, rarities, strict=True))
                matches.append(Match(score, number, document, hits))
        return sorted(matches, key=lambda match: (-match.score, match.segment, match.document))

    def result(self, match: Match, parts: list[Part]) -> Result:
        segment = self._segments[match.segment]
        piece = bisect_right(segment.first_texts, match.document) - 1
        found = self._texts(f"{segment.name}/texts-{piece}")[match.document - segment.first_texts[piece]]
        matches = sum(len(hit.positions) for hit in match.hits)
        pieces = snippet(found.text, parts, match.hits)
        return Result(found.url, found.file, found.title, found.media_type, match.score, matches, pieces)

    def _hits(self, segment: Segment, part: Part) -> dict[int, Hit]:
        hits = hits_of(part, lambda word, open_ended: self._lookup(segment, word, open_ended))
        for document in segment.dead:
            hits.pop(document, None)
        return hits

    def _lookup(self, segment: Segment, word: str, open_ended: bool) -> dict[int, Hit]:
        hits: dict[int, Hit] = {}
        for other, postings in self._postings(segment, word, open_ended):
            for posting in postings:
                weight = posting.weight if other == word else posting.weight // 2
                if earlier := hits.get(posting.document):
                    earlier.positions.extend(posting.positions)
                    hits[posting.document] = Hit(max(weight, earlier.weight), earlier.positions)
                else:
                    hits[posting.document] = Hit(weight, posting.positions)
        return hits

    def _postings(self, segment: Segment, word: str, open_ended: bool) -> Iterator[tuple[str, list[Posting]]]:
        firsts = segment.first_words
        first = max(0, bisect_right(firsts, order(word), key=order) - 1)
        for piece in range(first, len(firsts)):
            if piece > first and not (open_ended and firsts[piece].startswith(word)):
                return
            for other, postings in self._words(f"{segment.name}/words-{piece}").items():
                if other == word or (open_ended and other.startswith(word)):
                    yield other, self._decode(postings)


def snippet(text: str, parts: list[Part], hits: list[Hit]) -> list[str]:
    """Plain text and matches by turns."""
    offset, start_of_line, centre = _telling_match(text, min((hit.positions for hit in hits), key=len))
    first = max(centre - BEFORE, start_of_line)
    following = pattern_for(text).finditer(text, offset)
    spans = [
        found.span() for found in islice(following, first - start_of_line, centre + AFTER + 1 - start_of_line)
    ]
    marked = {
        position + step - first: step
        for part, hit in zip(parts, hits, strict=True)
        for position in sorted(hit.positions)
        if first - len(part.words) < position <= centre + AFTER
        for step in range(len(part.words))
    }
    pieces, end = ["…" if first > start_of_line else ""], spans[0][0]
    for place, (start, stop) in enumerate(spans):
        gap, word, end = _short(text[end:start]), _short(text[start:stop]), stop
        if place not in marked:
            pieces[-1] += gap + word
        elif marked[place] and len(pieces) > 1:
            pieces[-2] += gap + word
        else:
            pieces[-1] += gap
            pieces += [word, ""]
    pieces[-1] += "…" if len(spans) > centre + AFTER - first else _short(text[end:]).rstrip()
    return pieces


def _telling_match(text: str, positions: list[int]) -> tuple[int, int, int]:
    """The first in a line of prose, and not in a title or a menu; else the one in the longest line.

    Returns where that line begins, in characters and in words, and the match's position.
    """
    pattern, ahead = pattern_for(text), sorted(positions)[:TRIED]
    best, longest, offset, position = (0, 0, 0), -1, 0, 0
    for line in text.split("\n"):
        length = len(pattern.findall(line))
        if ahead[0] < position + length:
            worth = length if offset else 0
            if worth > longest:
                best, longest = (offset, position, ahead[0]), worth
            ahead = [later for later in ahead if later >= position + length]
            if longest >= PROSE or not ahead:
                break
        offset, position = offset + len(line) + 1, position + length
    return best


def _short(text: str) -> str:
    return re.sub("[ \t\r\n]+", " ", text)[:80]
