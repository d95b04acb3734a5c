"""Runs an export in a scratch folder, so that its output appears only when whole."""

import os
import tempfile
import threading
from importlib import import_module
from pathlib import Path

from harvest.data import files
from harvest.data.manager import DataManager
from harvest.data.project import Project
from harvest.data.records import Run
from harvest.errors import UsageError
from harvest.export.formats import FORMATS, Options
from harvest.export.source import OnProgress, Source
from harvest.history.changes import check_run
from harvest.localize.privacy import Privacy


def chosen_run(data: DataManager, number: int | None) -> Run:
    """The run asked for, in whatever state it is, or else the last that finished."""
    runs = data.runs()
    if number is not None or not runs:
        return runs[check_run(data, 1 if number is None else number) - 1]
    if finished := [run for run in runs if run.state == "finished"]:
        return finished[-1]
    raise UsageError(
        f"no run of {data.project.name} has finished; "
        f"resume it, or export what it has so far with --run {runs[-1].number}"
    )


def export(
    data: DataManager,
    run: Run,
    format: str,
    output: Path,
    on_progress: OnProgress,
    stop: threading.Event,
    options: Options,
) -> list[str]:
    """Returns remarks for the user. A file at `output` is replaced. A folder there must be empty."""
    chosen = FORMATS[format]
    write = import_module(chosen.module).write
    place = Path(os.path.realpath(output))
    _check_place(data.project, place, chosen.is_folder)
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=files.DRAFT_PREFIX, dir=place.parent) as scratch:
        # The draft has the output's name, which some formats record or take a hint from.
        draft = Path(scratch, "draft", place.name)
        draft.parent.mkdir()
        source = Source(data, run, Path(scratch), on_progress, stop, options)
        write(source, draft)
        Privacy(data).restrict(draft)
        if place.is_dir():
            place.rmdir()
        files.rename(draft, place)
    return source.remarks


def _check_place(project: Project, place: Path, is_folder: bool) -> None:
    own = (project.private, project.site, project.config, project.index)
    if any(place.is_relative_to(path.resolve()) for path in own):
        raise UsageError(f"{place} is part of the project; choose another --output")
    if not place.exists():
        return
    if is_folder and (not place.is_dir() or any(place.iterdir()) or place == Path.cwd()):
        raise UsageError(f"{place} is in use; give --output a new or empty folder")
    if not is_folder and not place.is_file():
        raise UsageError(f"{place} is not a plain file; give --output a file's name")
