"""What to run, and where: a config tied to a project's folder."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from harvest import urls
from harvest.config import nodes, secrets
from harvest.config.naming import default_name, related
from harvest.config.nodes import Node, Place
from harvest.config.reader import Reader, Values
from harvest.config.schema import Config
from harvest.config.shapes import config_shape
from harvest.config.writer import to_yaml, typed
from harvest.data import files
from harvest.data.project import Project
from harvest.errors import UsageError

DEFAULT_PROJECTS = Path("projects")

Settings = Iterable[str] | Mapping[str, object]  # as after `--set`, or keys with Python values

_HEADING = (
    "# The config of this project. Changes here, or in the file it was made from, apply to the next run.\n"
)
_LOCATION = ("name", "projects")  # never saved: a project is wherever its folder is


class _Source(msgspec.Struct):
    """The file that a project was made from, and what it said when last read."""

    paths: list[str] = []  # as seen from the project, in case both were moved, and absolute
    said: dict[str, Any] = {}


@dataclass(frozen=True)
class Plan:
    config: Config = field(repr=False)
    folder: Path
    source: Path | None = None
    url_credentials: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)  # by origin
    lasting: Values = field(default_factory=dict, repr=False)  # without the settings of this run alone
    source_values: Values = field(default_factory=dict, repr=False)

    def save(self) -> None:
        """Write project.yaml, without secrets. The caller holds the project's lock."""
        project = Project(self.folder)
        project.check_format()
        kept = {key: value for key, value in self.lasting.items() if key not in _LOCATION}
        saved = typed(kept, config_shape(), project.folder)
        reader = Reader()
        wanted = reader.read(nodes.from_data(saved, Place("")), project.folder)
        # A file that says the same already is left alone, with any comments that the user added.
        if _saved_values(reader, project) != wanted:
            files.write_durably(project.config, (_HEADING + to_yaml(saved)).encode())
        source = _source_of(project) or _Source()
        if self.source:
            source = _Source([str(self.source)], typed(self.source_values, config_shape()))
            with suppress(ValueError):  # on another drive
                source.paths.insert(0, os.path.relpath(self.source, project.folder))
        if source != _source_of(project):
            files.write_durably(project.private / "source.json", msgspec.json.encode(source))


def plan_for(
    target: str, projects: Path | None = None, name: str | None = None, settings: Settings = ()
) -> Plan:
    """For whatever follows `harvest run`: a config file, a project or a URL."""
    if "://" not in target:
        path = Path(target)
        if os.path.isdir(path) and Project(path).exists():
            return plan_for_project(Project(path), settings)
        if os.path.isfile(path) or path.suffix.lower() in (".yaml", ".yml") or target.startswith("/dev/"):
            return plan_for_file(path, projects, name, settings)
        if name is None and os.path.isdir(folder := (projects or DEFAULT_PROJECTS) / target / ".harvest"):
            return plan_for_project(Project(folder.parent), settings)
    return plan_for_url(target, projects, name, settings)


def plan_for_file(
    path: Path, projects: Path | None = None, name: str | None = None, settings: Settings = ()
) -> Plan:
    beside = Project(path.parent)
    if beside.exists() and path.name == beside.config.name and not (projects or name):
        return plan_for_project(beside, settings)
    reader, layers = Reader(), _layers(settings, name)
    said = reader.read(nodes.from_file(path), path.parent)
    project = _locate(reader, said, layers, projects)
    source = Path(os.path.abspath(path)) if path.is_file() else None
    return _plan(reader, project, _updated(reader, project, said), layers, source, said)


def plan_for_url(
    url: str, projects: Path | None = None, name: str | None = None, settings: Settings = ()
) -> Plan:
    reader, layers = Reader(), _layers(settings, name)
    given = reader.read(nodes.from_data({"url": url}, Place("command line")))
    project = _locate(reader, given, layers, projects)
    values, source, said = _reread(reader, project)
    if values.get("url"):
        _refuse_unrelated(project, values, given)
        bare = [secrets.split_credentials(url) for url in (*given["url"], *values["url"])]
        starts = dict(zip((url for url, _ in bare[1:]), values["url"], strict=True))
        if bare[0][1] or bare[0][0] not in starts:
            starts[bare[0][0]] = given["url"][0]
        given = {"url": list(starts.values())}
    return _plan(reader, project, values | given, layers, source, said)


def plan_for_project(project: Project, settings: Settings = ()) -> Plan:
    project.check_format()
    reader = Reader()
    values, source, said = _reread(reader, project)
    if not values:
        raise UsageError(f"{project.config} is missing or empty; use harvest run with the config or URL")
    return _plan(reader, project, values, _layers(settings), source, said)


