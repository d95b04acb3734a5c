"""Asks the site for files that may not exist. A miss is no dead link."""

from harvest import registry
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.data.snapshot import Snapshot
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.render.findings import Findings
from harvest.rules.scope import Scope
from harvest.run.crawler import Crawler


class Trials:
    def __init__(self) -> None:
        self._crawler = registry.get(Crawler)
        self._findings = registry.get(Findings)
        self._scope = registry.get(Scope)
        self._snapshot = Snapshot(registry.get(DataManager))
        self._tried: set[int] = set()

    def is_open(self, url: str) -> bool:
        """Whether it takes a request to know. Other hosts are never asked."""
        entry = self._findings.known(url)
        decided = entry and (entry.id in self._tried or self._findings.reached(entry) or entry.offered)
        return not decided and self._scope.on_site(url)

    def exists(self, url: str) -> bool:
        entry = self._findings.known(url)
        found = self._snapshot.destination(entry) if entry else None
        return found is not None and not media.is_page(found[0].media_type)

    def ask(self, candidates: list[str], page: Entry) -> list[str]:
        """Those that exist. All are asked for at once."""
        for url in filter(self.is_open, candidates):
            self._tried.add(self._crawler.offer(url, Kind.GUESS, page).id)
        self._crawler.drain()
        return list(filter(self.exists, candidates))
