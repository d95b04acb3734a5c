"""report.html"""

from collections.abc import Callable
from typing import NamedTuple

from harvest.data.manager import DataManager
from harvest.data.records import Entry, Run, Verdict
from harvest.localize.privacy import Privacy
from harvest.views.findings import LISTED, Findings
from harvest.views.layout import REPORT, STATE, address, write_project_page
from harvest.views.library import Card
from harvest.views.news import News
from harvest.wording import size

_TYPES = 12
_REASONS = 50
_MOST_SKIPPED = 5000  # of one group. They are data, of which the page shows a few at a time.
_OTHER_REASONS = Verdict("others", "for reasons that few URLs share")


class Chart(NamedTuple):
    """A figure that grows over a run. `line` has points in a square of 100."""

    title: str
    most: str
    line: str


class Group(NamedTuple):
    verdict: Verdict
    entries: list[Entry]


def write_report(data: DataManager, run: Run, card: Card, found: Findings, in_full: bool) -> None:
    """Unless `in_full`, it leaves out what takes a look at every page: changes, and all but one referrer."""
    if in_full:
        found.find_all_referrers()
    groups = _groups(found)
    # With no status, no message explains a gap.
    gaps = len(run.messages) - run.remarks if run.status else 0
    write_project_page(
        data.project,
        REPORT,
        card=card,
        run=run,
        gaps=run.messages[:gaps],
        remarks=run.messages[gaps:],
        found=found,
        listed=LISTED,
        in_full=in_full,
        news=News(data, run.number) if in_full and run.number > 1 else None,
        charts=_charts(run),
        types=_types(found),
        groups=groups,
        skipped=_skipped(found, groups),
        address=address,
    )


def write_running_report(data: DataManager, card: Card) -> None:
    """It stands for as long as a run is at work, and after one that crashed."""
    write_project_page(
        data.project, REPORT, template="running.html", card=card, state=STATE, key=Privacy(data).key
    )


def _charts(run: Run) -> list[Chart]:
    def chart(title: str, amounts: tuple[float, ...], label: Callable[[float], str]) -> Chart:
        seconds, most = times[-1] or 1, max(amounts)
        points = zip(times, amounts, strict=True)
        line = " ".join(f"{100 * x / seconds:.1f},{100 - 100 * y / (most or 1):.1f}" for x, y in points)
        return Chart(title, label(most), line)

    if not run.timeline or not run.timeline[-1][1]:
        return []
    times, files, downloaded = zip(*run.timeline, strict=True)
    return [chart("Files", files, "{:,}".format), chart("Downloaded", downloaded, size)]


def _types(found: Findings) -> list[tuple[str, int, int]]:
    """Each with its files and bytes."""
    ranked = [(kind, found.files[kind], amount) for kind, amount in found.bytes.most_common()]
    if rest := ranked[_TYPES:]:
        ranked[_TYPES:] = [("other types", sum(row[1] for row in rest), sum(row[2] for row in rest))]
    return ranked


def _groups(found: Findings) -> list[Group]:
    ranked = sorted((Group(*pair) for pair in found.skipped.items()), key=lambda group: -len(group.entries))
    groups = sorted(ranked[:_REASONS], key=lambda group: group.verdict.rule)
    rest = [entry for group in ranked[_REASONS:] for entry in group.entries]
    return [*groups, Group(_OTHER_REASONS, rest)] if rest else groups


def _skipped(found: Findings, groups: list[Group]) -> dict[str, object]:
    """For report.js: in each group the URLs with the id of a page that links there, and those pages."""
    pages: dict[int, tuple[str, str]] = {}

    def row(entry: Entry) -> tuple[str, int | None]:
        for page in found.referrers.of(entry):
            if page.id not in pages:
                pages[page.id] = page.url, address(page)
            return entry.url, page.id
        return entry.url, None

    return {"groups": [list(map(row, group.entries[:_MOST_SKIPPED])) for group in groups], "pages": pages}
