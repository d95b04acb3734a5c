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
from harvest.data.records import NOWHERE, Entry, Run, Totals, Version
from harvest.data.snapshot import Snapshot
from harvest.errors import DamagedBodyError, ExitStatus, ProjectError
from harvest.localize.privacy import Privacy
from harvest.parse import media
from harvest.parse.markup import read_html
from harvest.parse.model import Kind
from harvest.views.frame import LIBRARY, brand, is_ours, pill, project_links, write_page
from harvest.views.markup import Markup, address, tag
from harvest.wording import count, moment, readable, size

_HEAD = 30_000  # bytes
_ICON_RELATIONS = {"icon", "apple-touch-icon"}


class Card(msgspec.Struct):
    title: str = ""
    url: str = ""
    icon: str = ""
    standing: str = "new"
    time: float = 0
    totals: Totals = msgspec.field(default_factory=Totals)
    private: bool = False


def card_of(data: DataManager, run: Run) -> Card:
    """For a project on which no run is at work."""
    standing = "crashed" if run.state == "running" else ExitStatus(run.status).name.lower()
    card = Card(standing=standing, time=run.ended or run.started, totals=run.totals)
    card.private = Privacy(data).is_private
    starts = (entry for entry in data.catalog if entry.accepted & Kind.START and entry.parent == NOWHERE)
    if start := next(starts, None):
        card.url = start.url
        if (found := Snapshot(data).destination(start)) and (version := data.copy(found[0])):
            card.title, card.icon = version.title, _icon(data, found[0], version)
    return card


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


def _icon(data: DataManager, page: Entry, version: Version) -> str:
    """The last that the page declares, since sites list the larger ones later."""
    if not version.body or not media.is_page(page.media_type):
        return ""
    try:
        head = data.bodies.read(version.body)[:_HEAD].decode(errors="replace").encode()
    except DamagedBodyError:
        return ""
    links = [dict(pairs) for name, pairs in read_html(head, ["link"]).elements if name == "link"]
    declared = [
        link.get("href", "") for link in links if _ICON_RELATIONS & set(link.get("rel", "").lower().split())
    ]
    for reference in (*reversed(declared), "/favicon.ico"):
        entry = data.catalog.find(urls.resolve(page.url, reference) or "")
        if entry and entry.written and entry.media_type.startswith("image/"):
            return address(entry)
    return ""


def _shared_card(project: Project) -> Card:
    """Whoever can list the projects can read the library, so it tells nothing of a private one's site."""
    card = read_card(project)
    closed = project.folder.parent.stat().st_mode & ~project.folder.stat().st_mode & 0o044
    if card.private or closed:
        return Card(standing=card.standing, time=card.time, private=True)
    return msgspec.structs.replace(card, url=card.url.partition("?")[0])


def _content(projects: list[Project]) -> list[Markup]:
    cards = sorted(((_shared_card(project), project) for project in projects), key=lambda pair: -pair[0].time)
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
    links = {
        label: f"{quote(project.name)}/{file}"
        for label, file in project_links(project)
        if (project.folder / file).is_file()
    }
    heading = tag(
        "a", card.title or project.name, href=links.get("Mirror") or links.get("Report"), dir="auto"
    )
    place = "private" if card.private else readable(card.url).removesuffix("/")
    origin = tag("p", tag("b", project.name), place and f" · {place}")
    state = "crashed" if card.standing == "running" and not project.busy() else card.standing
    figures = [count(card.totals.pages, "page"), size(card.totals.bytes)] if card.totals.files else []
    facts = tag("span", " · ".join([*figures, moment(card.time).replace(" ", "\xa0")]) if card.time else None)
    return tag(
        "li",
        tag("div", _badge(project, card), tag("div", tag("h2", heading), origin), class_="top"),
        tag("p", facts, pill(state), class_="figures"),
        tag("nav", (tag("a", label, href=href) for label, href in links.items()), aria_label=project.name),
    )


def _badge(project: Project, card: Card) -> Markup:
    """The site's icon, over a letter that shows if there is none that the browser can draw."""
    source = f"{quote(project.name)}/{card.icon}"
    icon = card.icon and tag("img", src=source, alt="", onerror="this.remove()")
    hue = zlib.crc32(project.name.encode(errors="replace")) % 360
    return tag("span", project.name[0].upper(), icon, class_="icon", style=f"--hue:{hue}", aria_hidden="true")
