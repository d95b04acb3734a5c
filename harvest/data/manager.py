"""The data manager: one door to a project's catalog, versions, links, runs and bodies."""

import threading
from functools import cached_property
from typing import Any, Self, TypeVar

from harvest.data.bodies import Bodies
from harvest.data.catalog import Catalog
from harvest.data.project import Project
from harvest.data.records import Entry, Links, Run, Version
from harvest.data.store import Journal, Store

Value = TypeVar("Value")

_MOST_WAITING = 300  # rows


class DataManager:
    """Anyone may read, even during a run. A writer holds the project's lock, and calls `commit`."""

    def __init__(self, project: Project, journal: Journal | None = None) -> None:
        project.check_format()
        self.project = project
        self.bodies = Bodies(project.bodies)
        # Changes made under this lock reach the disk together.
        self.lock = threading.RLock()
        self._committing = threading.Lock()
        self._store = Store(project.records, journal)
        self._last_serial = self._store.get("serial", int) or 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._store.close()

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self._store)

    def versions(self, entry: Entry) -> list[Version]:
        """Oldest first."""
        return (self._store.get(f"versions/{entry.id}", list[Version]) or []) if entry.checked else []

    def put_versions(self, entry: Entry, versions: list[Version]) -> None:
        self._store.put(f"versions/{entry.id}", versions)

    def copy(self, entry: Entry, run: int | None = None) -> Version | None:
        """The last good body, now or when `run` ended."""
        return last_copy(self.versions(entry), run)

    def next_serial(self) -> int:
        with self.lock:
            self._last_serial += 1
            self._store.put("serial", self._last_serial)
            return self._last_serial

    def links(self, version: Version) -> Links | None:
        """None for a body of a type that holds no links."""
        return self._store.get(f"links/{version.serial}", Links)

    def put_links(self, version: Version, links: Links | None) -> None:
        self._store.put(f"links/{version.serial}", links)

    def runs(self) -> list[Run]:
        last = self._store.get("runs", int) or 0
        return [run for number in range(1, last + 1) if (run := self._store.get(f"run/{number}", Run))]

    def last_run(self) -> Run | None:
        return self._store.get(f"run/{self._store.get('runs', int)}", Run)

    def last_finished_run(self) -> int:
        """Its number, or 0."""
        return max((run.number for run in self.runs() if run.state == "finished"), default=0)

    def put_run(self, run: Run) -> None:
        self._store.put("runs", run.number)
        self._store.put(f"run/{run.number}", run)

    def note(self, key: str, kind: type[Value]) -> Value | None:
        """What one part of harvest keeps for itself between runs."""
        return self._store.get(f"note/{key}", kind)

    def put_note(self, key: str, value: Any) -> None:
        self._store.put(f"note/{key}", value)

    def keep_up(self) -> None:
        """Commit if much is waiting. A loop that changes many records calls it, outside `lock`."""
        if self._store.waiting + self.catalog.waiting > _MOST_WAITING:
            self.commit()

    def commit(self) -> None:
        """Write all changes in one transaction. Never call it while holding `lock`."""
        with self._committing:
            with self.lock:
                if "catalog" in vars(self):
                    self.catalog.save()
                self._store.seal()
            self._store.commit()


def last_copy(versions: list[Version], run: int | None = None) -> Version | None:
    for version in reversed(versions):
        if version.body and not version.held and (run is None or version.run <= run):
            return version
    return None
