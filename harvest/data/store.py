"""Typed keys and values in diskcache, written in batches that land whole or not at all."""

import sqlite3
import threading
from pathlib import Path
from typing import Any, Literal, TypeVar

import diskcache
import msgspec

from harvest.errors import ProjectError

Value = TypeVar("Value")
Journal = Literal["wal", "delete"]
Batch = dict[str, bytes | None]  # None deletes


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """No pickle, which would run code from a shared project; no side files, which escape a rollback."""

    def put(self, key: str) -> tuple[str, bool]:
        return key, True

    def get(self, key: str, raw: bool) -> str:
        return key

    def store(self, value: bytes, read: bool, key: object = None) -> tuple[int, int, None, bytes]:
        return 0, diskcache.core.MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: bytes, read: bool) -> bytes:
        if mode != diskcache.core.MODE_RAW:
            raise ProjectError("the project's records hold a row that harvest did not write")
        return value

    def remove(self, file_path: str) -> None:
        """Never delete a path that the database names."""


class Store:
    """Reads see every `put` at once; the disk sees them at the next `commit`."""

    def __init__(self, folder: Path, journal: Journal | None = None) -> None:
        """Without `journal`, the store keeps the mode that it has; a new one gets WAL."""
        mode = {"sqlite_journal_mode": journal} if journal else {}
        try:
            # Each thread has a connection of its own, so the page cache is kept small.
            self._cache = diskcache.Cache(
                folder,
                disk=_BytesOnly,
                eviction_policy="none",
                cull_limit=0,
                sqlite_cache_size=128,
                sqlite_mmap_size=0,
                sqlite_auto_vacuum=0,
                **mode,
            )
        except sqlite3.Error as error:
            raise ProjectError(f"cannot open the records in {folder}: {error}") from error
        self._lock = threading.Lock()
        self._open: Batch = {}
        self._sealed: Batch = {}

    def get(self, key: str, kind: type[Value]) -> Value | None:
        with self._lock:
            batch = self._open if key in self._open else self._sealed
            buffered, packed = key in batch, batch.get(key)
        if not buffered:
            packed = self._cache.get(key, retry=True)
        return None if packed is None else msgspec.msgpack.decode(packed, type=kind)

    def put(self, key: str, value: Any) -> None:
        """Store `value`, or delete the key if it is None."""
        packed = None if value is None else msgspec.msgpack.encode(value)
        with self._lock:
            self._open[key] = packed

    @property
    def waiting(self) -> int:
        return len(self._open)

    def seal(self) -> None:
        """Mark all that was put so far as the content of the next commit."""
        with self._lock:
            self._sealed |= self._open
            self._open = {}

    def commit(self) -> None:
        """Write what is sealed. After a failure it stays sealed, for the next attempt."""
        if self._sealed:
            self._write(self._sealed)
            with self._lock:
                self._sealed = {}

    def close(self) -> None:
        self._cache.close()

    def _write(self, batch: Batch) -> None:
        with self._cache.transact(retry=True):
            for key, packed in batch.items():
                if packed is None:
                    self._cache.delete(key)
                else:
                    self._cache.set(key, packed)
