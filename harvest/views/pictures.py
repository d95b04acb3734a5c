"""The pictures of a mirror, each once, and which of them are as small as icons."""

import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harvest import urls
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry
from harvest.errors import DamagedBodyError
from harvest.parse import media
from harvest.views.layout import address
from harvest.views.memo import Memo
from harvest.wording import readable

_LEAST_SIDE, _LEAST_AREA = 32, 72 * 72  # pixels; below either, a picture is an icon or a rule
_LARGEST_ICON = 20_000  # bytes; a larger file is not opened
_JPEG_FRAME = re.compile(rb"\xff[\xc0-\xc2]\x00[\x0b\x11\x14]\x08(....)", re.DOTALL)
_SVG_ROOT = re.compile(rb"<svg\b[^>]*>")
_SVG_SIDE = re.compile(rb"""\s(width|height)\s*=\s*["'](\d+(?:\.\d+)?)(px|pt|mm|cm|in|r?em|)["']""")
_SVG_GRID = re.compile(rb"""viewBox\s*=\s*["'](?:[-\d.]+[ ,]+){2}(\d+(?:\.\d+)?)[ ,]+(\d+(?:\.\d+)?)""")
_PIXELS = {
    b"": 1,
    b"px": 1,
    b"pt": 96 / 72,
    b"mm": 96 / 25.4,
    b"cm": 96 / 2.54,
    b"in": 96,
    b"em": 16,
    b"rem": 16,
}


class Picture(NamedTuple):
    source: str
    name: str
    page: str  # where to go
    title: str  # of that page
    is_small: bool


class Pictures:
    def __init__(self, data: DataManager) -> None:
        self._data = data
        self._facts = Memo[tuple[bytes, bool]](data.project, "pictures", tuple[bytes, bool])
        self._titles = Memo[str](data.project, "titles", str)
        self._digests: set[bytes] = set()
        self._captions: dict[int, tuple[str, str]] = {}

    def pick(self, entry: Entry) -> Picture | None:
        """None for one that was picked under another URL, or that a browser cannot get at yet."""
        digest, is_small = self._facts.get(entry, self._examine)
        if digest in self._digests or not (source := self._source(entry)):
            return None
        self._digests.add(digest)
        page = self._page(entry)
        if page.id not in self._captions:
            self._captions[page.id] = address(page), self._titles.get(page, self._title)
        name = readable(urls.path(entry.url).rpartition("/")[2])
        return Picture(source, name, *self._captions[page.id], is_small)

    def save(self) -> None:
        self._facts.save()
        self._titles.save()

    def _examine(self, entry: Entry) -> tuple[bytes, bool]:
        version = self._data.copy(entry)
        if not version or not version.body:
            return b"", False
        is_small = entry.media_type == "image/x-icon"
        if not is_small and entry.size <= _LARGEST_ICON:
            with suppress(DamagedBodyError, struct.error):
                if sides := _sides(self._data.bodies.read(version.body)):
                    is_small = min(sides) < _LEAST_SIDE or sides[0] * sides[1] < _LEAST_AREA
        return version.body.sha256[:16], is_small

    def _source(self, entry: Entry) -> str:
        """Before site/ is written a browser can show the stored body, unless that is packed, as SVG is."""
        if entry.written:
            return address(entry)
        version = self._data.copy(entry)
        if not version or not version.body or version.body.packed:
            return ""
        return Path(self._data.bodies.path(version.body)).relative_to(self._data.project.folder).as_posix()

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
        version = self._data.copy(page)
        return (version and version.title[:200]) or readable(page.url)


def _sides(content: bytes) -> tuple[float, ...]:
    """Width and height, in either order. Empty if the header does not tell."""
    if content.startswith(b"\x89PNG"):
        return struct.unpack_from(">II", content, 16)
    if content.startswith(b"GIF8"):
        return struct.unpack_from("<HH", content, 6)
    if content.startswith(b"\xff\xd8"):
        frames = _JPEG_FRAME.findall(content)  # any but the last is a thumbnail's
        return struct.unpack(">HH", frames[-1]) if frames else ()
    if content.startswith(b"WEBP", 8):
        return _webp_sides(content)
    return _svg_sides(content)


def _webp_sides(content: bytes) -> tuple[float, ...]:
    if content.startswith(b"VP8X", 12):
        return tuple(int.from_bytes(content[at : at + 3], "little") + 1 for at in (24, 27))
    if content.startswith(b"VP8L", 12):
        [bits] = struct.unpack_from("<I", content, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    return tuple(side & 0x3FFF for side in struct.unpack_from("<HH", content, 26))


def _svg_sides(content: bytes) -> tuple[float, ...]:
    """Where it states no size, its grid stands in. A file of symbols shows nothing by itself."""
    if not (root := _SVG_ROOT.search(content)):
        return ()
    stated = {side: float(number) * _PIXELS[unit] for side, number, unit in _SVG_SIDE.findall(root[0])}
    if stated:
        return min(stated.values()), max(stated.values())
    if grid := _SVG_GRID.search(root[0]):
        return float(grid[1]), float(grid[2])
    return (0, 0) if b"<symbol" in content else ()
