"""Builds one segment of the index. How much a word counts in a document is settled here, once."""

import math
import os
from collections import defaultdict

import msgspec

from harvest import urls
from harvest.search.pieces import TYPE_MARK, Document, Pieces, Segment, order
from harvest.search.words import positions_by_word, words
from harvest.wording import readable

FULL = 24_000_000  # bytes of postings, which bounds the memory that indexing takes

_PIECE = 200_000  # bytes, before packing
# BM25, with a fixed usual length so that no segment depends on another.
_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 1.2, 0.6, 800
_IN_TITLE, _IN_NAME = 6.0, 1.5  # each is shared among the words there


class SegmentWriter:
    def __init__(self, pieces: Pieces) -> None:
        self._pieces = pieces
        self._segment = Segment(os.urandom(4).hex())
        self._encode = msgspec.json.Encoder().encode
        self._postings: dict[str, bytearray] = defaultdict(
            bytearray
        )  # as JSON, a tenth of their size as lists
        self._texts: list[Document] = []
        self._text_size = 0
        self._keys: list[int] = []
        self._types: set[str] = set()
        self.size = 0

    def add(self, key: int, document: Document) -> None:
        number, found = len(self._keys), words(document.text)
        places = positions_by_word(found)
        places[TYPE_MARK + document.media_type] = []
        bonus = _bonuses(document)
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(found) / _USUAL_LENGTH)
        for word, positions in places.items():
            times = len(positions)
            weight = times * (_SATURATION + 1) / (times + damping) + bonus.get(word, 0)
            posting = self._encode((number, int(100 * weight) + 1, positions)) + b","
            self._postings[word] += posting
            self.size += len(posting)
        self._keys.append(key)
        self._types.add(document.media_type)
        if self._text_size + len(document.text) > _PIECE:
            self._write_texts(number)
        self._texts.append(document)
        self._text_size += len(document.text) + len(document.url)

    def finish(self) -> Segment:
        segment = self._segment
        segment.size, segment.types = len(self._keys), sorted(self._types)
        self._write_texts(segment.size)
        self._write_words()
        self._pieces.write(f"{segment.name}/keys", self._encode(self._keys))
        return segment

    def _write_texts(self, end: int) -> None:
        if self._texts:
            firsts = self._segment.first_texts
            self._pieces.write(f"{self._segment.name}/texts-{len(firsts)}", self._encode(self._texts))
            firsts.append(end - len(self._texts))
            self._texts, self._text_size = [], 0

    def _write_words(self) -> None:
        piece: dict[str, msgspec.Raw] = {}
        size = 0
        for word in sorted(self._postings, key=order):
            postings = self._postings.pop(word)
            if piece and size + len(postings) > _PIECE:
                self._write_piece(piece)
                piece, size = {}, 0
            piece[word] = msgspec.Raw(b"[" + postings[:-1] + b"]")
            size += len(word) + len(postings)
        self._write_piece(piece)

    def _write_piece(self, piece: dict[str, msgspec.Raw]) -> None:
        firsts = self._segment.first_words
        self._pieces.write(f"{self._segment.name}/words-{len(firsts)}", self._encode(piece))
        firsts.append(next(iter(piece)))


def _bonuses(document: Document) -> dict[str, float]:
    name = readable(urls.path(document.url)).removesuffix("/index.html").rstrip("/").rpartition("/")[2]
    bonus: dict[str, float] = defaultdict(float)
    for text, worth in ((document.title, _IN_TITLE), (name.rpartition(".")[0] or name, _IN_NAME)):
        found = words(text)
        for word in set(found):
            bonus[word] += worth / math.sqrt(len(found))
    return bonus
