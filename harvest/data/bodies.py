"""The cache by md5: each distinct body is one file, named by its digests."""

import hashlib
import io
import os
import threading
from collections.abc import Iterator
from compression import zstd
from pathlib import Path

from harvest.data import files
from harvest.data.records import Body
from harvest.errors import DamagedBodyError

# From this size on, a body that is not text is never held in memory.
LARGE = 1_000_000


def describe(content: bytes, packed: bool) -> Body:
    md5 = hashlib.md5(content, usedforsecurity=False)
    return Body(md5.digest(), hashlib.sha256(content).digest(), len(content), packed)


class Bodies:
    def __init__(self, folder: Path) -> None:
        self._folder = os.fspath(folder)
        self._compressor = zstd.ZstdCompressor(1)
        # Threads that write side by side pass the interpreter to and fro at every system call.
        self._one_at_a_time = threading.Lock()

    def path(self, body: Body) -> str:
        name = f"{body.md5.hex()}-{body.sha256[:16].hex()}{'.zst' if body.packed else ''}"
        return f"{self._folder}{os.sep}{name[:2]}{os.sep}{name}"

    def add(self, body: Body, content: bytes) -> None:
        with self._one_at_a_time:
            if not self._holds(body):
                if body.packed:
                    content = self._compressor.compress(content, zstd.ZstdCompressor.FLUSH_FRAME)
                files.write(self.path(body), content)

    def adopt(self, body: Body, download: Path) -> None:
        """Move a finished download into the cache, as it is."""
        if self._holds(body):
            files.remove(download)
        else:
            os.makedirs(os.path.dirname(self.path(body)), exist_ok=True)
            files.rename(download, self.path(body))

    def restore(self, body: Body, copy: Path) -> None:
        """Mend a body from a file that holds exactly it."""
        if body.packed:
            self.add(body, copy.read_bytes())
        else:
            with files.replacing(self.path(body)) as draft:
                files.copy(copy, draft)

    def read(self, body: Body) -> bytes:
        """The whole body, checked against its digest."""
        try:
            with open(self.path(body), "rb", buffering=0) as file:
                content = file.read()
            if body.packed:
                content = zstd.ZstdDecompressor().decompress(content, body.size)
        except (FileNotFoundError, zstd.ZstdError) as error:
            raise DamagedBodyError(f"{self.path(body)} is missing or damaged") from error
        if hashlib.sha256(content).digest() != body.sha256:
            raise DamagedBodyError(f"{self.path(body)} is damaged")
        return content

    def open(self, body: Body) -> io.BufferedIOBase:
        """The body as a stream, checked against its digest first."""
        self._check(body)
        return _open(body, self.path(body))

    def copy_to(self, body: Body, path: files.StrPath, modified: float | None = None) -> None:
        if body.packed or body.size < LARGE:
            files.write(path, self.read(body), modified)
            return
        self._check(body)
        with files.replacing(path, modified) as draft:
            files.copy(self.path(body), draft)

    def intact(self, body: Body) -> bool:
        try:
            with _open(body, self.path(body)) as stream:
                return hashlib.file_digest(stream, "sha256").digest() == body.sha256
        except FileNotFoundError, EOFError, zstd.ZstdError:
            return False

    def is_copy(self, body: Body, path: files.StrPath) -> bool:
        """Whether a file outside the store holds exactly `body`."""
        if os.path.getsize(path) != body.size:
            return False
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest() == body.sha256

    def paths(self) -> Iterator[str]:
        """Every file in the cache."""
        for folder, _, names in os.walk(self._folder):
            yield from (os.path.join(folder, name) for name in names)

    def _holds(self, body: Body) -> bool:
        return os.path.exists(self.path(body)) and self.intact(body)

    def _check(self, body: Body) -> None:
        if not self.intact(body):
            raise DamagedBodyError(f"{self.path(body)} is missing or damaged")


def _open(body: Body, path: str) -> io.BufferedIOBase:
    return zstd.open(path) if body.packed else open(path, "rb")
