"""What to run, and where: a config tied to a project's folder."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from harvest import urls
from harvest.config import archives, nodes, secrets
from harvest.config.naming import default_name, same_site
from harvest.config.nodes import Node, Place
from harvest.config.reader import Reader, Values
from harvest.config.schema import Config
from harvest.data.project import Project
from harvest.data.saved_config import SavedConfig, Source
from harvest.errors import UsageError

DEFAULT_PROJECTS = Path("projects")

Settings = Iterable[str] | Mapping[str, object]  # as after `--set`, or keys with Python values


@dataclass(frozen=True)
class Plan:
    config: Config = field(repr=False)
    folder: Path
    url_credentials: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)  # by origin
    _lasting: Values = field(default_factory=dict, repr=False)  # without the settings of this run alone
    _source: Source | None = field(default=None, repr=False)
    _current: Values = field(default_factory=dict, repr=False)  # those of `config`

    @property
    def source(self) -> Path | None:
        """The config file, if there is one."""
        return self._source.path if self._source else None

    def with_remedy(self, remedy: str) -> Plan:
        """With a verdict's config line, which lasts."""
        reader, line = Reader(), nodes.from_yaml(remedy, Place("remedy"))
        current, lasting = reader.paste(line, self._current), reader.paste(line, self._lasting)
        config = _config(reader, Project(self.folder), current)
        return replace(self, config=config, _lasting=lasting, _current=current)

    def save(self) -> None:
        """Write project.yaml, without secrets. The caller holds the project's lock."""
        project = Project(self.folder)
        project.check_format()
        SavedConfig(project).write(self._lasting, self._source)


def plan_for(
    target: str, projects: Path | None = None, name: str | None = None, settings: Settings = ()
) -> Plan:
    """For whatever follows `harvest run`: a config file, a project or a URL."""
    if "://" not in target and (os.path.isdir(target) or not archives.archive_url(target)):
        path = Path(target)
        if os.path.isdir(path) and Project(path).exists():
            return plan_for_project(Project(path), settings)
        if path.suffix.lower() in (".yaml", ".yml") or (os.path.exists(path) and not path.is_dir()):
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
    source = Source(Path(os.path.abspath(path)), said) if path.is_file() else None  # else a pipe
    return _plan(reader, project, SavedConfig(project).updated(said), layers, source)


def plan_for_url(
    url: str, projects: Path | None = None, name: str | None = None, settings: Settings = ()
) -> Plan:
    reader, layers = Reader(), _layers(settings, name)
    given = reader.read(nodes.from_data({"url": url}, Place("command line")))
    project = _locate(reader, given, layers, projects)
    values, source = SavedConfig(project).reread(reader)
    if not same_site(values.get("url", ()), given["url"]):
        return _plan(reader, project, given, layers, None)
    starts = _joined(values["url"], given["url"][0])
    return _plan(reader, project, values | {"url": starts}, layers, source)


def plan_for_project(project: Project, settings: Settings = ()) -> Plan:
    project.check_format()
    reader = Reader()
    values, source = SavedConfig(project).reread(reader)
    if not values:
        raise UsageError(f"{project.config} is missing or empty; use harvest run with the config or URL")
    return _plan(reader, project, values, _layers(settings), source)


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
    elif project.folder.is_file() or any(project.folder.glob("[!.]*")):
        raise UsageError(f"{project.folder} exists and is not a harvest project; choose another --name")
    return project


def _plan(
    reader: Reader, project: Project, values: Values, layers: list[Node], source: Source | None
) -> Plan:
    saved = SavedConfig(project)
    current = _apply(reader, values, layers)
    config = _config(reader, project, current)
    # A project that has saved nothing may begin again on another site: its URL was probably mistyped.
    if saved.is_for_another_site(current) and project.bodies.exists():
        held = saved.values(Reader())["url"]
        raise UsageError(
            f"the project {project.name} holds {secrets.split_credentials(held[0])[0]}, "
            f"so choose another --name for {config.url[0]}, or list both under `url`"
        )
    split = map(secrets.split_credentials, current["url"])
    credentials = {urls.origin(url): given for url, given in split if given}
    creates = saved.is_new or saved.is_for_another_site(values)
    return Plan(config, project.folder, credentials, current if creates else values, source, current)


def _config(reader: Reader, project: Project, values: Values) -> Config:
    return reader.config(values | {"name": project.name, "projects": str(project.folder.parent)})


def _joined(starts: list[str], url: str) -> list[str]:
    """`url` takes the place of its equal only to bring a password."""
    by_address = {secrets.split_credentials(start)[0]: start for start in starts}
    address, credentials = secrets.split_credentials(url)
    if credentials or address not in by_address:
        by_address[address] = url
    return list(by_address.values())
