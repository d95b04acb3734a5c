"""Chooses the pages to render: a few of each template, and more for as long as that pays."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from harvest.data.records import Entry, Rendered
from harvest.parse.model import EMPTY_SHELL

FIRST_SAMPLES = 2
# The first find is mostly what all pages share. Each further one earns the template this many misses.
MISSES_PER_FIND = 3
_LARGE = 200_000


class Sampler:
    """`pages` all have scripts. What earlier rounds and runs found is read from their entries."""

    def __init__(self, pages: Iterable[Entry], every: bool, worthwhile: Callable[[Entry], bool]) -> None:
        self._every, self._worthwhile = every, worthwhile
        self._results: defaultdict[int, Counter[Rendered]] = defaultdict(Counter)
        self._waiting: defaultdict[int, list[Entry]] = defaultdict(list)
        for page in pages:
            self._results[page.template][page.rendered] += 1
            if not page.rendered:
                self._waiting[page.template].append(page)
        for waiting in self._waiting.values():
            waiting.sort(key=_turn, reverse=True)
        self._open: set[Entry] = set()

    def next(self) -> Entry | None:
        for template, waiting in self._waiting.items():
            while waiting and self._wants_more(template):
                page = waiting.pop()
                if self._every or self._worthwhile(page):
                    self._open.add(page)
                    self._results[template][Rendered.IN_VAIN] += 1  # until it is known to be better
                    return page
                if template != EMPTY_SHELL:
                    waiting.clear()  # the others run the same scripts
        return None

    def done(self, page: Entry) -> None:
        if page in self._open:
            self._results[page.template][Rendered.IN_VAIN] -= 1
            self._results[page.template][page.rendered] += 1

    def _wants_more(self, template: int) -> bool:
        results = self._results[template]
        if self._every or template == EMPTY_SHELL or results[Rendered.AND_FROZEN]:
            return True
        finds = results[Rendered.WITH_FINDS]
        return results[Rendered.IN_VAIN] < FIRST_SAMPLES + MISSES_PER_FIND * max(finds - 1, 0)


def _turn(page: Entry) -> tuple[bool, bool, int]:
    """Start pages first, then spread over the site in an order that is the same on every run."""
    return (
        page.depth > 0,
        page.size > _LARGE,
        zlib.crc32(page.url.partition("://")[2].partition("/")[2].encode()),
    )
