"""Keeps the index level with the mirror, by reading only the files that changed."""

import hashlib
import math
import shutil
from collections.abc import Callable, Iterator

import filelock
import msgspec

from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.errors import DamagedBodyError
from harvest.localize.addresses import quoted
from harvest.parse.document import MAX_PARSED_SIZE
from harvest.parse.media import HTML, is_text
from harvest.search.extractors import Extractors
from harvest.search.pieces import DamagedIndexError, Document, Manifest, Pieces, Segment
from harvest.search.segment import FULL, SegmentWriter
from harvest.search.words import tidy
from harvest.wording import readable, size

_MOST_SMALL_SEGMENTS = 6
_SMALL = 10  # pieces of words
_LARGEST = 4 * MAX_PARSED_SIZE  # a file is read into memory
_LONGEST_TITLE = 300

Pending = list[tuple[int, Entry]]


class Index:
    def __init__(
        self,
        data: DataManager,
        extractors: Extractors,
        warn: Callable[[str], object],
        progress: Callable[[int, int], object],
    ) -> None:
        """`progress` hears how many files are done, and how many there are to do."""
        self._data, self._extractors, self._warn, self._progress = data, extractors, warn, progress
        self._pieces = Pieces(data.project)

    def update(self) -> None:
        old = self._pieces.manifest()
        if self._compare(old) != (old, []):  # else a project on a read-only disk could not be searched
            with self._lock():
                self._write(*self._compare(self._pieces.manifest()))

    def update_if_quick(self, most: int) -> None:
        """If there are more than `most` bytes of text to read, only note that the index is behind."""
        with self._lock().acquire(timeout=0):
            manifest = self._pieces.manifest()
            if (manifest.segments or self._is_light(self._entries(), most)) and most:
                kept, pending = self._compare(manifest)
                if self._is_light((entry for _, entry in pending), most):
                    self._write(kept, pending)
                    return
            manifest.behind = True
            self._write(manifest, [])

    def discard(self) -> None:
        with self._lock():
            self._write(Manifest(), [])

    def _lock(self) -> filelock.BaseFileLock:
        return filelock.FileLock(self._pieces.folder.with_suffix(".lock"))

    @staticmethod
    def _is_light(entries: Iterator[Entry], most: float) -> bool:
        for entry in entries:
            most -= entry.size + 500 if is_text(entry.media_type) else math.inf
            if most < 0:
                return False
        return True

    def _entries(self) -> Iterator[Entry]:
        return (entry for entry in self._data.catalog if entry.media_type in self._extractors)

    def _compare(self, manifest: Manifest) -> tuple[Manifest, Pending]:
        """What can stay of `manifest`, and what it lacks."""
        # `d/` and `d/index.html` may share a file, which is one result.
        by_file = {entry.name or entry.url: entry for entry in self._entries()}
        wanted = {self._key(entry): entry for entry in by_file.values()}
        crowded = sum(len(each.first_words) < _SMALL for each in manifest.segments) > _MOST_SMALL_SEGMENTS
        kept = []
        for segment in manifest.segments:
            try:
                keys = self._pieces.read(f"{segment.name}/keys", list[int])
            except DamagedIndexError:
                continue
            once_dead = set(segment.dead)
            dead = [number for number, key in enumerate(keys) if key not in wanted or number in once_dead]
            if 2 * len(dead) <= len(keys) and not (crowded and len(segment.first_words) < _SMALL):
                kept.append(msgspec.structs.replace(segment, dead=dead))
                for number in set(range(len(keys))).difference(dead):
                    del wanted[keys[number]]
        return Manifest(segments=kept, behind=False), sorted(wanted.items(), key=lambda item: item[1].url)

    def _key(self, entry: Entry) -> int:
        extractor = type(self._extractors[entry.media_type]).__qualname__
        file = entry.name if entry.written else ""
        inputs = f"{entry.id} {entry.changed} {entry.size} {entry.rendered} {file} {extractor}"
        return int.from_bytes(hashlib.sha256(inputs.encode()).digest()[:6])

    def _write(self, manifest: Manifest, pending: Pending) -> None:
        manifest.segments += self._segments(pending)
        self._pieces.write("manifest", msgspec.json.encode(manifest))
        used = {segment.name for segment in manifest.segments}
        for folder in self._pieces.folder.iterdir():
            if folder.is_dir() and folder.name not in used:
                shutil.rmtree(folder, ignore_errors=True)

    def _segments(self, pending: Pending) -> Iterator[Segment]:
        writer = SegmentWriter(self._pieces)
        for done, (key, entry) in enumerate(pending, 1):
            try:
                text = self._text(entry)
            except Exception as error:  # a file from the web, in the hands of a library or a plugin
                self._warn(f"cannot read the text of {entry.url}: {error}")
                # A damaged body may be fetched again, so it gets a key that will not be wanted.
                text, key = "", 0 if isinstance(error, DamagedBodyError) else key
            writer.add(key, self._document(entry, text))
            self._progress(done, len(pending))
            if writer.size > FULL or done == len(pending):
                yield writer.finish()
                writer = SegmentWriter(self._pieces)

    def _document(self, entry: Entry, text: str) -> Document:
        version = self._data.copy(entry)
        title = (version and version.title) or readable(entry.url).rstrip("/").rpartition("/")[2]
        text = tidy(text).encode(errors="replace").decode()  # a PDF can give half a surrogate pair
        file = entry.name if entry.written else ""
        return Document(
            entry.url,
            file,
            f"site/{quoted(file)}" if file else entry.url,
            tidy(title[:_LONGEST_TITLE]),
            entry.media_type,
            text,
        )

    def _text(self, entry: Entry) -> str:
        version = self._data.copy(entry)
        if not version or not version.body:
            return ""
        if entry.size > _LARGEST:
            raise ValueError(f"it is larger than {size(_LARGEST)}")
        links = self._data.links(version) if entry.rendered else None
        if links and links.rendering and links.rendering.frozen:
            return self._extractors[HTML].extract(links.rendering.frozen.content, HTML, "utf-8")
        content = self._data.bodies.read(version.body)
        return self._extractors[entry.media_type].extract(content, entry.media_type, version.charset)
