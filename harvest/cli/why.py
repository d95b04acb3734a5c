"""How a URL was reached, and what decided its fate."""

import re
from pathlib import Path
from typing import Any

import click

from harvest import urls
from harvest.cli.options import json_option, project_argument
from harvest.cli.summary import say_facts, shown
from harvest.cli.terminal import say, say_json
from harvest.config.forms import read_start_url
from harvest.config.reader import ADDING_KEYS
from harvest.data.catalog import Catalog
from harvest.data.manager import DataManager
from harvest.data.project import Project
from harvest.data.records import NOWHERE, Entry, Outcome
from harvest.data.snapshot import Snapshot
from harvest.errors import HarvestError
from harvest.rules.reach import OUT_OF_REACH
from harvest.wording import moment, size

_CHAIN_ENDS = 10  # of a long chain, only so many steps at each end are printed
_SIMILAR = 5
_OUTCOMES = {
    Outcome.WAITING: "waiting to be fetched",
    Outcome.HELD: "held back, so the earlier copy stays current",
}


@click.command()
@project_argument
@click.argument("url")
@json_option
def why_command(project: Project, url: str, as_json: bool) -> None:
    """Show the pages that led to URL, and the rule or error that decided its fate.

    URL may be relative to the start page, as in /docs/index.html.
    """
    with DataManager(project) as data:
        record = _record(data, find_entry(data.catalog, url))
    if as_json:
        say_json(record)
    else:
        say(record["url"], bold=True)
        say_facts(_facts(record, project.config))


def find_entry(catalog: Catalog, text: str) -> Entry:
    starts = [entry.url for entry in catalog if entry.offered and entry.parent == NOWHERE]
    spellings = [urls.resolve(start, text) for start in starts]
    try:
        url = read_start_url(text)
        spellings += [urls.resolve(url, url), urls.resolve(url, url.replace("https://", "http://", 1))]
    except ValueError:
        pass
    for spelling in filter(None, spellings):
        if entry := catalog.find(spelling):
            return entry
    end = text.partition("?")[0].rstrip("/").rpartition("/")[2].rpartition("@")[2].lower()
    similar = [entry.url for entry in catalog if end and end in entry.url.lower()][:_SIMILAR]
    message = "no page that harvest read links to that URL, so it was never judged"
    raise HarvestError("\n  ".join([f"{message}. These look similar:", *similar]) if similar else message)


def _chain(catalog: Catalog, entry: Entry) -> list[str]:
    """From a start page to the page that links to `entry`."""
    seen = {entry.id: entry.url}
    while entry.parent != NOWHERE and entry.parent not in seen:
        entry = catalog[entry.parent]
        seen[entry.id] = entry.url
    return list(seen.values())[:0:-1]


def _record(data: DataManager, entry: Entry) -> dict[str, Any]:
    verdict, redirect = entry.verdict, entry.redirect
    found = Snapshot(data).destination(entry)
    copy = found and data.copy(found[0])
    return {
        "url": entry.url,
        "outcome": entry.outcome.name.lower(),
        "rule": verdict and verdict.rule,
        "reason": verdict and verdict.reason,
        "remedy": _remedy(entry),
        "chain": _chain(data.catalog, entry),
        "redirect": redirect and data.catalog[redirect[0]].url,
        "file": data.project.site / found[0].name if found and found[0].name else None,
        "copy": {"run": copy.run, "time": copy.time, "size": copy.body.size} if copy and copy.body else None,
    }


def _remedy(entry: Entry) -> str | None:
    """For what is only out of reach, its own folder is enough."""
    if entry.code == OUT_OF_REACH:
        folder = urls.folder(entry.url)
        pattern = entry.url if urls.path(folder) == "/" else f"{folder}*"
        return f"filters: [{{include: {pattern!r}}}]"
    return (entry.verdict and entry.verdict.remedy) or None


def _placed(remedy: str | None, config: Path) -> str:
    """A key may stand in a config only once, unless it is one that adds."""
    key, is_setting, _ = (remedy or "").partition(": ")
    if not is_setting or not config.is_file():
        return remedy or ""
    is_set = key not in ADDING_KEYS and re.search(
        rb"(?m)^%b\s*:" % re.escape(key.encode()), config.read_bytes()
    )
    return f"{remedy}  # {f'in place of `{key}` in' if is_set else 'add to'} {shown(config)}"


def _facts(record: dict[str, Any], config: Path) -> list[tuple[str, str]]:
    copy, chain = record["copy"], record["chain"]
    if len(chain) > 2 * _CHAIN_ENDS + 1:
        chain = [*chain[:_CHAIN_ENDS], f"... {len(chain) - 2 * _CHAIN_ENDS:,} more", *chain[-_CHAIN_ENDS:]]
    rows = [
        ("Outcome", _OUTCOMES.get(Outcome[record["outcome"].upper()], record["outcome"])),
        ("Because", record["rule"] not in (None, "fetched") and f"{record['reason']} ({record['rule']})"),
        ("To get it", _placed(record["remedy"], config)),
        ("Leads to", record["redirect"]),
        ("Copy", copy and f"{size(copy['size'])}, from run {copy['run']} on {moment(copy['time'])}"),
        ("File", shown(record["file"])),
        *(("" if step else "Found by", f"-> {url}" if step else url) for step, url in enumerate(chain)),
    ]
    return [(label, text) for label, text in rows if text]
