"""Has a body hashed, stored and parsed, and gives each of its links a place in the catalog."""

import zlib

import msgspec

from harvest import __version__, registry
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Body, Entry, Links, Version
from harvest.events import Events, FileRead
from harvest.fetch.finders import LinkFinder, add_found, unparsed
from harvest.fetch.parsers import Parsers
from harvest.fetch.service import Done, Job
from harvest.parse import media
from harvest.parse.document import MAX_PARSED_SIZE, Source
from harvest.parse.model import Document
from harvest.rules.spelling import Spelling


class Reader:
    def __init__(self) -> None:
        self._config = registry.get(Config)
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._parsers = registry.get(Parsers)
        self._spelling = registry.get(Spelling)
        self._finders = registry.extensions(LinkFinder)
        self._finders_types = {media_type for finder in self._finders for media_type in finder.media_types}
        finders = [(type(finder).__qualname__, finder.media_types) for finder in self._finders]
        settings = (__version__, self._spelling.settings, self._config.link_attributes, finders)
        self.signature = zlib.crc32(msgspec.msgpack.encode(settings))

    def read(self, entry: Entry, version: Version, content: bytes, known: Body | None, store: bool) -> Done:
        config, refresh = self._config, version.header("refresh")
        source = Source(
            entry.url, version.media_type, version.charset, refresh, config.parser, config.link_attributes
        )
        source.outline = store and self._events.wanted(FileRead)
        done = self._parsers.work_on(Job(content, source, known, store))
        if done.body != known and not done.unparsed and source.media_type in self._finders_types:
            done.document = done.document or unparsed(source)
            for finder in self._finders:
                if source.media_type in finder.media_types:
                    add_found(done.document, finder, source, content)
        return done

    def links(self, document: Document) -> Links:
        ids = self._data.ids(document.urls, self._spelling.canonical, self._spelling.respelled)
        return Links(
            ids,
            document.kinds,
            document.written,
            document.layout,
            document.nofollow,
            document.asks_password,
            self.signature,
            generator=document.meta.get("generator", ""),
            scripting=document.scripting,
            controls={ids[place]: control for place, control in document.controls.items()},
        )

    def stored(self, entry: Entry, version: Version) -> Links | None:
        """The links of a stored body. It is read only if it never was, or under other settings."""
        assert version.body
        has_links = media.holds_links(version.media_type) or version.media_type in self._finders_types
        if not has_links or version.unparsed or version.body.size > MAX_PARSED_SIZE:
            return None
        links = self._data.links(version)
        if links and links.reading == self.signature:
            return links
        document = self.read(entry, version, self._data.bodies.read(version.body), None, store=False).document
        if document is None:
            return links
        new = self.links(document)
        if links and links.added:  # what scripts ask for is not in the body
            added = slice(len(links.ids) - links.added, None)
            urls = [other.url for other in self._data.catalog.many(links.ids[added])]
            new.ids += self._data.ids(urls, self._spelling.canonical, self._spelling.respelled)
            new.kinds += links.kinds[added]
            new.written += links.written[added]
            new.added = links.added
        self._data.put_links(version, new)
        return new
