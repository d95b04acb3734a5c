"""How a run went, in a few lines or as one JSON object."""

from pathlib import Path
from typing import Any

import msgspec

from harvest.cli.terminal import say
from harvest.data.project import Project
from harvest.data.records import Run, Share
from harvest.errors import ExitStatus
from harvest.events import Statistics, Tally
from harvest.wording import count, size, span

_COLOURS = {ExitStatus.COMPLETE.value: "green", ExitStatus.FAILED.value: "red"}


def overall(statistics: Statistics) -> Tally:
    kinds = map(msgspec.structs.astuple, (statistics.pages, statistics.images, statistics.others))
    return Tally(*map(sum, zip(*kinds, strict=True)))


def outcome(run: Run) -> str:
    return ExitStatus(run.status).name.lower()


def file_to_open(project: Project, run: Run) -> Path | None:
    return project.index if run.start_page else None


def summary_record(project: Project, run: Run, dry_run: bool = False) -> dict[str, Any]:
    return {
        "event": "summary",
        "project": project.name,
        "status": run.status,
        "messages": run.messages,
        "run": run.number,
        "state": run.state,
        "folder": project.folder,
        "open": None if dry_run else file_to_open(project, run),
        "totals": run.totals,
        "statistics": run.statistics,
    } | ({"preview": run.preview} if dry_run else {})


def say_summary(project: Project, run: Run, dry_run: bool = False) -> None:
    heading = (
        f"{project.name}: {'dry run ' if dry_run else ''}{outcome(run)} in {span(run.statistics.elapsed)}"
    )
    say(heading, colour=_COLOURS.get(run.status, "yellow"), bold=True)
    say_facts(facts(project, run, dry_run))
    width = max(map(len, map(_label, run.preview)), default=0)
    has_copy = run.number > 1 or any(share.added < share.files for share in run.preview)
    for share in run.preview:
        added = f"  {share.added:,} new" if has_copy else ""
        say(f"  {_label(share):<{width}} {count(share.files, 'file'):>14} {size(share.bytes):>9}{added}")


def _label(share: Share) -> str:
    """A folder stands below the one that holds it."""
    if not share.name.endswith("/"):
        return share.name
    *above, name, _ = share.name.split("/")
    return f"{'  ' * len(above)}{name}/"


def say_facts(rows: list[tuple[str, str]]) -> None:
    for label, text in rows:
        say(f"  {label:<10} {text}")


def facts(project: Project, run: Run, dry_run: bool = False) -> list[tuple[str, str]]:
    totals, tally = run.totals, overall(run.statistics)
    others = count(totals.files - totals.pages, "other file")
    skipped = sorted(totals.skipped.items(), key=lambda item: -item[1])
    unfinished = run.state != "finished" and totals.waiting and not dry_run
    blocked = f"{count(totals.blocked_assets, 'file')} that pages need, by robots.txt (see robots: pages)"
    fetched = _listed((tally.saved, "new or changed"), (tally.unchanged, "unchanged"))
    report = project.folder / "report.html"
    rows = [
        (
            "Would save" if dry_run else "Read" if run.scan else "Mirror",
            f"{count(totals.pages, 'page')} and {others}, {size(totals.bytes)}",
        ),
        ("This run", f"{fetched}, {size(run.statistics.bytes)} downloaded" if fetched else ""),
        ("Skipped", _listed(*((number, f"by {rule}") for rule, number in skipped))),
        ("Blocked", blocked if totals.blocked_assets else ""),
        ("Problems", _problems(project, run, dry_run)),
        (
            "Waiting",
            f"{count(totals.waiting, 'URL')}; go on with: {resume_command(project)}" if unfinished else "",
        ),
        *(("Note", line) for message in run.messages for line in message.split("\n")),
        ("Report", shown(report) if not dry_run and report.is_file() else ""),
        ("Open", "" if dry_run else shown(file_to_open(project, run))),
    ]
    return [(label, text) for label, text in rows if text]


def shown(path: Path | None) -> str:
    """Relative to the working folder, where it lies below that."""
    if path is None:
        return ""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _problems(project: Project, run: Run, dry_run: bool) -> str:
    totals = run.totals
    dead = "dead link" if totals.dead_links == 1 else "dead links"
    kept = "kept from an earlier run"
    listed = _listed((totals.dead_links, dead), (totals.failed, "failed"), (totals.kept, kept))
    return f"{listed} (see {shown(project.folder / 'errors.log')})" if listed and not dry_run else listed


def resume_command(project: Project) -> str:
    import shlex

    at_home = project.folder.parent == Path.cwd() / "projects"
    return f"harvest resume {shlex.quote(project.name if at_home else shown(project.folder))}"


def _listed(*counts: tuple[int, str]) -> str:
    return ", ".join(f"{number:,} {what}" for number, what in counts if number)
