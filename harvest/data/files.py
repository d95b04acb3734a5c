"""Every write to a project's files goes through here, so that none leaves half a file behind."""

import os
import shutil
import stat
import sys
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

StrPath = str | os.PathLike[str]

DRAFT_PREFIX = ".harvest-draft-"
_OWN_DRAFTS = f"{DRAFT_PREFIX}{os.urandom(3).hex()}-"  # thread ids repeat from machine to machine
_FICLONE = 0x40049409
_RENAME_PAUSES = (0.01, 0.05, 0.2, 1.0)


def write(path: StrPath, content: bytes, modified: float | None = None) -> None:
    with replacing(path, modified) as draft, create(draft) as file:
        file.write(content)


def write_if_changed(path: StrPath, content: bytes) -> None:
    """For a file in site/, which may be synced by its date."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        if file.read() == content:
            return
    write(path, content)


def write_durably(path: StrPath, content: bytes) -> None:
    """For the few files that cannot be made again, should the power fail."""
    with replacing(path) as draft, create(draft) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def copy(source: StrPath, path: StrPath) -> None:
    """The two share no bytes that an edit could reach, but where the file system can, they share blocks."""
    create(path).close()
    if not _reflink(source, path):
        shutil.copyfile(source, path)


def checksum(content: bytes) -> int:
    """Never 0."""
    return zlib.crc32(content) or 1


def file_checksum(path: StrPath) -> int:
    crc = 0
    with open(path, "rb", buffering=0) as file:
        while piece := file.read(1 << 20):
            crc = zlib.crc32(piece, crc)
    return crc or 1


@contextmanager
def replacing(path: StrPath, modified: float | None = None) -> Iterator[str]:
    """Yield a name to write to. The file takes the place of `path` only if all goes well."""
    draft = os.path.join(os.path.dirname(path) or ".", f"{_OWN_DRAFTS}{threading.get_native_id()}")
    try:
        yield draft
        if modified is not None:
            os.utime(draft, (modified, modified))
        rename(draft, path)
    except BaseException:
        remove(draft)
        raise


def create(path: StrPath, append: bool = False) -> BinaryIO:
    """Open a file for writing, and make its folder if need be."""
    try:
        return open(path, "ab" if append else "wb")
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return open(path, "ab" if append else "wb")


def rename(source: StrPath, path: StrPath) -> None:
    # Windows refuses while a browser or virus scanner has the file open, or while it is read-only.
    for pause in _RENAME_PAUSES:
        try:
            return os.replace(source, path)
        except PermissionError:
            with suppress(OSError):
                os.chmod(path, os.stat(path).st_mode | stat.S_IWUSR)
            time.sleep(pause)
    return os.replace(source, path)


def remove(path: StrPath) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        try:
            os.unlink(path)
        except PermissionError:  # Windows keeps a read-only file
            os.chmod(path, stat.S_IWUSR)
            os.unlink(path)


def _reflink(source: StrPath, path: StrPath) -> bool:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError), open(source, "rb") as original, open(path, "wb") as clone:
            fcntl.ioctl(clone, _FICLONE, original.fileno())
            return True
    return False
