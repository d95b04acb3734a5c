"""A project's folder: where things are in it, its format, and its lock."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from harvest.data import files
from harvest.errors import BusyError, ProjectError

FORMAT = "2"
_READABLE_FORMATS = ("1", FORMAT)


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.name = self.folder.name
        self.site = self.folder / "site"
        self.config = self.folder / "project.yaml"
        self.index = self.folder / "index.html"
        self.edited = self.folder / "edited"  # the user's versions of files that harvest had to replace
        self.private = self.folder / ".harvest"
        self.records = self.private / "records"
        self.bodies = self.private / "bodies"
        self.demo_mark = self.private / "demo"  # there if harvest itself serves the site
        self.format_file = self.private / "format"

    def exists(self) -> bool:
        return self.format_file.is_file()

    def check_format(self) -> str:
        """Return the format's version, if this harvest can read it."""
        if not self.exists():
            raise ProjectError(f"{self.folder} is not a harvest project")
        found = self.format_file.read_text("ascii", "replace").strip()
        if found not in _READABLE_FORMATS:
            raise ProjectError(
                f"{self.folder} has format version {found[:20]!r}, and this harvest reads version {FORMAT}. "
                "Upgrade harvest; the project was not touched."
            )
        return found

    def stamp_format(self) -> None:
        files.write_durably(self.format_file, f"{FORMAT}\n".encode())

    def create(self) -> None:
        if not self.exists():
            self.private.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.stamp_format()

    def make_private(self) -> None:
        """What was fetched in the user's name is not for others on this machine."""
        self.folder.chmod(0o700)

    @contextmanager
    def locked(self, wait: float = 0) -> Iterator[None]:
        """Be the project's only writer. The system frees the lock when the process dies."""
        import filelock

        self.check_format()
        if not self.writable():
            raise ProjectError(f"{self.folder} is read-only")
        try:
            held = filelock.FileLock(self.private / "lock", thread_local=False).acquire(timeout=wait)
        except filelock.Timeout:
            raise BusyError(f"{self.name} is busy: another harvest is working on it") from None
        with held:
            yield

    def writable(self) -> bool:
        return os.access(self.private, os.W_OK)

    def undisturbed(self) -> AbstractContextManager[None]:
        """Keeps writers out while the project is read as a whole. Read-only storage has none."""
        return self.locked() if self.writable() else nullcontext()

    def busy(self) -> bool:
        try:
            with self.undisturbed():
                return False
        except BusyError:
            return True
