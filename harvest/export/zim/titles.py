"""Adds the list of all entries by title.

The format has made that list optional, and today's libzim leaves it out. But the libzim 8 of Debian 12
takes a file without it for damaged, so its zimcheck does too.
"""

import hashlib
import struct
from pathlib import Path
from typing import BinaryIO

_COUNT_AT, _PATHS_AT, _TITLES_AT, _CHECKSUM_AT = 24, 32, 40, 72  # in the header
_ABSENT = 2**64 - 1
_REDIRECT = b"\xff\xff"
_LONGEST_ENTRY = 2048  # with a path and a title of the lengths that harvest allows


def add_title_list(path: Path) -> None:
    with open(path, "r+b") as file:
        if _read(file, _TITLES_AT, "Q") != (_ABSENT,):
            return
        [count], [paths_at] = _read(file, _COUNT_AT, "I"), _read(file, _PATHS_AT, "Q")
        titles = [_title(file, offset) for offset in _read(file, paths_at, f"{count}Q")]
        # The list takes the place of the checksum, which is the last thing in the file.
        [end] = _read(file, _CHECKSUM_AT, "Q")
        _write(file, end, f"{count}I", *sorted(range(count), key=titles.__getitem__))
        file.truncate()
        _write(file, _CHECKSUM_AT, "Q", file.tell())
        _write(file, _TITLES_AT, "Q", end)
        file.seek(0)
        file.write(hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).digest())


def _title(file: BinaryIO, offset: int) -> bytes:
    """With its namespace before it, as the list is sorted."""
    file.seek(offset)
    entry = file.read(_LONGEST_ENTRY)
    path, title, _ = entry[12 if entry.startswith(_REDIRECT) else 16 :].split(b"\0", 2)
    return entry[3:4] + (title or path)


def _read(file: BinaryIO, offset: int, shape: str) -> tuple[int, ...]:
    file.seek(offset)
    return struct.unpack(f"<{shape}", file.read(struct.calcsize(f"<{shape}")))


def _write(file: BinaryIO, offset: int, shape: str, *numbers: int) -> None:
    file.seek(offset)
    file.write(struct.pack(f"<{shape}", *numbers))
