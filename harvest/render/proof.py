"""Opens each rendered page's copy from disk, with no network, and compares it with what was seen live."""

from collections.abc import Iterator

from harvest import registry
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Outcome, Rendered, Rendering, Version
from harvest.events import Events
from harvest.localize.addresses import acts
from harvest.parse.model import READ_BY_SCRIPTS
from harvest.render.browser.messages import Job, Observation, PageRequest, words
from harvest.render.browser_session import BrowserSession
from harvest.render.controls import ProofControls
from harvest.render.findings import Findings
from harvest.render.freezer import Freezer
from harvest.render.gateway import Gateway
from harvest.rules.scope import Scope
from harvest.run.phase import Phase

MOST_REPAIRS = 2
# A copy is wrong if it lacks this much of the page's words, or of those that scripts wrote.
_SHARE_OF_ALL = 0.1
_SHARE_OF_WRITTEN = 0.5
_FEW_WORDS = 3


class _Case:
    def __init__(self, page: Entry, version: Version, links: Links, rendering: Rendering) -> None:
        self.page, self.version, self.links, self.rendering = page, version, links, rendering
        self.shown: set[str] = set()  # by the copy

    def is_whole(self, text: str) -> bool:
        self.shown = words(text)
        return not self.loss(set(self.rendering.words))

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
        self._browser = registry.get(BrowserSession)
        self._retried: set[int] = set()

    def review(self) -> bool:
        if not self._wanted or self._browser.refusal:
            return False
        due, doubtful, changed = self._due(), [], False

        def from_disk() -> tuple[_Case, Job] | None:
            if not (case := next(due, None)):
                return None
            controls = ProofControls(case.rendering.controls) if case.rendering.controls else None
            return case, Job(
                (self._data.project.site / case.page.name).as_uri(), controls=controls, is_whole=case.is_whole
            )

        for case, seen in self._browser.visit_each(from_disk, "trying the copy"):
            if seen.fault and not seen.text and case.page.id not in self._retried:
                self._retried.add(case.page.id)  # a busy machine must not cost a page its scripts
                changed = True
            elif self._repair(case, seen):
                changed = True
            elif not case.is_whole(seen.text):
                doubtful.append(case)
            else:
                self._accept(case, seen)
        return self._look_again(doubtful) or changed

    def _due(self) -> Iterator[_Case]:
        for page in [entry for entry in self._data.catalog if entry.rendered and entry.written]:
            stored = self._findings.stored(page)
            if stored and (rendering := self._data.rendering(stored[0])) and rendering.proof == "due":
                yield _Case(page, *stored, rendering)

    def _repair(self, case: _Case, seen: Observation) -> bool:
        """Ask for what the copy missed. Returns whether any of it is new to the crawl."""
        # From disk a script can read the whole copy, so what it then asks of other sites is not sent.
        missed = [request for request in seen.requests if self._scope.on_site(request.url)]
        roles = [(self._findings.entry(request.url), request.kind) for request in missed]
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

    def _accept(self, case: _Case, seen: Observation) -> None:
        case.rendering.missing = list(dict.fromkeys(filter(None, map(self._gap, seen.requests))))
        for url in case.rendering.missing:
            self._events.log("info", f"{case.page.url} asks for {url}, which is not in the copy")
        errors = [error for error in seen.errors if error not in case.rendering.errors]
        if errors and len(seen.errors) > len(case.rendering.errors):
            case.rendering.conclude("flawed", f"from disk a script fails: {errors[0]}")
            self._events.log("warning", f"{case.page.url}: {case.rendering.remark}")
        else:
            case.rendering.conclude("good")
        self._data.put_rendering(case.version, case.rendering)

    def _gap(self, request: PageRequest) -> str:
        """Its URL, unless the live site lacks it too, or it still loads from another host."""
        entry = self._findings.known(request.url)
        is_settled = entry and (
            entry.media_type or entry.redirect or entry.outcome == Outcome.GONE or acts(entry)
        )
        is_needed = request.kind & READ_BY_SCRIPTS or self._scope.on_site(request.url)
        return request.url if is_needed and not is_settled else ""

    def _look_again(self, doubtful: list[_Case]) -> bool:
        """Words that differ between two live visits, as a quote of the day does, prove nothing."""

        def live() -> tuple[_Case, Job] | None:
            case = doubtful.pop() if doubtful else None
            return (case, Job(case.page.url, Gateway(case.page))) if case else None

        frozen = False
        for case, seen in self._browser.visit_each(live, "rendering"):
            rendering, found = case.rendering, []
            if seen.fault:
                rendering.conclude("flawed", case.loss(set(rendering.words)))
            elif loss := case.loss(words(seen.text).intersection(rendering.words)):
                rendering.remark, frozen = loss, True
                found = self._freezer.freeze(case.page, rendering, seen)
                self._data.mark_rendered(case.page, Rendered.AND_FROZEN)
                self._events.log("warning", f"{case.page.url} is saved without its scripts: {loss}")
            else:
                rendering.conclude("good")
            self._data.put_rendering(case.version, rendering)
            self._findings.add(case.page, case.version, case.links, found, keep=True)
        return frozen
