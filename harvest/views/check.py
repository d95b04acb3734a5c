"""Verifies a project: the stored bodies by their digests, and site/ as a browser would meet it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.reading import last_copy
from harvest.data.records import Body, Entry
from harvest.data.snapshot import Snapshot
from harvest.errors import RefusedError
from harvest.localize.file_names import FileNames
from harvest.localize.localizer import Localizer, write_index
from harvest.parse import media
from harvest.parse.document import Source, parse
from harvest.parse.model import NOT_FETCHED, Kind

# A script's own references are not rewritten, but looked up as it runs.
_UNCHECKED = NOT_FETCHED | Kind.DATA | Kind.WORKER | Kind.MODULE


class Fault(Struct, frozen=True):
    what: Literal["damaged", "damaged_history", "missing", "altered", "dead_link"]
    url: str
    file: str  # relative to the project
    detail: str = ""


@dataclass
class Checkup:
    faults: list[Fault] = field(default_factory=list)
    bodies: int = 0
    files: int = 0
    links: int = 0


class Checker:
    """The caller holds the project's lock, or a run would look like damage."""

    def __init__(self, data: DataManager, config: Config) -> None:
        self._data, self._project, self._config = data, data.project, config
        self._localizer = Localizer(Snapshot(data), config, data.project.site)

    def check(self) -> Checkup:
        checkup = Checkup()
        checkup.faults += self._check_bodies(checkup)
        checkup.faults += self._check_site(checkup)
        return checkup

    def repair(self, faults: list[Fault]) -> str:
        """Mend what the store or site/ can. A URL whose only copy is damaged is marked to be fetched.

        Returns a sentence if files of the user's were set aside.
        """
        catalog = self._data.catalog
        for fault in faults:
            if entry := catalog.find(fault.url):
                if fault.what.startswith("damaged"):
                    self._mend_store(entry)
                else:
                    self._data.file_outdated(entry)
        if not self._config.scan:
            self._localizer.write_all()
        if (run := self._data.last_run()) and run.start_page:
            write_index(self._project.index, run.start_page)
        self._data.commit()
        return self._localizer.remark_on_edits()

    def _check_bodies(self, checkup: Checkup) -> Iterator[Fault]:
        intact: dict[Body, bool] = {}
        for entry in self._data.catalog:
            versions = self._data.versions(entry)
            for version in versions:
                if version.body and version.body not in intact:
                    intact[version.body] = self._data.bodies.intact(version.body)
                if version.body and not intact[version.body]:
                    file = Path(self._data.bodies.path(version.body)).relative_to(self._project.folder)
                    current = version is last_copy(versions)
                    detail = f"from run {version.run}"
                    yield Fault(
                        "damaged" if current else "damaged_history", entry.url, file.as_posix(), detail
                    )
        checkup.bodies = len(intact)

    def _check_site(self, checkup: Checkup) -> Iterator[Fault]:
        # Listed, not asked for one by one: a link in the wrong case would work here and fail on Linux.
        on_disk = FileNames(Snapshot(self._data), self._project.site).files_on_disk()
        present = {name for name in on_disk if name.rpartition("/")[2]}
        root = f"{self._project.site.as_uri()}/"
        leads_to_file = lru_cache(maxsize=65536)(lambda url: _name_in(root, url) in present)
        if (run := self._data.last_run()) and run.start_page and not self._project.index.is_file():
            yield Fault("missing", "", self._project.index.name)
        altered = {entry.id for entry in self._localizer.altered()}
        named = {entry.name: entry for entry in self._data.catalog if entry.written or entry.name in present}
        for name, entry in named.items():
            checkup.files += 1
            if name not in present:
                yield Fault("missing", entry.url, f"site/{name}")
                continue
            if entry.id in altered:
                yield Fault("altered", entry.url, f"site/{name}")
            for url, written in self._local_links(entry):
                checkup.links += 1
                if not leads_to_file(url):
                    yield Fault("dead_link", entry.url, f"site/{name}", written)

    def _local_links(self, entry: Entry) -> Iterator[tuple[str, str]]:
        if not media.holds_links(entry.media_type) or self._config.localize.links == "none":
            return
        path = self._project.site / entry.name
        try:
            document = parse(path.read_bytes(), Source(path.as_uri(), entry.media_type, ""))
        except RefusedError:
            return  # it grew past what harvest can parse, and has been compared with its original
        for url, kind, written in zip(document.urls, document.kinds, document.written, strict=True):
            if url.startswith("file:") and not kind & _UNCHECKED:
                yield url, written

    def _mend_store(self, entry: Entry) -> None:
        bodies, versions = self._data.bodies, self._data.versions(entry)
        current = last_copy(versions)
        if current and current.body and not bodies.intact(current.body):
            path = self._project.site / entry.name
            if path.is_file() and bodies.is_copy(current.body, path):
                bodies.restore(current.body, path)  # site/ had it as the server sent it
            else:
                self._data.mark_damaged(entry)
        # Nothing can bring an old version back, and while it is on record every check would fail.
        lost = [v for v in versions if v is not current and v.body and not bodies.intact(v.body)]
        self._data.drop_versions(entry, lost)


def _name_in(root: str, url: str) -> str:
    path, folder = unquote(url.partition("?")[0]), unquote(root)
    return path.removeprefix(folder) if path.startswith(folder) else ""
