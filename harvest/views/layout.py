"""Where the pages lie, and how they lead to one another and to the mirror."""

from contextlib import suppress
from pathlib import Path

from harvest import urls
from harvest.data.project import Project
from harvest.data.records import Entry
from harvest.localize.addresses import quoted
from harvest.views.templating import write_page

LIBRARY, SEARCH, GALLERY, REPORT = "index.html", "search.html", "gallery.html", "report.html"
STATE = "state.js"  # not in .harvest, which is closed to others who may read the library

_OPENING = b'<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="generator" content="harvest">'


def write_project_page(project: Project, page: str, /, template: str = "", **values: object) -> None:
    """By default from the template of the same name."""
    write_page(
        project.folder / page,
        template or page,
        name=project.name,
        folder=str(project.folder),
        page=page,
        tabs=tabs(project),
        library=f"../{LIBRARY}" if is_ours(project.folder.parent / LIBRARY) else "",
        **values,
    )


def tabs(project: Project) -> dict[str, str]:
    """The project's pages, by their labels."""
    mirror = {"Mirror": project.index.name} if project.index.is_file() else {}
    return mirror | {"Search": SEARCH, "Gallery": GALLERY, "Report": REPORT}


def is_ours(path: Path) -> bool:
    """Or still to be written. The folder of projects may be one where the user keeps a page of their own."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_OPENING)) in (_OPENING, b"")  # a power cut can leave it empty
    return not path.exists()


def address(entry: Entry) -> str:
    """From the project's folder to the saved file, or else to the URL online, if it is safe to follow."""
    if entry.written:
        return f"site/{quoted(entry.name)}"
    return entry.url if entry.url.startswith(urls.WEB_SCHEMES) else ""
