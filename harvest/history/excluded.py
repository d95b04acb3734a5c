"""The copies that the config no longer wants. It asks no server."""

from collections import deque

from harvest import registry
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry
from harvest.parse.model import NEEDED, ONE_HOP, Kind
from harvest.rules.choices import OnlyPages
from harvest.rules.reach import Depth
from harvest.rules.rule import Candidate
from harvest.rules.rules import config_rules
from harvest.rules.scope import Scope

_FOR_A_PAGE = NEEDED | Kind.ATTACHMENT | Kind.GUESS


def excluded_copies(data: DataManager, config: Config) -> set[Entry]:
    """Those that the rules reject in every role, and those that only such pages need."""
    with registry.fresh() as parts:
        parts.add(config)
        parts.add(Scope(data.landings()))
        judge, only = config_rules(), OnlyPages(config)
        depth_matters, scope = Depth().limited, registry.get(Scope)
    starts = {
        hop for url in config.url if (e := data.catalog.find(url)) for hop in data.catalog.redirects_from(e)
    }
    nearer = _nearer_ways(data, scope) if depth_matters else {}

    def is_wanted(entry: Entry, kind: int) -> bool:
        page = "" if entry.parent == NOWHERE else data.catalog[entry.parent].url
        verdict = judge(Candidate(entry.url, kind, page, *nearer.get(entry, _distance(entry))))
        return verdict.accepted and not only.objection(entry.url, kind)

    copies = [entry for entry in data.catalog if entry.media_type]
    roles = {entry: (entry.offered or Kind.LINK) & ~Kind.START or Kind.LINK for entry in copies}
    allowed = {e: [kind for kind in Kind if roles[e] & kind and is_wanted(e, kind)] for e in copies}
    kept = starts | {entry for entry in copies if any(not kind & _FOR_A_PAGE for kind in allowed[entry])}
    unneeded = _needs_of(data, set(copies) - kept) - _needs_of(data, kept, allowed)
    return {entry for entry in copies if entry not in kept and (not allowed[entry] or entry in unneeded)}


def _distance(entry: Entry) -> tuple[int, int]:
    return entry.depth, entry.external_depth


def _nearer_ways(data: DataManager, scope: Scope) -> dict[Entry, tuple[int, int]]:
    """A crawl without a depth limit records the first way to a URL, which need not be the shortest."""
    nearer: dict[Entry, tuple[int, int]] = {}
    waiting = deque(sorted((e for e in data.catalog if e.media_type or e.redirect), key=_distance))
    while waiting:
        page = waiting.popleft()
        depth, external_depth = nearer.get(page, _distance(page))
        copy = data.copy(page)
        links = copy and data.links(copy)
        pairs = zip(data.catalog.many(links.ids), links.kinds, strict=True) if links else ()
        steps = [(entry, int(bool(kind & ONE_HOP))) for entry, kind in pairs]
        for entry, hops in [*steps, *((hop, 0) for hop in data.catalog.redirects_from(page)[1:])]:
            known = nearer.get(entry, _distance(entry))
            abroad = known[1] and not scope.on_site(entry.url)
            found = min(known[0], depth + hops), min(known[1], max(1, external_depth + hops)) if abroad else 0
            if found != known:
                nearer[entry] = found
                waiting.append(entry)
    return nearer


def _needs_of(
    data: DataManager, pages: set[Entry], allowed: dict[Entry, list[Kind]] | None = None
) -> set[Entry]:
    """All that they lead to, and what that needs in turn. With `allowed`, only through wanted files."""
    found: set[Entry] = set()
    waiting = list(pages)
    while waiting:
        copy = data.copy(waiting.pop())
        links = copy and data.links(copy)
        for linked in data.catalog.many(links.ids) if links else ():
            target = data.catalog.redirects_from(linked)[-1]
            if (
                target not in found
                and target.offered & _FOR_A_PAGE
                and (allowed is None or allowed.get(target))
            ):
                found.add(target)
                waiting.append(target)
    return found
