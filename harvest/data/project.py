"""A project's folder: where things are in it, its format, and its lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harvest.data import files
from harvest.errors import BusyError, ProjectError

FORMAT = "1"


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.name = self.folder.name
        self.site = self.folder / "site"
        self.config = self.folder / "project.yaml"
        self.index = self.folder / "index.html"
        self.private = self.folder / ".harvest"
        self.records = self.private / "records"
        self.bodies = self.private / "bodies"
        self.demo_mark = self.private / "demo"  # there if harvest itself serves the site
        self._format = self.private / "format"

    def exists(self) -> bool:
        return self._format.is_file()

    def check_format(self) -> None:
        if not self.exists():
            raise ProjectError(f"{self.folder} is not a harvest project")
        found = self._format.read_text("ascii", "replace").strip()
        if found != FORMAT:
            raise ProjectError(
                f"{self.folder} has format version {found[:20]!r}, and this harvest reads version {FORMAT}. "
                "Upgrade harvest; the project was not touched."
            )

    def create(self) -> None:
        if not self.exists():
            self.private.mkdir(mode=0o700, parents=True, exist_ok=True)
            files.write_durably(self._format, f"{FORMAT}\n".encode())

    def make_private(self) -> None:
        """What was fetched in the user's name is not for others on this machine."""
        self.folder.chmod(0o700)

    @contextmanager
    def locked(self, wait: float = 0) -> Iterator[None]:
        """Be the project's only writer. The system frees the lock when the process dies."""
        import filelock

        self.check_format()
        try:
            held = filelock.FileLock(self.private / "lock", thread_local=False).acquire(timeout=wait)
        except filelock.Timeout:
            raise BusyError(f"{self.name} is busy: another harvest is working on it") from None
        with held:
            yield

    def busy(self) -> bool:
        try:
            with self.locked():
                return False
        except BusyError:
            return True
