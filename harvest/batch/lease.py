"""A lock that the command holds beside a project for as long as its workers are to run.

A worker that finds it held has proof that it shares the folder, and that locks work between the two
machines. Once it is free, the command was interrupted or killed, and the worker stops.
"""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import filelock

from harvest.data import files
from harvest.errors import ProjectError

_SECONDS_BETWEEN_LOOKS = 0.25


class Lease:
    def __init__(self, project: Path) -> None:
        self._prefix = f".cluster-{project.name}="
        self.path = project.with_name(self._prefix + uuid.uuid4().hex)
        self._lock = filelock.FileLock(self.path, thread_local=False)

    def __enter__(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        for earlier in self.path.parent.glob(f"{self._prefix}*"):
            if not _is_held(earlier):  # its command was killed
                files.remove(earlier)
        self._lock.acquire(timeout=0)
        return self

    def __exit__(self, *error: object) -> None:
        self.release()
        files.remove(self.path)

    def release(self) -> None:
        self._lock.release()


@contextmanager
def watching(lease: Path) -> Iterator[threading.Event]:
    """For a worker. The event is set when the lease ends."""
    if not _is_held(lease):
        raise ProjectError(
            f"the worker cannot use {lease.parent}: every machine must have that folder at that path, "
            "on a file system whose locks work between them"
        )
    stop = threading.Event()

    def watch() -> None:
        try:
            while not stop.wait(_SECONDS_BETWEEN_LOOKS) and _is_held(lease):
                pass
        finally:
            stop.set()

    watcher = threading.Thread(target=watch, name="lease", daemon=True)
    watcher.start()
    try:
        yield stop
    finally:
        stop.set()
        watcher.join()


def _is_held(lease: Path) -> bool:
    if not lease.exists():
        return False
    try:
        with filelock.FileLock(lease).acquire(timeout=0):
            return False
    except filelock.Timeout:
        return True
