"""Looks for words in pages as they arrive, with no index."""

from harvest.events import Events, PageReceived, TextFound
from harvest.parse.text import visible_text
from harvest.search.query import Hit, Part, hits_of, snippet
from harvest.search.words import positions_by_word, tidy, words


def find_in_arriving_pages(events: Events, parts: list[Part]) -> None:
    def look(page: PageReceived) -> None:
        text = tidy(visible_text(page.body, page.media_type, page.charset))
        places = positions_by_word(words(text))

        def lookup(word: str, open_ended: bool) -> dict[int, Hit]:
            others = [other for other in places if other.startswith(word)] if open_ended else [word]
            positions = [position for other in others for position in places.get(other, ())]
            return {0: Hit(0, positions)} if positions else {}

        hits = [hit for part in parts for hit in hits_of(part, lookup).values()]
        if len(hits) == len(parts):
            matches = sum(len(hit.positions) for hit in hits)
            events.emit(TextFound(page.url, matches, "".join(snippet(text, parts, hits))))

    events.listen(PageReceived, look)
