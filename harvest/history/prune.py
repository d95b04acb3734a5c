"""Deletes superseded versions. Nothing else in harvest deletes what was saved."""

import math
import time
from collections.abc import Container

from msgspec import Struct

from harvest.config.schema import History
from harvest.data import files
from harvest.data.manager import DataManager
from harvest.data.reading import last_copy
from harvest.data.records import Entry, Outcome, Version


class Doomed(Struct):
    entry: Entry
    versions: list[Version]
    last_copy: bool  # among them


class Pruning(Struct):
    doomed: list[Doomed]
    bodies: dict[str, int]  # the files that no other version needs, and their sizes before packing


def plan_pruning(
    data: DataManager, keep: History, gone: bool = False, excluded: Container[Entry] = ()
) -> Pruning:
    """A version stays if either setting keeps it.

    The `excluded` lose their last copy too, and so, with `gone`, do URLs that have left the site.
    """
    doomed, needed, freed = [], set(), {}
    trusted = {run.number for run in data.runs() if run.state == "finished" and not run.doubtful}
    last_trusted = max(trusted, default=0)
    for entry in data.catalog:
        versions = data.versions(entry)
        is_gone = entry.outcome == Outcome.GONE and bool(entry.media_type) and entry.checked in trusted
        vanished = (gone and is_gone) or entry in excluded
        # What a doubtful or unfinished run brought supersedes nothing, until a sound run has confirmed it.
        settled = [version for version in versions if version.run <= last_trusted]
        losing = [v for v in versions if v.body] if vanished else _superseded(settled, keep)
        if losing:
            doomed.append(Doomed(entry, losing, vanished))
        for version in versions:
            if version.body and version in losing:
                freed[version.body.sha256] = version.body
            elif version.body:
                needed.add(version.body.sha256)
    bodies = {data.bodies.path(body): body.size for digest, body in freed.items() if digest not in needed}
    return Pruning(doomed, bodies)


def prune(data: DataManager, pruning: Pruning) -> None:
    """The records go first: a crash in between leaves spare files, never a version without its body.

    The file of a URL that has lost its last copy goes when site/ is next written.
    """
    with data.lock:
        broken = last_pruned_run(data)
        for item in pruning.doomed:
            versions = data.versions(item.entry)
            broken = max([broken, *(_successor(versions, v).run - 1 for v in item.versions if not v.held)])
            data.drop_versions(item.entry, item.versions)
        data.put_note("pruned", broken)
    data.commit()
    for path in pruning.bodies:
        files.remove(path)


def last_pruned_run(data: DataManager) -> int:
    """Later runs still have all that they saved."""
    return data.note("pruned", int) or 0


def apply_retention(data: DataManager, keep: History) -> None:
    if keep != History():
        prune(data, plan_pruning(data, keep))


def _superseded(versions: list[Version], keep: History) -> list[Version]:
    current = last_copy(versions)
    # A held version that is still the latest answer has not been superseded; it awaits `--accept`.
    older = [version for version in versions[:-1] if version.body and version is not current]
    older.sort(key=lambda version: not version.held)  # a stand-in must not push out a real version
    cutoff = math.inf if keep.keep_for is None else time.time() - keep.keep_for
    spare = older[: max(0, len(older) - (keep.keep_versions or 0))]
    return [version for version in spare if _successor(versions, version).time < cutoff]


def _successor(versions: list[Version], version: Version) -> Version:
    """The next copy, or else the last answer."""
    later = versions[versions.index(version) + 1 :]
    return next((other for other in later if other.body and not other.held), versions[-1])
