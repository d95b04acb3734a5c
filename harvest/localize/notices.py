"""Tells a reader what the copy lacks, where a link or a form would end at the browser's error page."""

import html
import zlib
from codecs import BOM_UTF8
from collections import defaultdict
from datetime import UTC, datetime
from enum import IntEnum
from itertools import chain
from pathlib import Path

import msgspec

from harvest import urls
from harvest.data import files
from harvest.data.catalog import MAX_REDIRECTS
from harvest.data.records import Entry, Links, Outcome
from harvest.data.snapshot import Snapshot
from harvest.localize.addresses import Address, acts
from harvest.localize.names import OWN_FOLDER
from harvest.localize.privacy import Privacy
from harvest.localize.scripts import bundle
from harvest.parse import media
from harvest.parse.model import Kind

SCRIPT = f"{OWN_FOLDER}/notices.js"
SEARCH = f"{OWN_FOLDER}/search"  # the index; the page and the sign that it is there begin so too
_REASONS = f"{OWN_FOLDER}/absent.js"  # runtime/notices.js loads it when it has a notice to give
SEARCHABLE = f"{SEARCH}able.js"

_LEADS_ON = Kind.LINK | Kind.FORM | Kind.REFRESH
_BY_OUTCOME = {
    Outcome.WAITING: "The run ended before it got there.",
    Outcome.GONE: "The site had no such page, or would not give it out.",
    Outcome.FAILED: "It could not be fetched when the copy was made.",
    Outcome.HELD: "The site answered with something else, such as a sign-in or an error page.",
}


class Need(IntEnum):
    """The values are stored."""

    NOTICES = 1
    SEARCH = 2  # too, since the page may have a search box


class Notices:
    """Made anew for each pass over site/."""

    def __init__(self, snapshot: Snapshot, privacy: Privacy) -> None:
        self._snapshot, self._privacy = snapshot, privacy
        self.recorded = False  # it is for the project's own site/
        self.needs: dict[Entry, Need] = {}  # of the pages made in this pass

    def tag(self, page: Entry, name: str, links: Links, found: list[Address], text: bytes) -> bytes:
        """Empty for a page from which a reader cannot leave the copy."""
        if page.media_type != media.HTML:
            return b""
        removed, has_form = removed_on(self._snapshot, page), b"<form" in text or b"<FORM" in text
        leaves = (
            kind & _LEADS_ON
            and not address.target
            and address.reference.lower().startswith(urls.FETCHABLE_SCHEMES)
            for kind, address in zip(links.kinds, found, strict=True)
        )
        if not (removed or has_form or links.scripting or any(leaves)):
            return b""
        has_box = has_form or b"<input" in text or b"<INPUT" in text
        self.needs[page] = Need.SEARCH if has_box else Need.NOTICES
        data = {"url": page.url if has_form or links.scripting else "", "removed": removed}
        data["key"] = self._privacy.key if self._privacy.is_private else ""
        attributes = "".join(f' data-{key}="{html.escape(value)}"' for key, value in data.items() if value)
        return f'<script src="{"../" * name.count("/")}{SCRIPT}"{attributes}></script>'.encode()

    def need(self) -> int:
        """The most that any page needs. In the project's site/, most were made in earlier passes."""
        earlier = (entry.file_needs for entry in self._snapshot.data.catalog if self.recorded and entry.name)
        return max(chain(self.needs.values(), earlier), default=0)

    def files(self) -> tuple[str, ...]:
        """What the names of those that are needed begin with."""
        need = self.need()
        return (SCRIPT, _REASONS, SEARCH) if need == Need.SEARCH else (SCRIPT, _REASONS) if need else ()

    def write(self, folder: Path) -> None:
        if not (need := self.need()):
            return
        if need == Need.SEARCH:
            files.write_if_changed(
                folder / SEARCHABLE, b"// A page can tell by this that search.html is here.\n"
            )
        reasons: dict[str, list[int]] = defaultdict(list)
        for entry in self._snapshot.data.catalog:
            if entry.offered & _LEADS_ON and not self._snapshot.has_copy(entry) and (why := self._why(entry)):
                reasons[why].append(zlib.crc32(entry.url.encode()))  # an address may hold a secret
        data, number = self._snapshot.data, self._snapshot.run
        run = next((run for run in data.runs() if run.number == number), None) if number else data.last_run()
        listed = sorted((why, sorted(sums)) for why, sums in reasons.items())  # whatever the crawl's order
        absent = {"date": _day(run.started) if run else "", "reasons": listed}
        files.write_if_changed(folder / SCRIPT, BOM_UTF8 + bundle.script("notices.js"))
        gate = self._privacy.gate() if self._privacy.is_private else b""
        code = b"%bself.__harvestAbsent = %b;\n" % (gate, msgspec.json.encode(absent))
        files.write_if_changed(folder / _REASONS, BOM_UTF8 + code)

    def _why(self, entry: Entry) -> str:
        for _ in range(MAX_REDIRECTS):
            if not entry.redirect or acts(entry):
                break
            entry = self._snapshot.data.catalog[entry.redirect[0]]
        if entry.outcome == Outcome.SKIPPED and entry.verdict:
            return f"It was left out: {entry.verdict.reason.removesuffix('.')}."
        return _BY_OUTCOME.get(entry.outcome, "")


def removed_on(snapshot: Snapshot, page: Entry) -> str:
    """The day of the run that found it gone from the site, if one did."""
    run = snapshot.run
    if run is None and page.outcome != Outcome.GONE:
        return ""
    answers = [v for v in snapshot.data.versions(page) if not v.held and (run is None or v.run <= run)]
    return _day(answers[-1].time) if answers and not (answers[-1].body or answers[-1].redirect) else ""


def _day(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).date().isoformat()
