"""Finds the links in a body, and gives each its place in the catalog."""

import zlib

import msgspec

from harvest import __version__, registry
from harvest.config.schema import Config
from harvest.crawl.finders import LinkFinder, add_found, unparsed
from harvest.crawl.parsers import Parsers
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Version
from harvest.parse import media
from harvest.parse.document import MAX_PARSED_SIZE, Source
from harvest.parse.model import Document
from harvest.rules.spelling import Spelling


class Reader:
    def __init__(self) -> None:
        self._config = registry.get(Config)
        self._data = registry.get(DataManager)
        self._parsers = registry.get(Parsers)
        self._spelling = registry.get(Spelling)
        self._finders = registry.extensions(LinkFinder)
        self._finders_types = {media_type for finder in self._finders for media_type in finder.media_types}
        finders = [(type(finder).__qualname__, finder.media_types) for finder in self._finders]
        settings = (__version__, self._spelling.settings, self._config.link_attributes, finders)
        self._reading = zlib.crc32(msgspec.msgpack.encode(settings))

    def parse(self, entry: Entry, version: Version, content: bytes | None) -> Document | None:
        assert version.body
        if not self._reads(version) or (content is None and version.body.size > MAX_PARSED_SIZE):
            return None
        if content is None:  # a large file that is not text, and that a link finder wants
            content = self._data.bodies.read(version.body)
        config, refresh = self._config, version.header("refresh")
        source = Source(
            entry.url, version.media_type, version.charset, refresh, config.parser, config.link_attributes
        )
        document = (
            self._parsers.parse(content, source) if media.holds_links(source.media_type) else unparsed(source)
        )
        for finder in self._finders:
            if source.media_type in finder.media_types:
                add_found(document, finder, source, content)
        return document

    def store(self, version: Version, document: Document) -> Links:
        """Call it under the data manager's lock."""
        links = self.links(document)
        self._data.put_links(version, links)
        return links

    def links(self, document: Document) -> Links:
        """Call it under the data manager's lock."""
        find, add, canonical = self._data.catalog.find, self._data.catalog.add, self._spelling.canonical
        respelled = "/" if self._spelling.aliases else "="  # a URL without this is canonical as it is
        ids = [((respelled not in url and find(url)) or add(canonical(url))).id for url in document.urls]
        return Links(
            ids,
            document.kinds,
            document.written,
            document.layout,
            document.nofollow,
            document.asks_password,
            self._reading,
            generator=document.meta.get("generator", ""),
            scripting=document.scripting,
        )

    def stored(self, entry: Entry, version: Version) -> Links | None:
        """The links of an earlier download; read again only if the settings that shape them changed."""
        if not self._reads(version):
            return None
        links = self._data.links(version)
        if links and links.reading == self._reading:
            return links
        assert version.body
        document = self.parse(entry, version, self._data.bodies.read(version.body))
        assert document
        with self._data.lock:
            return self.store(version, document)

    def _reads(self, version: Version) -> bool:
        return media.holds_links(version.media_type) or version.media_type in self._finders_types
