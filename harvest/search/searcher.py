"""Answers a query by running the page's own code, under QuickJS, so that the two cannot differ."""

from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from harvest.parse.outline import Role
from harvest.search import pieces, segment, words

_RULES = {
    "word": words.WORD,
    "marks": words.MARKS,
    "unseen": words.UNSEEN,
    "half_width": words.HALF_WIDTH,
    "plain": words.PLAIN_LETTERS,
    "spelled_out": words.SPELLED_OUT,
    "format": pieces.FORMAT,
    "stride": segment.STRIDE,
    "sizes": segment.SIZES,
    "longest_word": segment.LONGEST_WORD,
    "roles": {role.name: role.value for role in Role},
}


class Result(Struct):
    url: str
    file: str
    title: str
    media_type: str
    score: int
    matches: int
    snippet: list[str]  # plain text and matches by turns
    fragment: str  # without its "#"
    page: int  # of a PDF
    removed: bool


class Answer(Struct):
    total: int
    results: list[Result]
    suggestion: str  # where nothing was found: a query that finds something


@cache
def engine() -> str:
    """The JavaScript that answers queries."""
    rules = msgspec.json.encode(_RULES).decode()
    return f"const RULES = {rules};\n{_source('query.js')}{_source('ranking.js')}{_source('result.js')}"


class Searcher:
    """Use it on the thread that made it."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        """`read` gives a piece of the index, as JSON."""
        import quickjs

        self._read = read
        self._fault: BaseException | None = None
        self._context = quickjs.Context()
        self._context.add_callable("readJson", self._read_json)
        self._context.eval(f'"use strict";\n{engine()}{_source("command.js")}')

    def search(self, query: str, exact: bool = False, types: Collection[str] = (), limit: int = 0) -> Answer:
        """Raises DamagedIndexError."""
        asked = msgspec.json.encode([query.encode(errors="replace").decode(), exact, list(types), limit])
        self._fault = None
        self._context.get("ask")(asked.decode())
        while self._context.execute_pending_job():
            pass
        if self._fault:
            raise self._fault
        return msgspec.json.decode(self._context.eval("answered()"), type=Answer)

    def forget(self) -> None:
        """The index has changed."""
        self._context.eval("forget()")

    def _read_json(self, name: str) -> str:
        try:
            return self._read(name).decode()
        except BaseException as error:  # it cannot pass through the JavaScript
            self._fault = error
            return ""


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")
