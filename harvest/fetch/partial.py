"""A large download on its way to disk, kept so that it can be continued by range."""

import hashlib
import os
import re
import time
from pathlib import Path

from msgspec import Struct

from harvest.data import files
from harvest.data.manager import DataManager
from harvest.data.records import Body, Entry
from harvest.errors import PassingError
from harvest.net.messages import Response, http_date

_CONTENT_RANGE = re.compile(r"bytes (\d{1,19})-\d+/(\d{1,19})")
_SECONDS_BETWEEN_SYNCS = 0.5


class _Proof(Struct):
    """What shows that further bytes belong to the same file."""

    header: str  # etag or last-modified
    validator: str
    total: int
    headers: list[tuple[str, str]]
    synced: int = 0  # bytes that no power cut can have damaged


class Partial:
    def __init__(self, data: DataManager, entry: Entry) -> None:
        self._data = data
        self._key = f"partial/{entry.id}"
        self.path = folder(data) / str(entry.id)
        self._proof = data.note(self._key, _Proof)
        if self._proof and (not self.path.exists() or self.path.stat().st_size < self._proof.synced):
            self._proof = None
        self.size = self._proof.synced if self._proof else 0

    @property
    def headers(self) -> list[tuple[str, str]]:
        """Those of the reply that began the file."""
        return self._proof.headers if self._proof else []

    def request_headers(self) -> dict[str, str]:
        if not self._proof or not 0 < self.size < self._proof.total:
            return {}
        return {
            "Range": f"bytes={self.size}-",
            "If-Range": self._proof.validator,
            "Accept-Encoding": "identity",
        }

    def continued_by(self, response: Response) -> bool:
        """Servers that ignore If-Range exist, so the reply has to show the validator too.

        RFC 9110 lets it leave out the date, though not the tag.
        """
        proof, span = self._proof, _CONTENT_RANGE.fullmatch(response.header("content-range"))
        if proof is None or span is None or response.encoded:
            return False
        same_place = (int(span[1]), int(span[2])) == (self.size, proof.total)
        shown = response.header(proof.header)
        return same_place and (shown == proof.validator or (not shown and proof.header == "last-modified"))

    def begin(self, response: Response) -> None:
        self._proof, self.size = None, 0
        header, length = _strong_validator(response), response.header("content-length")
        if header and length.isdecimal() and not response.encoded:
            self._proof = _Proof(header, response.header(header), int(length), response.headers)

    def __enter__(self) -> Partial:
        self._file = files.create(self.path, append=True)
        self._file.truncate(self.size)
        self._md5, self._sha256 = hashlib.md5(usedforsecurity=False), hashlib.sha256()
        with self.path.open("rb") as earlier:
            while piece := earlier.read(1 << 20):
                self._md5.update(piece)
                self._sha256.update(piece)
        self._next_sync = time.monotonic() + _SECONDS_BETWEEN_SYNCS
        return self

    def write(self, piece: bytes) -> None:
        self._file.write(piece)
        self._md5.update(piece)
        self._sha256.update(piece)
        self.size += len(piece)
        if time.monotonic() > self._next_sync:
            self._sync()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        with self._file:
            if kind is not None:
                self._sync()
        if kind is not None and not self._proof:
            self.discard()

    def check_whole(self) -> None:
        """A server may send less of a range than was asked for."""
        if self._proof and self.size != self._proof.total:
            raise PassingError(f"only {self.size} of {self._proof.total} bytes arrived")

    def body(self) -> Body:
        return Body(self._md5.digest(), self._sha256.digest(), self.size, packed=False)

    def discard(self) -> None:
        self._proof = None
        self._data.put_note(self._key, None)
        files.remove(self.path)

    def _sync(self) -> None:
        if self._proof:
            self._file.flush()
            os.fsync(self._file.fileno())
            self._proof.synced = self.size
            self._data.put_note(self._key, self._proof)
        self._next_sync = time.monotonic() + _SECONDS_BETWEEN_SYNCS


def folder(data: DataManager) -> Path:
    return data.project.private / "partial"


def _strong_validator(response: Response) -> str:
    if response.header("etag").startswith('"'):
        return "etag"
    # A file may change twice within the second that its date names.
    modified = http_date(response.header("last-modified"))
    return "last-modified" if modified is not None and modified != http_date(response.header("date")) else ""
