"""A project as a unit of work, and the order in which several may run."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from harvest import urls
from harvest.data.plan import Plan
from harvest.data.records import Run
from harvest.errors import ExitStatus, HarvestError

_BEST_TO_WORST = (
    ExitStatus.COMPLETE,
    ExitStatus.INCOMPLETE,
    ExitStatus.FAILED,
    ExitStatus.USAGE,
    ExitStatus.INTERRUPTED,
)


class Job(NamedTuple):
    target: str  # as it was typed
    plan: Plan


class Result(Struct):
    name: str
    status: int
    messages: list[str]
    run: Run | None = None  # None if it did not begin
    folder: str = ""


def attempt(folder: Path, run: Callable[[], Result]) -> Result:
    """Whatever goes wrong with one project must not stop the others."""
    try:
        return run()
    except HarvestError as error:
        return Result(folder.name, error.status, [str(error)])
    except Exception as error:
        return Result(folder.name, ExitStatus.FAILED, [f"unexpected {type(error).__name__}: {error}"])


def result_of(folder: Path, run: Run) -> Result:
    return Result(folder.name, run.status, run.messages, run, str(folder))


def not_begun(folder: Path) -> Result:
    return Result(folder.name, ExitStatus.INTERRUPTED, ["Not begun."])


def run_all(jobs: list[Job], run_one: Callable[[Job], Result], at_once: int) -> list[Result]:
    """The results are in the order of `jobs`."""
    results: dict[Path, Result] = {}

    def run_lane(lane: list[Job]) -> None:
        for job in lane:
            results[job.plan.folder] = run_one(job)

    with ThreadPoolExecutor(at_once, "lane") as pool:
        for future in [pool.submit(run_lane, lane) for lane in lanes(jobs)]:
            while not future.done():  # on Windows, Ctrl-C does not break a wait that has no end
                wait([future], timeout=0.2)
            future.result()
    return [results[job.plan.folder] for job in jobs]


def lanes(jobs: list[Job]) -> list[list[Job]]:
    """Jobs that start on one host share a lane, since each throttle knows only its own project.

    The longest lanes come first, so that they are not the last to be left running.
    """
    found: list[tuple[set[str], list[Job]]] = []
    for job in jobs:
        hosts = {urls.authority(url).removeprefix("www.") for url in job.plan.config.url}
        lane = []
        for other in [other for other in found if other[0] & hosts]:
            found.remove(other)
            hosts |= other[0]
            lane += other[1]
        found.append((hosts, [*lane, job]))
    return sorted((lane for _, lane in found), key=len, reverse=True)


def worst(results: Iterable[Result]) -> ExitStatus:
    return max((ExitStatus(result.status) for result in results), key=_BEST_TO_WORST.index)
