"""What a reference becomes in a saved file."""

import posixpath
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from harvest import urls
from harvest.data.catalog import MAX_REDIRECTS
from harvest.data.records import Entry, Links
from harvest.data.snapshot import Snapshot
from harvest.parse.model import NEEDED, Kind

NOTHING = "data:,"  # loads without a request, as any kind of resource

_PLAIN_PATH = re.compile(r"[\w.%+=@~-]+(?:/[\w.%+=@~-]+)*", re.ASCII)
_ON_THE_READERS_DISK = re.compile(r"file:|[a-z]:")
_NOT_IN_QUERY = re.compile(r"""[\x00-\x20"'<>]""")
_CALLED_UNASKED = NEEDED | Kind.MENTION
_LOADED = NEEDED | Kind.REFRESH
_MENTION, _FORM = Kind.MENTION.value, Kind.FORM.value


class Address(Struct, frozen=True, gc=False):
    reference: str  # without a fragment
    fragment: str = ""  # that a redirect adds, with its "#"; it replaces the reference's own
    target: Entry | None = None  # the saved URL that it leads to, if any
    withheld: str = ""  # an address that acts, and that the page would have loaded by itself


def acts(entry: Entry) -> bool:
    """The crawl left it, since asking for it may change the site."""
    return entry.verdict is not None and entry.verdict.rule == "auth.follow" and not entry.verdict.accepted


class Addresses:
    """`name_of` gives the file of an entry that has a copy, or "" if links to it must stay online."""

    def __init__(self, snapshot: Snapshot, name_of: Callable[[Entry], str], root: Path | None) -> None:
        """With `root`, addresses are absolute."""
        self._snapshot, self._name_of = snapshot, name_of
        self._catalog = snapshot.data.catalog
        self._root = root.as_uri() if root else ""
        # The pages of a folder mostly share their references.
        self._cached = lru_cache(maxsize=16384)(self._address)

    def of(self, links: Links, name: str) -> list[Address]:
        """One for each link of the file `name`."""
        folder = quoted(name.rpartition("/")[0])
        return list(map(self._cached, repeat(folder), links.ids, links.kinds, links.written))

    def forget(self) -> None:
        self._cached.cache_clear()

    def _address(self, folder: str, id: int, kind: int, written: str) -> Address:
        entry = self._catalog[id]
        found = None if kind & _MENTION else self._snapshot.destination(entry)
        name = self._name_of(found[0]) if found else ""
        if not found or not name or (kind & _FORM and not _is_static_page(found[0])):
            if kind & _LOADED and (acting := self._acting_end(entry)):
                return Address("#" if kind & Kind.REFRESH else NOTHING, withheld=acting)
            return Address(self._online(entry, kind, written))
        target, fragment = found
        path, mark, query = written.partition("?")
        path = f"{self._root}/{quoted(name)}" if self._root else _relative(folder, quoted(name), path)
        query = _NOT_IN_QUERY.sub(lambda found: quote(found[0]), query.rstrip())
        return Address(path + mark + query, f"#{fragment.removeprefix('#')}" if fragment else "", target)

    def _online(self, entry: Entry, kind: int, written: str) -> str:
        if _ON_THE_READERS_DISK.match(entry.url) or (kind & _CALLED_UNASKED and self._is_ad(entry)):
            return NOTHING
        whole = written[:8].lower().startswith(urls.WEB_SCHEMES)
        return written if whole or not entry.url.startswith(urls.FETCHABLE_SCHEMES) else entry.url

    def _acting_end(self, entry: Entry) -> str:
        for _ in range(MAX_REDIRECTS):
            if acts(entry) or not entry.redirect:
                break
            entry = self._catalog[entry.redirect[0]]
        return entry.url if acts(entry) else ""

    def _is_ad(self, entry: Entry) -> bool:
        return entry.verdict is not None and entry.verdict.rule == "ads"


@lru_cache(maxsize=4096)
def quoted(name: str) -> str:
    return quote(name, "/+=@")


def _is_static_page(entry: Entry) -> bool:
    """Its own scripts may answer a form. Without any, it would show the same for every query."""
    return urls.extension(entry.url) in ("html", "htm") and bool(entry.template)


def _relative(folder: str, name: str, written: str) -> str:
    """A path that is already right stays as it is written, even if there is a shorter one."""
    if (
        _PLAIN_PATH.fullmatch(written)
        and not written.endswith(".")
        and posixpath.normpath(f"{folder}/{written}") == name
        and "%2" not in written.replace("%20", "")
    ):
        return written
    shared, up = f"{folder}/", ""
    while not name.startswith(shared):
        shared, up = shared[: shared.rfind("/", 0, -1) + 1], f"{up}../"
    return up + name[len(shared) :]
