"""Keeps a good copy current where a refresh got only a stand-in for it.

That is so where many pages became one, such as a parked domain, a maintenance notice or a login
page; and where a single reply has status 200 but cannot be what was asked for.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from urllib.parse import unquote

from msgspec import Struct

from harvest import urls
from harvest.data.manager import DataManager, last_copy
from harvest.data.records import Entry, Outcome, Verdict, Version
from harvest.data.snapshot import Snapshot
from harvest.errors import DamagedBodyError
from harvest.parse import media
from harvest.parse.gist import gist
from harvest.parse.model import NEEDED, Kind
from harvest.parse.text import visible_text

_MANY = 10
_FEW = 3  # enough on a small site, where they are this share of its pages:
_SHARE = 0.3
_LARGEST_NOTICE = 200_000
_NEVER_A_PAGE = NEEDED & ~(Kind.FRAME | Kind.DATA)


class _Change(Struct):
    entry: Entry
    old: Version
    new: Version
    shown: Version | None  # the copy that `new` is or redirects to


def hold_stand_ins(data: DataManager, run: int) -> None:
    """Look at all that changed up to `run` since a run last saw the whole site."""
    changes = list(_changes(data, min(run, data.last_finished_run() + 1)))
    if not changes:
        return
    for change in changes:
        _hold_if_unfit(data, change)
    pages = sum(media.is_page(entry.media_type) and not entry.queued for entry in data.catalog)
    enough = min(_MANY, max(min(_FEW, max(pages, 2)), _SHARE * pages))
    for group in _collapsed(data, changes, enough):
        for change in group:
            hold(data, change.entry, change.new.run, _describe(data, group[0].new))


def hold(data: DataManager, entry: Entry, run: int, reason: str, outcome: Outcome = Outcome.HELD) -> None:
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
        entry.outcome, entry.verdict = outcome, Verdict("stand-in", reason, "--accept")
        data.catalog.touch(entry)


def _changes(data: DataManager, since: int) -> Iterator[_Change]:
    snapshot = Snapshot(data)
    for entry in data.catalog if since > 1 else ():
        if entry.changed >= since and entry.outcome != Outcome.GONE:
            versions = data.versions(entry)
            new = versions[-1]
            old = last_copy(versions, new.run - 1)
            if old and new.body:
                yield _Change(entry, old, new, new)
            elif old and new.redirect:
                destination = snapshot.destination(data.catalog[new.redirect[0]])
                yield _Change(entry, old, new, data.copy(destination[0]) if destination else None)


def _hold_if_unfit(data: DataManager, change: _Change) -> None:
    entry, old, shown = change.entry, change.old, change.shown
    if not (shown and shown.body and old.body):
        return
    was_page = media.is_page(old.media_type)
    if not shown.body.size and old.body.size and (was_page or old.media_type.startswith("image/")):
        hold(data, entry, change.new.run, "the reply is now empty", Outcome.FAILED)
    elif media.is_page(shown.media_type) and not was_page and entry.accepted & _NEVER_A_PAGE:
        hold(data, entry, change.new.run, "a page now answers in place of the file", Outcome.GONE)


def _collapsed(data: DataManager, changes: list[_Change], enough: float) -> Iterator[list[_Change]]:
    """The groups in which `enough` different copies became one."""

    def grouped(members: Iterable[_Change], key: Callable[[_Change], Hashable]) -> list[list[_Change]]:
        groups = defaultdict(list)
        for change in members:
            groups[key(change)].append(change)
        return [group for group in groups.values() if len(group) >= enough]

    # Pages that differ only in their digits share a gist before and after, so bytes are compared too.
    for group in grouped(changes, lambda change: _landing(data, change)):
        if len({change.old.body for change in group}) >= enough:
            yield group
    # Reading a page is slow, and Ctrl-C may be waiting, so the records narrow it down first.
    reworded = [c for c in changes if c.shown and c.shown.fingerprint not in (0, c.old.fingerprint)]
    for same_title in grouped(reworded, lambda c: c.shown and gist(c.shown.title, c.entry.url)):
        for group in grouped(same_title, lambda c: c.shown and _gist_of(data, c.entry, c.shown)):
            if len({_gist_of(data, change.entry, change.old) for change in group}) >= enough:
                yield group


def _landing(data: DataManager, change: _Change) -> Hashable:
    if change.shown:
        return change.shown.body
    assert change.new.redirect
    url = data.catalog[change.new.redirect[0]].url
    carries_a_path = "/" in unquote(urls.query(url))  # as the address of a login page does
    return url.partition("?")[0] if carries_a_path else url


def _gist_of(data: DataManager, entry: Entry, version: Version) -> Hashable:
    """The body itself stands for what cannot be a notice."""
    assert version.body
    if not media.is_page(version.media_type) or version.body.size > _LARGEST_NOTICE:
        return version.body
    try:
        content = data.bodies.read(version.body)
    except DamagedBodyError:
        return version.body
    return gist(visible_text(content, version.media_type, version.charset), entry.url)


def _describe(data: DataManager, version: Version) -> str:
    if version.redirect:
        return f"it now redirects to {data.catalog[version.redirect[0]].url.partition('?')[0]}"
    return f"it now shows the same page as many others, titled {version.title[:80]!r}"
