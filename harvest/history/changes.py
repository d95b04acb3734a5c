"""What was added, changed and gone between two runs."""

import difflib
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Version
from harvest.errors import DamagedBodyError, UsageError
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.parse.text import decode, visible_text

What = Literal["added", "changed", "moved", "gone"]

_SHOWN = Kind.LINK | Kind.FRAME | Kind.IMAGE | Kind.ASSET


class Change(Struct):
    what: What
    entry: Entry
    old: Version | None  # each has a body, if there is one
    new: Version | None
    invisible: bool = False  # the bytes differ, but not the text, the links or the pictures: a nonce
    destination: Entry | None = None  # of one that moved


def check_run(data: DataManager, number: int) -> int:
    last = data.last_run()
    if last is None or not 1 <= number <= last.number:
        runs = f"its runs are 1 to {last.number}" if last else "it has none yet"
        raise UsageError(f"{data.project.name} has no run {number}; {runs}")
    return number


def changes(data: DataManager, before: int, after: int) -> Iterator[Change]:
    """From the end of run `before`, or from nothing if that is 0, to the end of run `after`."""
    for entry in data.catalog:
        if entry.changed > min(before, after) and (change := change_of(data, entry, before, after)):
            yield change


def change_of(data: DataManager, entry: Entry, before: int, after: int) -> Change | None:
    versions = data.versions(entry)
    old, new = _answer(versions, before), _answer(versions, after)
    if not (old and old.body):
        return Change("added", entry, None, new) if new and new.body else None
    if not (new and new.body):
        if new and new.redirect:
            return Change("moved", entry, old, None, destination=data.catalog[new.redirect[0]])
        return Change("gone", entry, old, None)
    if (old.body, old.media_type) == (new.body, new.media_type):
        return None
    heir = data.catalog.find(new.canonical) if new.canonical and not old.canonical else None
    if heir and not data.copy(heir, before):  # a wiki shows a moved page under its old name too
        return Change("moved", entry, old, new, destination=heir)
    return Change("changed", entry, old, new, _look_alike(data, old, new))


def text_diff(data: DataManager, change: Change, source: bool = False) -> list[str]:
    """The lines of a unified diff, without its two headings. `source` compares a page's markup."""
    old, new = (lines_of(data, version, source) for version in (change.old, change.new))
    return list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]


def _answer(versions: list[Version], run: int) -> Version | None:
    return next((version for version in reversed(versions) if version.run <= run and not version.held), None)


def _look_alike(data: DataManager, old: Version, new: Version) -> bool:
    if not media.is_page(old.media_type) or (old.media_type, old.fingerprint) != (
        new.media_type,
        new.fingerprint,
    ):
        return False
    return _same_text(data, old, new) and _same_targets(data, old, new)


def _same_text(data: DataManager, old: Version, new: Version) -> bool:
    """Given the same fingerprint. Where every page bears a nonce or the time, the sums spare the parsing."""
    if old.text_sums and new.text_sums:
        if old.text_sums == new.text_sums:
            return True
        if old.text_sums[1] != new.text_sums[1]:
            return False
    try:
        return lines_of(data, old) == lines_of(data, new)
    except DamagedBodyError:
        return False


def _same_targets(data: DataManager, old: Version, new: Version) -> bool:
    before, after = data.links(old), data.links(new)
    if before and after and (before.ids, before.kinds) == (after.ids, after.kinds):
        return True
    return _targets(data, before) == _targets(data, after)


def _targets(data: DataManager, links: Links | None) -> set[str]:
    """Queries aside, since that is where a link carries a nonce."""
    own = links.ids[: len(links.ids) - links.added] if links else []  # the rest depends on what was rendered
    pairs = zip(data.catalog.many(own), links.kinds if links else (), strict=False)
    return {entry.url.partition("?")[0] for entry, kind in pairs if kind & _SHOWN}


def lines_of(data: DataManager, version: Version | None, source: bool = False) -> list[str]:
    if version is None or version.body is None or not version.body.packed:
        return []
    as_text = visible_text if media.is_page(version.media_type) and not source else decode
    return as_text(data.bodies.read(version.body), version.media_type, version.charset).splitlines()
