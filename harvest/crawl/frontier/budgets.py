"""Counts the pages of each family against `trap_budget`, and holds back those that are over it."""

import math
from dataclasses import dataclass, field

from harvest import registry
from harvest.config.schema import Config
from harvest.data.catalog import MAX_REDIRECTS
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, TRAP, Entry, Verdict
from harvest.parse.model import Kind
from harvest.rules.families import TOKEN
from harvest.rules.traps import ANCESTORS, Kinship, Novelty, kinship, trapped


@dataclass
class Family:
    name: str
    allowed: float  # how many members it may have, until it shows that they bring something
    members: list[Entry] = field(default_factory=list)
    waiting: dict[Entry, tuple[Entry, int]] = field(default_factory=dict)  # the page and the kind of link
    reviewed: int = 0  # members
    novelty: Novelty = field(default_factory=Novelty)
    sampled: Novelty = field(default_factory=Novelty)
    by_page: dict[str, Entry] = field(default_factory=dict)  # where a session's id is in the path


class Budgets:
    """The walk calls it under the data manager's lock. `run/traps.py` renews the budgets."""

    def __init__(self) -> None:
        budget = registry.get(Config).trap_budget
        self.budget = math.inf if budget == "unlimited" else budget
        self._catalog = registry.get(DataManager).catalog
        self.families: dict[str, Family] = {}

    def objection(self, entry: Entry, page: Entry, kind: int) -> Verdict | None:
        """Unless there is one, `entry` is counted."""
        found = kinship(entry.url, self._ancestors(page)) if self.budget < math.inf else None
        if not (found and (family := self._family(found))):
            return None
        is_first = (
            family.name.endswith("*/...") and family.by_page.setdefault(without_token(entry), entry) is entry
        )
        has_room = len(family.members) < family.allowed
        if has_room or found.is_free or is_first or entry.media_type or entry.accepted:
            family.members.append(entry)
            family.waiting.pop(entry, None)
            return None
        family.waiting.setdefault(entry, (page, kind))
        return trapped(family.name)

    def recall(self, entry: Entry) -> None:
        """For a resume: count a URL as the last invocation did."""
        if entry.parent != NOWHERE and (entry.accepted & Kind.LINK or entry.rule == TRAP):
            page = self._catalog[entry.parent]
            if entry.accepted:
                self.objection(entry, page, Kind.LINK)
            elif family := self._family(kinship(entry.url, self._ancestors(page))):
                family.waiting[entry] = page, Kind.LINK

    def _family(self, found: Kinship | None) -> Family | None:
        if found and found.family not in self.families:
            self.families[found.family] = Family(found.family, self.budget)
        return self.families[found.family] if found else None

    def _ancestors(self, page: Entry) -> list[str]:
        found: list[str] = []
        for _ in range(ANCESTORS * MAX_REDIRECTS):
            if not page.redirect:
                found.append(page.url)
            if page.parent == NOWHERE or len(found) == ANCESTORS:
                break
            page = self._catalog[page.parent]
        return found


def without_token(entry: Entry) -> str:
    return TOKEN.sub("*", entry.url)
