"""The table behind every server's rules: what answers at each address."""

import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from harvest import urls
from harvest.data.records import Entry, Version
from harvest.data.snapshot import Snapshot
from harvest.localize.names import OWN_FOLDER
from harvest.parse import media
from harvest.rules.spelling import TRACKER

OWN = f"/{OWN_FOLDER}/"

_PLAIN_FILE = re.compile(r"(?:/[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,99}){1,12}")
_SHORT_LINK = re.compile(r'<([^<>]*)>\s*;\s*rel="?shortlink', re.IGNORECASE)
_UNIT = re.compile(r"%[0-9A-Fa-f]{2}|.")
# Escaped, these mean something else than they do plain.
_IN_PATH, _IN_QUERY = b"/", b"&=+"


class Row(NamedTuple):
    target: str  # the path and query
    file: str = ""  # under public/, with a leading slash; it needs no escaping in any config
    content_type: str = ""
    status: int = 200
    location: str = ""
    any_query: bool = False  # its scripts may read one

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> str:
        return self.target.partition("?")[2]

    @property
    def pattern(self) -> str:
        """A regex for the request's target, however a client escapes it. It holds no quote or space."""
        path = _pattern(self.path, _IN_PATH, b"?#")
        if self.query:
            return path + r"\?" + _pattern(self.query, _IN_QUERY, b"#")
        return path + (r"(?:\?.*)?" if self.any_query else rf"(?:\?(?:(?:{TRACKER.pattern})=[^&]*&?)*)?")


class Table:
    def __init__(self, snapshot: Snapshot, start: str) -> None:
        self._snapshot, self.origin = snapshot, urls.origin(start)
        self.site = _site(start)
        self.copies: dict[str, tuple[Entry, Version]] = {}  # by file
        self._taken: dict[str, bool] = {}  # files and folders, in lower case; true for a file
        rows: dict[str, Row] = {}
        entries = [entry for entry in snapshot.data.catalog if entry.changed]
        # A twin with or without `www.` or `https` only fills in what the site itself lacks.
        for entry in sorted(entries, key=lambda e: (urls.origin(e.url) != self.origin, "?" in e.url)):
            key = _key(self.target(entry.url))
            if key not in rows and (row := self._row(entry)):
                rows[key] = row
        for row in self._short_links():
            rows.setdefault(_key(row.target), row)
        # The one that takes any query must come after the others of its path.
        self.rows = sorted(rows.values(), key=lambda row: (row.path, not row.query, row.query))

    def is_own(self, url: str) -> bool:
        return url.startswith(urls.FETCHABLE_SCHEMES) and _site(url) == self.site

    def target(self, url: str) -> str:
        """Where the published site has it."""
        if self.is_own(url):
            return urls.target(url)
        return f"{OWN}hosts/{quote(urls.authority(url).replace(':', '_'))}{urls.target(url)}"

    def reference(self, url: str) -> str:
        """A path that begins with two slashes would name a host."""
        target = self.target(url)
        return f"/.{target}" if target.startswith("//") else target

    def _row(self, entry: Entry) -> Row | None:
        target, snapshot = self.target(entry.url), self._snapshot
        if redirect := snapshot.redirect(entry):
            goal = snapshot.data.catalog[redirect[0]]
            is_here = self.is_own(goal.url) or snapshot.destination(goal)
            if not is_here or _key(self.target(goal.url)) != _key(target):
                location = self.reference(goal.url) if is_here else goal.url
                location += f"#{redirect[1]}" if redirect[1] else ""
                versions = reversed(snapshot.data.versions(entry))
                status = next((v.status for v in versions if v.redirect == redirect), 302)
                status = 302 if status == 300 else status
                return _redirect(target, status, location)
        if not (version := snapshot.copy(entry)):
            return None
        file = self._file(target, version.media_type)
        self.copies[file] = entry, version
        any_query = bool(entry.template) and urls.extension(entry.url) in ("html", "htm")
        return Row(target, file, version.content_type, any_query=any_query)

    def _short_links(self) -> Iterator[Row]:
        """A page names them in a header. No crawl follows that, but other sites link to them."""
        for entry, version in sorted(self.copies.values(), key=lambda copy: len(copy[0].url)):
            links = ",".join(value for name, value in version.headers if name.lower() == "link")
            short = urls.resolve(entry.url, found[1]) if (found := _SHORT_LINK.search(links)) else None
            if short and self.is_own(short) and self.is_own(entry.url):
                yield _redirect(self.target(short), 301, self.reference(entry.url))

    def _file(self, target: str, media_type: str) -> str:
        """At its own path, if that is safe on any disk and its ending tells the truth."""
        path = target.partition("?")[0]
        path += "index.html" if path.endswith("/") else ""
        lower = path.lower()
        folders = [lower[: slash.start()] for slash in re.finditer("/", lower)]
        if (
            _PLAIN_FILE.fullmatch(path)
            and media.BY_EXTENSION.get(urls.extension(path)) == media_type
            and not re.search(r"\.(?:php\d*|pht\w*|phar|shtml|cgi|pl|py|aspx?|jsp|var)\b", lower)
            and not ("?" in target and media.is_page(media_type))
            and (not lower.startswith(OWN) or lower.startswith(f"{OWN}hosts/"))
            and lower not in self._taken
            and not any(map(self._taken.get, folders))
        ):
            self._taken |= dict.fromkeys(folders, False) | {lower: True}
            return path
        digest = hashlib.sha256(target.encode()).hexdigest()
        ending = (
            "html" if media_type == media.HTML else next(iter(media.EXTENSIONS.get(media_type, ())), "bin")
        )
        return f"{OWN}files/{digest[:2]}/{digest[2:24]}.{ending}"


def _redirect(target: str, status: int, location: str) -> Row:
    """nginx has no escape for `$`, so that and quotes are escaped as in a URL."""
    return Row(target, status=status, location=quote(location, "/:?#[]@!&()*+,;=%"))


def _site(url: str) -> str:
    return urls.authority(url).removeprefix("www.")


def _key(target: str) -> str:
    """The same for all spellings of an address."""
    return Row(target).pattern


def _pattern(text: str, reserved: bytes, only_escaped: bytes) -> str:
    pieces = []
    for unit in _UNIT.findall(text):
        byte = unquote_to_bytes(unit)[:1]
        plain = byte.decode() if byte.isalnum() or byte in b"_/=&-" else rf"\x{byte.hex()}"
        escaped = "%" + "".join(d if d.isdigit() else f"[{d}{d.upper()}]" for d in byte.hex())
        if byte in only_escaped or not b" " < byte < b"\x7f":
            pieces.append(escaped)
        elif byte in reserved:
            pieces.append(plain if len(unit) == 1 else escaped)
        elif len(unit) == 1 and (byte.isalnum() or byte in b"_.-"):  # no client escapes these by itself
            pieces.append(plain)
        else:
            pieces.append(f"(?:{plain}|{escaped})")
    return "".join(pieces)
