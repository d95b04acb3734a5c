"""What the judge of replies may ask of the store."""

import threading
from collections import Counter
from contextlib import suppress

from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Version
from harvest.errors import DamagedBodyError
from harvest.parse import media
from harvest.parse.document import MAX_PARSED_SIZE
from harvest.parse.profile import Profile, profile
from harvest.parse.text import visible_text

_SAMPLE = 15
_START = 4096  # bytes


class StoredEvidence:
    def __init__(self, data: DataManager) -> None:
        self._data = data
        self._sampling = threading.Lock()
        self._common: frozenset[str] | None = None

    def profile(self, version: Version, links: Links | None = None, content: bytes | None = None) -> Profile:
        """`links` and `content` are for a version that is not stored yet."""
        links = links or (self._data.links(version) if version.serial else None)
        targets = [entry.url for entry in self._data.catalog.many(links.ids)] if links else []
        references = zip(targets, links.kinds if links else (), strict=True)
        return profile(version.title, self.text(version, content), references)

    def text(self, version: Version, content: bytes | None = None) -> str:
        """Empty for what is no text, or is damaged."""
        if version.body and version.body.packed and version.body.size <= MAX_PARSED_SIZE:
            with suppress(DamagedBodyError):
                content = self._data.bodies.read(version.body) if content is None else content
                return visible_text(content, version.media_type, version.charset)
        return ""

    def start(self, version: Version, content: bytes | None = None) -> bytes | None:
        """A body's first bytes. None if it is damaged."""
        if content is not None:
            return content[:_START]
        if version.body:
            with suppress(DamagedBodyError), self._data.bodies.open(version.body) as stream:
                return stream.read(_START)
        return None

    def common_words(self) -> frozenset[str]:
        """From a sample of the pages as they were before this run."""
        with self._sampling:
            if self._common is None:
                pages = [entry for entry in self._data.catalog if media.is_page(entry.media_type)]
                copies = (self._data.copy(page, self._data.run - 1) for page in _spread(pages))
                sample = {copy.fingerprint: self.profile(copy).words for copy in copies if copy}
                counts = Counter(word for words in sample.values() for word in words)
                self._common = frozenset(word for word, n in counts.items() if n >= max(2, len(sample) / 2))
            return self._common


def _spread(pages: list[Entry]) -> list[Entry]:
    return pages[:: max(1, len(pages) // _SAMPLE)]
