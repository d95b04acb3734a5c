"""projects/index.html. It is made from a small card for each project, so that it opens no records."""

import os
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
from harvest.views.layout import LIBRARY, STATE, address, is_ours, tabs
from harvest.views.templating import write_page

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
    copied: float = 0  # when a run last went over the whole site


class Item(msgspec.Struct):
    """A project in the library. Addresses start from the folder of projects."""

    name: str
    card: Card
    links: dict[str, str]  # by label
    icon: str
    probe: str  # a script that loads for as long as the project is there

    @property
    def hue(self) -> int:
        return zlib.crc32(self.name.encode(errors="replace")) % 360


def card_of(data: DataManager, run: Run | None) -> Card:
    """For a project on which no run is at work."""
    if run is None:
        return Card()
    standing = "crashed" if run.state == "running" else ExitStatus(run.status).name.lower()
    card = Card(standing=standing, time=run.ended or run.started, totals=run.totals)
    sound = (each for each in reversed(data.runs()) if _renewed_the_copy(each))
    card.copied = next((each.ended for each in sound), 0)
    card.private = Privacy(data).is_private
    starts = (entry for entry in data.catalog if entry.accepted & Kind.START and entry.parent == NOWHERE)
    if start := next(starts, None):
        card.url = start.url
        if (found := Snapshot(data).destination(start)) and (version := data.copy(found[0])):
            card.title, card.icon = version.title, _icon(data, found[0], version)
    return card


def card_file(project: Project) -> Path:
    return project.private / "card.json"


def read_card(project: Project) -> Card:
    try:
        return msgspec.json.decode(card_file(project).read_bytes(), type=Card)
    except OSError, msgspec.DecodeError:
        return Card()


def write_card(project: Project, card: Card) -> None:
    files.write(card_file(project), msgspec.json.encode(card))


def write_library(projects: Path) -> Path:
    path = projects / LIBRARY
    if not is_ours(path):
        raise ProjectError(f"{path} was not written by harvest, so the library page does not replace it")
    # Another run may finish meanwhile. Whoever writes last looks again, so no stale page stays.
    written = None
    while (items := shelf(projects)) != written:
        write_page(path, "library.html", items=items, folder=str(projects.absolute()))
        written = items
    return path


def shelf(projects: Path, shared: bool = True) -> list[Item]:
    """The latest first. A page that is `shared` with other users tells nothing of the private ones."""
    cards = ((each, _shared_card(each) if shared else read_card(each)) for each in all_projects(projects))
    return sorted((_item(*pair) for pair in cards), key=lambda item: -item.card.time)


def _renewed_the_copy(run: Run) -> bool:
    """A run in doubt leaves older copies standing, if there are any."""
    went_round = run.state == "finished" and run.status != ExitStatus.FAILED and not run.continues
    return went_round and not (run.doubtful and run.totals.kept)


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
        return Card(standing=card.standing, time=card.time, copied=card.copied, private=True)
    return msgspec.structs.replace(card, url=card.url.partition("?")[0])


def _item(project: Project, card: Card) -> Item:
    def place(file: str) -> str:
        return f"{quote(os.fsencode(project.name))}/{file}"

    if card.standing == "running" and not project.busy():
        card.standing = "crashed"
    links = {label: place(file) for label, file in tabs(project).items() if (project.folder / file).is_file()}
    probe = place(STATE) if os.path.isfile(project.folder / STATE) else ""
    return Item(project.name, card, links, card.icon and place(card.icon), probe)
