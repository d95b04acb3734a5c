"""What each form asks of the Python API."""

from collections.abc import Mapping

from harvest.api import Library, Mirror, RunOptions, UsageError
from harvest.config.nodes import ConfigError
from harvest.data.project import Project
from harvest.server.jobs import Jobs

Form = Mapping[str, str]

_LOCK_WAIT = 2  # seconds; a look at whether a project is busy holds its lock for a moment
_RESUME = RunOptions(resume_only=True, lock_wait=_LOCK_WAIT)
_RUNS = {
    "resume": _RESUME,
    "refresh": RunOptions(refresh=True, lock_wait=_LOCK_WAIT),
    "accept": RunOptions(refresh=True, accept=True, lock_wait=_LOCK_WAIT),
}


def start_mirror(library: Library, jobs: Jobs, form: Form) -> str:
    """Gives the new project's name."""
    if not (url := form.get("url", "").strip()):
        raise UsageError("Give the address at which the mirror is to start")
    try:
        name = form.get("name", "").strip() or None
        mirror = Mirror(url, projects=library.folder, name=name, **_settings(form))
    except ConfigError as error:  # a form has no file or line to name
        raise UsageError("\n".join(mistake.message for mistake in error.mistakes)) from None
    if Project(mirror.folder).exists():
        raise UsageError(
            f"There is a project {mirror.folder.name} already. Refresh it, or give another name."
        )
    jobs.start(mirror, RunOptions(lock_wait=_LOCK_WAIT))
    return mirror.folder.name


def steer(library: Library, jobs: Jobs, name: str, form: Form) -> None:
    order = form.get("order", "")
    if order == "stop":
        if job := jobs.working().get(name):
            job.stop()
    elif order == "take_in":
        # The form only picks among the project's own remedies, so it cannot set any other key.
        verdicts = (each for each in library.skipped(name) if each.remedy == form.get("remedy"))
        if not (verdict := next(verdicts, None)):
            raise UsageError("That group is no longer skipped")
        jobs.start(library.mirror(name).take_in(verdict), _RESUME)
    elif order in _RUNS:
        jobs.start(library.mirror(name), _RUNS[order])
    else:
        raise UsageError(f"There is no order {order!r}")


def _settings(form: Form) -> dict[str, object]:
    """Only what differs from the defaults, so that project.yaml stays short."""
    given = {key: value.strip() for key, value in form.items()}
    level, size = given.get("fetch_level"), given.get("size")
    settings = {
        "fetch_level": level != "folder" and level,
        "depth": given.get("depth"),
        "limits": size and {"size": f"{size}MB"},
        "types": "no_media" in given and {"exclude": ["video", "audio"]},
        "delay": "gentle" in given and "1s",
    }
    return {key: value for key, value in settings.items() if value}
