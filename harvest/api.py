"""harvest from Python. The package itself exports these names."""

import os
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Self

from harvest import engine
from harvest.data.plan import DEFAULT_PROJECTS, all_projects, plan_for
from harvest.data.project import Project
from harvest.data.reading import ProjectReader
from harvest.data.records import DOUBT, Outcome, Run, Verdict
from harvest.errors import BusyError, ExitStatus, HarvestError, UsageError
from harvest.events import (
    CredentialsNeeded,
    Event,
    Events,
    FetchFailed,
    FileSaved,
    LinkFound,
    LogLine,
    PageDescribed,
    PageReceived,
    Statistics,
    Working,
)
from harvest.fetch.finders import LinkFinder
from harvest.options import RunOptions
from harvest.parse.model import Kind
from harvest.registry import Registry
from harvest.rules.rule import Candidate, Rule
from harvest.search.extractors import TextExtractor
from harvest.search.searcher import Answer, Result
from harvest.views.searching import Search

__all__ = [
    "Answer",
    "Candidate",
    "CredentialsNeeded",
    "Event",
    "ExitStatus",
    "FetchFailed",
    "FileSaved",
    "HarvestError",
    "Kind",
    "Library",
    "LinkFinder",
    "LinkFound",
    "LogLine",
    "Mirror",
    "PageDescribed",
    "PageReceived",
    "Registry",
    "Result",
    "Rule",
    "Run",
    "RunOptions",
    "Statistics",
    "TextExtractor",
    "UsageError",
    "Verdict",
    "Working",
]


_SECONDS_BETWEEN_LOOKS = 0.1  # lets Windows deliver Ctrl-C


class Mirror:
    """One project. Each has its own threads and registry, so several can run side by side."""

    def __init__(
        self,
        target: str | os.PathLike[str],
        *,
        projects: str | os.PathLike[str] | None = None,
        name: str | None = None,
        **settings: object,
    ) -> None:
        """`target` is a config file, a project or a URL, and `settings` are config keys, as for `--set`.

        Raises UsageError if any of it is wrong. Nothing is written or fetched yet.
        """
        home = None if projects is None else Path(projects)
        self._plan = plan_for(os.fspath(target), home, name, settings)
        self._events = Events()
        self._extensions: list[Callable[[Registry], None]] = []
        self._starting = threading.Lock()
        self._stop = threading.Event()
        self._outcome: Future[Run] | None = None

    @property
    def folder(self) -> Path:
        return self._plan.folder

    @property
    def working(self) -> bool:
        return self._outcome is not None and not self._outcome.done()

    def on[Heard: Event](self, event: type[Heard], listener: Callable[[Heard], object]) -> Self:
        """Call `listener` for each event of this class, on the thread where it happens."""
        for kind in event.__subclasses__() or [event]:
            self._events.listen(kind, listener)
        return self

    def extend[Extension](self, kind: type[Extension], extension: Extension) -> Self:
        """Add a Rule or a LinkFinder, as a plugin would, for this project alone."""
        self._extensions.append(lambda parts: parts.extend(kind, extension))
        return self

    def take_in(self, skipped: Verdict) -> Self:
        """Add the verdict's remedy to the config. The next run writes it into project.yaml."""
        if not skipped.remedy:
            raise UsageError(f"no setting takes in what was skipped as: {skipped.reason}")
        self._plan = self._plan.with_remedy(skipped.remedy)
        return self

    def run(self, options: RunOptions | None = None) -> Run:
        """Run, resume or refresh, and wait for the end. Ctrl-C stops the run cleanly, and is passed on."""
        self.start(options)
        try:
            return self.wait()
        except KeyboardInterrupt:
            self.stop()
            self.wait()
            raise

    def start(self, options: RunOptions | None = None) -> Self:
        """The same in the background."""
        with self._starting:
            if self.working:
                raise BusyError(f"{self.folder.name} is running already")
            self._stop.clear()
            self._outcome = Future()
            threading.Thread(target=self._work, args=(options, self._outcome), name="harvest").start()
        return self

    def stop(self) -> None:
        """Ask the run to end soon, in a state that can be resumed. A listener may call this."""
        self._stop.set()

    def wait(self, timeout: float | None = None) -> Run:
        """How the run ended. Raises TimeoutError, or the HarvestError that kept it from beginning."""
        outcome = self._outcome
        if outcome is None:
            raise UsageError(f"{self.folder.name} has not been started")
        while timeout is None and not outcome.done():
            wait([outcome], _SECONDS_BETWEEN_LOOKS)
        return outcome.result(timeout)

    def _work(self, options: RunOptions | None, outcome: Future[Run]) -> None:
        try:
            outcome.set_result(engine.run(self._plan, options, self._events, self._stop, self._extensions))
        except BaseException as error:
            outcome.set_exception(error)


class Library:
    """A folder of projects. Reading one needs no valid config, and may go on beside a run."""

    def __init__(self, projects: str | os.PathLike[str] | None = None) -> None:
        self.folder = Path(os.path.abspath(DEFAULT_PROJECTS if projects is None else projects))

    def names(self) -> list[str]:
        return [project.name for project in all_projects(self.folder)]

    def mirror(self, name: str) -> Mirror:
        """With the project's config as it stands now."""
        return Mirror(self._project(name).folder)

    def last_run(self, name: str) -> Run | None:
        with ProjectReader(self._project(name)) as data:
            return data.last_run()

    def skipped(self, name: str) -> dict[Verdict, list[str]]:
        """The URLs that the project's rules now leave out, in groups."""
        return self._grouped(name, Outcome.SKIPPED)

    def held(self, name: str) -> dict[Verdict, list[str]]:
        """The URLs whose replies wait for `RunOptions(refresh=True, accept=True)`, in groups."""
        groups = self._grouped(name, Outcome.HELD)
        return {verdict: urls for verdict, urls in groups.items() if verdict.rule != DOUBT}

    def search(
        self, name: str, query: str, *, exact: bool = False, types: Collection[str] = (), limit: int = 10
    ) -> Answer:
        """As `harvest search` does. A `limit` of 0 gives all results."""
        with Search(self._project(name)) as search:
            return search.answer(query, exact, types, limit)

    def _grouped(self, name: str, outcome: Outcome) -> dict[Verdict, list[str]]:
        groups: dict[Verdict, list[str]] = {}
        with ProjectReader(self._project(name)) as data:
            walk = max((entry.walk for entry in data.catalog), default=0)
            for entry in data.catalog:
                if entry.outcome == outcome and entry.walk == walk and entry.verdict and not entry.queued:
                    groups.setdefault(entry.verdict, []).append(entry.url)
        return groups

    def _project(self, name: str) -> Project:
        project = Project(self.folder / name)
        if name == ".." or project.name != name or not os.path.isfile(project.format_file):
            raise UsageError(f"no project {name!r} in {self.folder}")
        return project
