"""The cache by md5: each distinct body is one file, named by its digests."""

import hashlib
import io
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from harvest.data import files
from harvest.data.records import Body
from harvest.errors import DamagedBodyError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# From this size on, a body that is not packed is shared with site/ and not copied there.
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
        """The body as a stream, unchecked."""
        return zstd.open(self.path(body)) if body.packed else open(self.path(body), "rb")

    def copy_to(self, body: Body, path: files.StrPath, modified: float | None = None) -> None:
        if body.packed or body.size < LARGE:
            files.write(path, self.read(body), modified)
        elif os.path.exists(self.path(body)):
            files.share(self.path(body), path, modified)
        else:
            raise DamagedBodyError(f"{self.path(body)} is missing")

    def intact(self, body: Body) -> bool:
        try:
            with self.open(body) as stream:
                return hashlib.file_digest(stream, "sha256").digest() == body.sha256
        except (FileNotFoundError, EOFError, zstd.ZstdError):
            return False

    def paths(self) -> Iterator[str]:
        """Every file in the cache."""
        for folder, _, names in os.walk(self._folder):
            yield from (os.path.join(folder, name) for name in names)

    def _holds(self, body: Body) -> bool:
        return os.path.exists(self.path(body)) and self.intact(body)
