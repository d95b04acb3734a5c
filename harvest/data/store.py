"""Typed keys and values in diskcache, written in batches that land whole or not at all."""

import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

import diskcache
import msgspec

from harvest.data.backup import Backup
from harvest.errors import DamagedRecordsError, ProjectError

Journal = Literal["wal", "delete"]
Batch = dict[str, bytes | None]  # None deletes

# diskcache writes its settings whenever it is opened, which read-only storage refuses. So its table is
# read directly, and it is opened only to write.
_LOOK_UP = "SELECT mode, value FROM Cache WHERE key = ? AND raw = 1"
# As one row, since a thread gives up the interpreter, and waits to get it back, for each.
_LOOK_UP_MANY = (
    "SELECT json_group_object(key, hex(value)) FROM Cache WHERE key IN (SELECT value FROM json_each(?)) "
    f"AND raw = 1 AND mode = {diskcache.core.MODE_RAW} AND typeof(value) = 'blob' AND length(value) < 8000"
)
_READ_TOGETHER = 32
_MOST_BLOCKS = 100
_FOLDER_VARIABLE = "HARVEST_RECORDS_FOLDER"
_setting_variable = threading.Lock()

# Closing a file drops all of the process's locks on it, SQLite's too. So the database is read as a plain
# file, for its checksum or its backup, only by a store that is alone with it in this process.
_opening = threading.Lock()
_users: Counter[str] = Counter()


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """No pickle, which would run code from a shared project; no side files, which escape a rollback."""

    def put(self, key: str) -> tuple[str, bool]:
        return key, True

    def store(self, value: bytes, read: bool, key: object = None) -> tuple[int, int, None, bytes]:
        return 0, diskcache.core.MODE_RAW, None, value

    def remove(self, file_path: str) -> None:
        """Never delete a path that the database names."""


