"""The localizer's one door to script support."""

import codecs
from collections.abc import Callable
from pathlib import Path

from harvest import __version__, urls
from harvest.config.schema import Config
from harvest.data.records import Entry, Frozen, Links, Version
from harvest.data.snapshot import Snapshot
from harvest.localize.addresses import Address
from harvest.localize.names import OWN_FOLDER
from harvest.localize.notices import Need, Notices, removed_on
from harvest.localize.privacy import Privacy
from harvest.localize.rewrite import Edit
from harvest.localize.scripts import edits, inert
from harvest.parse import media, scripts
from harvest.parse.layout import Plan
from harvest.parse.model import Kind

_REVISION = 3  # raise it when the same inputs give other edits
_RUN_BY_PAGE = Kind.SCRIPT | Kind.MODULE


class ScriptSupport:
    """Made anew for each pass over site/, since it remembers what it has looked up."""

    def __init__(self, snapshot: Snapshot, config: Config) -> None:
        self._snapshot, self._data, self._config = snapshot, snapshot.data, config
        self._mode = "untouched" if config.localize.links == "none" else config.localize.scripts
        self._enabled = self._mode != "untouched"
        self.privacy = Privacy(snapshot.data)
        self.notices = Notices(snapshot, self.privacy)
        self._needy: dict[int, bool] = {}
        self.used = False  # some page of this pass has the runtime

    def frozen(self, page: Entry) -> Frozen | None:
        """A page that was frozen only because all were goes back to its scripts with the setting."""
        rendering = self._snapshot.rendering(page) if self._enabled else None
        needed = rendering and rendering.proof == "frozen" and rendering.remark
        return rendering.frozen if rendering and (needed or self._mode == "frozen") else None

    def inputs(self, entry: Entry, links: Links | None) -> object:
        """All that scripts add to what a file is made from."""
        if links is None:
            return None
        needed = self.has_runtime(entry, links)
        self.used |= needed
        own = self._key(needed), needed and entry.url, self._blocking(entry)
        return __version__, _REVISION, self._enabled, own, self.removed_on(entry)

    def removed_on(self, entry: Entry) -> str:
        return removed_on(self._snapshot, entry) if self._enabled and media.is_page(entry.media_type) else ""

    def frozen_edits(
        self, entry: Entry, name: str, links: Links, found: list[Address], plan: Plan
    ) -> Callable[[bytes], list[Edit]]:
        def make(text: bytes) -> list[Edit]:
            notices = self.notices.tag(entry, name, links, found, text)
            return [edits.at_opening(text, plan.layout, notices)] if notices else []

        return make

    def may_edit(self, entry: Entry) -> bool:
        """Whether `page_edits` may have any."""
        return self._enabled and (media.is_page(entry.media_type) or entry.media_type == media.SVG)

    def has_runtime(self, entry: Entry, links: Links) -> bool:
        return self._enabled and self.uses_addresses(entry, links)

    def uses_addresses(self, entry: Entry, links: Links) -> bool:
        """Whether a page's scripts make or read any."""
        if not (links.scripting and links.scripting.template):
            return False
        if not entry.url.startswith(urls.WEB_SCHEMES):
            return False
        # What the browser found, beyond the scripts that the markup names, was asked for by a script.
        if links.scripting.needs_runtime or links.added:
            return True
        pairs = zip(links.ids, links.kinds, strict=True)
        return any(self._script_needs_runtime(id) for id, kind in pairs if kind & _RUN_BY_PAGE)

    def page_edits(
        self, entry: Entry, name: str, links: Links, found: list[Address], plan: Plan
    ) -> Callable[[bytes], list[Edit]]:
        needed = self.has_runtime(entry, links)

        def make(text: bytes) -> list[Edit]:
            notices = self.notices.tag(entry, name, links, found, text)
            if needed and notices:
                self.notices.needs[entry] = Need.SEARCH  # its scripts may write a search box
            if not (links.scripting or inert.can_run(text)):
                return [edits.at_opening(text, plan.layout, notices)] if notices else []
            guard = inert.Guard(inert.policy(entry.url, links.kinds, found), self._key(needed))
            if not needed:
                return list(guard.edits(text, plan.layout, entry.media_type, notices))
            relinked = edits.relinked(links.written[: len(links.written) - links.added], found)
            boot = edits.boot_tag(name, entry.url, plan.base, relinked, self._blocking(entry))
            return [
                *guard.edits(text, plan.layout, media.HTML, notices + boot),
                *edits.script_edits(text, plan.layout),
            ]

        return make

    def script_content(self, entry: Entry, version: Version, links: Links) -> bytes | None:
        """None where the body will do as it is. A module runs from its side-car, and is left alone."""
        assert version.body
        script = scripts.unpack(links.scripting.analysis) if links.scripting else scripts.Script()
        gate = self.privacy.gate() if self.privacy.is_private and entry.offered & Kind.SCRIPT else b""
        rewrite = self._enabled and (script.edits or gate) and not script.module
        if not (rewrite or version.charset):
            return None
        body = self._data.bodies.read(version.body)
        code = scripts.utf8_of(body, version.charset)
        # From disk a script is read in its page's encoding, unless it begins with a BOM.
        declared = (version.charset or code != body) and not code.isascii()
        mark = codecs.BOM_UTF8 if declared and not code.startswith(codecs.BOM_UTF8) else b""
        return mark + (edits.rewritten(code, script, entry.url, gate) if rewrite else code)

    def write_notices(self, folder: Path) -> None:
        if self._enabled:
            self.notices.write(folder)

    def write_shared(self, name_of: Callable[[Entry], str], folder: Path) -> list[Entry]:
        """Bring site/_harvest/ up to date, after a pass. Returns the entries whose bodies proved damaged."""
        self.write_notices(folder)
        if not self.used and not (folder / OWN_FOLDER).exists():
            return []
        from harvest.localize.scripts.shared import SharedFiles

        shared = SharedFiles(self._snapshot, self._config, self.privacy, name_of, self._gets_runtime, folder)
        if self.used:
            shared.write()
        shared.sweep(self.notices.files() if self._enabled else ())
        return shared.damaged

    def _gets_runtime(self, page: Entry) -> bool:
        version = self._snapshot.copy(page) if page.template else None
        links = self._snapshot.links(version) if version else None
        return links is not None and not self.frozen(page) and self.has_runtime(page, links)

    def _blocking(self, page: Entry) -> list[str]:
        rendering = self._snapshot.rendering(page)
        return rendering.blocking if rendering else []

    def _key(self, has_runtime: bool) -> str:
        return self.privacy.key if has_runtime or self.privacy.is_private else ""

    def _script_needs_runtime(self, id: int) -> bool:
        if id not in self._needy:
            found = self._snapshot.destination(self._data.catalog[id])
            version = self._snapshot.copy(found[0]) if found else None
            links = self._snapshot.links(version) if version and version.media_type == media.SCRIPT else None
            self._needy[id] = bool(links and links.scripting and links.scripting.needs_runtime)
        return self._needy[id]
