import shlex

import click
import msgspec

from harvest.cli.options import json_option, project_argument
from harvest.cli.summary import resume_command, shown
from harvest.cli.terminal import say, say_json
from harvest.data.backup import Backup
from harvest.data.manager import DataManager
from harvest.data.plan import plan_for_project
from harvest.data.project import Project
from harvest.errors import DamagedRecordsError, ExitStatus
from harvest.views.check import Checker, Checkup, Fault
from harvest.wording import count

_LISTED = 50
_WORDS = {
    "damaged": "the stored body of {url} is missing or damaged",
    "damaged_history": "an earlier version of {url}, {detail}, is missing or damaged",
    "missing": "{file} is missing",
    "altered": "{file} is not as harvest wrote it",
    "dead_link": "{file} links to {detail}, which is not there",
}


@click.command(epilog="Exit status: 0 sound, or wholly repaired; 1 damaged.")
@project_argument
@click.option("--repair", is_flag=True, help="Mend the records and site/. Your edits are moved to edited/.")
@json_option
def check_command(project: Project, repair: bool, as_json: bool) -> int:
    """Verify every stored body by its digest, every file in site/, and every link between those files."""
    with project.locked() if repair else project.undisturbed(), _opened(project, repair) as data:
        checker = Checker(data, plan_for_project(project).config)
        found = left = checker.check()
        if repair and found.faults:
            if remark := checker.repair(found.faults):
                say(remark, err=as_json)
            left = checker.check()
    status = ExitStatus.FAILED if left.faults else ExitStatus.COMPLETE
    remaining = set(left.faults)
    if as_json:
        for fault in found.faults:
            say_json({"event": "fault", **msgspec.structs.asdict(fault), "repaired": fault not in remaining})
        say_json(
            {
                "event": "summary",
                "project": project.name,
                "status": status,
                **vars(left),
                "faults": len(remaining),
            }
        )
    else:
        _say_faults(found.faults, remaining)
        _say_verdict(project, found, left, repair)
    return status


def _opened(project: Project, repair: bool) -> DataManager:
    try:
        with DataManager(project) as data:
            data.read_all()
    except DamagedRecordsError:
        if not repair:
            raise
        Backup(project.records).restore()
        say("The records were damaged, and are back as the last finished command left them.", err=True)
    return DataManager(project)


def _say_faults(faults: list[Fault], remaining: set[Fault]) -> None:
    for fault in faults[:_LISTED]:
        cure = "dropped from the history" if fault.what == "damaged_history" else "repaired"
        words = _WORDS[fault.what].format(**msgspec.structs.asdict(fault))
        say(words if fault in remaining else f"{words}: {cure}")
    if len(faults) > _LISTED:
        say(f"and {len(faults) - _LISTED:,} more; --json lists all")


def _say_verdict(project: Project, found: Checkup, left: Checkup, repair: bool) -> None:
    checked = (
        f"{count(left.bodies, 'original')}, {count(left.files, 'file')} and {count(left.links, 'local link')}"
    )
    if not left.faults:
        say(f"{project.name}: {'repaired' if found.faults else 'sound'}; checked {checked}", colour="green")
        return
    say(f"{project.name}: {count(len(left.faults), 'fault')} in {checked}", colour="red")
    if not repair:
        say(f"To mend it: harvest check --repair {shlex.quote(shown(project.folder))}")
    elif any(fault.what == "damaged" for fault in left.faults):
        say(f"To fetch what is damaged: {resume_command(project)}")
