"""The phase that loads pages in the browser, and keeps what their scripts ask for and build."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Outcome, Rendered, Rendering, Version
from harvest.data.snapshot import Snapshot
from harvest.events import Events
from harvest.localize.scripts.support import ScriptSupport
from harvest.parse import media
from harvest.parse.model import READ_BY_SCRIPTS, Kind
from harvest.parse.text import visible_text
from harvest.render.findings import Findings
from harvest.render.freezer import Freezer
from harvest.render.sampling import Sampler
from harvest.render.sight import Sight, fingerprint, words
from harvest.render.station import Station
from harvest.render.supplier import Supplier
from harvest.rules.scope import Scope
from harvest.run.phase import Phase

if TYPE_CHECKING:
    from harvest.render.driver import Errand

_SHOWN = Kind.START | Kind.LINK | Kind.REFRESH
_INPUTS = READ_BY_SCRIPTS | Kind.SCRIPT
# Where scripts write this much of a page's text, its like are rendered too, to be proved.
_SHARE_WRITTEN = 0.3


class Renderer(Phase):
    def __init__(self) -> None:
        config = registry.get(Config)
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._findings = registry.get(Findings)
        self._freezer = registry.get(Freezer)
        self._scope = registry.get(Scope)
        self._station = registry.get(Station)
        self._snapshot = Snapshot(self._data)
        self._freezes = config.localize.scripts == "frozen"
        self._every = config.render == "always" or self._freezes
        self._checked: set[int] = set()
        self._clicked: set[int] = set()
        self._digests: set[bytes] = set()

    def advance(self) -> bool:
        if self._station.refusal:
            return False
        pages = [entry for entry in self._data.catalog if entry.template and self._is_shown(entry)]
        stale = [
            page for page in pages if page.rendered and page.id not in self._checked and self._is_stale(page)
        ]
        self._checked.update(page.id for page in pages)
        sampler = Sampler(pages, self._every, self._is_worthwhile)

        def choose() -> "Errand[Supplier] | None":
            if page := stale.pop() if stale else sampler.next():
                supplier = Supplier(page, self._clicked)
                return supplier, page.url, supplier
            return None

        count = 0
        for supplier, sight in self._station.visit_each(choose, "rendering"):
            self._record(supplier, sight)
            sampler.done(supplier.page)
            count += 1
        return count > 0

    def _is_shown(self, page: Entry) -> bool:
        current = page.media_type == media.HTML and not page.redirect and self._findings.reached(page)
        # Another site's frame is seen only inside the pages that embed it.
        shown = page.accepted & _SHOWN or (page.accepted & Kind.FRAME and self._scope.on_site(page.url))
        return current and bool(shown) and page.url.startswith(urls.WEB_SCHEMES)

    def _is_worthwhile(self, page: Entry) -> bool:
        """A script that neither makes nor reads an address can find nothing."""
        stored = self._findings.stored(page)
        return stored is not None and ScriptSupport(self._snapshot).has_runtime(page, stored[1])

    def _is_stale(self, page: Entry) -> bool:
        if not (stored := self._findings.stored(page)):
            return False
        links = stored[1]
        rendering = self._data.rendering(stored[0])
        if rendering is None or rendering.proof == "unseen":
            return True
        if rendering.frozen and page.outcome != Outcome.SAVED:
            return False  # it is the last good copy
        if self._freezes and not rendering.frozen:
            return True
        return any(entry.changed > rendering.run for entry in self._inputs(links))

    def _inputs(self, links: Links) -> Iterator[Entry]:
        for entry, kind in zip(self._data.catalog.many(links.ids), links.kinds, strict=True):
            if kind & _INPUTS:
                yield entry
                if found := self._snapshot.destination(entry):
                    yield found[0]

    def _record(self, supplier: Supplier, sight: Sight) -> None:
        page = supplier.page
        if not (stored := self._findings.stored(page)):
            return self._data.mark_rendered(page, Rendered.IN_VAIN)
        version, links = stored
        if sight.fault:
            return self._record_fault(supplier, sight, version, links)
        seen = words(sight.text)
        written = seen - self._own_words(version)
        rendering = Rendering(self._data.run, blocking=sorted(set(sight.blocking)))
        found = supplier.found(sight, links)
        if self._freezes:
            found += self._freezer.freeze(page, rendering, sight)
        elif written and not sight.leaves:
            rendering.shown = sight.frozen.encode(errors="replace")
        if sight.shortfall:
            rendering.conclude("flawed", sight.shortfall)
            self._events.log("warning", f"{page.url}: {sight.shortfall}")
        elif not (sight.leaves or self._freezes):
            rendering.proof = "due"
            rendering.words, rendering.written = sorted(seen), sorted(written)
            rendering.errors = sight.errors
        self._data.put_rendering(version, rendering)
        # To the trap rule a page reads as it does in the browser: shells are all alike.
        as_seen = msgspec.structs.replace(version, fingerprint=fingerprint(sight.text))
        self._findings.add(page, as_seen if written else version, links, found, keep=False)
        return self._mark(supplier, len(written) > _SHARE_WRITTEN * len(seen))

    def _record_fault(self, supplier: Supplier, sight: Sight, version: Version, links: Links) -> None:
        """What an earlier visit left stays in use, and the next run tries again."""
        self._events.log("warning", f"cannot render {supplier.page.url}: {sight.fault}")
        rendering = self._data.rendering(version) or Rendering(self._data.run)
        if not rendering.frozen:
            rendering.conclude("unseen", sight.fault)
            self._data.put_rendering(version, rendering)
        self._findings.add(supplier.page, version, links, supplier.found(sight, links), keep=True)
        self._mark(supplier)

    def _mark(self, supplier: Supplier, mostly_written: bool = False) -> None:
        page = supplier.page
        finds = sum(map(self._is_novel, supplier.news())) or mostly_written
        self._data.mark_rendered(
            page, Rendered.WITH_FINDS if finds or page.rendered > Rendered.IN_VAIN else Rendered.IN_VAIN
        )

    def _own_words(self, version: Version) -> set[str]:
        assert version.body
        return words(visible_text(self._data.bodies.read(version.body), version.media_type, version.charset))

    def _is_novel(self, entry: Entry) -> bool:
        """A tracking pixel has a new URL on every page, but the same body."""
        version = self._data.copy(entry)
        if version is None or version.body is None or media.is_page(version.media_type):
            return True
        known = version.body.sha256 in self._digests
        self._digests.add(version.body.sha256)
        return not known
