"""Writes and removes the files of site/. One that the user has changed is set aside first."""

import itertools
import math
import os
import shutil
import struct
from pathlib import Path
from typing import BinaryIO

from harvest.data import files
from harvest.data.manager import DataManager
from harvest.data.records import Body, Entry

_LINE = struct.Struct("<II")  # an id and a checksum
_BLOCK = 4096
_BYTES_BETWEEN_LOOKS = 4_000_000  # at the free space, which others use too


class SiteFolder:
    def __init__(self, data: DataManager, folder: Path, recorded: bool, free_space: int) -> None:
        """Only the project's own site/ is `recorded`. Any other folder is new, and has nothing to protect."""
        self._data, self._folder, self._recorded = data, folder, recorded
        self._free_space = free_space if recorded else 0
        self._room = 0.0
        self.set_aside: list[Path] = []
        # Checksums go here before their files are written, since a kill may come before the next commit.
        self._journal = data.project.private / "writing"
        unrecorded = self._journal.read_bytes() if recorded and self._journal.exists() else b""
        self._unrecorded = set(_LINE.iter_unpack(unrecorded[: len(unrecorded) // _LINE.size * _LINE.size]))
        self._journal_file: BinaryIO | None = None

    def path(self, name: str) -> str:
        return f"{self._folder}/{name}"

    def has_room_for(self, size: int) -> bool:
        if self._room < size + _BLOCK:
            free = shutil.disk_usage(self._data.project.folder).free if self._free_space else math.inf
            self._room = min(free - self._free_space, size + _BYTES_BETWEEN_LOOKS)
        return self._room >= size + _BLOCK

    def write(self, entry: Entry, name: str, content: bytes | Body, modified: float | None) -> int:
        """Return the file's checksum. A file that is right already is not touched."""
        path = self.path(name)
        if isinstance(content, Body) and content.packed:
            content = self._data.bodies.read(content)
        if isinstance(content, Body):
            if not (os.path.isfile(path) and self._data.bodies.is_copy(content, path)):
                self._spare_edit(entry, name)
                self._data.bodies.copy_to(content, path, modified)
                self._room -= content.size + _BLOCK
            return files.file_checksum(path)
        checksum = files.checksum(content)
        if not (os.path.isfile(path) and files.file_checksum(path) == checksum):
            self._spare_edit(entry, name)
            self._announce(entry, checksum)
            files.write(path, content, modified)
            self._room -= len(content) + _BLOCK
        return checksum

    def remove(self, entry: Entry) -> None:
        self._spare_edit(entry, entry.name)
        files.remove(self.path(entry.name))

    def close_journal(self) -> None:
        if self._journal_file:
            self._journal_file.close()
            self._journal_file = None

    def clear_journal(self) -> None:
        """Call it once every file is on record, and the records are committed."""
        self.close_journal()
        if self._recorded:
            files.remove(self._journal)

    def is_altered(self, entry: Entry) -> bool:
        path = self.path(entry.name)
        if not os.path.isfile(path):
            return False
        checksum, twin = files.file_checksum(path), self._data.catalog.twin(entry)
        writers = (entry, twin) if twin and twin.name == entry.name else (entry,)
        return not any(
            checksum == one.file_checksum or (one.id, checksum) in self._unrecorded for one in writers
        )

    def _announce(self, entry: Entry, checksum: int) -> None:
        if self._recorded:
            self._journal_file = self._journal_file or files.create(self._journal, append=True)
            self._journal_file.write(_LINE.pack(entry.id, checksum))
            self._journal_file.flush()

    def _spare_edit(self, entry: Entry, name: str) -> None:
        path = self.path(name)
        if self._recorded and self.is_altered(entry) and not is_blank(path):
            wanted = self._data.project.edited / name
            others = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
            place = next(place for place in itertools.chain([wanted], others) if not place.exists())
            place.parent.mkdir(parents=True, exist_ok=True)
            files.rename(path, place)
            self.set_aside.append(place)


def is_blank(path: str) -> bool:
    """Empty, or all zeros, as a power cut leaves a file. Nobody's work is in it."""
    with open(path, "rb") as file:
        return not any(piece.strip(b"\0") for piece in iter(lambda: file.read(1 << 16), b""))
