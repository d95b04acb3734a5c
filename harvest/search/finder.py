"""Looks for words in pages as they arrive, each in an index of its own that is never written."""

import threading

import msgspec

from harvest.events import Events, PageReceived, TextFound
from harvest.parse import media
from harvest.parse.text import visible_text
from harvest.search.extractors import as_prose
from harvest.search.pieces import Manifest, Row, Segment
from harvest.search.searcher import Searcher
from harvest.search.segment import SegmentWriter
from harvest.wording import readable


class _Finder(threading.local):
    def __init__(self) -> None:
        self._pieces: dict[str, object] = {}
        self._searcher = Searcher(lambda name: msgspec.json.encode(self._pieces[name.removeprefix("/")]))

    def look(self, page: PageReceived, query: str) -> TextFound | None:
        self._pieces.clear()
        self._searcher.forget()
        writer = SegmentWriter(self._pieces.__setitem__)
        writer.add(page.url, "", "", as_prose(visible_text(page.body, page.media_type, page.charset)))
        writer.finish()
        segment = Segment("", rows=[Row(readable(page.url), 0, 0, False)])
        self._pieces["manifest"] = Manifest(segments=[segment], types=[media.names_of(page.media_type)])
        found = self._searcher.search(query).results
        return TextFound(page.url, found[0].matches, "".join(found[0].snippet)) if found else None


def find_in_arriving_pages(events: Events, query: str) -> None:
    finder = _Finder()

    def look(page: PageReceived) -> None:
        if found := finder.look(page, query):
            events.emit(found)

    events.listen(PageReceived, look)
