"""gallery.html, and the feed through which it grows during a run.

Only the browser knows the size of every kind of picture, so it is the page that leaves out the small ones.
"""

import re
import shlex
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harvest import urls
from harvest.data import files
from harvest.data.manager import DataManager
from harvest.data.project import Project
from harvest.data.records import NOWHERE, Entry
from harvest.errors import DamagedBodyError
from harvest.events import FileSaved
from harvest.localize.privacy import Privacy
from harvest.parse import media
from harvest.views.allowance import Allowance
from harvest.views.frame import GALLERY, write_project_page
from harvest.views.markup import address, as_script, script, tag
from harvest.wording import readable

_FEED = ".harvest/arriving.js"
_FAVICON = re.compile(r"favicon|touch-icon|mstile|android-chrome|webfont|\.(?:ico|cur)$", re.IGNORECASE)
_SVG_ICON = re.compile(r"(?<![a-z])(?:icons?|sprites?)(?![a-z])", re.IGNORECASE)
_SMALL_GRID = re.compile(rb"""<svg[^>]*viewBox=["']0 0 [1-6]?\d(?:\.\d*)? [1-6]?\d(?:\.\d*)?["']""")
_LARGEST_SVG_ICON = 10_000  # bytes


class Picture(NamedTuple):
    source: str
    name: str
    page: str  # where to go
    title: str  # of that page


class _Picker:
    """Takes each picture once, whatever URLs it has."""

    def __init__(self, data: DataManager) -> None:
        self._data = data
        # Digests have to be looked up, and only pictures of equal size can be the same.
        self._first_of_size: dict[int, Entry] = {}
        self._digests: set[bytes] = set()
        self._titles: dict[int, str] = {}

    def pick(self, entry: Entry) -> Picture | None:
        source = self._source(entry)
        if not source or self._is_icon(entry) or self._is_duplicate(entry):
            return None
        page = self._page(entry)
        name = readable(urls.path(entry.url).rpartition("/")[2])
        return Picture(source, name, address(page), self._title(page))

    def _source(self, entry: Entry) -> str:
        """Before site/ is written a browser can show the stored body, unless that is packed, as SVG is."""
        if entry.written:
            return address(entry)
        version = self._data.copy(entry)
        if not version or not version.body or version.body.packed:
            return ""
        return Path(self._data.bodies.path(version.body)).relative_to(self._data.project.folder).as_posix()

    def _is_icon(self, entry: Entry) -> bool:
        """An SVG often states no size, and a browser then calls it 150 pixels high."""
        path = urls.path(entry.url)
        if entry.media_type != media.SVG:
            return entry.media_type == "image/x-icon" or bool(_FAVICON.search(path))
        if _FAVICON.search(path) or _SVG_ICON.search(path):
            return True
        version = self._data.copy(entry) if entry.size < _LARGEST_SVG_ICON else None
        with suppress(DamagedBodyError):
            return bool(version and version.body and _SMALL_GRID.search(self._data.bodies.read(version.body)))
        return False

    def _is_duplicate(self, entry: Entry) -> bool:
        first = self._first_of_size.setdefault(entry.size, entry)
        if first is entry:
            return False
        self._digests.add(self._digest(first))
        digest = self._digest(entry)
        known = digest in self._digests
        self._digests.add(digest)
        return known

    def _digest(self, entry: Entry) -> bytes:
        version = self._data.copy(entry)
        return version.body.sha256 if version and version.body else b""

    def _page(self, entry: Entry) -> Entry:
        """The nearest page on the way to the picture, past style sheets and redirects."""
        seen = {entry.id}
        page = entry
        while page.parent != NOWHERE and page.parent not in seen:
            seen.add(page.parent)
            page = self._data.catalog[page.parent]
            if media.is_page(page.media_type):
                return page
        return entry

    def _title(self, page: Entry) -> str:
        if page.id not in self._titles:
            version = self._data.copy(page)
            self._titles[page.id] = (version and version.title[:200]) or readable(page.url)
        return self._titles[page.id]


class Feed:
    """A script that gains a line for each picture. A page opened from disk can load it, but not fetch it."""

    def __init__(self, data: DataManager) -> None:
        self._data, self._picker = data, _Picker(data)
        self._lock = threading.Lock()
        path = data.project.folder / _FEED
        files.write(path, Privacy(data).gate() + b"running();\n")
        self._file = files.create(path, append=True)

    def add(self, event: FileSaved) -> None:
        if event.media_type.startswith("image/") and (entry := self._data.catalog.find(event.url)):
            with self._lock, suppress(OSError):
                if not self._file.closed and (picture := self._picker.pick(entry)):
                    self._file.write(f"arrived({as_script(picture)});\n".encode())
                    self._file.flush()

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._file.close()


def end_feed(project: Project) -> None:
    files.write(project.folder / _FEED, b"ended();\n")


def write_gallery(data: DataManager, allowance: Allowance) -> None:
    picker = _Picker(data)
    entries = (entry for entry in data.catalog if entry.media_type.startswith("image/"))
    pictures = []
    for entry in entries:
        if picture := picker.pick(entry):
            pictures.append(picture)
        if allowance.spent:
            break
    command = tag("code", f"harvest gallery {shlex.quote(data.project.name)}")
    write_project_page(
        data.project,
        GALLERY,
        tag(
            "div",
            tag("h1", "Gallery"),
            tag("button", "Slideshow", id="start", class_="primary", hidden=""),
            class_="heading",
        ),
        tag("p", id="count", class_="lead", role="status"),
        tag("p", "These are the first. For all of them: ", command, class_="note") if any(entries) else None,
        tag("div", id="collage"),
        tag("div", id="end"),
        _slideshow(),
        script("page.js", "gallery.js", SAVED=pictures, FEED=_FEED, KEY=Privacy(data).key),
    )


def _slideshow() -> str:
    paces = (
        tag("option", f"{seconds} s", value=seconds, selected="" if seconds == 4 else None)
        for seconds in (1, 2, 4, 8, 15)
    )
    controls = tag(
        "div",
        tag("button", "←", id="previous", aria_label="Previous"),
        tag("button", "Pause", id="pause", autofocus=""),
        tag("button", "→", id="next", aria_label="Next"),
        tag("select", paces, id="pace", aria_label="Time for each picture"),
        tag("button", "✕", id="close", aria_label="Close"),
    )
    caption = tag("p", tag("span", id="place"), tag("a", id="source", dir="auto"))
    return tag(
        "dialog",
        tag("img", id="slide", alt=""),
        tag("footer", caption, controls),
        id="show",
        aria_label="Slideshow",
    )
