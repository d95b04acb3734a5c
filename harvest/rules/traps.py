"""Ends endless calendars and growing paths, and nothing else.

A rut begins at a page that reads like one of its own ancestors, digits aside, and takes in all that
is found below it. Only so many pages in a row may lead deeper into a rut without anything new
turning up in it: new wording, a new picture, or a table of new figures. Look-alike pages that an
index lists repeat no ancestor, so they are in no rut.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, pairwise

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry, Verdict, Version
from harvest.errors import DamagedBodyError
from harvest.parse.gist import gist
from harvest.parse.text import visible_text

TRAPPED = Verdict(
    "trap", "found only on a long series of pages that bring nothing new", "trap_budget: unlimited"
)

_ANCESTORS_COMPARED = 400  # enough for a calendar that names each day of the year
_FIGURE = re.compile(r"\d[\d.,]{2,}")  # longer than a day, an hour or a minute
_DEEP = 10  # links from the start
_GROWING = 3  # steps, each into a folder below the last
_NEW_FIGURES = 8  # more than a date, a clock and a hit counter bring


@dataclass
class _Rut:
    spent: set[int] = field(default_factory=set)  # pages followed since the last novelty
    parked: list[Entry] = field(default_factory=list)
    seen: set[bytes | str] = field(default_factory=set)  # digests and figures


class Traps:
    """Call it under the data manager's lock."""

    def __init__(self) -> None:
        budget = registry.get(Config).trap_budget
        self._budget = math.inf if budget == "unlimited" else budget
        self._data = registry.get(DataManager)
        self._wordings: set[int] = set()
        self._wording_of: dict[int, int] = {}
        self._ruts: dict[int, _Rut] = {}  # by the wording that repeats
        self._rut_of: dict[int, _Rut] = {}

    def observe(self, entry: Entry, version: Version, leads_on: bool) -> list[Entry]:
        """Take note of a copy. If it is a novelty in a rut, return the pages whose links may go on."""
        rut = self._inherited_rut(entry) if self._ruts else None
        if rut is None and not leads_on:
            return []
        # The fingerprint costs nothing, but a request id or an echo of the URL changes it.
        text = self._text(entry, version) if rut or entry.depth >= _DEEP or self._grows(entry) else None
        wording = version.fingerprint if text is None else gist(text, entry.url)
        new_wording = wording not in self._wordings
        self._wordings.add(wording)
        if leads_on:
            self._wording_of[entry.id] = wording
            if rut is None and not new_wording and self._repeats_ancestor(entry, wording):
                rut = self._ruts.setdefault(wording, _Rut())
            if rut:
                self._rut_of[entry.id] = rut
        if rut is None or not (new_wording or self._new_content(rut, version, text or "")):
            return []
        rut.spent.clear()
        released, rut.parked = rut.parked, []
        return released

    def permits(self, page: Entry) -> bool:
        """Whether the links of an observed page may be followed now."""
        rut = self._rut_of.get(page.id)
        if rut is None or page.id in rut.spent:
            return True
        if len(rut.spent) < self._budget:
            rut.spent.add(page.id)
            return True
        rut.parked.append(page)
        return False

    def _new_content(self, rut: _Rut, version: Version, text: str) -> bool:
        assert version.body
        if version.body.md5 in rut.seen:
            return False
        rut.seen.add(version.body.md5)
        if not version.body.packed or version.media_type == "image/svg+xml":
            return True
        figures = set(_FIGURE.findall(text)) - rut.seen
        rut.seen |= figures
        return len(figures) >= _NEW_FIGURES

    def _text(self, entry: Entry, version: Version) -> str | None:
        """None unless `version` is a stored text as it came; a browser may have read a page otherwise."""
        if version.body and version.body.packed and version == self._data.copy(entry):
            with suppress(DamagedBodyError):  # it is fetched again when its file is written
                return visible_text(self._data.bodies.read(version.body), version.media_type, version.charset)
        return None

    def _grows(self, entry: Entry) -> bool:
        folders = [urls.folder(page.url) for page in (entry, *islice(self._ancestors(entry), _GROWING))]
        return (
            sum(inner != outer and inner.startswith(outer) for inner, outer in pairwise(folders)) == _GROWING
        )

    def _inherited_rut(self, entry: Entry) -> _Rut | None:
        page = next((page for page in self._ancestors(entry) if not page.redirect), None)
        return self._rut_of.get(page.id) if page else None

    def _repeats_ancestor(self, entry: Entry, wording: int) -> bool:
        return any(self._wording_of.get(page.id) == wording for page in self._ancestors(entry))

    def _ancestors(self, entry: Entry) -> Iterator[Entry]:
        for _ in range(_ANCESTORS_COMPARED):
            if entry.parent == NOWHERE:
                return
            entry = self._data.catalog[entry.parent]
            yield entry
