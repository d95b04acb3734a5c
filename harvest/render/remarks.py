"""What the summary says of pages that scripts build."""

from collections import defaultdict
from collections.abc import Iterator

from harvest import registry
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.data.snapshot import Snapshot
from harvest.localize.scripts.support import ScriptSupport
from harvest.parse.model import EMPTY_SHELL
from harvest.render.browser_session import BrowserSession
from harvest.render.findings import Findings
from harvest.run.phase import Phase
from harvest.wording import count

_NAMED = 3
_FATES = {
    "frozen": "saved as rendered, without scripts, which did not work from disk",
    "flawed": "not quite right from disk",
    "unseen": "not rendered",
}


class Remarks(Phase):
    def __init__(self) -> None:
        self._config = registry.get(Config)
        self._data = registry.get(DataManager)
        self._findings = registry.get(Findings)
        self._browser = registry.get(BrowserSession)

    def remarks(self) -> Iterator[str]:
        support = ScriptSupport(Snapshot(self._data), self._config)
        shells: list[Entry] = []
        fates = defaultdict(list)
        missing: dict[str, None] = {}
        for page in self._data.catalog:
            if (page.rendered or page.template == EMPTY_SHELL) and (stored := self._findings.stored(page)):
                rendering = self._data.rendering(stored[0])
                missing |= dict.fromkeys(rendering.missing if rendering else ())
                if rendering and rendering.remark:
                    fates[rendering.proof].append(f"{page.url} ({rendering.remark})")
                elif (
                    not rendering and page.template == EMPTY_SHELL and support.uses_addresses(page, stored[1])
                ):
                    shells.append(page)
        if shells and self._browser.refusal:
            yield (
                f"{_pages(len(shells))} empty until scripts run, and may lack content: {shells[0].url}. "
                f"A browser would fetch it, but {self._browser.refusal}. "
                f"Then run `harvest refresh {self._data.project.name}`."
            )
        for proof, pages in fates.items():
            more = " and others, which harvest.log names" if pages[1:] else ""
            yield f"{_pages(len(pages))} {_FATES[proof]}: {pages[0]}{more}."
        yield from self._on_missing([url for url in missing if not self._is_saved(url)])

    def _is_saved(self, url: str) -> bool:
        entry = self._findings.known(url)
        return bool(entry and entry.media_type)

    def _on_missing(self, missing: list[str]) -> Iterator[str]:
        if missing:
            more = ", and others, which harvest.log names" if missing[_NAMED:] else ""
            name = self._data.project.name
            yield (
                f"Pages ask for {count(len(missing), 'file')} that the copy lacks: "
                f"{', '.join(missing[:_NAMED])}{more}. "
                f"`harvest why {name} URL` says why, and `harvest record {name}` saves what you visit."
            )


def _pages(count: int) -> str:
    return "1 page is" if count == 1 else f"{count:,} pages are"
