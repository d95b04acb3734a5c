"""Opens each rendered page's copy from disk, with no network, and compares it with what was seen live."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from harvest import registry
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Rendered, Rendering, Version
from harvest.events import Events
from harvest.parse.model import READ_BY_SCRIPTS
from harvest.render.findings import Findings
from harvest.render.freezer import Freezer
from harvest.render.sight import Sight, words
from harvest.render.station import Station
from harvest.render.supplier import Supplier
from harvest.rules.scope import Scope
from harvest.run.phase import Phase

if TYPE_CHECKING:
    from harvest.render.driver import Errand

MOST_REPAIRS = 2
# A copy is wrong if it lacks this much of the page's words, or of those that scripts wrote.
_SHARE_OF_ALL = 0.1
_SHARE_OF_WRITTEN = 0.5
_FEW_WORDS = 3


class _Case:
    def __init__(self, page: Entry, version: Version, links: Links, rendering: Rendering) -> None:
        self.page, self.version, self.links, self.rendering = page, version, links, rendering
        self.shown: set[str] = set()  # by the copy

    def loss(self, live: set[str]) -> str:
        """Empty if the copy shows enough of the words in `live`."""
        lost, written = live - self.shown, live.intersection(self.rendering.written)
        of_written = len(lost & written) > max(_SHARE_OF_WRITTEN * len(written), _FEW_WORDS)
        if of_written or len(lost) > _SHARE_OF_ALL * len(live):
            return f"from disk it lacked {len(lost)} of its {len(live)} words"
        return ""


class Proof(Phase):
    def __init__(self) -> None:
        localize = registry.get(Config).localize
        self._wanted = localize.scripts == "runtime" and localize.links != "none"
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._findings = registry.get(Findings)
        self._freezer = registry.get(Freezer)
        self._scope = registry.get(Scope)
        self._station = registry.get(Station)

    def review(self) -> bool:
        if not self._wanted or self._station.refusal:
            return False
        due, doubtful, changed = self._due(), [], False

        def from_disk() -> "Errand[_Case] | None":
            case = next(due, None)
            return (case, (self._data.project.site / case.page.name).as_uri(), None) if case else None

        for case, sight in self._station.visit_each(from_disk, "trying the copy"):
            case.shown = words(sight.text)
            if self._repair(case, sight):
                changed = True
            elif case.loss(set(case.rendering.words)):
                doubtful.append(case)
            else:
                self._accept(case, sight)
        return self._look_again(doubtful) or changed

    def _due(self) -> Iterator[_Case]:
        for page in [entry for entry in self._data.catalog if entry.rendered and entry.written]:
            stored = self._findings.stored(page)
            if stored and (rendering := self._data.rendering(stored[0])) and rendering.proof == "due":
                yield _Case(page, *stored, rendering)

    def _repair(self, case: _Case, sight: Sight) -> bool:
        """Ask for what the copy missed. Returns whether any of it is new to the crawl."""
        # From disk a script can read the whole copy, so what it then asks of other sites is not sent.
        missed = [want for want in sight.wants if self._scope.on_site(want.url)]
        roles = [(self._findings.entry(want.url), want.kind) for want in missed]
        before = [entry.accepted for entry, _ in roles]
        found = [
            (entry.url, kind.value) for entry, kind in roles if kind & READ_BY_SCRIPTS or not entry.accepted
        ]
        if not found or case.rendering.repairs >= MOST_REPAIRS:
            return False
        case.rendering.repairs += 1
        self._data.put_rendering(case.version, case.rendering)
        self._findings.add(case.page, case.version, case.links, found, keep=True)
        return before != [entry.accepted for entry, _ in roles]

    def _accept(self, case: _Case, sight: Sight) -> None:
        errors = [error for error in sight.errors if error not in case.rendering.errors]
        if errors and len(sight.errors) > len(case.rendering.errors):
            case.rendering.conclude("flawed", f"from disk a script fails: {errors[0]}")
            self._events.log("warning", f"{case.page.url}: {case.rendering.remark}")
        else:
            case.rendering.conclude("good")
        self._data.put_rendering(case.version, case.rendering)

    def _look_again(self, doubtful: list[_Case]) -> bool:
        """Words that differ between two live visits, as a quote of the day does, prove nothing."""

        def live() -> "Errand[_Case] | None":
            case = doubtful.pop() if doubtful else None
            return (case, case.page.url, Supplier(case.page)) if case else None

        frozen = False
        for case, sight in self._station.visit_each(live, "rendering"):
            rendering, found = case.rendering, []
            if sight.fault:
                rendering.conclude("flawed", case.loss(set(rendering.words)))
            elif loss := case.loss(words(sight.text).intersection(rendering.words)):
                rendering.remark, frozen = loss, True
                found = self._freezer.freeze(case.page, rendering, sight)
                self._data.mark_rendered(case.page, Rendered.AND_FROZEN)
                self._events.log("warning", f"{case.page.url} is saved without its scripts: {loss}")
            else:
                rendering.conclude("good")
            self._data.put_rendering(case.version, rendering)
            self._findings.add(case.page, case.version, case.links, found, keep=True)
        return frozen
