"""Keeps the index level with the mirror, by reading only the files that changed."""

import threading
import zlib
from array import array
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from itertools import chain
from pathlib import Path

import filelock

from harvest.data.records import Body, Entry, Outcome
from harvest.data.snapshot import Snapshot
from harvest.errors import DamagedBodyError
from harvest.localize import notices
from harvest.localize.privacy import Privacy
from harvest.parse import media
from harvest.parse.model import Outline
from harvest.search.batch import Batch, Item, read_body
from harvest.search.builder import Builder
from harvest.search.extractors import READERS, Extractors, as_prose, signature
from harvest.search.pieces import FOLDER, Manifest, Pieces, Row, Segment

# Bytes of files in a segment.
LEAST_BATCH, _MOST_BATCH = 1_500_000, 40_000_000
_MOST_TEXT = 6_000_000  # in a segment, which takes eight times that much memory to build
_FOR_EACH_FILE = 2000
_MOST_SMALL_SEGMENTS = 6
_SECONDS_BETWEEN_LOOKS = 0.1

Progress = Callable[[int, int], object]
NameOf = Callable[[Entry], str]


def _written_name(entry: Entry) -> str:
    return entry.name if entry.written else ""


class Index:
    """Any thread may `add`, as files arrive. `update` does the rest."""

    def __init__(
        self, snapshot: Snapshot, extractors: Extractors, privacy: Privacy, folder: Path | None = None
    ) -> None:
        self._snapshot, self._data, self._extractors = snapshot, snapshot.data, extractors
        self._privacy = privacy
        self.pieces = Pieces(folder or self._data.project.folder / FOLDER, self._privacy.gate)
        self._builder = Builder(self.pieces.folder, self._data.project.bodies, privacy.key)
        self._lock = filelock.FileLock(self.pieces.folder.with_suffix(".lock"), thread_local=False)
        self._adding = threading.Lock()
        self._batch = Batch(self.pieces.folder)
        self._total = 0
        self._building: list[tuple[Future[Segment | None], Batch]] = []
        self._added = array("q")  # keys
        self.to_come = 0  # files, as far as the caller knows

    def acquire(self, timeout: float = -1) -> None:
        """Be the index's only writer, and mark it as behind until `update` has run."""
        self._lock.acquire(timeout=timeout)
        manifest = self.pieces.manifest()
        manifest.behind = True
        self.pieces.commit(manifest)

    def close(self) -> None:
        """Keeps the segments that are finished."""
        self._builder.close()
        for batch in (self._batch, *(batch for _, batch in self._building)):
            batch.close()
        try:
            if self._building:
                wanted = self._wanted(_written_name)
                self._commit(self._kept(wanted), wanted, _written_name, behind=True)
        finally:
            self._lock.release(force=True)

    def add(self, entry: Entry, outline: Outline | None = None) -> None:
        """`outline` is that of its body, if the caller has it."""
        if self._is_readable(entry) and (item := self._item(entry, outline)):
            with self._adding:
                self._batch.add(item)
                self._added.append(item.key)
                if self._batch.size > self._full_batch() or self._batch.text_size > _MOST_TEXT:
                    self._submit()

    def flush(self) -> None:
        """Few files are still to come, so the child need not wait for a full batch."""
        with self._adding:
            if self._total and self._batch.size > LEAST_BATCH // 10:
                self._submit()

    def update(self, progress: Progress, name_of: NameOf = _written_name) -> list[str]:
        """Returns the files that newly proved unreadable, each with its reason.

        `progress` hears how many files are done, and how many there are to do. It may raise, to stop.
        """
        wanted = self._wanted(name_of)
        kept = self._kept(wanted)
        lacking = self._lacking(wanted, kept)
        for done, entry in enumerate(lacking, 1):
            self.to_come = len(lacking) - done
            self.add(entry)
            progress(0, 0)
        citations = self._citations() if self._added else None  # while the child is still at work
        self._finish(progress)
        self._builder.dismiss_child()
        fresh = self._built()
        self._commit(kept, wanted, name_of, behind=False, citations=citations)
        return [text for segment in fresh for key, text in segment.unreadable.items() if abs(key) in wanted]

    def publish(self) -> None:
        """Give site/ the same index, if its pages can lead to a search."""
        site = self._data.project.site
        if (site / notices.SEARCHABLE).exists():
            self.pieces.copy_to(site / notices.SEARCH)

    def _is_readable(self, entry: Entry) -> bool:
        return entry.media_type in READERS or entry.media_type in self._extractors

    def _wanted(self, name_of: NameOf) -> dict[int, Entry]:
        """By key. `d/` and `d/index.html` may share a file, which is one result."""

        def yields_to_twin(entry: Entry) -> bool:
            twin = self._data.catalog.twin(entry)
            return bool(twin and twin.id > entry.id and name_of(entry) and name_of(twin) == name_of(entry))

        readable = filter(self._is_readable, self._data.catalog)
        return {self._key(e): e for e in readable if self._snapshot.has_copy(e) and not yields_to_twin(e)}

    def _lacking(self, wanted: dict[int, Entry], kept: list[Segment]) -> list[Entry]:
        lacking = dict(wanted)
        for key in chain(self._added, *(segment.keys for segment in kept)):
            lacking.pop(key, None)
        return sorted(lacking.values(), key=lambda entry: entry.url)

    def _key(self, entry: Entry) -> int:
        extractor = type(self._extractors.get(entry.media_type)).__qualname__
        # The last version may become the copy, or cease to be, with no change but to the outcome.
        is_saved = entry.outcome == Outcome.SAVED
        inputs = f"{entry.changed} {is_saved} {entry.size} {extractor}".encode() + self._shown(entry)
        return entry.id << 32 | zlib.crc32(inputs)

    def _shown(self, entry: Entry) -> bytes:
        rendering = self._snapshot.rendering(entry)
        return rendering.markup if rendering else b""

    def _kept(self, wanted: dict[int, Entry]) -> list[Segment]:
        """The others' documents are indexed again. The text of a pruned page must not stay behind."""
        segments, catalog = self.pieces.manifest().segments, self._data.catalog
        crowded = sum(segment.size < LEAST_BATCH for segment in segments) > _MOST_SMALL_SEGMENTS
        return [
            segment
            for segment in segments
            if 2 * sum(key in wanted for key in segment.keys) >= len(segment.keys)
            and not (crowded and segment.size < LEAST_BATCH)
            and all(key in wanted or catalog[abs(key) >> 32].media_type for key in segment.keys)
        ]

    def _item(self, entry: Entry, outline: Outline | None) -> Item | None:
        version = self._snapshot.copy(entry)
        if not version or not version.body:
            return None
        source: Outline | bytes | Body | str = version.body
        key, shown = self._key(entry), self._shown(entry)
        if extractor := self._extractors.get(version.media_type):  # it may not pass to another process
            try:
                content = shown or read_body(version.body, self._data.bodies)
                charset = "utf-8" if shown else version.charset
                source = as_prose(extractor.extract(content, version.media_type, charset))
            except DamagedBodyError:
                pass  # the builder meets that too, and knows what follows from it
            except Exception as error:
                source = str(error)
        elif shown:
            source = shown
        elif outline:
            source = outline
        url = self._privacy.blanked(entry.url.encode()).decode() if "?" in entry.url else entry.url
        size = version.body.size + _FOR_EACH_FILE
        return Item(key, url, version.title, version.media_type, version.charset, size, source)

    def _full_batch(self) -> int:
        """Each segment slows a query, but a large one leaves much to do if the crawl ends soon after."""
        expected = self.to_come * (self._total + self._batch.size) // len(self._added)
        return min(_MOST_BATCH, max(LEAST_BATCH, self._total // 4, expected // 2))

    def _submit(self) -> None:
        batch = self._take_batch()
        self._total += batch.size
        self._building.append((self._builder.submit(batch), batch))

    def _take_batch(self) -> Batch:
        batch, self._batch = self._batch, Batch(self.pieces.folder)
        return batch

    def _finish(self, progress: Progress) -> None:
        """The child works from the front of the queue, and this process from the back."""
        if self._batch:
            self._building.append((Future(), self._take_batch()))
        for place, (future, batch) in reversed(list(enumerate(self._building))):
            while not future.cancel() and not wait([future], _SECONDS_BETWEEN_LOOKS).done:
                self._report(progress)
            self._report(progress)
            if future.cancelled() or not future.result():
                built: Future[Segment | None] = Future()
                built.set_result(self._builder.build(batch, lambda: self._report(progress)))
                self._building[place] = built, batch

    def _report(self, progress: Progress) -> None:
        progress(sum(len(segment.keys) for segment in self._built()), len(self._added))

    def _built(self) -> list[Segment]:
        done = (future for future, _ in self._building if future.done() and not future.cancelled())
        return [segment for future in done if (segment := future.result())]

    def _commit(
        self,
        kept: list[Segment],
        wanted: dict[int, Entry],
        name_of: NameOf,
        behind: bool,
        citations: Counter[int] | None = None,
    ) -> None:
        fresh, old = self._built(), self.pieces.manifest()
        self._building, self._added = [], array("q")
        types = sorted({entry.media_type for entry in wanted.values()})
        citations = _former_citations(old) if citations is None else citations
        unlisted = dict(wanted)
        for segment in (*kept, *fresh):
            segment.rows = []
            for key in segment.keys:
                entry = unlisted.pop(key, None)
                if entry is None:
                    segment.rows.append(None)
                else:
                    gone = bool(notices.removed_on(self._snapshot, entry))
                    kind = types.index(entry.media_type)
                    segment.rows.append(Row(name_of(entry), kind, citations[entry.id], gone))
            segment.unreadable = {key: why for key, why in segment.unreadable.items() if abs(key) in wanted}
        segments = [segment for segment in (*kept, *fresh) if any(segment.rows)]
        names = list(map(media.names_of, types))
        self.pieces.commit(Manifest(segments, names, signature(self._extractors), behind))

    def _citations(self) -> Counter[int]:
        """By entry, the number of pages that link to it."""
        citations: Counter[int] = Counter()
        for entry, version in self._snapshot.copies():
            if media.is_page(entry.media_type) and (links := self._data.links(version)):
                citations.update(set(links.ids))
        for entry in self._data.catalog:
            if entry.redirect and (found := self._snapshot.destination(entry)):
                citations[found[0].id] += citations.pop(entry.id, 0)
        return citations


def _former_citations(manifest: Manifest) -> Counter[int]:
    pairs = (pair for segment in manifest.segments for pair in zip(segment.keys, segment.rows, strict=True))
    return Counter({key >> 32: row.cited for key, row in pairs if row})
