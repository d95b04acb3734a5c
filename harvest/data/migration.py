"""Format 1 to format 2.

The changes are put in the store's buffer whenever older records are opened. So a reader sees the new
format and writes nothing, and a writer's first commit stores all of them or, if it is killed, none.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from harvest.data import files
from harvest.data.catalog import Catalog
from harvest.data.project import Project
from harvest.data.records import Entry, Run, Version
from harvest.data.store import Store
from harvest.errors import DamagedBodyError
from harvest.parse import media

if TYPE_CHECKING:
    from harvest.data.manager import DataManager

_RENDERING = 10  # its place among the fields of format 1's links
_CODES = {
    "robots.txt forbids it": "page",
    "a page needs it, but robots.txt forbids it": "asset",
    "the page that links to it says nofollow": "nofollow",
}
_CLOCK_SLACK = 2  # seconds; FAT keeps times no finer


def records_folder(project: Project) -> Path:
    """Format 1 put the records of a project with `$NAME` in its path where that expanded to."""
    expanded = Path(os.path.expandvars(project.records))
    if project.bodies.exists() and not project.records.exists() and expanded.is_dir():
        return expanded
    return project.records


def upgrade(store: Store) -> None:
    if store.get("format", int):
        return
    catalog = Catalog(store)
    for entry in catalog:
        if entry.verdict and (code := _CODES.get(entry.verdict.reason)):
            entry.verdict = msgspec.structs.replace(entry.verdict, code=code)
            catalog.touch(entry)
        for version in store.get(f"versions/{entry.id}", list[Version]) or () if entry.rendered else ():
            _split_off_rendering(store, version)
    catalog.save()
    for number in range(1, (store.get("runs", int) or 0) + 1):
        if run := store.get(f"run/{number}", Run):
            run.doubtful = bool(run.status)
            store.put(f"run/{number}", run)
    store.put("note/unknown_files", bool(len(catalog)))
    store.put("format", 2)


def unedited_files(data: DataManager) -> Iterator[tuple[Entry, int]]:
    """The files of site/ that show no sign of an edit, with their checksums."""
    if not data.note("unknown_files", bool):
        return
    project = data.project
    # The report is written after site/, so a file that is younger than the report has been changed.
    report = project.folder / "report.html"
    last_write = report.stat().st_mtime + _CLOCK_SLACK if report.exists() else math.inf
    for entry in data.catalog:
        path = project.site / entry.name
        if entry.name and not entry.file_checksum and path.is_file():
            with suppress(DamagedBodyError):
                if any(
                    _was_made_from(data, version, path, last_write) for version in data.versions(entry)[::-1]
                ):
                    yield entry, files.file_checksum(path)
    data.put_note("unknown_files", None)


def _split_off_rendering(store: Store, version: Version) -> None:
    fields = store.get(f"links/{version.serial}", list[Any]) or []
    if len(fields) > _RENDERING and (rendering := fields[_RENDERING]):
        store.put(f"links/{version.serial}", fields[:_RENDERING])
        store.put(f"rendering/{version.serial}", rendering)


def _was_made_from(data: DataManager, version: Version, path: Path, last_write: float) -> bool:
    from harvest.parse.text import visible_text

    if not version.body:
        return False
    if not media.holds_links(version.media_type):
        return data.bodies.is_copy(version.body, path)
    if path.stat().st_mtime > last_write:
        return False
    if not media.is_page(version.media_type):
        return True
    rendering = data.rendering(version)
    sources = [(data.bodies.read(version.body), version.charset)]
    sources += [(rendering.frozen.content, "utf-8")] if rendering and rendering.frozen else []
    return any(
        visible_text(path.read_bytes(), version.media_type, charset)
        == visible_text(source, version.media_type, charset)
        for source, charset in sources
    )