class Store:
    """Reads see every `put` at once; the disk sees them at the next `commit`. Reading writes nothing."""

    def __init__(self, folder: Path, journal: Journal | None = None) -> None:
        """Without `journal`, the store keeps the mode that it has; a new one gets WAL."""
        self._folder, self._journal = folder, journal
        self._backup = Backup(folder)
        self._lock = threading.Lock()
        self._reading = threading.Lock()  # taken second, where both are
        self._ahead: Batch = {}  # as on disk
        self._blocks: set[tuple[str, int]] = set()  # those read ahead
        self._open: Batch = {}
        self._sealed: Batch = {}
        self._writer: diskcache.Cache | None = None
        self._reader: sqlite3.Connection | None = None
        self._is_sound = True
        # diskcache opens a connection for each thread that uses it, and closes only the caller's.
        self._writing = ThreadPoolExecutor(1, "harvest-records")
        self._user_key: str | None = os.path.realpath(folder)
        with _opening:
            matches = None if _users[self._user_key] else self._backup.matches()
            _users[self._user_key] += 1
        try:
            self._verify(matches)
        except BaseException:
            self.close()
            raise

    def get[Value](self, key: str, kind: type[Value]) -> Value | None:
        with self._lock:
            batch = self._batch_with(key)
            packed = batch[key] if batch else None
        if batch is None:
            packed = self._read(key)
        try:
            return None if packed is None else msgspec.msgpack.decode(packed, type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise self.damage(f"the record {key} cannot be read") from error

    def read_ahead(self, series: str, number: int) -> None:
        """Read `series/number` and its neighbours in one query, for a caller that will want most of them."""
        block = series, number // _READ_TOGETHER
        with self._lock:
            if block not in self._blocks:
                if len(self._blocks) > _MOST_BLOCKS:
                    self._ahead, self._blocks = {}, set()
                self._blocks.add(block)
                named = (f"{series}/{block[1] * _READ_TOGETHER + step}" for step in range(_READ_TOGETHER))
                keys = [key for key in named if self._batch_with(key) is None]
                for (found,) in self._query(_LOOK_UP_MANY, msgspec.json.encode(keys).decode()):
                    self._ahead |= {
                        one: bytes.fromhex(text) for one, text in msgspec.json.decode(found).items()
                    }

    def put(self, key: str, value: Any) -> None:
        """Store `value`, or delete the key if it is None."""
        packed = None if value is None else msgspec.msgpack.encode(value)
        with self._lock:
            self._open[key] = packed
            self._ahead.pop(key, None)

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
            self._writing.submit(self._write, self._sealed).result()
            with self._lock:
                self._sealed = {}

    def close(self) -> None:
        with self._reading:
            if self._reader:
                self._reader.close()
            self._reader = None
        if self._writer is not None:
            self._writing.submit(self._writer.close).result()
        self._writing.shutdown()
        with _opening:
            if self._user_key:
                _users[self._user_key] -= 1
                if self._writer is not None and self._is_sound and not _users[self._user_key]:
                    with suppress(OSError, sqlite3.Error):  # the earlier backup stays
                        self._back_up()
            self._user_key = self._writer = None

    def damage(self, what: str) -> DamagedRecordsError:
        self._is_sound = False
        return DamagedRecordsError(
            f"the records in {self._folder} are damaged: {what}. {self._backup.cure()}"
        )

    def _verify(self, matches: bool | None) -> None:
        database = self._backup.database
        if matches is False:
            raise self.damage("they are not as harvest left them")
        if not database.is_file() or not database.stat().st_size:
            return
        with self._noticing_damage():
            connection = self._connect()
            try:
                if matches is None and connection.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                    raise self.damage("the database does not pass its own check")
                if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'Cache'").fetchall():
                    self._reader = connection
            finally:
                if not self._reader:
                    connection.close()

    def _connect(self) -> sqlite3.Connection:
        database = self._backup.database.absolute()
        # Without this, SQLite needs to make its WAL files even to read.
        frozen = not os.access(self._folder, os.W_OK) and not os.path.exists(f"{database}-wal")
        # With all of it escaped, a path such as \\server\share is not taken for a host's name.
        address = f"file:{quote(os.fsencode(database), safe='')}?{'immutable=1' if frozen else 'mode=rw'}"
        return sqlite3.connect(address, timeout=60, isolation_level=None, check_same_thread=False, uri=True)

    def _batch_with(self, key: str) -> Batch | None:
        for batch in (self._open, self._sealed, self._ahead):
            if key in batch:
                return batch
        return None

    def _query(self, statement: str, parameter: str) -> list[Any]:
        try:
            with self._reading:
                return self._reader.execute(statement, (parameter,)).fetchall() if self._reader else []
        except sqlite3.Error:
            with self._noticing_damage():
                raise

    def _read(self, key: str) -> bytes | None:
        if not (rows := self._query(_LOOK_UP, key)):
            return None
        mode, value = rows[0]
        if mode != diskcache.core.MODE_RAW or not isinstance(value, bytes):
            raise self.damage(f"harvest did not write the record {key}")
        return value

    def _write(self, batch: Batch) -> None:
        writer = self._open_writer() if self._writer is None else self._writer
        with writer.transact(retry=True):
            for key, packed in batch.items():
                if packed is None:
                    writer.delete(key)
                else:
                    writer.set(key, packed)

    def _open_writer(self) -> diskcache.Cache:
        self._backup.expect_changes()
        mode = {"sqlite_journal_mode": self._journal} if self._journal else {}
        with self._reading, _unexpanded(self._folder) as folder:
            if self._reader:
                self._reader.close()  # or the journal's mode could not be changed
            try:
                self._writer = diskcache.Cache(
                    folder,
                    disk=_BytesOnly,
                    eviction_policy="none",
                    cull_limit=0,
                    sqlite_cache_size=128,  # each thread has a connection of its own
                    sqlite_mmap_size=0,
                    sqlite_auto_vacuum=0,
                    **mode,
                )
            finally:
                self._reader = self._connect() if self._reader or self._writer is not None else None
        return self._writer

    def _back_up(self) -> None:
        with closing(self._connect()) as connection:
            [(busy, *_)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        if not busy:
            self._backup.renew()

    @contextmanager
    def _noticing_damage(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise ProjectError(f"cannot read the records in {self._folder}: {error}") from error
        except sqlite3.Error as error:
            raise self.damage(str(error)) from error


@contextmanager
def _unexpanded(folder: Path) -> Iterator[str]:
    """diskcache expands `$NAME` in a path, but only once, so such a path reaches it through a variable."""
    path = os.fspath(folder)
    if os.path.expandvars(path) == path:
        yield path
        return
    with _setting_variable:
        os.environ[_FOLDER_VARIABLE] = path
        try:
            yield f"${_FOLDER_VARIABLE}"
        finally:
            del os.environ[_FOLDER_VARIABLE]
