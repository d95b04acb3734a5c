"""Writes the mirror, as any run left it, into a folder of its own."""

from collections.abc import Callable
from pathlib import Path

from harvest.data.manager import DataManager
from harvest.data.plan import plan_for_project
from harvest.data.records import Entry
from harvest.data.snapshot import Snapshot
from harvest.errors import ProjectError, UsageError
from harvest.history.changes import check_run
from harvest.localize.localizer import Localizer, write_index
from harvest.localize.privacy import Privacy
from harvest.parse.model import Kind

AddSearch = Callable[[Snapshot, Path, Callable[[Entry], str], str], None]


def check_out(data: DataManager, run: int, folder: Path, add_search: AddSearch) -> Path:
    """Return the file to open. Like a project, `folder` gets an index.html and a site/."""
    check_run(data, run)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is in use; name a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    Privacy(data).restrict(folder)
    localizer = Localizer(Snapshot(data, run), plan_for_project(data.project).config, folder / "site")
    damaged = localizer.write_all()
    start_page = next(filter(None, map(localizer.file_of, _starts(data))), "")
    if not start_page:
        raise ProjectError(f"run {run} saved no page")
    write_index(folder / "index.html", start_page)
    add_search(Snapshot(data, run), folder / "site", localizer.file_of, start_page)
    if damaged:
        raise ProjectError(
            f"{len(damaged)} files are damaged in the store and were left out: {damaged[0].url}"
        )
    return folder / "index.html"


def _starts(data: DataManager) -> list[Entry]:
    """The present start pages, then the first that the project ever had."""
    return [*(entry for entry in data.catalog if entry.accepted & Kind.START), data.catalog[0]]
