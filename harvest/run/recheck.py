"""The phase that finds out, by control requests, whether a fault of the site covered only a part of the run.

The judge knows a break-in or an outage by how much of the site it took. One that began or ended in the
middle of the run would pass for honest edits.
"""

from collections import defaultdict

from harvest import registry, urls
from harvest.crawl.frontier.queues import Frontier
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import DOUBT, Entry, Outcome
from harvest.fetch.controls import Controls
from harvest.fetch.evidence import StoredEvidence
from harvest.net.connector import Connector
from harvest.net.messages import Request
from harvest.options import RunOptions
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.parse.profile import share_kept, words
from harvest.parse.text import visible_text
from harvest.progress import Progress
from harvest.rules.judge.reply import held
from harvest.rules.scope import Scope
from harvest.run.phase import Phase

_SAMPLE = 5
_LEAST_LOSSES = 3  # fewer are worth no requests in a run that went without a break
_LEAST_TURNED = 2  # one page may be another on every visit

_SITE_TURNED = held("turned", "pages that were good earlier in this run have lost their content too")


class Recheck(Phase):
    def __init__(self) -> None:
        self._controls = Controls()
        self._data = registry.get(DataManager)
        self._evidence = registry.get(StoredEvidence)
        self._frontier = registry.get(Frontier)
        self._progress = registry.get(Progress)
        self._scope = registry.get(Scope)
        self._walk = registry.get(Walk)
        self._wanted = registry.get(Connector).is_live and not registry.get(RunOptions).accept
        self._last = last = self._data.last_run()
        self._inherited = set(filter(self._is_lost, self._data.catalog)) if last else set()
        self._checked = set(self._inherited) if last and last.state == "finished" else set()

    def begin(self) -> None:
        if not self._is_resumed():
            self._inherited, self._checked = set(), set()

    def advance(self) -> bool:
        if not (self._wanted and self._last):
            return False
        lost = [
            e for e in self._data.catalog if self._is_lost(e) and e not in self._checked and self._counts(e)
        ]
        if len(lost) < (1 if self._is_resumed() else _LEAST_LOSSES):
            return False
        # Once for a run, or one that a limit keeps stopping might never end.
        if self._data.note("asked again", int) != self._data.run and self._any_has_recovered(lost):
            self._ask_again(lost)
            return True
        self._checked.update(lost)
        if self._site_has_turned():
            with self._data.lock:
                for entry in lost:
                    self._data.revise(entry, *_SITE_TURNED)
        return False

    def _any_has_recovered(self, lost: list[Entry]) -> bool:
        """A fault takes a stretch of time, so each kind of loss is sampled in the order of its answers."""
        kinds = defaultdict(list)
        for entry in sorted(lost, key=lambda entry: self._data.versions(entry)[-1].time):
            kinds[entry.code, entry in self._inherited].append(entry)
        return any(self._now_differs(entry) for kind in kinds.values() for entry in _spread(kind))

    def _site_has_turned(self) -> bool:
        sound = _spread([entry for entry in self._data.catalog if _is_sound(entry) and self._counts(entry)])
        return sum(map(self._now_differs, sound)) >= _LEAST_TURNED

    def _ask_again(self, lost: list[Entry]) -> None:
        with self._data.lock:
            self._data.put_note("asked again", self._data.run)
            for entry in lost:
                if entry not in self._inherited:
                    self._progress.take_back(entry, self._data.versions(entry)[-1])
                self._data.take_back(entry)
                self._walk.queue(entry)

    def _now_differs(self, entry: Entry) -> bool:
        """From its last answer. A request that fails is no evidence."""
        last = self._data.versions(entry)[-1]
        seen = self._controls.ask(Request(entry.url, headers=last.conditions if last.body else {}))
        if seen is None or seen.response.status in (304, 429) or seen.response.status >= 500:
            return False
        if seen.response.status // 100 != last.status // 100:
            return True
        if not (seen.document and last.body):
            return False
        own = self._evidence.profile(last).words - self._evidence.common_words()
        return share_kept(own, words(visible_text(seen.content, last.media_type, last.charset))) < 0.5

    def _is_resumed(self) -> bool:
        return self._last is not None and self._walk.answers_since <= self._last.number

    def _is_lost(self, entry: Entry) -> bool:
        """It has a copy, and the latest run has found it gone, or has a doubt about the page."""
        in_doubt = entry.rule == DOUBT and media.is_page(entry.media_type)
        is_gone = entry.outcome == Outcome.GONE and bool(entry.media_type)
        return (in_doubt or is_gone) and entry.changed == self._data.run

    def _counts(self, entry: Entry) -> bool:
        return (
            self._walk.takes_in(entry)
            and self._walk.is_answered(entry)
            and entry.url.startswith(urls.WEB_SCHEMES)
            and self._scope.on_site(entry.url)
            and not self._frontier.has_given_up(urls.origin(entry.url))
        )


def _is_sound(entry: Entry) -> bool:
    """A cache may serve a start page through a fault."""
    is_start = entry.accepted & Kind.START
    return entry.outcome == Outcome.SAVED and media.is_page(entry.media_type) and not is_start


def _spread(entries: list[Entry]) -> list[Entry]:
    """The first, the last, and some between."""
    places = {step * (len(entries) - 1) // (_SAMPLE - 1) for step in range(_SAMPLE)}
    return [entries[place] for place in sorted(places)] if entries else []
