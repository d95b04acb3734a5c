"""Extends the numbered files that a page's scripts were seen to ask for: map tiles and shards."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.parse import guesses
from harvest.parse.model import NEEDED, Kind
from harvest.render.findings import Findings
from harvest.render.trials import Trials
from harvest.rules.scope import Scope
from harvest.run.phase import Phase

Numbers = tuple[int, ...]

_TILE = re.compile(r"(.*/)(\d\d?)/(\d{1,8})([/_])(\d{1,8})((?:@2x)?\.\w+(?:\?.*)?)")
_SHARD = re.compile(r"(.*?/(?:[^/?]*[^\d/?])?)(\d{1,6})((?:[_.-][^\d/?]*)?\.\w+)")
_HASH = re.compile(r"[\da-f]{8}$")
_FILES = {*guesses.KINDS, "bin", "pbf", "mvt", "dat"} - {"pdf", "mp4", "webm", "mp3"}
_AHEAD = 16


class Patterns(Phase):
    def __init__(self) -> None:
        self._budget = registry.get(Config).pattern_budget
        self._data = registry.get(DataManager)
        self._findings = registry.get(Findings)
        self._scope = registry.get(Scope)
        self._trials = registry.get(Trials)
        self._waiting: list[tuple[Entry, list[tuple[str, int]]]] = []
        self._done: set[str] = set()
        self._cut: list[str] = []

    def note(self, page: Entry, found: list[tuple[str, int]]) -> None:
        """`found` is what a visit to `page` has brought."""
        files = [(url, kind) for url, kind in found if kind & NEEDED and urls.extension(url) in _FILES]
        self._waiting.append((page, [pair for pair in files if self._scope.on_site(pair[0])]))

    def advance(self) -> bool:
        waiting, self._waiting = self._waiting, []
        extended = False
        for page, files in waiting:
            seen: defaultdict[tuple[str, int], set[Numbers]] = defaultdict(set)
            for url, kind in files:
                if (parts := _split(url)) and self._trials.exists(url):
                    seen[parts[0], kind].add(parts[1])
            for (pattern, kind), numbers in seen.items():
                if pattern not in self._done and _is_series(numbers, kind):
                    self._done.add(pattern)
                    self._findings.attach(page, [(url, kind) for url in self._extend(pattern, numbers, page)])
                    extended = True
        return extended

    def remarks(self) -> Iterator[str]:
        for pattern in self._cut:
            shown = re.sub(r"\{.*?\}", "N", pattern)
            yield f"Stopped at {self._budget:,} more files like {shown}. Raise `pattern_budget` for the rest."

    def _extend(self, pattern: str, seen: set[Numbers], page: Entry) -> list[str]:
        """Outwards from what was seen, so that the budget goes to what a reader reaches first."""
        met, edge, hits = set(seen), sorted(seen), list[str]()
        reach = 1
        while edge := sorted({near for one in edge for near in _neighbours(one, reach)} - met):
            met.update(edge)
            room = self._budget - len(hits)
            found = set(self._trials.ask([pattern.format(*one) for one in edge[:room]], page))
            hits += sorted(found)
            if len(edge) > room and (found or hits):
                self._cut.append(pattern)
                break
            edge, reach = [one for one in edge if pattern.format(*one) in found], min(2 * reach, _AHEAD)
        return hits


def _split(url: str) -> tuple[str, Numbers] | None:
    """A format string, and the numbers that it takes to give `url`."""
    url = url.replace("{", "{{").replace("}", "}}")
    if tile := _TILE.fullmatch(url):
        return f"{tile[1]}{{}}/{{}}{tile[4]}{{}}{tile[6]}", (int(tile[2]), int(tile[3]), int(tile[5]))
    if (shard := _SHARD.fullmatch(url)) and not _HASH.search(shard[1] + shard[2]):
        width = len(shard[2]) if shard[2].startswith("0") else 1
        return f"{shard[1]}{{:0{width}}}{shard[3]}", (int(shard[2]),)
    return None


def _is_series(numbers: set[Numbers], kind: int) -> bool:
    """Two in a row, or a piece of data that begins a count. Ids and dates are neither."""
    if any((*one[:-1], one[-1] + 1) in numbers for one in numbers):
        return (0,) in numbers or (1,) in numbers or kind == Kind.DATA or len(next(iter(numbers))) == 3
    return (0, 0, 0) in numbers or ((0,) in numbers and kind != Kind.IMAGE)


def _neighbours(numbers: Numbers, reach: int) -> Iterator[Numbers]:
    if len(numbers) == 1:
        yield from ((near,) for near in range(max(numbers[0] - reach, 0), numbers[0] + reach + 1))
        return
    zoom, x, y = numbers
    beside = [(zoom, x + right, y + down) for right, down in product((-1, 0, 1), repeat=2)]
    # One tile of the next level is enough to learn whether there is one; its own neighbours follow.
    levels = [(zoom - 1, x // 2, y // 2)] + (
        [(zoom + 1, 2 * x, 2 * y)] if not (x % 4 or y % 4) or reach == 1 else []
    )
    yield from (one for one in beside + levels if min(one) >= 0 and max(one[1:]) < 2 ** one[0])
