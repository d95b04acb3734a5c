"""Follows the references in a script file that only a page gives meaning to. It needs no browser."""

from harvest import registry, urls
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.parse import layout, media, scripts, scripts_page
from harvest.parse.model import Kind
from harvest.parse.text import utf8_form
from harvest.render.findings import Findings
from harvest.rules.scope import Scope
from harvest.run.phase import Phase


class Follower(Phase):
    """`fetch("a.json")` is relative to the page, and `import "a"` depends on the page's import map.

    A script that many pages share is read as on the page where it was first found.
    """

    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._findings = registry.get(Findings)
        self._scope = registry.get(Scope)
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
        page, worker = self._users(entry) if references else (None, None)
        setting = (worker.url, {}) if worker else self._of_page(page) if page else None
        if not setting:
            return False
        base, import_map = setting
        found = []
        for reference in references:
            text = scripts.through_map(reference, import_map)
            url = urls.resolve(base, text) if text else None
            if url and url.startswith(urls.WEB_SCHEMES):
                found.append((url, reference.kind.value))
        # Links are not followed out of a script, but the site's own scripts speak for its pages.
        links = [pair for pair in found if pair[1] == Kind.LINK and self._scope.on_site(entry.url)]
        if page and links and (of_page := self._findings.stored(page)):
            self._findings.add(page, *of_page, links, keep=True)
        self._findings.add(entry, *stored, [pair for pair in found if pair[1] != Kind.LINK], keep=False)
        return True

    def _users(self, script: Entry) -> tuple[Entry | None, Entry | None]:
        """The page that runs `script`, and the worker that it runs it in, if any."""
        *between, last = self._findings.ancestors(script)
        workers = [entry for entry in between if entry.accepted & Kind.WORKER]
        return (last, workers[-1] if workers else None) if last.media_type == media.HTML else (None, None)

    def _of_page(self, page: Entry) -> tuple[str, dict[str, str]] | None:
        stored = self._findings.stored(page)
        if not stored:
            return None
        plan = layout.unpack(stored[1].layout)
        content = utf8_form(self._findings.content(page), plan.encoding)
        return plan.base, scripts_page.import_map(content, plan.layout.scripts)
