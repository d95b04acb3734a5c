"""Every link on the saved pages, and what became of it."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from harvest import urls
from harvest.data.catalog import MAX_REDIRECTS, Catalog
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Outcome
from harvest.parse import media
from harvest.parse.model import Kind

BROKEN = (Outcome.GONE, Outcome.FAILED)

_TYPE_OF_SCHEME = {"mailto": "mail", "tel": "phone"}


class Link(Struct):
    type: str
    target: str
    host: str
    page: str
    outcome: str  # at the end of any redirects
    reason: str
    final_url: str  # if it redirects
    media_type: str


def is_current(entry: Entry) -> bool:
    """It has a copy, and the site still has it. Nobody can mend the links of any other."""
    return bool(entry.media_type) and entry.outcome != Outcome.GONE and not entry.redirect


def linking_files(data: DataManager) -> Iterator[tuple[Entry, Links]]:
    for entry in filter(is_current, data.catalog):
        if (version := data.copy(entry)) and (links := data.links(version)):
            yield entry, links


def end_of(catalog: Catalog, entry: Entry) -> Entry:
    """Where the redirects from `entry` end, or break."""
    for _ in range(MAX_REDIRECTS + 1):
        if not entry.redirect or entry.outcome != Outcome.REDIRECTED:
            break
        entry = catalog[entry.redirect[0]]
    return entry


def all_links(data: DataManager, broken: bool = False) -> Iterator[Link]:
    """One for each page, target and type."""
    catalog = data.catalog
    for page, links in linking_files(data):
        for id, kind in dict.fromkeys(zip(links.ids, links.kinds, strict=True)):
            entry = catalog[id]
            end = end_of(catalog, entry)
            if not broken or end.outcome in BROKEN:
                yield Link(
                    _TYPE_OF_SCHEME.get(entry.url.partition(":")[0]) or Kind(kind & -kind).name.lower(),
                    entry.url,
                    _host(entry.url),
                    page.url,
                    _outcome(end),
                    end.verdict.reason if end.verdict else "",
                    "" if end is entry else end.url,
                    end.media_type,
                )


def has_type(link: Link, types: Collection[str]) -> bool:
    """By its use, or by its target's media type or extension."""
    return any(
        name in types for name in (link.type, *media.names_of(link.media_type), urls.extension(link.target))
    )


def _outcome(entry: Entry) -> str:
    return (
        "ok"
        if entry.verdict and entry.verdict.rule == "scan" and entry.outcome == Outcome.SKIPPED
        else entry.outcome.name.lower()
    )


def _host(url: str) -> str:
    if url.startswith(urls.FETCHABLE_SCHEMES):
        return urls.authority(url)
    return url.partition("?")[0].rpartition("@")[2] if url.startswith("mailto:") and "@" in url else ""
