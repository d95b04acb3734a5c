"""The phase in which the judge settles the replies that it could not judge alone."""

from collections.abc import Iterator

from harvest import registry, urls
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.reading import last_copy
from harvest.data.records import DOUBT, Entry, Outcome, Version
from harvest.fetch.evidence import StoredEvidence
from harvest.options import RunOptions
from harvest.parse import media
from harvest.rules.judge.reply import held
from harvest.rules.judge.together import Doubt, SiteCounts, settle
from harvest.run.phase import Phase
from harvest.run.seeds import Seeds

_WITH_BODY = (Outcome.SAVED, Outcome.HELD)
_NEVER_SETTLED = held("unsettled", "it had changed much, and that run was cut short")


class Doubts(Phase):
    def __init__(self) -> None:
        self._accept = registry.get(RunOptions).accept
        self._data = registry.get(DataManager)
        self._evidence = registry.get(StoredEvidence)
        self._seeds = registry.get(Seeds)
        self._walk = registry.get(Walk)

    def advance(self) -> bool:
        catalog = self._data.catalog
        doubts = [doubt for entry in catalog if entry.rule == DOUBT and (doubt := self._case(entry))]
        if not doubts:
            return False
        pages = list(filter(self._had_page, catalog))
        site = SiteCounts(len(pages), sum(map(self._is_held_for_good, pages)))
        findings = list(settle(doubts, self._other_answers(), site, self._evidence, self._accept))
        # Together, or a kill could leave the rest of a group too small to be taken for one.
        with self._data.lock:
            for entry, finding in findings:
                self._data.revise(entry, *finding)
                if finding.outcome == Outcome.SAVED and self._walk.takes_in(entry):
                    self._walk.queue(entry)  # to follow the new copy's links
        return True

    def _case(self, entry: Entry) -> Doubt | None:
        versions = self._data.versions(entry)
        if self._walk.is_answered(entry):
            return self._described(entry, last_copy(versions) or versions[-1], versions[-1])
        self._data.revise(entry, *_NEVER_SETTLED)
        return None

    def _other_answers(self) -> Iterator[Doubt]:
        for entry in self._data.catalog:
            if entry.changed == self._data.run and entry.outcome in (Outcome.SAVED, Outcome.REDIRECTED):
                new = self._data.versions(entry)[-1]
                yield self._described(entry, new, new)

    def _described(self, entry: Entry, old: Version, new: Version) -> Doubt:
        doubt = Doubt(entry, old, new)
        if new.redirect:
            end = self._data.catalog.redirects_from(entry)[-1]
            doubt.target = end.url
            doubt.shown = self._data.versions(end)[-1] if end.outcome in _WITH_BODY else None
            is_home = end in self._seeds.pages() or urls.target(end.url) == "/"
            doubt.target_is_home = is_home and entry not in self._seeds.chains()
        return doubt

    def _is_held_for_good(self, entry: Entry) -> bool:
        return entry.outcome == Outcome.HELD and entry.rule != DOUBT and self._walk.is_answered(entry)

    def _had_page(self, entry: Entry) -> bool:
        if not media.is_page(entry.media_type) or entry.outcome not in _WITH_BODY:
            return False
        is_new = entry.changed >= self._walk.answers_since and len(self._data.versions(entry)) == 1
        return not is_new


def close_earlier_doubts(data: DataManager) -> None:
    """Call it when a new run begins. It asks for these URLs again."""
    for entry in data.catalog:
        if entry.rule == DOUBT:
            data.revise(entry, *_NEVER_SETTLED)
