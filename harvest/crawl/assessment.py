"""Reads off the catalog how a run went: its totals, its exit status, and what to tell the user."""

from collections import Counter

from harvest import registry
from harvest.crawl.landing import Landing
from harvest.crawl.walk import NOFOLLOW, TOO_MANY_LINKS
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Outcome, Run, Totals
from harvest.errors import ExitStatus
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.rules import skip_lists
from harvest.rules.robots import ASSET_FORBIDDEN, PAGE_FORBIDDEN
from harvest.rules.scope import Scope
from harvest.rules.spelling import Spelling
from harvest.rules.traps import TRAPPED

UNREMARKABLE = ("mention", "scheme", "unlinked", "scan")


def assess(run: Run, walk: int) -> None:
    """Fill in `run`. A status that it has already, from a halt, stands."""
    catalog, scope, landing = registry.get(DataManager).catalog, registry.get(Scope), registry.get(Landing)
    troubled = [e for e in catalog if e.outcome >= Outcome.SKIPPED and e.walk == walk and not e.queued]
    run.totals = _totals(troubled)
    starts = {landing.page(start) for start in landing.starts.values()}
    faults = landing.faults() if run.state == "finished" else []
    barred = _barred_at_the_start(troubled, starts) if run.state == "finished" else []
    failed = [e for e in troubled if e.outcome == Outcome.FAILED and scope.on_site(e.url) and e not in starts]
    held = [entry for entry in troubled if entry.outcome == Outcome.HELD]
    run.messages += faults + barred + (landing.strays() if run.state == "finished" else [])
    shut_out = _shut_out(troubled, run)
    if shut_out:
        run.messages.append(
            f"The server now refuses {_some(shut_out)}, as after a ban. The older copies stay."
        )
    if failed:
        run.messages.append(f"{_some(failed)} could not be fetched. Resume to try again.")
    if (held and not run.status) or len(held) > 1:
        run.messages.append(
            f"{_some(held)} got what looks like a parked domain, a notice or a login page. "
            "The older copies stay current; refresh with `--accept` to take the new ones."
        )
    run.messages += _remarks([entry for entry in troubled if not (barred and entry.verdict == NOFOLLOW)])
    if not run.status and (barred or len(faults) == len(landing.starts)):
        run.status = ExitStatus.FAILED.value
    elif not run.status and (faults or failed or held or shut_out):
        run.status = ExitStatus.INCOMPLETE.value


def _shut_out(troubled: list[Entry], run: Run) -> list[Entry]:
    """The saved files that this run was forbidden, if they are too many to be dead links."""
    lost = [e for e in troubled if e.media_type and e.changed == run.number]
    refused = [e for e in lost if e.verdict and e.verdict.reason in ("HTTP 401", "HTTP 403")]
    return refused if len(refused) >= max(3, run.totals.files / 2) else []


def _barred_at_the_start(troubled: list[Entry], starts: set[Entry]) -> list[str]:
    """A sentence if robots rules kept the crawl from every page that the start pages lead to."""
    catalog, scope = registry.get(DataManager).catalog, registry.get(Scope)
    barred = [e for e in troubled if e.verdict in (NOFOLLOW, PAGE_FORBIDDEN) and scope.covers(e.url)]
    beyond = (e for e in catalog if e.media_type and e.accepted & Kind.LINK and e not in starts)
    if not barred or not all(start.outcome == Outcome.SAVED for start in starts) or any(beyond):
        return []
    return [f"Got no further than the start page: left {_some(barred)}. `{NOFOLLOW.remedy}` takes the rest."]


def _totals(troubled: list[Entry]) -> Totals:
    catalog = registry.get(DataManager).catalog
    types = Counter(entry.media_type for entry in catalog if entry.media_type)
    outcomes = Counter(entry.outcome for entry in troubled)
    verdicts = Counter(entry.verdict for entry in troubled if entry.outcome == Outcome.SKIPPED)
    skipped: Counter[str] = Counter()
    for verdict, count in verdicts.items():
        if verdict and verdict.rule not in UNREMARKABLE:
            skipped[verdict.rule] += count
    return Totals(
        pages=sum(count for media_type, count in types.items() if media.is_page(media_type)),
        files=types.total(),
        bytes=sum(entry.size for entry in catalog),
        waiting=sum(entry.queued for entry in catalog),
        dead_links=outcomes[Outcome.GONE],
        failed=outcomes[Outcome.FAILED],
        kept=sum(bool(entry.media_type) and entry.outcome != Outcome.SKIPPED for entry in troubled),
        skipped=dict(skipped),
        blocked_assets=verdicts[ASSET_FORBIDDEN],
    )


def _remarks(troubled: list[Entry]) -> list[str]:
    remarks = []
    if trapped := [entry for entry in troubled if entry.verdict == TRAPPED]:
        remarks.append(f"Left what looks like a trap, at {trapped[0].url}. `{TRAPPED.remedy}` follows it.")
    scope = registry.get(Scope)
    if unfollowed := [entry for entry in troubled if entry.verdict == NOFOLLOW and scope.covers(entry.url)]:
        remarks.append(f"Left {_some(unfollowed)}. `{NOFOLLOW.remedy}` follows such links.")
    if unread := [entry for entry in troubled if entry.verdict and entry.verdict.rule == "sitemaps"]:
        remarks.append(f"Left {_some(unread)}. Name the first sitemap under `sitemaps` to read them all.")
    if cut := [entry for entry in troubled if entry.verdict == TOO_MANY_LINKS]:
        remarks.append(f"`limits.links_per_page` left {_some(cut)}. Raise it and resume to take them.")
    if views := [entry for entry in troubled if entry.verdict and entry.verdict.rule == skip_lists.RULE]:
        remarks.append(
            f"Left views that repeat or act on a page: {_some(views)}. `skip_lists: []` takes them."
        )
    if dropped := registry.get(Spelling).dropped:
        names = ", ".join(sorted(dropped)[:8])
        remarks.append(f"Dropped trackers or session ids from links: {names}. `keep_params` keeps them.")
    return remarks


def _some(entries: list[Entry]) -> str:
    first = entries[0]
    example = f"{first.url} ({first.verdict.reason})" if first.verdict else first.url
    return example if len(entries) == 1 else f"{example} and {len(entries) - 1:,} more"
