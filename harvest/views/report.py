"""report.html"""

import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from harvest.data.manager import DataManager
from harvest.data.records import Entry, Run
from harvest.history.changes import Change
from harvest.views.allowance import Allowance
from harvest.views.chart import chart
from harvest.views.findings import Findings, Sample
from harvest.views.frame import REPORT, pill, write_project_page
from harvest.views.library import Card
from harvest.views.markup import Content, Markup, link, tag
from harvest.wording import count, moment, readable, size, span

_TYPES = 12
_REASONS = 50
_DIFF_LINES, _DIFF_COLUMNS = 60, 400
_LINE_CLASSES = {"+": "added", "-": "gone", "@": "place"}


def write_report(data: DataManager, run: Run, card: Card, allowance: Allowance) -> None:
    found, name = Findings(data, run, allowance), shlex.quote(data.project.name)
    took = f", in {span(run.statistics.elapsed)}" if run.ended else ""
    write_project_page(
        data.project,
        REPORT,
        tag("h1", card.title or data.project.name, dir="auto"),
        tag(
            "p",
            pill(card.standing),
            card.url and f"{readable(card.url)} · ",
            f"run {run.number} on {moment(card.time)}{took}",
            class_="lead",
        ),
        (tag("p", message, class_="note") for message in run.messages),
        _figures(found, run),
        _timeline(run),
        _saved(found),
        _broken(found, name),
        _changes(found, run, name),
        _skipped(found, name),
        _online(found, name),
    )


def _figures(found: Findings, run: Run) -> Markup:
    skipped = sum(sample.total for sample in found.skipped.values())
    figures = [
        (f"{run.totals.pages:,}", "pages", "saved"),
        (f"{found.files.total():,}", "files", "saved"),
        (size(found.bytes.total()), "in all", "saved"),
        (f"{found.broken.total:,}", "broken", "broken"),
        (f"{skipped:,}", "skipped", "skipped"),
        (f"{run.totals.waiting:,}", "waiting", None)
        if run.totals.waiting
        else (f"{found.online.total:,}", "need a network", "online"),
    ]
    tiles = (tag("a", tag("b", value), label, href=place and f"#{place}") for value, label, place in figures)
    return tag("div", tiles, class_="tiles")


def _timeline(run: Run) -> Content:
    if not run.timeline or not run.timeline[-1][1]:
        return None
    files = chart("Files", [(time, files) for time, files, _ in run.timeline], "{:,}".format)
    downloaded = chart("Downloaded", [(time, amount) for time, _, amount in run.timeline], size)
    return _section("run", "The run", tag("div", files, downloaded, class_="pair"))


def _saved(found: Findings) -> Markup:
    if not found.files:
        return _section("saved", "What was saved", _aside("Nothing yet."))
    ranked = [(kind, found.files[kind], amount) for kind, amount in found.bytes.most_common()]
    if rest := ranked[_TYPES:]:
        ranked[_TYPES:] = [("other types", sum(row[1] for row in rest), sum(row[2] for row in rest))]
    total = found.bytes.total() or 1
    types = (
        [(kind, tag("i", class_="bar", style=f"width:{amount / total:.1%}")), f"{files:,}", size(amount)]
        for kind, files, amount in ranked
    )
    largest = ([link(entry), size(entry.size)] for entry in found.largest)
    tables = (
        _table(["Type", "Files", "Size"], types, "numbers"),
        _table(["Largest", "Size"], largest, "numbers"),
    )
    return _section("saved", "What was saved", tag("div", tables, class_="pair"))


def _broken(found: Findings, name: str) -> Markup:
    if not found.broken.total:
        return _section("broken", "Broken links", _aside("None of the links that were followed is broken."))
    rows = (
        [
            link(entry),
            (_reason(entry), entry.media_type and "; an older copy is kept"),
            _holders(found, entry),
        ]
        for entry in found.broken.items
    )
    return _section(
        "broken",
        "Broken links",
        _table(["Link", "Answer", "Found on"], rows, "stacked"),
        _more(found.broken, f"harvest links {name} --broken"),
        None if found.all_holders else _for_all("More pages may hold these links.", f"harvest report {name}"),
    )


