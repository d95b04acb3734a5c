"""A copy of the records as the last writer left them. It shows damage, and undoes it."""

import shlex
from pathlib import Path

from harvest.data import files
from harvest.errors import DamagedRecordsError


class Backup:
    """The copy's name holds its checksum. While `changing` exists, the database may differ from it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.database = folder / "cache.db"
        self._changing = folder / "changing"

    def exists(self) -> bool:
        return bool(self._copies())

    def matches(self) -> bool | None:
        """Whether the database is as it was left. None if a writer is at work, or never finished."""
        copies = self._copies()
        if len(copies) != 1 or self._changing.exists():
            return None
        if self.database.is_file() and self._name_for(self.database) == copies[0]:
            return True
        a_writer_came = self._changing.exists() or self._copies() != copies
        return None if a_writer_came else False

    def expect_changes(self) -> None:
        files.write_durably(self._changing, b"")

    def renew(self) -> None:
        """Call it once the database is closed."""
        copy = self._name_for(self.database)
        with files.replacing(copy) as draft:
            files.copy(self.database, draft)
        for path in (*self._copies(), *self._folder.glob(f"{files.DRAFT_PREFIX}*"), self._changing):
            if path != copy:
                files.remove(path)

    def restore(self) -> None:
        """The damaged database is kept beside it."""
        copy = next((path for path in self._copies() if self._name_for(path) == path), None)
        if copy is None:
            raise DamagedRecordsError(f"the records in {self._folder} are damaged. {_NO_BACKUP}")
        for ending in ("-wal", "-shm", "-journal", ""):
            if (part := Path(f"{self.database}{ending}")).exists():
                files.rename(part, self._folder / f"damaged.db{ending}")
        with files.replacing(self.database) as draft:
            files.copy(copy, draft)
        self.renew()

    def cure(self) -> str:
        project = shlex.quote(str(self._folder.parent.parent))
        return f"`harvest check --repair {project}` restores them." if self.exists() else _NO_BACKUP

    def _copies(self) -> list[Path]:
        return sorted(self._folder.glob("backup-*.db"))

    def _name_for(self, database: Path) -> Path:
        return self._folder / f"backup-{files.file_checksum(database):08x}.db"


_NO_BACKUP = "There is no sound backup of them. site/ still works; mirror the site again under another name."