def find_project(reference: str, projects: Path | None = None) -> Project:
    """By its name, or by the path of its folder."""
    home = projects or DEFAULT_PROJECTS
    for folder in (home / reference, Path(reference)):
        project = Project(Path(os.path.abspath(folder)))
        if os.path.isdir(project.private):
            project.check_format()
            return project
    names = ", ".join(project.name for project in all_projects(home)[:10])
    raise UsageError(f"no project {reference!r} in {home}" + (f", which has {names}" if names else ""))


def all_projects(projects: Path | None = None) -> list[Project]:
    found = sorted((projects or DEFAULT_PROJECTS).glob("*/.harvest"))
    return [project for private in found if (project := Project(private.parent)).exists()]


def _layers(settings: Settings, name: str | None = None) -> list[Node]:
    if isinstance(settings, Mapping):
        layers = [nodes.from_data(dict(settings), Place("settings"))]
    else:
        layers = [nodes.from_setting(setting) for setting in settings]
    return layers if name is None else [*layers, nodes.from_data({"name": name}, Place("--name"))]


def _apply(reader: Reader, values: Values, layers: list[Node]) -> Values:
    for layer in layers:
        values = reader.read(layer, over=values)
    return values


def _locate(reader: Reader, values: Values, layers: list[Node], projects: Path | None) -> Project:
    values = _apply(reader, values, layers)
    if reader.mistaken or "url" not in values:
        reader.config(values)  # raises, with the mistakes of the whole as well
    home = projects or values.get("projects") or DEFAULT_PROJECTS
    project = Project(Path(os.path.abspath(home), values.get("name") or default_name(values["url"][0])))
    if project.exists():
        project.check_format()
    elif project.folder.is_file() or any(p != project.private for p in project.folder.glob("*")):
        raise UsageError(f"{project.folder} exists and is not a harvest project; choose another --name")
    return project


def _plan(
    reader: Reader, project: Project, values: Values, layers: list[Node], source: Path | None, said: Values
) -> Plan:
    current = _apply(reader, values, layers)
    config = reader.config(current | {"name": project.name, "projects": str(project.folder.parent)})
    _refuse_unrelated(project, _saved_values(Reader(), project), current)
    split = map(secrets.split_credentials, current["url"])
    credentials = {urls.origin(url): given for url, given in split if given}
    lasting = values if _source_of(project) else current
    return Plan(config, project.folder, source, credentials, lasting, said)


def _refuse_unrelated(project: Project, saved: Values, wanted: Values) -> None:
    if saved.get("url") and not related(saved["url"], wanted["url"]):
        held, other = (secrets.split_credentials(values["url"][0])[0] for values in (saved, wanted))
        raise UsageError(f"the project {project.name} holds {held}, so choose another --name for {other}")


def _saved_values(reader: Reader, project: Project) -> Values:
    if not project.config.is_file():
        return {}
    values = reader.read(nodes.from_file(project.config), project.folder)
    reader.raise_mistakes()
    return values


def _source_of(project: Project) -> _Source | None:
    """None until the project's first run has saved its plan."""
    try:
        return msgspec.json.decode((project.private / "source.json").read_bytes(), type=_Source)
    except (OSError, msgspec.DecodeError):
        return None


def _reread(reader: Reader, project: Project) -> tuple[Values, Path | None, Values]:
    """The project's config, then its source and what that says, if the file is still about this project."""
    source = _source_of(project) or _Source()
    for path in (Path(os.path.abspath(project.folder / path)) for path in source.paths):
        if path.is_file():
            said = reader.read(nodes.from_file(path), path.parent)
            reader.raise_mistakes()
            before = source.said.get("url") or said.get("url", ())
            if said.get("name") == source.said.get("name") and related(said.get("url", before), before):
                return _updated(reader, project, said), path, said
    return _saved_values(reader, project), None, {}


def _updated(reader: Reader, project: Project, said: Values) -> Values:
    """The saved config, with the changes made in its source since that was last read."""
    source = _source_of(project)
    if source is None or not project.config.is_file():
        return said
    before = Reader().read(nodes.from_data(source.said, Place("")))
    return _carry_over(before, said, _saved_values(Reader(), project))


def _carry_over(before: Values, after: Values, saved: Values) -> Values:
    result = dict(saved)
    for key in before | after:
        old, new, kept = before.get(key, {}), after.get(key, {}), saved.get(key)
        if isinstance(old, dict) and isinstance(new, dict) and isinstance(kept, dict):
            result[key] = _carry_over(old, new, kept)
            if key not in after and not result[key]:
                del result[key]
        elif key not in after:
            result.pop(key, None)
        elif key not in before or old != new:
            result[key] = new
    return result