def _changes(found: Findings, run: Run, name: str) -> Content:
    if run.number == 1:
        return None
    items = [_change(change, found.diffs.get(change.entry.id)) for change in found.changes.items]
    return _section(
        "changes",
        f"Changes since run {run.number - 1}",
        tag("div", items, class_="panel") if items else None,
        _aside("No change is on record.") if found.all_changes and not items else None,
        _more(found.changes, f"harvest diff {name}"),
        None
        if found.all_changes
        else _for_all("Some changes or their diffs are left out.", f"harvest report {name}"),
    )


def _change(change: Change, diff: list[str] | None) -> Markup:
    heading = pill(change.what), link(change.entry)
    if not diff:
        return tag("div", heading, class_="row")
    lines = [
        tag(
            "span",
            line[:_DIFF_COLUMNS],
            "…" if len(line) > _DIFF_COLUMNS else None,
            class_=_LINE_CLASSES.get(line[:1]),
        )
        for line in diff[:_DIFF_LINES]
    ]
    if len(diff) > _DIFF_LINES:
        lines.append(tag("span", f"and {count(len(diff) - _DIFF_LINES, 'more line')}", class_="place"))
    return tag("details", tag("summary", heading), tag("pre", lines), open="" if len(diff) < 12 else None)


def _skipped(found: Findings, name: str) -> Markup:
    if not found.skipped:
        return _section("skipped", "Skipped", _aside("No rule left anything out."))
    ranked = sorted(found.skipped.items(), key=lambda item: -item[1].total)
    groups = (
        tag(
            "details",
            tag(
                "summary",
                tag("b", f"{sample.total:,}", class_="count"),
                tag("span", tag("b", verdict.rule), f" · {verdict.reason}", class_="why"),
                verdict.remedy and tag("span", "to take in: ", tag("code", verdict.remedy), class_="remedy"),
            ),
            tag("ul", (tag("li", link(entry)) for entry in sample.items)),
            _more(sample, f"harvest links {name}"),
        )
        for verdict, sample in sorted(ranked[:_REASONS], key=lambda item: item[0].rule)
    )
    rest = sum(sample.total for _, sample in ranked[_REASONS:])
    others = _for_all(f"And {rest:,} for other reasons.", f"harvest links {name}") if rest else None
    return _section("skipped", "Skipped", tag("div", groups, class_="panel"), others)


def _online(found: Findings, name: str) -> Markup:
    title = "Embeds that need a network"
    if not found.online.total:
        return _section("online", title, _aside("None were found."))
    framed = "a frame from another site, which may call it for more"
    rows = (
        [link(entry), framed if entry.media_type else _reason(entry), _holders(found, entry)]
        for entry in found.online.items
    )
    table = _table(["Embed", "Why", "Found on"], rows, "stacked")
    return _section("online", title, table, _more(found.online, f"harvest links {name}"))


def _reason(entry: Entry) -> str:
    return entry.verdict.reason if entry.verdict else ""


def _holders(found: Findings, entry: Entry) -> Iterator[Markup]:
    holders = found.holders[entry.id]
    pages = [tag("div", link(page)) for page in holders.items]
    yield from pages[:2]
    if pages[2:]:
        unlisted = holders.total - len(pages)
        rest = pages[2:], _aside(f"and {unlisted:,} more") if unlisted else None
        yield tag("details", tag("summary", count(holders.total - 2, "more page")), rest)


def _section(id: str, title: str, *content: Content) -> Markup:
    return tag("section", tag("h2", title), content, id=id)


def _table(headings: list[str], rows: Iterable[Iterable[Content]], style: str) -> Markup:
    head = tag("thead", tag("tr", (tag("th", heading, scope="col") for heading in headings)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body, class_=style), class_="panel")


def _more(sample: Sample[Any], command: str) -> Content:
    unlisted = sample.total - len(sample.items)
    return _for_all(f"And {unlisted:,} more.", command) if unlisted else None


def _for_all(remark: str, command: str) -> Markup:
    return _aside(remark, " For all of them: ", tag("code", command))


def _aside(*content: Content) -> Markup:
    return tag("p", content, class_="aside")
