"""Joins the runtime's modules into one classic script, the only kind that a page on disk can load."""

import json
import re
from functools import cache
from importlib.resources import files

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w.]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async )?(?:function|const) (?:(\w+)|\{([^}]*)\}))", re.MULTILINE)


@cache
def guard() -> bytes:
    """It stands in every page that has scripts, so it goes without comments and indentation."""
    lines = map(str.strip, _source("guard.js").splitlines())
    return "".join(line for line in lines if not line.startswith(("//", "/*"))).encode()


def runtime(table: bytes) -> bytes:
    """The whole of runtime.js. `table` is JSON."""
    worker = json.dumps(_joined("worker.js"))
    return f"{_joined('page.js')}.start(".encode() + table + f", {worker});\n".encode()


def script(entry: str) -> bytes:
    """A module that acts by itself, with those that it imports."""
    return f"{_joined(entry)};\n".encode()


@cache
def _joined(entry: str) -> str:
    """An expression whose value holds the entry's exports. Imports must not form a cycle."""
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        source = _source(name)
        for _, imported in _IMPORT.findall(source):
            if imported not in modules:
                add(imported)
        exports = ", ".join(one or several for one, several in _EXPORT.findall(source))
        body = _EXPORT.sub("", _IMPORT.sub(r'const \1 = modules["\2"];', source))
        modules[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exports} }};\n}})();\n'

    add(entry)
    definitions = "".join(modules.values())
    return f'(() => {{\n"use strict";\nconst modules = {{}};\n{definitions}return modules["{entry}"];\n}})()'


def _source(name: str) -> str:
    return files("harvest.localize").joinpath("runtime", name).read_text("utf-8")
