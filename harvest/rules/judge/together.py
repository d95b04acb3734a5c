"""Settles the replies that are in doubt, once the run has seen the whole site.

One article may be cut down to a notice or rewritten, and one address may move. The same at many
addresses at once is an outage, a paywall, a parked domain or a break-in.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from urllib.parse import unquote

from msgspec import Struct

from harvest import urls
from harvest.data.records import Entry, Outcome, Verdict, Version
from harvest.parse import media
from harvest.parse.profile import share_kept
from harvest.rules.judge.reply import APPEARED, REDRAWN, Evidence, Finding, changes_type, held, taken

_MANY = 10
_FEW = 3  # enough on a small site, where they are a large enough share of its pages
_SHARE_ALIKE = 0.3
_SHARE_EMPTIED = 0.1
_SHARE_WHOLESALE = 0.6
_SAMPLE = 15

_SENT_HOME = Finding(Outcome.GONE, Verdict("error", "it now redirects to the home page", code="absent"))


class Doubt(Struct, eq=False):
    entry: Entry
    old: Version
    new: Version
    # For a redirect:
    target: str = ""  # where it ends
    shown: Version | None = None  # the copy that is there
    target_is_home: bool = False


class SiteCounts(Struct):
    pages: int  # that it had a copy of
    held: int  # those of them whose replies this run has already held back


def settle(
    doubts: list[Doubt], others: Iterable[Doubt], site: SiteCounts, evidence: Evidence, accept: bool
) -> Iterator[tuple[Entry, Finding]]:
    """`others` are the run's other new answers.

    They raised no doubt, as they replace no page, but a stand-in answers those addresses too.
    """
    suspects, appeared = [], []
    for doubt in doubts:
        if doubt.entry.code == APPEARED:
            appeared.append(doubt)
        elif doubt.target and _has_moved(doubt, evidence):
            yield doubt.entry, taken(doubt.new)
        else:
            suspects.append(doubt)
    wholesale = None if accept else _wholesale(suspects, site, evidence)
    findings = {} if accept else _of_groups(suspects, site.pages, wholesale)
    for doubt in suspects:
        yield doubt.entry, findings.get(doubt) or _alone(doubt, accept)
    stand_ins = {
        _destination(doubt): finding for doubt, finding in findings.items() if not doubt.target_is_home
    }
    for doubt in appeared:
        yield doubt.entry, stand_ins.get(_destination(doubt), wholesale) or taken(doubt.new)
    for other in others if findings else ():
        if finding := stand_ins.get(_destination(other), wholesale):
            yield other.entry, finding


def _has_moved(doubt: Doubt, evidence: Evidence) -> bool:
    """Whether the redirect leads to what the URL used to show."""
    old, shown = doubt.old, doubt.shown
    if shown is None or changes_type(old, shown):
        return False
    if not media.is_page(old.media_type) or old.fingerprint == shown.fingerprint:
        return True
    before = evidence.profile(old).words
    return share_kept(before - evidence.common_words() or before, evidence.profile(shown).words) >= 0.5


def _of_groups(suspects: list[Doubt], pages: int, wholesale: Finding | None) -> dict[Doubt, Finding]:
    def enough(share: float) -> float:
        return min(_MANY, max(min(_FEW, max(pages, 2)), share * pages))

    findings = dict.fromkeys(suspects, wholesale) if wholesale else {}
    emptied = [doubt for doubt in suspects if doubt.entry.code == "emptied"]
    if len(emptied) >= enough(_SHARE_EMPTIED):
        reason = f"{len(emptied):,} pages have lost most of their text at once"
        findings |= dict.fromkeys(emptied, held("emptied", reason))
    # Pages that differ only in their digits share a fingerprint before and after, so bytes count too.
    for group in _grouped(suspects, _destination):
        if len({doubt.old.body for doubt in group}) >= enough(_SHARE_ALIKE):
            findings |= dict.fromkeys(group, _became_one(group[0]))
    for group in _grouped((d for d in suspects if not d.target), lambda doubt: doubt.new.fingerprint):
        if len({doubt.old.fingerprint for doubt in group}) >= enough(_SHARE_ALIKE):
            findings |= dict.fromkeys(group, _became_one(group[0]))
    return findings


def _wholesale(suspects: list[Doubt], site: SiteCounts, evidence: Evidence) -> Finding | None:
    lost = site.held + sum(d.entry.code in ("emptied", "swapped") or _leads_astray(d) for d in suspects)
    if lost < max(_FEW, _SHARE_WHOLESALE * site.pages) or _have_shifted(suspects, lost, evidence):
        return None
    return held("wholesale", f"{lost:,} of the site's {site.pages:,} pages have lost their content at once")


def _leads_astray(doubt: Doubt) -> bool:
    """A redirect to a dead link is only that. One to another page or another site is a loss."""
    return bool(doubt.target and (doubt.shown or _changes_site(doubt)))


def _changes_site(doubt: Doubt) -> bool:
    return not doubt.target.startswith(urls.origin(doubt.entry.url) + "/")


def _have_shifted(suspects: list[Doubt], lost: int, evidence: Evidence) -> bool:
    """Whether the old texts are still there at other addresses, as when a long list gets new entries."""
    swapped, common = [d for d in suspects if d.entry.code == "swapped"], evidence.common_words()
    if 2 * len(swapped) <= lost:
        return False
    sample = [evidence.profile(d.old).words - common for d in swapped[:: max(1, len(swapped) // _SAMPLE)]]
    missing = sample
    for doubt in swapped:
        new = evidence.profile(doubt.new).words - common
        # A text may now be spread over two pages.
        missing = [old for old in missing if len(old & new) < 0.4 * max(len(old), len(new))]
        if 2 * len(missing) < len(sample):
            return True
    return False


def _alone(doubt: Doubt, accept: bool) -> Finding:
    if not doubt.shown:
        return taken(doubt.new)  # a redirect to nothing leaves the copy in use
    if not accept and changes_type(doubt.old, doubt.shown):
        return held("type", f"it was {doubt.old.media_type}, and now redirects to {doubt.shown.media_type}")
    return _SENT_HOME if doubt.target_is_home and (_changes_site(doubt) or not accept) else taken(doubt.new)


def _destination(doubt: Doubt) -> Hashable:
    if shown := doubt.shown if doubt.target else doubt.new:
        return shown.body
    carries_a_path = "/" in unquote(urls.query(doubt.target))  # as the address of a login page does
    return doubt.target.partition("?")[0] if carries_a_path else doubt.target


def _grouped(doubts: Iterable[Doubt], key: Callable[[Doubt], Hashable]) -> Iterable[list[Doubt]]:
    groups = defaultdict(list)
    for doubt in doubts:
        groups[key(doubt)].append(doubt)
    return groups.values()


def _became_one(doubt: Doubt) -> Finding:
    if doubt.target:
        return held("alike", f"like many others, it now redirects to {doubt.target.partition('?')[0]}")
    if doubt.entry.code == REDRAWN:
        return held("alike", "it now shows the same picture as many others")
    return held("alike", f"it now shows the same page as many others, titled {doubt.new.title[:80]!r}")
