"""Follows the references in a script file that only a page gives meaning to. It needs no browser."""

from harvest import registry, urls
from harvest.crawl.crawler import Phase
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry
from harvest.errors import DamagedBodyError
from harvest.parse import layout, media, scripts, scripts_page
from harvest.parse.model import Kind
from harvest.parse.text import utf8_form
from harvest.render.findings import Findings

_MOST_ANCESTORS = 100


class Follower(Phase):
    """`fetch("a.json")` is relative to the page, and `import "a"` depends on the page's import map.

    A script that many pages share is read as on the page where it was first found.
    """

    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._findings = registry.get(Findings)
        self._done: set[int] = set()

    def advance(self) -> bool:
        waiting = [
            entry
            for entry in self._data.catalog
            if entry.media_type == media.SCRIPT
            and entry.id not in self._done
            and self._findings.reached(entry)
        ]
        self._done.update(entry.id for entry in waiting)
        return sum(map(self._follow, waiting)) > 0

    def _follow(self, entry: Entry) -> bool:
        stored = self._findings.stored(entry)
        if not stored or not stored[1].scripting:
            return False
        references = list(filter(scripts.needs_page, scripts.unpack(stored[1].scripting.analysis).references))
        if not references or not (setting := self._setting(entry)):
            return False
        base, import_map = setting
        texts = [(scripts.through_map(reference, import_map), reference.kind) for reference in references]
        found = [(url, kind.value) for text, kind in texts if text and (url := urls.resolve(base, text))]
        self._findings.add(
            entry, *stored, [pair for pair in found if pair[0].startswith(urls.WEB_SCHEMES)], keep=False
        )
        return True

    def _setting(self, script: Entry) -> tuple[str, dict[str, str]] | None:
        """The base URL and import map of the page or worker that runs `script`."""
        entry, worker = script, None
        for _ in range(_MOST_ANCESTORS):
            if entry.media_type == media.HTML:
                return (worker.url, {}) if worker else self._of_page(entry)
            if entry.accepted & Kind.WORKER:
                worker = entry
            if entry.parent == NOWHERE:
                break
            entry = self._data.catalog[entry.parent]
        return None

    def _of_page(self, page: Entry) -> tuple[str, dict[str, str]] | None:
        stored = self._findings.stored(page)
        if not stored or not stored[0].body:
            return None
        plan = layout.unpack(stored[1].layout)
        try:
            content = utf8_form(self._data.bodies.read(stored[0].body), plan.encoding)
        except DamagedBodyError:
            return None  # it is fetched again when site/ is written
        return plan.base, scripts_page.import_map(content, plan.layout.scripts)
