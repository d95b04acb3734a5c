"""One file, and soon one request, for addresses that differ only in a stamp of the present time."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from harvest import registry
from harvest.crawl.frontier.gate import Gate
from harvest.data.manager import DataManager
from harvest.data.records import Body, Entry, Verdict
from harvest.parse.model import NEEDED, Kind
from harvest.rules.families import has_stamp, stamp_family

STAMPED = Verdict("stamp", "the same file as under another time stamp")

_ALWAYS_COMPARED = 3


@dataclass
class _Family:
    original: Entry | None
    differs: bool = False
    count: int = 0
    pages: set[int] = field(default_factory=set)  # that led to its members
    asked: Entry | None = None
    waiting: list[Entry] = field(default_factory=list)
    assumed: list[Entry] = field(default_factory=list)


class Stamps(Gate):
    """The first few are compared, and then ever fewer. If one differs, all are fetched after all."""

    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._originals = self._data.note("stamped", dict[str, int]) or {}
        self._families: dict[str, _Family] = {}

    def holds(self, entry: Entry) -> bool:
        if "?" not in entry.url or entry.checked or not entry.accepted & NEEDED & ~Kind.FRAME:
            return False
        name = stamp_family(entry.url)
        if not name:
            earlier_days = entry.redirect if has_stamp(entry.url) else None
            return self._alias(entry, self._data.catalog[earlier_days[0]]) if earlier_days else False
        earlier = self._data.catalog[self._originals[name]] if name in self._originals else None
        family = self._families.setdefault(name, _Family(earlier))
        if family.differs:
            return False
        if family.asked:
            family.waiting.append(entry)
            return True
        family.count += 1
        # A page that names several times means them, as a webcam's archive does.
        is_compared = (
            family.count <= _ALWAYS_COMPARED or family.count.bit_count() == 1 or entry.parent in family.pages
        )
        family.pages.add(entry.parent)
        if family.original and not is_compared:
            family.assumed.append(entry)
            return self._alias(entry, family.original)
        family.asked = entry
        return False

    def answered(self, entry: Entry) -> Iterable[Entry]:
        name = stamp_family(entry.url) if self._families else ""
        family = self._families.get(name)
        if not family or family.asked is not entry:
            return ()
        released, family.asked, family.waiting = family.waiting, None, []
        body = self._body(entry)
        if family.original and body and body == self._body(family.original):
            self._data.drop_versions(entry, self._data.versions(entry))
            self._alias(entry, family.original)
        elif body and family.count == 1:
            family.original, self._originals[name] = entry, entry.id
            self._data.put_note("stamped", self._originals)
        else:
            family.differs = True
            for other in family.assumed:
                self._data.ask_again(other)
                self._data.set_queued(other, True)
            released += family.assumed
        return released

    def _alias(self, entry: Entry, original: Entry) -> bool:
        self._data.skip(entry, STAMPED, original)
        self._data.set_queued(entry, False)
        return True

    def _body(self, entry: Entry) -> Body | None:
        copy = self._data.copy(entry)
        return copy.body if copy else None
