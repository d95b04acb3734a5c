"""From a URL to a file name that is readable, legal on every system, and no other file's."""

import hashlib
import re
import unicodedata
from functools import lru_cache
from itertools import count
from urllib.parse import quote, unquote

from harvest import urls
from harvest.config.secrets import in_query
from harvest.parse import media

MAX_PATH = 160  # in UTF-16 units, as Windows counts
OWN_FOLDER = "_harvest"  # for what harvest adds to site/

_MAX_FOLDER = 120
_MAX_SEGMENT_BYTES = 230
_MAX_QUERY = 60
_TAG_SIZE = 9
_ILLEGAL = re.compile(r'[<>:"/\\|?*\ufffd]|^[. ]|[. ]$|~(?=\d)')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|conin\$|conout\$|clock\$|(?:com|lpt)[\d¹²³])(?= *(?:\.|$))", re.I)
_EXTENSION = re.compile(r"(?<=.)\.[A-Za-z0-9]{1,11}$")
# From disk a browser goes by the extension, and for these types the wrong one breaks the page.
_EXACTING = {
    *(media.HTML, media.XHTML, media.SVG, media.CSS, media.SCRIPT),
    *("application/pdf", "image/png", "image/jpeg", "image/gif", "image/webp", "image/avif"),
}
# No file of another type keeps one of these: it would open as a page, or as nothing at all.
_MISLEADING = {
    *("html", "htm", "shtml", "xhtml", "xht", "svg", "mht", "mhtml"),
    *("php", "asp", "aspx", "ashx", "axd", "jsp", "cgi", "cfm", "do", "action"),
}


class NameGiver:
    """Knows the names in use. Two are the same if they differ only in case or Unicode form."""

    def __init__(self) -> None:
        self._files = {hash(OWN_FOLDER)}  # a million names would take three times the room
        self._folders: dict[str, str] = {}  # each has one spelling, so that site/ moves between systems
        self._folder = lru_cache(maxsize=64)(self._find_folder)

    def reserve(self, name: str) -> None:
        self._files.add(hash(folded(name)))
        folder = name.rpartition("/")[0]
        while folder and (key := folded(folder)) not in self._folders:
            self._folders[key] = folder
            folder = folder.rpartition("/")[0]

    def give(self, url: str, media_type: str, offered_name: str = "") -> str:
        name = self.propose(url, media_type, offered_name)
        self._files.add(hash(folded(name)))
        return name

    def propose(self, url: str, media_type: str, offered_name: str = "") -> str:
        """`offered_name` is the one in Content-Disposition, which takes the place of the URL's."""
        folder_url = urls.folder(url)
        folder = self._folder(folder_url)
        leaf, _, query = url[len(folder_url) :].partition("?")
        if offered := re.split(r"[/\\]", offered_name)[-1].strip():
            leaf, query = quote(offered, errors="replace"), ""
        leaf = _legal(leaf) if leaf else "index"
        added = "" if fits(leaf, media_type) else _extension_for(media_type)
        stem, extension = (leaf, added) if added else _split(leaf)
        stems = [stem]
        if query:
            for secret in in_query(url):
                query = query.replace(secret, "")
            # A version in an asset's query needs no place in its name, until there is a second one.
            with_query = f"{stem}_{_legal(query)[:_MAX_QUERY].replace('.', '_').rstrip()}"
            is_static = extension and not added and not media.is_page(media_type)
            stems = [stem, with_query] if is_static else [with_query]
        room = MAX_PATH - _units(folder) - 1 - len(extension)
        names = (f"{folder}/{stem}{extension}" for stem in stems if _clipped(stem, room) == stem)
        name = next(filter(self._is_free, names), "")
        if not name:
            short = _clipped(stems[-1], room - _TAG_SIZE)
            names = (f"{folder}/{short}{_tag(url, attempt)}{extension}" for attempt in count())
            name = next(filter(self._is_free, names))
        return name

    def _is_free(self, name: str) -> bool:
        key = folded(name)
        return hash(key) not in self._files and key not in self._folders

    def _find_folder(self, folder_url: str) -> str:
        host, *segments = folder_url.partition("://")[2].split("/")[:-1]
        folder = ""
        for segment in map(_legal, [host or "localhost", *segments]):
            room = _MAX_FOLDER - _units(folder)
            if _clipped(segment, room) != segment:
                # All that is left of the path becomes one folder.
                return self._enter(folder + _clipped(segment, min(room, 40)) + _tag(folder_url))
            folder = self._enter(folder + segment) + "/"
        return folder[:-1]

    def _enter(self, wanted: str) -> str:
        folder, attempts = wanted, count()
        while hash(key := folded(folder)) in self._files:
            above, slash, last = wanted.rpartition("/")
            room = max(_MAX_FOLDER - _TAG_SIZE - _units(above), 0)
            folder = above + slash + _clipped(last, room) + _tag(wanted, next(attempts))
        return self._folders.setdefault(key, folder)


def fits(name: str, media_type: str) -> bool:
    """Whether a file of this type can go by this name."""
    extension = _split(name)[1][1:].lower()
    if media_type in _EXACTING:
        return extension in media.EXTENSIONS[media_type]
    if not extension:
        return media_type not in media.EXTENSIONS
    return extension not in _MISLEADING


def precedence(url: str, media_type: str) -> int:
    """Lower goes first. A URL whose path is its name as it stands has the best claim to that name."""
    if "?" in url:
        return 4
    if url.endswith("/"):
        return 2
    if not fits(url.rpartition("/")[2], media_type):
        return 3
    leaf = url.rpartition("/")[2]
    return 0 if _legal(leaf) == unquote(leaf) else 1


def _extension_for(media_type: str) -> str:
    return f".{media.EXTENSIONS[media_type][0]}" if media_type in media.EXTENSIONS else ".bin"


def _split(name: str) -> tuple[str, str]:
    found = _EXTENSION.search(name)
    return (name[: found.start()], found[0]) if found else (name, "")


def _legal(segment: str) -> str:
    name = unicodedata.normalize("NFC", unquote(segment))
    if not name.isprintable():
        name = "".join(character if character.isprintable() else "_" for character in name)
    name = _ILLEGAL.sub("_", name) or "_"
    return f"_{name}" if _DEVICE.match(name) else name


def _clipped(name: str, room: int) -> str:
    if name.isascii():
        return name[: max(room, 0)]
    name = name[: max(room, 0)]
    # macOS may store a name decomposed, which makes it longer.
    while name and (
        _units(name) > room
        or len(name.encode()) > _MAX_SEGMENT_BYTES
        or _units(unicodedata.normalize("NFD", name)) > _MAX_SEGMENT_BYTES
    ):
        name = name[:-1]
    return name


def _units(name: str) -> int:
    return len(name) if name.isascii() else len(name.encode("utf-16-le")) // 2


def _tag(text: str, attempt: int = 0) -> str:
    return "-" + hashlib.sha256(f"{attempt} {text}".encode()).hexdigest()[: _TAG_SIZE - 1]


def folded(name: str) -> str:
    return name.lower() if name.isascii() else unicodedata.normalize("NFD", name.upper().casefold())
