"""Takes further starts from an archive's list of what it holds."""

from collections.abc import Iterator

from harvest import registry
from harvest.archive.source import RULE, Archive
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import Verdict
from harvest.errors import FetchError
from harvest.events import Events
from harvest.parse import media
from harvest.parse.model import NEEDED, Kind
from harvest.rules.rule import Candidate, Rule
from harvest.rules.scope import Scope
from harvest.rules.spelling import Spelling
from harvest.run.phase import Phase
from harvest.run.result import some
from harvest.run.seeds import Seeds
from harvest.stop import Stop

_MOST_NAMED = 5
_CAPTURED = Verdict(RULE, "the archive holds it", accepted=True)


class Captured(Rule):
    """Whoever made an archive file has chosen its scope already."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def judge(self, candidate: Candidate, so_far: Verdict) -> Verdict | None:
        is_beyond = so_far.rule == "fetch_level" and not so_far.accepted
        return _CAPTURED if is_beyond and self._archive.widens_scope_to(candidate.url) else None


class Captures(Phase):
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._canonical = registry.get(Spelling).canonical
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._scope = registry.get(Scope)
        self._seeds = registry.get(Seeds)
        self._stop = registry.get(Stop)
        self._walk = registry.get(Walk)
        # Pages go first, since they tell what role each other file has.
        self._rounds = [True, False]
        self._gaps: list[str] = []
        archive.respell(self._canonical)

    def advance(self) -> bool:
        if not self._rounds:
            return False
        try:
            self._offer(pages=self._rounds.pop(0))
        except FetchError as error:
            self._stop.check()
            self._rounds.clear()
            self._gaps.append(f"The archive's list of its pages broke off: {error}. Resume to try again.")
        return True

    def gaps(self) -> Iterator[str]:
        yield from self._gaps
        damage = self._archive.gaps()
        yield from (f"Damaged, and left out: {line}." for line in damage[:_MOST_NAMED])
        if rest := damage[_MOST_NAMED:]:
            yield f"The log names {len(rest):,} more that are damaged."
            for line in rest:
                self._events.log("info", f"damaged, and left out: {line}")

    def remarks(self) -> Iterator[str]:
        lacking = [
            entry
            for entry in self._data.catalog
            if entry.rule == RULE
            and not entry.media_type
            and self._walk.takes_in(entry)
            and entry.accepted & (NEEDED | Kind.LINK)
        ]
        if lacking:
            yield f"Pages refer to what the archive lacks: {some(lacking)}."

    def _offer(self, pages: bool) -> None:
        start = self._seeds.pages()[0]
        for url, media_type in self._archive.contents():
            self._stop.check()
            url, kind = self._canonical(url), _role(media_type)
            if (kind == Kind.LINK) == pages and (
                self._archive.widens_scope_to(url) or self._scope.covers(url)
            ):
                with self._data.lock:
                    entry = self._data.entry(url)
                    if not self._walk.takes_in(entry):
                        self._walk.offer(entry, kind, start, direct=True)


def _role(media_type: str) -> Kind:
    if not media_type or media.is_page(media_type):
        return Kind.LINK
    if media_type.endswith("script"):
        return Kind.SCRIPT
    if media_type.endswith("json"):
        return Kind.DATA
    if media_type == media.CSS:
        return Kind.STYLE
    return Kind.IMAGE if media_type.startswith("image/") else Kind.ASSET
