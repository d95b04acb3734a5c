"""The filters that need a reply: on its type, its size and its words."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from harvest import registry
from harvest.config.schema import Config
from harvest.config.words import compile_words
from harvest.data.records import Entry, Verdict, Version
from harvest.errors import RefusedError
from harvest.net.messages import Response
from harvest.parse import media
from harvest.parse.model import NEEDED, Kind
from harvest.parse.text import visible_text
from harvest.rules.choices import OnlyPages
from harvest.rules.judge.reply import Reply
from harvest.rules.types import TypeFilter, TypeList

_SNIFFED = 1024
_EXEMPT = Kind.START | Kind.SITEMAP
_OTHER_WORDS = Verdict("words", "its text does not pass the word filter", "words: null")
_NOT_THE_FILE = Verdict("fetch_level", "a page, not the file that its name suggests", "fetch_level: site")


class Unwanted(NamedTuple):
    """A page that is not kept."""

    verdict: Verdict
    left: int  # the kinds of its links that are left with it


class ReplyFilters:
    """A page is the way to other things, so one that is not wanted is still read for its links."""

    def __init__(self) -> None:
        config = registry.get(Config)
        self._types = TypeFilter(config.types)
        self._sizes = [(TypeList(bounds.types), bounds) for bounds in config.sizes]
        self._only, self._has_only = OnlyPages(config), bool(config.only)
        self._words = compile_words(config.words) if config.words else None
        self.screens = bool(config.sizes or config.types.include or config.types.exclude)

    def screen(self, entry: Entry, response: Response, pieces: Iterator[bytes]) -> Iterator[bytes]:
        """The body of a reply, cut off by a RefusedError as soon as it proves an unwanted file."""
        if self._has_only and not media.is_page(
            media.media_type(response.header("content-type"), entry.url, b"")[0]
        ):
            _refuse(self._only.objection(entry.url, entry.accepted))
        if not self.screens or entry.accepted & _EXEMPT:
            return pieces
        return self._screened(entry.url, response, pieces)

    def may_refuse(self, version: Version) -> bool:
        """Whether a body has to pass `objection_to_page` before it is stored."""
        return bool(self.screens or self._words or self._has_only) and media.is_page(version.media_type)

    def objection_to_page(self, reply: Reply) -> Unwanted | None:
        entry, version, content = reply.entry, reply.version, reply.content
        if content is None or reply.unchanged or not media.is_page(version.media_type):
            return None
        if entry.accepted == Kind.ATTACHMENT and not reply.old:
            return Unwanted(_NOT_THE_FILE, ~0)
        if not self.may_refuse(version) or entry.accepted & _EXEMPT:
            return None
        if verdict := self._only.objection(entry.url, entry.accepted):
            return Unwanted(verdict, NEEDED)
        if self._words and not entry.accepted & NEEDED:
            text = visible_text(content, version.media_type, version.charset)
            if not self._words(f"{version.title}\n{text}"):
                return Unwanted(_OTHER_WORDS, NEEDED)
        if verdict := self._types.objection(entry.url, version.media_type):
            return Unwanted(verdict, 0)
        verdict = _misfit(len(content), *self._bounds(entry.url, version.media_type))
        return Unwanted(verdict, NEEDED) if verdict else None

    def _screened(self, url: str, response: Response, pieces: Iterator[bytes]) -> Iterator[bytes]:
        head = b""
        while len(head) < _SNIFFED and (piece := next(pieces, None)) is not None:
            head += piece
        media_type, _ = media.media_type(response.header("content-type"), url, head)
        if media.is_page(media_type):
            yield head
            yield from pieces
            return
        _refuse(self._types.objection(url, media_type))
        least, most = self._bounds(url, media_type)
        length = response.header("content-length")
        if length.isdecimal() and len(length) < 20 and not response.encoded:
            _refuse(_misfit(int(length), least, most))
        size = len(head)
        yield head
        for piece in pieces:
            size += len(piece)
            _refuse(_misfit(size, 0, most))
            yield piece
        _refuse(_misfit(size, least, most))

    def _bounds(self, url: str, media_type: str) -> tuple[int, float]:
        for types, bounds in reversed(self._sizes):
            if not types or types.has(url, media_type):
                return bounds.min, math.inf if bounds.max is None else bounds.max
        return 0, math.inf


def _misfit(size: int, least: int, most: float) -> Verdict | None:
    if least <= size <= most:
        return None
    reason = f"smaller than {least} bytes" if size < least else f"larger than {most} bytes"
    return Verdict("sizes", reason, "sizes: []")


def _refuse(verdict: Verdict | None) -> None:
    if verdict:
        raise RefusedError(verdict.rule, verdict.reason, verdict.remedy)
