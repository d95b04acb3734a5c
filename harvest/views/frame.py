"""What all the pages share: their head, their look, and the bar that leads from one to another."""

from contextlib import suppress
from pathlib import Path

from harvest.data import files
from harvest.data.project import Project
from harvest.views.markup import Content, Markup, asset, tag

LIBRARY, SEARCH, GALLERY, REPORT = "index.html", "search.html", "gallery.html", "report.html"

_OPENING = '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="generator" content="harvest">'
_LEAF = Markup(
    '<svg viewBox="0 0 24 24" aria-hidden="true"><path d="M21 3C10 3 4 7 4 14c0 1.4.4 2.7 1 3.7'
    'C7 13 10 10 15 8c-5 3-9 7-12 13h2.3l1.3-2c1 .6 2.2 1 3.4 1 7 0 11-6 11-17z"/></svg>'
)


def write_page(path: Path, title: str, bar: Content, *content: Content) -> None:
    page = [
        Markup(_OPENING),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", name="referrer", content="no-referrer"),
        tag("link", rel="icon", href="data:,"),
        tag("title", title),
        tag("style", Markup(asset("style.css"))),
        tag("body", tag("header", tag("div", bar)), tag("main", content)),
    ]
    files.write_if_changed(path, "\n".join(page).encode())


def write_project_page(project: Project, name: str, *content: Content) -> None:
    links = project_links(project)
    library = f"../{LIBRARY}" if is_ours(project.folder.parent / LIBRARY) else None
    tabs = (
        tag("a", label, href=file, aria_current="page" if file == name else None) for label, file in links
    )
    bar = brand(library), tag("span", project.name, class_="project"), tag("nav", tabs)
    label = next(label for label, file in links if file == name)
    write_page(project.folder / name, f"{label} · {project.name}", bar, content)


def project_links(project: Project) -> list[tuple[str, str]]:
    mirror = [("Mirror", project.index.name)] if project.index.is_file() else []
    return [*mirror, ("Search", SEARCH), ("Gallery", GALLERY), ("Report", REPORT)]


def brand(library: str | None = None) -> Markup:
    return tag("a", _LEAF, "harvest", href=library, title=library and "All projects", class_="brand")


def is_ours(path: Path) -> bool:
    """Or still to be written. The folder of projects may be one where the user keeps a page of their own."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_OPENING)) in (_OPENING.encode(), b"")  # a power cut can leave it empty
    return not path.exists()


def pill(standing: str) -> Markup:
    return tag("span", standing, class_=f"pill {standing}")
