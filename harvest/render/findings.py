"""Adds what scripts ask for to a document's stored links, so that a refresh follows them like any other."""

from harvest import registry
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Version
from harvest.rules.spelling import Spelling


class Findings:
    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._spelling = registry.get(Spelling)
        self._walk = registry.get(Walk)

    def reached(self, entry: Entry) -> bool:
        return self._walk.takes_in(entry)

    def entry(self, url: str) -> Entry:
        return self._data.entry(self._spelling.canonical(url))

    def stored(self, entry: Entry) -> tuple[Version, Links] | None:
        version = self._data.copy(entry)
        links = self._data.links(version) if version else None
        return (version, links) if version and links and links.scripting else None

    def add(
        self, entry: Entry, version: Version, links: Links, found: list[tuple[str, int]], keep: bool
    ) -> None:
        """Store `links` with `found` among them, and follow them. Earlier additions stay only with `keep`."""
        with self._data.lock:
            own = len(links.ids) - links.added
            kept = len(links.ids) if keep else own
            pairs = list(zip(links.ids[:kept], links.kinds[:kept], strict=True))
            known = set(pairs)
            entries = {(self.entry(url).id, kind): url for url, kind in found}
            new = [pair for pair in entries if pair not in known]
            links.ids, links.kinds = [id for id, _ in pairs + new], [kind for _, kind in pairs + new]
            links.written = links.written[:kept] + [entries[pair] for pair in new]
            links.added = len(links.ids) - own
            self._data.put_links(version, links)
            self._walk.follow(entry, version, links)
