"""The phase that finds out, by control requests, whether a fault of the site covered only a part of the run.

The judge knows a break-in or an outage by how much of the site it took. One that began or ended in the
middle of the run would pass for honest edits.
"""

from collections import defaultdict

from harvest import registry, urls
from harvest.crawl.frontier.queues import Frontier
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import DOUBT, Entry, Outcome, Version
from harvest.fetch.controls import Controls, Seen
from harvest.fetch.evidence import StoredEvidence
from harvest.fetch.requests import request_for
from harvest.net.connector import Connector
from harvest.options import RunOptions
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.parse.profile import words
from harvest.parse.text import visible_text
from harvest.progress import Progress
from harvest.rules.judge.reply import Finding, has_same_text, held
from harvest.rules.scope import Scope
from harvest.run.phase import Phase

_SAMPLE = 5
_LEAST_LOSSES = 3  # fewer are worth no requests in a run that went without a break
_LEAST_TURNED = 2  # one page may be another on every visit

_SITE_TURNED = held("turned", "pages that were good earlier in this run have lost their content too")
_UNCONFIRMED = held("unconfirmed", "it had lost its content, and a second request did not confirm that")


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
        kinds = self._by_kind(lost)
        answers = {entry: self._ask(entry) for kind in kinds for entry in _spread(kind, _SAMPLE)}
        # Once for a run, or one that a limit keeps stopping might never end.
        may_ask_again = self._data.note("asked again", int) != self._data.run
        if may_ask_again and any(seen and self._is_back(entry, seen) for entry, seen in answers.items()):
            self._ask_again(lost)
            return True
        self._checked.update(lost)
        if self._site_has_turned():
            self._hold(lost, _SITE_TURNED)
            return False
        for kind in kinds:
            unconfirmed = [e for e in kind if e in answers and not self._confirms(e, answers[e])]
            self._hold(kind if len(unconfirmed) >= _LEAST_TURNED else unconfirmed, _UNCONFIRMED)
        return False

    def _by_kind(self, lost: list[Entry]) -> list[list[Entry]]:
        """A fault takes a stretch of time, so each kind of loss is in the order of its answers."""
        kinds = defaultdict(list)
        for entry in sorted(lost, key=lambda entry: self._last_answer(entry).time):
            kinds[entry.code, entry in self._inherited].append(entry)
        return list(kinds.values())

    def _site_has_turned(self) -> bool:
        sound = [entry for entry in self._data.catalog if _is_sound(entry) and self._counts(entry)]
        # Only a page that has kept its text since an earlier run is known to be steady.
        steady = [e for e in _spread(sound, 10 * _SAMPLE) if self._data.copy(e, self._data.run - 1)]
        answers = ((entry, self._ask(entry)) for entry in _spread(steady, _SAMPLE))
        return sum(self._differs(entry, seen) for entry, seen in answers if seen) >= _LEAST_TURNED

    def _hold(self, entries: list[Entry], finding: Finding) -> None:
        with self._data.lock:
            for entry in entries:
                self._data.revise(entry, *finding)

    def _ask_again(self, lost: list[Entry]) -> None:
        with self._data.lock:
            self._data.put_note("asked again", self._data.run)
            for entry in lost:
                if entry not in self._inherited:
                    self._progress.take_back(entry, self._last_answer(entry))
                self._data.take_back(entry)
                self._walk.queue(entry)

    def _ask(self, entry: Entry) -> Seen | None:
        """None if the request fails. It has no conditions: a restored backup is older than its defacement."""
        if self._frontier.has_given_up(urls.origin(entry.url)):
            return None
        seen = self._controls.ask(request_for(entry, self._data.catalog, None))
        return seen if seen and seen.response.status != 429 and seen.response.status < 500 else None

    def _confirms(self, entry: Entry, seen: Seen | None) -> bool:
        """Yet another text does, as some pages are new on every visit; but not after a break."""
        if not seen or self._has_other_status(entry, seen) or self._is_back(entry, seen):
            return False
        return entry not in self._inherited or not self._differs(entry, seen)

    def _is_back(self, entry: Entry, seen: Seen) -> bool:
        """Whether it shows its copy again."""
        copy, last = self._data.copy(entry), self._last_answer(entry)
        if seen.response.location:  # as to a signed address, for a file that was missing
            return last.status >= 400 and not media.is_page(entry.media_type)
        if copy is None or seen.response.status != 200 or _has_fingerprint_of(last, seen):
            return False
        is_same = self._has_same_text(copy, seen)
        return not last.body if is_same is None else is_same

    def _differs(self, entry: Entry, seen: Seen) -> bool:
        last = self._last_answer(entry)
        return self._has_other_status(entry, seen) or self._has_same_text(last, seen) is False

    def _has_other_status(self, entry: Entry, seen: Seen) -> bool:
        return seen.response.status // 100 != self._last_answer(entry).status // 100

    def _has_same_text(self, version: Version, seen: Seen) -> bool | None:
        """None where there are too few words to tell."""
        if not (seen.document and version.body):
            return None
        now = words(visible_text(seen.content, version.media_type, version.charset))
        return _has_fingerprint_of(version, seen) or has_same_text(version, now, self._evidence)

    def _last_answer(self, entry: Entry) -> Version:
        return self._data.versions(entry)[-1]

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
        )


def _has_fingerprint_of(version: Version, seen: Seen) -> bool:
    return seen.document is not None and seen.document.fingerprint == version.fingerprint


def _is_sound(entry: Entry) -> bool:
    """A cache may serve a start page through a fault."""
    is_start = entry.accepted & Kind.START
    return entry.outcome == Outcome.SAVED and media.is_page(entry.media_type) and not is_start


def _spread(entries: list[Entry], most: int) -> list[Entry]:
    """The first, the last, and some between."""
    places = {step * (len(entries) - 1) // (most - 1) for step in range(most)}
    return [entries[place] for place in sorted(places)] if entries else []
