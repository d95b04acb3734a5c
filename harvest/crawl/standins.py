"""Notices when many pages became one: a parked domain, a maintenance notice, a login page."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from urllib.parse import unquote

from msgspec import Struct

from harvest import urls
from harvest.data.manager import DataManager, last_copy
from harvest.data.records import Entry, Outcome, Verdict, Version
from harvest.data.snapshot import Snapshot
from harvest.parse import media
from harvest.parse.text import visible_text

_MANY = 10
_FEW = 3  # enough on a small site, where they are this share of its pages:
_SHARE = 0.3
_LARGEST_NOTICE = 200_000
_DIGITS = re.compile(r"\d+")


class _Change(Struct):
    entry: Entry
    old: Version
    new: Version


def hold_stand_ins(data: DataManager, run: int) -> None:
    """Keep the older copies current where `run` replaced them by a stand-in."""
    changes = list(_changes(data, run))
    pages = sum(media.is_page(entry.media_type) for entry in data.catalog) if changes else 0
    # Pages that differ only in their digits share a wording before and after, so bytes are compared too.
    by_body: dict[Hashable, list[_Change]] = defaultdict(list)
    by_wording: dict[Hashable, list[_Change]] = defaultdict(list)
    for change in changes:
        body, wording = _likeness(data, change)
        by_body[body].append(change)
        if wording is not None:
            by_wording[wording].append(change)
    groups = [(group, {c.old.fingerprint or c.old.body for c in group}) for group in by_wording.values()]
    groups += [(group, {c.old.body for c in group}) for group in by_body.values()]
    for group, before in groups:
        enough = len(before) >= _MANY or len(before) >= max(min(_FEW, max(pages, 2)), _SHARE * pages)
        for change in group if enough else ():
            hold(data, change.entry, run, _describe(data, group[0].new))


def hold(data: DataManager, entry: Entry, run: int, reason: str) -> None:
    """Keep what `run` got for `entry` as history only."""
    versions = data.versions(entry)
    for version in versions:
        version.held |= version.run == run
    copy = last_copy(versions)
    standing = next((v for v in reversed(versions) if not v.held and (v.body or v.redirect)), None)
    with data.lock:
        data.put_versions(entry, versions)
        entry.media_type, entry.size = (copy.media_type, copy.body.size) if copy and copy.body else ("", 0)
        entry.redirect = standing.redirect if standing else None
        entry.outcome, entry.verdict = Outcome.HELD, Verdict("stand-in", reason, "--accept")
        data.catalog.touch(entry)


def _changes(data: DataManager, run: int) -> Iterator[_Change]:
    for entry in data.catalog if run > 1 else ():
        if entry.changed == run and entry.outcome != Outcome.GONE:
            versions = data.versions(entry)
            if (old := last_copy(versions, run - 1)) and (versions[-1].body or versions[-1].redirect):
                yield _Change(entry, old, versions[-1])


def _likeness(data: DataManager, change: _Change) -> tuple[Hashable, int | None]:
    """What the URL now shows: its bytes, and its wording apart from any echo of the URL itself."""
    shown: Version | None = change.new
    if change.new.redirect:
        target = data.catalog[change.new.redirect[0]]
        destination = Snapshot(data).destination(target)
        shown = data.copy(destination[0]) if destination else None
        if shown is None:
            return target.url.partition("?")[0] if _is_return_address(target.url) else target.url, None
    assert shown and shown.body
    if (
        not media.is_page(shown.media_type)
        or shown.body.size > _LARGEST_NOTICE
        or not data.bodies.intact(shown.body)
    ):
        return shown.body, None
    text = visible_text(data.bodies.read(shown.body), shown.media_type, shown.charset)
    target_text = urls.target(change.entry.url)
    for echo in (target_text, unquote(target_text), urls.path(change.entry.url)):
        text = text.replace(echo, "/")
    return shown.body, hash(_DIGITS.sub("", text))


def _is_return_address(url: str) -> bool:
    """Whether the query carries a path, as that of a login page does."""
    return "/" in unquote(urls.query(url))


def _describe(data: DataManager, version: Version) -> str:
    if version.redirect:
        return f"it now redirects to {data.catalog[version.redirect[0]].url.partition('?')[0]}"
    return f"it now shows the same page as many others, titled {version.title[:80]!r}"
