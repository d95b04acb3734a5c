"""Finds the links in a body, and gives each its place in the catalog."""

import zlib

import msgspec

from harvest import __version__, registry
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Version
from harvest.parse import media
from harvest.parse.document import Source, parse
from harvest.parse.model import Document
from harvest.rules.spelling import Spelling


class Reader:
    def __init__(self) -> None:
        self._config = registry.get(Config)
        self._data = registry.get(DataManager)
        self._spelling = registry.get(Spelling)
        self._reading = zlib.crc32(msgspec.msgpack.encode((__version__, self._spelling.settings)))

    def parse(self, entry: Entry, version: Version, content: bytes | None) -> Document | None:
        if content is None or not media.holds_links(version.media_type):
            return None
        refresh = version.header("refresh")
        return parse(
            content, Source(entry.url, version.media_type, version.charset, refresh, self._config.parser)
        )

    def store(self, version: Version, document: Document) -> Links:
        """Call it under the data manager's lock."""
        find, add, canonical = self._data.catalog.find, self._data.catalog.add, self._spelling.canonical
        ids = [(("=" not in url and find(url)) or add(canonical(url))).id for url in document.urls]
        links = Links(
            ids,
            document.kinds,
            document.written,
            document.layout,
            document.nofollow,
            document.asks_password,
            self._reading,
        )
        self._data.put_links(version, links)
        return links

    def stored(self, entry: Entry, version: Version) -> Links | None:
        """The links of an earlier download; read again only if the settings that shape them changed."""
        if not media.holds_links(version.media_type):
            return None
        links = self._data.links(version)
        if links and links.reading == self._reading:
            return links
        assert version.body
        document = self.parse(entry, version, self._data.bodies.read(version.body))
        assert document
        with self._data.lock:
            return self.store(version, document)
