"""Which saved pages link to a URL. The records hold only the first that led there."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry
from harvest.run.position import Position
from harvest.views.links import end_of, is_current
from harvest.views.memo import Memo


class Referrers:
    def __init__(self, data: DataManager) -> None:
        self._data = data
        self._all: dict[int, list[Entry]] = defaultdict(list)
        self._targets_on = lru_cache(maxsize=256)(lambda page: set(data.link_ids(page)))

    def of(self, entry: Entry) -> list[Entry]:
        """All, if `find_all` was given this entry. Else only the first, which may also be a sitemap."""
        return self._all.get(entry.id) or self._first(entry)

    def find_all(self, targets: Iterable[Entry]) -> None:
        """While the targets stay the same, only the pages that changed are read."""
        data, ends = self._data, {entry.id: entry.id for entry in targets}
        if not ends:
            return
        ends |= {
            e.id: end for e in data.catalog if e.redirect and (end := end_of(data.catalog, e).id) in ends
        }
        wanted = set(ends)

        def wanted_on(page: Entry) -> tuple[int, ...]:
            return tuple({ends[id] for id in wanted.intersection(data.link_ids(page))})

        # Other settings may read other links from the same page.
        basis = sorted(ends.items()), (data.note("position", Position) or Position()).settings
        memo = Memo[tuple[int, ...]](data.project, "referrers", tuple[int, ...], basis)
        for page in filter(is_current, data.catalog):
            for id in memo.get(page, wanted_on):
                self._all[id].append(page)
        memo.save()

    def _first(self, entry: Entry) -> list[Entry]:
        """Past any redirects."""
        seen, target = {entry.id}, entry
        while target.parent != NOWHERE and target.parent not in seen:
            seen.add(target.parent)
            page = self._data.catalog[target.parent]
            if not page.redirect:
                # A URL with a copy is still asked for when its links are gone, under its former parent.
                is_stale = entry.media_type and not (is_current(page) and target.id in self._targets_on(page))
                return [] if is_stale else [page]
            target = page
        return []
