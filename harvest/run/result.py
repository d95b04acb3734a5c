"""Reads off the catalog how a run went: its totals, its exit status, and what to tell the user."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from harvest import registry
from harvest.crawl.frontier.walk import TOO_MANY_LINKS, Walk
from harvest.data.manager import DataManager
from harvest.data.records import DOUBT, TRAP, Entry, Outcome, Run, Totals
from harvest.errors import ExitStatus
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.rules import skip_lists, traps
from harvest.rules.acting import ACTING
from harvest.rules.judge.streaks import BAN
from harvest.rules.robots import ASSET_FORBIDDEN, NOFOLLOW, PAGE_FORBIDDEN, ROBOTS
from harvest.rules.scope import Scope
from harvest.rules.spelling import Spelling
from harvest.run.phase import Phase
from harvest.run.seeds import Seeds
from harvest.wording import count

UNREMARKABLE = ("mention", "scheme", "unlinked", "scan", "guess", "stamp")

# By the rule that skipped them.
_REMARKS = {
    TRAP: f"Left what looks like a trap: {{}}. `{traps.REMEDY}` follows it.",
    "endless": "Gave up a reply without end: {}.",
    "sitemaps": "Left {}. Name the first sitemap under `sitemaps` to read them all.",
    TOO_MANY_LINKS.rule: "`limits.links_per_page` left {}. Raise it and resume to take them.",
    skip_lists.RULE: "Left views that repeat or act on a page: {}. `skip_lists: []` takes them.",
}


class Result:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._catalog = registry.get(DataManager).catalog
        self._scope = registry.get(Scope)
        self._seeds = registry.get(Seeds)
        walk = registry.get(Walk).number
        self._by_outcome: dict[Outcome, list[Entry]] = defaultdict(list)
        self._skipped: dict[str, list[Entry]] = defaultdict(list)  # by rule
        for entry in self._catalog:
            if entry.walk == walk and not entry.queued:
                self._by_outcome[entry.outcome].append(entry)
        for entry in self._by_outcome[Outcome.SKIPPED]:
            self._skipped[entry.rule].append(entry)

    def fill_in(self) -> None:
        """A status that the run has already, from a stop, stands."""
        run, phases = self._run, registry.extensions(Phase)
        finished = run.state == "finished"
        faults = self._seeds.faults() if finished else []
        barred = self._barred_at_the_start() if finished else []
        gaps = [*self._gaps(), *(line for phase in phases for line in phase.gaps())]
        run.totals = self._totals()
        run.messages += [*faults, *barred, *(self._seeds.strays() if finished else ()), *gaps]
        remarks = [*self._remarks(bool(barred)), *(line for phase in phases for line in phase.remarks())]
        run.messages += remarks
        run.remarks = len(remarks)
        held, banned = self._by_outcome[Outcome.HELD], self._banned()
        run.doubtful = bool(held or banned or faults or not finished)
        no_start = len(faults) == len(self._seeds.entries) and not held
        if not run.status and (barred or no_start):
            run.status = ExitStatus.FAILED.value
        elif not run.status and (faults or gaps):
            run.status = ExitStatus.INCOMPLETE.value

    def _banned(self) -> list[Entry]:
        return [e for e in self._by_outcome[Outcome.FAILED] if e.code == BAN and self._scope.on_site(e.url)]

    def _gaps(self) -> Iterator[str]:
        starts = self._seeds.pages()
        failed = [e for e in self._by_outcome[Outcome.FAILED] if self._scope.on_site(e.url)]
        if banned := self._banned():
            yield (
                f"Stopped asking, as after a ban: {some(banned)}. Any older copies stay. Resume later, "
                "perhaps with a `delay`; if the pages have really left the site, refresh with `--accept`."
            )
        if failed := [entry for entry in failed if entry.code != BAN and entry not in starts]:
            yield f"{some(failed)} could not be fetched. Resume to try again."
        held = self._by_outcome[Outcome.HELD]
        if waiting := sum(entry.rule == DOUBT for entry in held):
            yield f"{count(waiting, 'changed page')} can be judged only when the run has seen the whole site."
        if held := [entry for entry in held if entry.rule != DOUBT]:
            yield (
                f"Held back what does not look like the page: {some(held)}. "
                "The older copies stay current; refresh with `--accept` to take the new ones."
            )
        if pages := [entry for entry in self._unparsed() if media.is_page(entry.media_type)]:
            yield f"What {some(pages)} links to may be missing."

    def _remarks(self, barred: bool) -> Iterator[str]:
        if files := [entry for entry in self._unparsed() if not media.is_page(entry.media_type)]:
            yield f"What {some(files)} refers to may be missing."
        if not barred and (unfollowed := self._left_by_robots(NOFOLLOW.code)):
            yield f"Left {some(unfollowed)}. `{NOFOLLOW.remedy}` follows such links."
        if acting := self._skipped[ACTING]:
            assert acting[0].verdict
            yield f"Left {some(acting)}. If it is harmless, `{acting[0].verdict.remedy}` takes it in."
        for rule, remark in _REMARKS.items():
            if entries := self._skipped[rule]:
                yield remark.format(some(entries))
        if dropped := registry.get(Spelling).dropped:
            names = ", ".join(sorted(dropped)[:8])
            yield f"Dropped trackers or session ids from links: {names}. `keep_params` keeps them."

    def _unparsed(self) -> list[Entry]:
        return [entry for entry in self._by_outcome[Outcome.SAVED] if entry.code == "unparsed"]

    def _left_by_robots(self, *codes: str) -> list[Entry]:
        return [
            entry for entry in self._skipped[ROBOTS] if entry.code in codes and self._scope.covers(entry.url)
        ]

    def _barred_at_the_start(self) -> list[str]:
        """A sentence if robots rules kept the crawl from every page that the start pages lead to."""
        barred, starts = self._left_by_robots(NOFOLLOW.code, PAGE_FORBIDDEN.code), self._seeds.pages()
        beyond = (e for e in self._catalog if e.media_type and e.accepted & Kind.LINK and e not in starts)
        if not barred or not all(start.outcome == Outcome.SAVED for start in starts) or any(beyond):
            return []
        return [
            f"Got no further than the start page: left {some(barred)}. `{NOFOLLOW.remedy}` takes the rest."
        ]

    def _totals(self) -> Totals:
        types = Counter(entry.media_type for entry in self._catalog if entry.media_type)
        troubled = (
            e for outcome in (Outcome.GONE, Outcome.FAILED, Outcome.HELD) for e in self._by_outcome[outcome]
        )
        return Totals(
            pages=sum(number for media_type, number in types.items() if media.is_page(media_type)),
            files=types.total(),
            bytes=sum(entry.size for entry in self._catalog),
            waiting=sum(entry.queued for entry in self._catalog),
            dead_links=len(self._by_outcome[Outcome.GONE]),
            failed=len(self._by_outcome[Outcome.FAILED]),
            kept=sum(bool(entry.media_type) for entry in troubled),
            skipped={
                rule: len(left) for rule, left in self._skipped.items() if left and rule not in UNREMARKABLE
            },
            blocked_assets=sum(entry.code == ASSET_FORBIDDEN.code for entry in self._skipped[ROBOTS]),
        )


def some(entries: list[Entry]) -> str:
    """The first, with its reason, and how many more."""
    first = entries[0]
    example = f"{first.url} ({first.verdict.reason})" if first.verdict else first.url
    return example if len(entries) == 1 else f"{example} and {len(entries) - 1:,} more"
