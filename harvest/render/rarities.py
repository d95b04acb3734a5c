"""Chooses further pages to render by what they hold: a widget that no rendered page of the site has."""

from collections import Counter, defaultdict
from collections.abc import Callable

from harvest import registry
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Rendered
from harvest.parse import features
from harvest.render.findings import Findings

FREE_MISSES = 8
MISSES_PER_FIND = 3
_PAGES_PER_FEATURE = 20
_MOST_SOUGHT = 5000


class Rarities:
    """For one run. Only new and changed pages are read."""

    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._findings = registry.get(Findings)
        self._sought = set(self._data.note("sought", list[str]) or ())
        self._read: set[int] = set()
        self._covered: set[str] = set()
        self._holders: defaultdict[str, list[Entry]] = defaultdict(list)
        self._chosen: set[Entry] = set()
        self._credit = FREE_MISSES

    @property
    def left(self) -> Entry | None:
        """A page that holds something new, and for which the budget did not last."""
        return self._best() if self._credit <= 0 else None

    def note(self, page: Entry, selectors: list[str]) -> None:
        """After each visit."""
        if len(self._sought) < _MOST_SOUGHT and (new := features.names_in(selectors) - self._sought):
            self._sought |= new
            self._data.put_note("sought", sorted(self._sought))
        if page in self._chosen and page.rendered > Rendered.IN_VAIN:
            self._credit += 1 + MISSES_PER_FIND

    def read(self, pages: list[Entry], worthwhile: Callable[[Entry], bool]) -> None:
        """Call it once the samples of each template have shown what scripts look for."""
        fresh = [
            p for p in pages if not p.rendered and p.changed == self._data.run and p.id not in self._read
        ]
        kinds = {page.template: page for page in fresh}
        active = {template for template, page in kinds.items() if worthwhile(page)}
        for page in [page for page in pages if page.rendered and page.id not in self._read] if active else ():
            self._covered |= self._features(page)
        for page in (page for page in fresh if page.template in active):
            for feature in self._features(page) - self._covered:
                if len(holders := self._holders[feature]) < _PAGES_PER_FEATURE:
                    holders.append(page)

    def next(self) -> Entry | None:
        if page := self._best() if self._credit > 0 else None:
            self._credit -= 1
            self._chosen.add(page)
            self._covered |= self._features(page) | {f for f, pages in self._holders.items() if page in pages}
        return page

    def _best(self) -> Entry | None:
        open_features = (pages for feature, pages in self._holders.items() if feature not in self._covered)
        votes = Counter(page for pages in open_features for page in pages if not page.rendered)
        return min(votes, key=lambda page: (-votes[page], page.size, page.url), default=None)

    def _features(self, page: Entry) -> set[str]:
        self._read.add(page.id)
        return features.of_page(self._findings.content(page), self._sought)
