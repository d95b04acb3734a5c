"""A project's records and bodies, to read. That needs no lock, and works on read-only storage."""

from functools import cached_property
from typing import Self

from msgspec import Struct

from harvest.data import migration
from harvest.data.bodies import Bodies
from harvest.data.catalog import Catalog
from harvest.data.project import Project
from harvest.data.records import Entry, Links, Rendering, Run, Version
from harvest.data.store import Journal, Store


class _Targets(Struct, array_like=True):
    """The start of `Links`."""

    ids: list[int]


class ProjectReader:
    def __init__(self, project: Project, journal: Journal | None = None) -> None:
        self._format = project.check_format()
        self.project = project
        self.bodies = Bodies(project.bodies)
        self._store = Store(migration.records_folder(project), journal)
        try:
            if self._store.get("runs", int) is None and project.bodies.exists():
                raise self._store.damage("they are empty")
            migration.upgrade(self._store)
        except BaseException:
            self._store.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self._store)

    def versions(self, entry: Entry) -> list[Version]:
        """Oldest first."""
        return (self._store.get(f"versions/{entry.id}", list[Version]) or []) if entry.checked else []

    def copy(self, entry: Entry, run: int | None = None) -> Version | None:
        """The last good body, now or when `run` ended."""
        return last_copy(self.versions(entry), run)

    def links(self, version: Version, run: int | None = None) -> Links | None:
        """Now, or when `run` ended. None for a body that holds no links."""
        return self._as_of(f"links/{version.serial}", Links, run)

    def link_ids(self, entry: Entry) -> list[int]:
        """Where its copy links to. It decodes far less than `links` does."""
        version = self.copy(entry)
        targets = self._store.get(f"links/{version.serial}", _Targets) if version else None
        return targets.ids if targets else []

    def rendering(self, version: Version, run: int | None = None) -> Rendering | None:
        """Now, or when `run` ended."""
        return self._as_of(f"rendering/{version.serial}", Rendering, run)

    def runs(self) -> list[Run]:
        last = self._store.get("runs", int) or 0
        return [run for number in range(1, last + 1) if (run := self._store.get(f"run/{number}", Run))]

    def last_run(self) -> Run | None:
        return self._store.get(f"run/{self._store.get('runs', int)}", Run)

    def last_finished_run(self) -> int:
        """Its number, or 0."""
        return max((run.number for run in self.runs() if run.state == "finished"), default=0)

    def note[Value](self, key: str, kind: type[Value]) -> Value | None:
        """What one part of harvest keeps for itself between runs."""
        return self._store.get(f"note/{key}", kind)

    def landings(self) -> dict[str, list[str]]:
        """By start URL, the pages to which it has led."""
        return self.note("landings", dict[str, list[str]]) or {}

    def read_all(self) -> None:
        """Raises DamagedRecordsError if any record cannot be read."""
        self.runs()
        for entry in self.catalog:
            for version in self.versions(entry):
                self.links(version)
                self.rendering(version)

    def _as_of[Dated: (Links, Rendering)](self, key: str, kind: type[Dated], run: int | None) -> Dated | None:
        """The record that run N replaced lies under `KEY/N`."""
        record = self._store.get(key, kind)
        while record and run is not None and (record.run or 0) > run:
            record = self._store.get(f"{key}/{record.run}", kind)
        return record


def last_copy(versions: list[Version], run: int | None = None) -> Version | None:
    for version in reversed(versions):
        if version.body and not version.held and (run is None or version.run <= run):
            return version
    return None
