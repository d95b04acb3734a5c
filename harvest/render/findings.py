"""Adds what scripts ask for to a document's stored links, so that a refresh follows them like any other."""

from collections.abc import Iterator

from harvest import registry
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry, Links, Version
from harvest.errors import DamagedBodyError
from harvest.parse import media
from harvest.parse.document import MAX_PARSED_SIZE
from harvest.rules.spelling import Spelling

_MOST_ANCESTORS = 100


class Findings:
    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._spelling = registry.get(Spelling)
        self._walk = registry.get(Walk)

    def reached(self, entry: Entry) -> bool:
        return self._walk.takes_in(entry)

    def entry(self, url: str) -> Entry:
        return self._data.entry(self._spelling.canonical(url))

    def known(self, url: str) -> Entry | None:
        return self._data.catalog.find(self._spelling.canonical(url))

    def stored(self, entry: Entry) -> tuple[Version, Links] | None:
        """Of a script, or of a page that has any."""
        version = self._data.copy(entry)
        links = self._data.links(version) if version else None
        return (version, links) if version and links and links.scripting else None

    def content(self, entry: Entry) -> bytes:
        """Empty if there is none to read. A damaged body is fetched again when site/ is written."""
        version = self._data.copy(entry)
        if version is None or version.body is None or version.body.size > MAX_PARSED_SIZE:
            return b""
        try:
            return self._data.bodies.read(version.body)
        except DamagedBodyError:
            return b""

    def ancestors(self, entry: Entry) -> Iterator[Entry]:
        """From `entry` itself to the page that first led to it."""
        for _ in range(_MOST_ANCESTORS):
            yield entry
            if entry.media_type == media.HTML or entry.parent == NOWHERE:
                return
            entry = self._data.catalog[entry.parent]

    def page_of(self, entry: Entry) -> Entry:
        return list(self.ancestors(entry))[-1]

    def attach(self, page: Entry, found: list[tuple[str, int]]) -> None:
        """Add to what `page` needs. It need have neither scripts nor links."""
        version = self._data.copy(page) if found else None
        if version and (links := self._data.links(version)):
            return self.add(page, version, links, found, keep=True)
        for url, kind in found:
            self._walk.offer(self.entry(url), kind, page)
        return None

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
