"""What the pages have worked out about each URL, kept so that they need not work it out again."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from harvest import __version__
from harvest.data import files
from harvest.data.project import Project
from harvest.data.records import Entry


class Memo[Value]:
    """A cache in a file. A value lasts until its entry changes, and all last until `basis` does."""

    def __init__(self, project: Project, name: str, kind: Any, basis: object = None) -> None:
        self._path = project.private / "pages" / name
        self._basis = msgspec.msgpack.encode([__version__, basis])
        self._known: dict[int, tuple[int, Value]] = {}
        self._grown = False
        with suppress(OSError, ValueError):
            stored_basis, known = msgspec.msgpack.decode(
                self._path.read_bytes(), type=tuple[bytes, msgspec.Raw]
            )
            if stored_basis == self._basis:
                self._known = msgspec.msgpack.decode(known, type=dict[int, tuple[int, kind]])

    def knows(self, entry: Entry) -> bool:
        return entry.id in self._known and self._known[entry.id][0] == _stamp(entry)

    def get(self, entry: Entry, work_out: Callable[[Entry], Value]) -> Value:
        stamp, known = _stamp(entry), self._known.get(entry.id)
        if known is None or known[0] != stamp:
            known = self._known[entry.id] = stamp, work_out(entry)
            self._grown = True
        return known[1]

    def save(self) -> None:
        if self._grown:
            with suppress(OSError):
                files.write(self._path, msgspec.msgpack.encode((self._basis, self._known)))
            self._grown = False


def forget(project: Project) -> None:
    """For when versions are deleted on request: their words are in here too."""
    for path in (project.private / "pages").glob("*"):
        files.remove(path)


def _stamp(entry: Entry) -> int:
    return hash((entry.changed, entry.size, entry.outcome, entry.rendered))
