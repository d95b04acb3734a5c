"""What the summary says of pages that scripts build."""

from collections import defaultdict
from collections.abc import Iterator

from harvest import registry
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.data.snapshot import Snapshot
from harvest.localize.scripts.support import ScriptSupport
from harvest.parse.model import EMPTY_SHELL
from harvest.render.findings import Findings
from harvest.render.station import Station
from harvest.run.phase import Phase

_FATES = {
    "frozen": "saved as rendered, without scripts, which did not work from disk",
    "flawed": "not quite right from disk",
    "unseen": "not rendered",
}


class Remarks(Phase):
    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._findings = registry.get(Findings)
        self._station = registry.get(Station)

    def remarks(self) -> Iterator[str]:
        support = ScriptSupport(Snapshot(self._data))
        shells: list[Entry] = []
        fates = defaultdict(list)
        for page in self._data.catalog:
            if (page.rendered or page.template == EMPTY_SHELL) and (stored := self._findings.stored(page)):
                rendering = self._data.rendering(stored[0])
                if rendering and rendering.remark:
                    fates[rendering.proof].append(f"{page.url} ({rendering.remark})")
                elif not rendering and page.template == EMPTY_SHELL and support.has_runtime(page, stored[1]):
                    shells.append(page)
        if shells and self._station.refusal:
            yield (
                f"{_pages(len(shells))} empty until scripts run, and may lack content: {shells[0].url}. "
                f"A browser would fetch it, but {self._station.refusal}. "
                f"Then run `harvest refresh {self._data.project.name}`."
            )
        for proof, pages in fates.items():
            more = " and others, which harvest.log names" if pages[1:] else ""
            yield f"{_pages(len(pages))} {_FATES[proof]}: {pages[0]}{more}."


def _pages(count: int) -> str:
    return "1 page is" if count == 1 else f"{count:,} pages are"
