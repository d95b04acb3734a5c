"""The phase that loads pages in the browser, and keeps what their scripts ask for and build."""

from collections.abc import Callable, Iterator

import msgspec

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Rendered, Rendering, Version
from harvest.data.snapshot import Snapshot
from harvest.events import Events, FileSaved
from harvest.localize.scripts.support import ScriptSupport
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.parse.text import visible_text
from harvest.render.browser.messages import Job, Observation, fingerprint, words
from harvest.render.browser_session import BrowserSession
from harvest.render.controls import LiveControls
from harvest.render.findings import Findings
from harvest.render.freezer import Freezer
from harvest.render.gateway import Gateway
from harvest.render.patterns import Patterns
from harvest.render.rarities import Rarities
from harvest.render.sampling import Sampler
from harvest.render.staleness import StalePages
from harvest.rules.scope import Scope
from harvest.run.phase import Phase

_SHOWN = Kind.START | Kind.LINK | Kind.REFRESH
# Where scripts write this much of a page's text, its like are rendered too, to be proved.
_SHARE_WRITTEN = 0.3


class Renderer(Phase):
    def __init__(self, patterns: Patterns) -> None:
        self._config = config = registry.get(Config)
        self._browser = registry.get(BrowserSession)
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._findings = registry.get(Findings)
        self._freezer = registry.get(Freezer)
        self._scope = registry.get(Scope)
        self._freezes = config.localize.scripts == "frozen"
        self._every = config.render == "always" or self._freezes
        self._patterns, self._rarities, self._stale = patterns, Rarities(), StalePages(self._freezes)
        self._controls = None if self._freezes else LiveControls()
        self._clicked: set[int] = set()
        self._digests: set[bytes] = set()
        self._events.listen(FileSaved, self._expect_visits)

    def advance(self) -> bool:
        if self._browser.refusal:
            return False
        pages = [entry for entry in self._data.catalog if entry.template and self._is_shown(entry)]
        self._stale.check(pages)
        sampler = Sampler(pages, self._every, self._is_worthwhile)
        count = self._render(lambda: self._stale.next() or sampler.next(), sampler)
        if not (self._browser.refusal or count):
            self._stale.close()
            self._rarities.read(pages, self._is_worthwhile)
            count = self._render(self._rarities.next, sampler)
        return count > 0

    def remarks(self) -> Iterator[str]:
        if page := self._rarities.left:
            yield (
                f"Sampling ended before pages with markup that scripts look for, such as {page.url}. "
                "`render: always` loads every page."
            )

    def _expect_visits(self, saved: FileSaved) -> None:
        """A script that makes or reads addresses will have some page rendered."""
        entry = self._data.catalog.find(saved.url) if saved.media_type == media.SCRIPT else None
        stored = self._findings.stored(entry) if entry and entry.accepted & Kind.SCRIPT else None
        if stored and stored[1].scripting and stored[1].scripting.needs_runtime:
            self._events.forget(FileSaved, self._expect_visits)
            self._browser.start_early()

    def _render(self, next_page: Callable[[], Entry | None], sampler: Sampler) -> int:
        def choose() -> tuple[Gateway, Job] | None:
            if page := next_page():
                gateway = Gateway(page, self._clicked)
                return gateway, Job(page.url, gateway, self._controls)
            return None

        count = 0
        for gateway, seen in self._browser.visit_each(choose, "rendering"):
            page = gateway.page
            mostly_written = self._record(gateway, seen)
            brought_files = sum(map(self._is_novel, gateway.news())) > 0
            pays = brought_files or mostly_written or page.rendered > Rendered.IN_VAIN
            self._data.mark_rendered(page, Rendered.WITH_FINDS if pays else Rendered.IN_VAIN)
            sampler.done(page)
            self._stale.done(page, brought_files)
            self._rarities.note(page, seen.sought)
            count += 1
        return count

    def _is_shown(self, page: Entry) -> bool:
        current = page.media_type == media.HTML and not page.redirect and self._findings.reached(page)
        # Another site's frame is seen only inside the pages that embed it.
        shown = page.accepted & _SHOWN or (page.accepted & Kind.FRAME and self._scope.on_site(page.url))
        return current and bool(shown) and page.url.startswith(urls.WEB_SCHEMES)

    def _is_worthwhile(self, page: Entry) -> bool:
        """A script that neither makes nor reads an address can find nothing."""
        stored = self._findings.stored(page)
        support = ScriptSupport(Snapshot(self._data), self._config)
        return stored is not None and support.uses_addresses(page, stored[1])

    def _record(self, gateway: Gateway, seen: Observation) -> bool:
        """Returns whether scripts wrote much of the page's text."""
        page = gateway.page
        if not (stored := self._findings.stored(page)):
            return False
        version, links = stored
        found = gateway.found(seen, links)
        if seen.fault and not seen.text:
            self._record_fault(page, seen.fault, version, links, found)
            return False
        own_text = visible_text(self._findings.content(page), version.media_type, version.charset)
        shown = words(seen.text)
        written = shown - words(own_text)
        rendering = Rendering(self._data.run, blocking=gateway.needed_at_once(seen, links))
        self._patterns.note(page, found)
        if self._freezes:
            found += self._freezer.freeze(page, rendering, seen)
        elif written and not seen.leaves:
            rendering.shown = seen.frozen.encode(errors="replace")
        if shortfall := seen.shortfall or seen.fault:
            rendering.conclude("flawed", shortfall)
            self._events.log("warning", f"{page.url}: {shortfall}")
        elif not (seen.leaves or self._freezes):
            rendering.proof, rendering.controls = "due", seen.controls
            rendering.words, rendering.written, rendering.errors = sorted(shown), sorted(written), seen.errors
        self._data.put_rendering(version, rendering)
        # To the trap rule a page reads as it does in the browser: shells are all alike.
        as_seen = msgspec.structs.replace(version, fingerprint=fingerprint(seen.text))
        self._findings.add(page, as_seen if written else version, links, found, keep=False)
        return len(written) > _SHARE_WRITTEN * len(shown)

    def _record_fault(
        self, page: Entry, fault: str, version: Version, links: Links, found: list[tuple[str, int]]
    ) -> None:
        """What an earlier visit left stays in use, and the next run tries again."""
        self._events.log("warning", f"cannot render {page.url}: {fault}")
        rendering = self._data.rendering(version) or Rendering(self._data.run)
        if not rendering.frozen:
            rendering.conclude("unseen", fault)
            self._data.put_rendering(version, rendering)
        self._findings.add(page, version, links, found, keep=True)

    def _is_novel(self, entry: Entry) -> bool:
        """A tracking pixel has a new URL on every page, but the same body."""
        version = self._data.copy(entry)
        if version and version.run < self._data.run:
            return False  # an earlier run found it
        if version is None or version.body is None or media.is_page(version.media_type):
            return True
        known = version.body.sha256 in self._digests
        self._digests.add(version.body.sha256)
        return not known
