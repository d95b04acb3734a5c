"""The config that a project keeps, and the file that it was made from.

project.yaml is the project's config. Its source is merged in by what changed there since it was
last read, so edits to either file apply, and so do settings kept from the first run.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from harvest.config import nodes
from harvest.config.naming import related, same_site
from harvest.config.nodes import Place
from harvest.config.reader import Reader, Values
from harvest.config.shapes import config_shape
from harvest.config.writer import to_yaml, typed
from harvest.data import files
from harvest.data.project import Project

_HEADING = "# This project's config. Changes here, or in the file it was made from, apply to the next run.\n"
_LOCATION = ("name", "projects")  # never saved: a project is wherever its folder is


class Source(NamedTuple):
    """A config file, and what it says now."""

    path: Path
    values: Values


class _LastRead(msgspec.Struct):
    paths: list[str] = []  # as seen from the project, in case both were moved, and absolute
    said: dict[str, Any] = {}


class SavedConfig:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._record = project.private / "source.json"
        self._last: _LastRead | None = None
        with suppress(OSError, msgspec.DecodeError):
            self._last = msgspec.json.decode(self._record.read_bytes(), type=_LastRead)

    @property
    def is_new(self) -> bool:
        return self._last is None

    def values(self, reader: Reader) -> Values:
        if not self._project.config.is_file():
            return {}
        values = reader.read(nodes.from_file(self._project.config), self._project.folder)
        reader.raise_mistakes()
        return values

    def is_for_another_site(self, values: Values) -> bool:
        """Then nothing saved carries over to `values`, least of all a login."""
        held = self.values(Reader()).get("url")
        return bool(held and values.get("url") and not same_site(held, values["url"]))

    def reread(self, reader: Reader) -> tuple[Values, Source | None]:
        """The config, up to date with its source if that is still there and still about this project."""
        last = self._last or _LastRead()
        for path in (Path(os.path.abspath(self._project.folder / path)) for path in last.paths):
            if path.is_file():
                said = reader.read(nodes.from_file(path), path.parent)
                reader.raise_mistakes()
                if _same_project(last.said, said):
                    return self.updated(said), Source(path, said)
        return self.values(reader), None

    def updated(self, said: Values) -> Values:
        """The config, with the changes that led its source to say `said`."""
        if self._last is None or not self._project.config.is_file():
            return said
        merged = _carry_over(_read_back(self._last.said, Path()), said, self.values(Reader()))
        return said if self.is_for_another_site(merged) else merged

    def write(self, values: Values, source: Source | None) -> None:
        folder = self._project.folder
        saved = typed({key: values[key] for key in values if key not in _LOCATION}, config_shape(), folder)
        last = self._last if self._last and not self.is_for_another_site(values) else _LastRead()
        self._write_config(saved)
        if source:
            last = _LastRead([str(source.path)], typed(source.values, config_shape()))
            with suppress(ValueError):  # on another drive
                last.paths.insert(0, os.path.relpath(source.path, folder))
        if last != self._last:
            files.write_durably(self._record, msgspec.json.encode(last))

    def _write_config(self, saved: dict[str, Any]) -> None:
        """The user may have edited the file, so only what is to say something else changes."""
        path, folder = self._project.config, self._project.folder
        if not path.is_file():
            return files.write_durably(path, (_HEADING + to_yaml(saved)).encode())
        before = self.values(Reader())
        after = _read_back(saved, folder) | {key: before[key] for key in _LOCATION if key in before}
        if before == after:
            return None
        from harvest.config.editing import ConfigText

        text = ConfigText(path.read_bytes())
        content = text.edited(before, after, saved)
        return files.write_durably(path, content if _says(content, after, folder) else text.rewritten(saved))


def _says(content: bytes, values: Values, folder: Path) -> bool:
    reader = Reader()
    with suppress(nodes.ConfigError):
        return reader.read(nodes.from_yaml(content, Place("")), folder) == values and not reader.mistaken
    return False


def _read_back(saved: dict[str, Any], folder: Path) -> Values:
    return Reader().read(nodes.from_data(saved, Place("")), folder)


def _same_project(before: Values, after: Values) -> bool:
    """People reuse one file for site after site."""
    if before.get("name") or after.get("name"):
        return before.get("name") == after.get("name")
    return "url" not in before or "url" not in after or related(before["url"], after["url"])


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
