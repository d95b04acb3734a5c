"""The index on disk. Each piece is a script, since that is all that a page opened from disk can load.

    manifest.js             the segments, and the file of each document; an update lands whole with it
    SEGMENT/words.js        the sorted words with their stems, and the gaps between words
    SEGMENT/places-N.js     for a stretch of those, where each occurs
    SEGMENT/texts-N.js      some documents, for titles and snippets

A segment is never changed. A changed file loses its row in the old one, and goes into a new one.
"""

import base64
import hashlib
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harvest.data import files
from harvest.errors import ProjectError

FOLDER = ".harvest/search"
FORMAT = 3  # raise it when words or pieces change, and the index is made again


class DamagedIndexError(ProjectError):
    pass


class Row(Struct, array_like=True, gc=False):
    """What may change about a document while its text stays the same."""

    file: str  # relative to site/; empty if it has none
    type: int  # an index into `Manifest.types`
    cited: int  # by so many pages
    removed: bool  # from the site


class Segment(Struct):
    name: str  # cannot be guessed, so only a page that may read the manifest can read the segment
    size: int = 0  # of its files
    keys: list[int] = []  # what each document was made from
    rows: list[Row | None] = []
    unreadable: dict[int, str] = {}  # by key: the URL and the reason


class Manifest(Struct):
    segments: list[Segment] = []
    types: list[list[str]] = []  # the names of each: its media type, that type's first half, its extensions
    extractors: str = ""  # those that were in use
    behind: bool = True  # the mirror has changed since
    format: int = FORMAT


def pack(name: str, value: object) -> bytes:
    # Numbers hardly repeat, so looking for repeats among them is wasted.
    strategy = zlib.Z_HUFFMAN_ONLY if name.startswith("places") else zlib.Z_DEFAULT_STRATEGY
    packer = zlib.compressobj(1, strategy=strategy)
    return packer.compress(msgspec.json.encode(value)) + packer.flush()


class Pieces:
    def __init__(self, folder: Path, gate: Callable[[], bytes] = bytes) -> None:
        """`gate` gives a statement that keeps other local pages from the manifest."""
        self.folder, self._gate = folder, gate

    def write(self, name: str, value: object) -> None:
        self._put(name, pack(name, value))

    def write_segment(self, packed: dict[str, bytes], secret: str) -> str:
        """Returns its name, which is the same for the same text, and cannot be guessed without `secret`."""
        digest = hashlib.blake2b(digest_size=8, key=secret.encode()[:64])
        for content in packed.values():
            digest.update(content)
        for name, content in packed.items():
            self._put(f"{digest.hexdigest()}/{name}", content)
        return digest.hexdigest()

    def read(self, name: str) -> bytes:
        """JSON."""
        try:
            return zlib.decompress(
                base64.b64decode((self.folder / f"{name}.js").read_bytes().split(b'"')[-2])
            )
        except (FileNotFoundError, IndexError, ValueError, zlib.error) as error:
            raise DamagedIndexError(f"the search index in {self.folder} is damaged") from error

    def manifest(self) -> Manifest:
        """An empty one, where there is none that can be used."""
        try:
            manifest = msgspec.json.decode(self.read("manifest"), type=Manifest)
        except DamagedIndexError, msgspec.DecodeError:
            return Manifest()
        return manifest if manifest.format == FORMAT else Manifest()

    def commit(self, manifest: Manifest) -> None:
        """Write `manifest`, and delete the segments that it does not name."""
        if manifest != self.manifest() or not manifest.segments:
            self.write("manifest", manifest)
        self._keep_only(manifest)

    def copy_to(self, folder: Path) -> None:
        """The pieces are not stored twice, where the file system allows."""
        manifest, copy = self.manifest(), Pieces(folder, self._gate)
        for segment in manifest.segments:
            for path in (self.folder / segment.name).glob("*.js"):
                target = folder / segment.name / path.name
                if not target.exists() or target.stat().st_size != path.stat().st_size:
                    with files.replacing(target) as draft:
                        files.copy(path, draft)
        # Keys serve only updates, and tell in which order the crawl met the files.
        bare = [
            replace(s, keys=[], unreadable=dict(enumerate(s.unreadable.values()))) for s in manifest.segments
        ]
        copy.commit(replace(manifest, segments=bare))

    def _put(self, name: str, packed: bytes) -> None:
        gate, text = self._gate() if name == "manifest" else b"", base64.b64encode(packed)
        files.write(self.folder / f"{name}.js", b'%bpiece("%b", "%b");\n' % (gate, name.encode(), text))

    def _keep_only(self, manifest: Manifest) -> None:
        used = {segment.name for segment in manifest.segments}
        for folder in self._segments():
            if folder.name not in used:
                for path in folder.iterdir():
                    files.remove(path)
                os.rmdir(folder)

    def _segments(self) -> Iterator[Path]:
        return (path for path in self.folder.iterdir() if path.is_dir())
