"""Fills in the control pages."""

import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import jinja2

from harvest.api import Answer, HarvestError, Library, Verdict
from harvest.data.project import Project
from harvest.localize.addresses import quoted
from harvest.rules.acting import ACTING
from harvest.run.result import UNREMARKABLE
from harvest.server.jobs import Jobs
from harvest.views import templating
from harvest.views.library import Card, Item, shelf

_GROUPS = 20  # shown until the reader asks for all
_RESULTS_OF_ONE, _RESULTS_OF_EACH = 20, 5


class Screens:
    def __init__(self, library: Library, jobs: Jobs) -> None:
        self._library, self._jobs = library, jobs

    def items(self) -> dict[str, Item]:
        """By name. A run counts from its order, which is before it has written anything."""
        working = self._jobs.working()  # first, so that a run which ends meanwhile shows no stale card
        items = {item.name: item for item in shelf(self._library.folder, shared=False)}
        for name in working:
            items.setdefault(name, _unwritten(name)).card.standing = "running"
        return items

    def status(self) -> dict[str, object]:
        """What an open page asks for, again and again."""
        progress = {name: _fill("progress.html", job=job) for name, job in self._jobs.working().items()}
        return {"stamp": self._stamp(self.items()), "progress": progress}

    def library(self, root: str, form: Mapping[str, str], error: str = "") -> str:
        items = self.items()
        return self._page("controls.html", root, items, form=form, error=error)

    def project(self, root: str, name: str, all_groups: bool = False, error: str = "") -> str | None:
        items, job = self.items(), self._jobs.by_name.get(name)
        if name not in items and not (job and job.fault):
            return None
        item = items.get(name) or _unwritten(name)
        run, held, skipped = None, {}, {}
        try:
            if name in items and item.card.standing != "running":
                run = self._library.last_run(name)
                held, skipped = self._library.held(name), self._library.skipped(name)
        except HarvestError as fault:
            error = error or str(fault)
        groups = _largest_first(skipped)
        return self._page(
            "manage.html",
            root,
            items,
            item=item,
            name=name,
            config=Project(self._library.folder / name).config,
            page="./",
            tabs={"Manage": "./"} | {label: f"../{address}" for label, address in item.links.items()},
            error=error or (job.fault if job else ""),
            run=run,
            held=_largest_first(held),
            skipped=groups if all_groups else groups[:_GROUPS],
            skipped_groups=len(groups),
            acting=ACTING,
        )

    def search(self, root: str, query: str, only: str, exact: bool, limit: int) -> str:
        items = self.items()
        limit = limit or (_RESULTS_OF_ONE if only else _RESULTS_OF_EACH)
        answers: dict[str, Answer] = {}
        faults: dict[str, str] = {}
        for name in ([only] if only else self._library.names()) if query else ():
            try:
                answers[name] = self._library.search(name, query, exact=exact, limit=limit)
            except HarvestError as fault:
                faults[name] = str(fault)
        # Each index scores in its own way, so the mirrors are not mixed.
        ranked = dict(sorted(answers.items(), key=lambda pair: -pair[1].total))
        asked = {"q": query, "in": only} | ({"exact": "on"} if exact else {})
        return self._page("find.html", root, items, asked=asked, answers=ranked, faults=faults)

    def _page(self, template: str, root: str, items: dict[str, Item], **values: object) -> str:
        shared = {"root": root, "library": f"{root}/projects/", "jobs": self._jobs.working()}
        return _fill(template, items=list(items.values()), stamp=self._stamp(items), **shared, **values)

    def _stamp(self, items: dict[str, Item]) -> int:
        """It changes with anything that a page shows, but for a run's progress."""
        faults = [job.fault for job in self._jobs.by_name.values()]
        return zlib.crc32(ascii((items, faults)).encode())


def _unwritten(name: str) -> Item:
    return Item(name, Card(standing="failed"), {}, "", "")


def _largest_first(groups: dict[Verdict, list[str]]) -> list[tuple[Verdict, list[str]]]:
    remarkable = (group for group in groups.items() if group[0].rule not in UNREMARKABLE)
    return sorted(remarkable, key=lambda group: -len(group[1]))


def _fill(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    """These templates extend those of the pages on disk."""
    shared = templating.environment()
    assert shared.loader
    own = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    made = shared.overlay(loader=jinja2.ChoiceLoader([own, shared.loader]))
    made.filters = shared.filters | {"quoted": quoted}
    return made
