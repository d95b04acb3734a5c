"""projects/index.html. It is made from a small card for each project, so that it opens no records."""

import zlib
from pathlib import Path
from urllib.parse import quote

import msgspec

from harvest import urls
from harvest.data import files
from harvest.data.manager import DataManager
from harvest.data.plan import all_projects
from harvest.data.project import Project
from harvest.data.records import NOWHERE, Entry, Run, Totals
from harvest.data.snapshot import Snapshot
from harvest.errors import ExitStatus, ProjectError
from harvest.parse.model import Kind
from harvest.views.frame import LIBRARY, brand, is_ours, pill, project_links, write_page
from harvest.views.markup import Markup, address, readable, tag
from harvest.wording import count, moment, size


class Card(msgspec.Struct):
    title: str = ""
    url: str = ""
    icon: str = ""
    standing: str = "new"
    time: float = 0
    totals: Totals = msgspec.field(default_factory=Totals)


def card_of(data: DataManager, run: Run) -> Card:
    card = Card(standing=standing(run), time=run.ended or run.started, totals=run.totals)
    starts = (entry for entry in data.catalog if entry.accepted & Kind.START and entry.parent == NOWHERE)
    if start := next(starts, None):
        card.url = start.url
        if (found := Snapshot(data).destination(start)) and (version := data.copy(found[0])):
            links = data.links(version)
            card.title = version.title
            card.icon = _icon(data.catalog.many(links.ids)) if links else ""
    return card


def standing(run: Run) -> str:
    return "running" if run.state == "running" else ExitStatus(run.status).name.lower()


def read_card(project: Project) -> Card:
    try:
        return msgspec.json.decode((project.private / "card.json").read_bytes(), type=Card)
    except (OSError, msgspec.DecodeError):
        return Card()


def write_card(project: Project, card: Card) -> None:
    files.write(project.private / "card.json", msgspec.json.encode(card))


def write_library(projects: Path) -> Path:
    path = projects / LIBRARY
    if not is_ours(path):
        raise ProjectError(f"{path} was not written by harvest, so the library page does not replace it")
    # Another run may finish meanwhile. Whoever writes last looks again, so no stale page stays.
    written = None
    while (content := _content(all_projects(projects))) != written:
        write_page(path, "Library · harvest", brand(), content)
        written = content
    return path


def _icon(linked: list[Entry]) -> str:
    pictures = [entry for entry in linked if entry.written and entry.media_type.startswith("image/")]
    for hint in ("touch-icon", "favicon", ".ico", "icon", "logo"):
        for entry in pictures:
            if hint in urls.path(entry.url).rpartition("/")[2].lower():
                return address(entry)
    return ""


def _content(projects: list[Project]) -> list[Markup]:
    cards = sorted(((read_card(project), project) for project in projects), key=lambda pair: -pair[0].time)
    pages = count(sum(card.totals.pages for card, _ in cards), "page")
    summary = (
        f"{count(len(cards), 'project')} · {pages} · {size(sum(card.totals.bytes for card, _ in cards))}"
    )
    return [
        tag("h1", "Library"),
        tag(
            "p",
            summary if cards else ("Start a project with ", tag("code", "harvest run URL")),
            class_="lead",
        ),
        tag("ul", (_item(project, card) for card, project in cards), class_="cards"),
    ]


def _item(project: Project, card: Card) -> Markup:
    folder = quote(project.name)
    links = [
        (label, f"{folder}/{file}")
        for label, file in project_links(project)
        if (project.folder / file).is_file()
    ]
    state = "crashed" if card.standing == "running" and not project.busy() else card.standing
    title = card.title or project.name
    if card.icon:
        icon = tag("img", src=f"{folder}/{card.icon}", alt="", class_="icon")
    else:
        hue = zlib.crc32(project.name.encode(errors="replace")) % 360
        icon = tag("span", title[0].upper(), class_="icon letter", style=f"--hue:{hue}", aria_hidden="true")
    main = links[0 if project.index.is_file() else -1][1] if links else None
    figures = [count(card.totals.pages, "page"), size(card.totals.bytes)] if card.totals.files else []
    return tag(
        "li",
        tag(
            "div",
            icon,
            tag(
                "div",
                tag("h2", tag("a", title, href=main, dir="auto")),
                tag("p", tag("b", project.name), card.url and f" · {readable(card.url)}"),
            ),
            class_="top",
        ),
        tag("p", " · ".join([*figures, moment(card.time)]) if card.time else None, class_="figures"),
        tag(
            "div",
            tag("nav", (tag("a", label, href=href) for label, href in links), aria_label=project.name),
            pill(state),
            class_="foot",
        ),
    )
