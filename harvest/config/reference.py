"""The schema in other shapes: the reference page, a JSON Schema for editors, and a commented config.

`python -m harvest.config.reference docs` writes the first two.
"""

import json
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from harvest.config.forms import FORMS
from harvest.config.reader import Values
from harvest.config.scalars import words_of
from harvest.config.shapes import Shape, config_shape
from harvest.config.writer import to_yaml, typed

_GENERATED = "<!-- `make docs` writes the rest from harvest/config/schema.py. -->"
_SCALARS: dict[type, tuple[str, str]] = {
    inspect.BoolType: ("boolean", "true or false"),
    inspect.IntType: ("integer", "whole number"),
    inspect.FloatType: ("number", "number"),
    inspect.StrType: ("string", "text"),
}
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def generated_docs(docs: Path) -> dict[Path, str]:
    page = docs / "config.md"
    introduction = page.read_text("utf-8").partition(_GENERATED)[0]
    tables = "\n".join(_tables(config_shape(), ""))
    return {page: f"{introduction}{_GENERATED}\n{tables}\n", docs / "config.schema.json": json_schema()}


def json_schema() -> str:
    heading = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "harvest config"}
    return json.dumps(heading | _bare_schema(config_shape()), indent=2) + "\n"


def commented_config(values: Values) -> str:
    """The given keys, and after them every other one, commented out with its default."""
    shape = config_shape()
    given = [
        "\n".join([*_comment(shape.keys[key].about), to_yaml({key: value})])
        for key, value in typed(values, shape).items()
    ]
    others = [
        "\n".join(_commented(key, inner)) + "\n" for key, inner in shape.keys.items() if key not in values
    ]
    return "\n".join([*given, "## The other keys, with their defaults. To set one, remove its #.\n", *others])


def _commented(key: str, shape: Shape, indent: str = "") -> Iterator[str]:
    yield from _comment(shape.about, indent)
    if shape.kind == "section" and not shape.optional:
        yield f"{indent}{key}:"  # an empty section is valid, and so each key in it can be set alone
        for name, inner in shape.keys.items():
            yield from _commented(name, inner, indent + "  ")
    else:
        yield f"{indent}#{key}: {_default_text(shape)}".rstrip()


def _comment(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=f"{indent}## ", subsequent_indent=f"{indent}## ")


def _default(shape: Shape) -> Any:
    return None if shape.kind == "section" else typed(msgspec.to_builtins(shape.default), shape)


def _default_text(shape: Shape) -> str:
    default = _default(shape)
    if default is None or default in ([], {}, ""):
        return ""
    return to_yaml([default], inline=True).strip()[1:-1]


def _tables(section: Shape, prefix: str) -> Iterator[str]:
    yield from ("", "| Key | Value | Default | Meaning |", "| --- | --- | --- | --- |")
    for key, shape in section.keys.items():
        if shape.kind != "section" or shape.about:
            default = "required" if shape.required else (text := _default_text(shape)) and f"`{text}`"
            cells = (f"`{prefix}{key}`", _noun(shape), default, shape.about)
            yield f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |"
    for key, shape in section.keys.items():
        for inner in _sections(shape):
            yield from ("", f"### {prefix}{key}")
            if inner.type.cls.__doc__:
                yield from ("", " ".join(inner.type.cls.__doc__.split()))
            yield from _tables(inner, f"{prefix}{key}." if inner is shape else "")


def _sections(shape: Shape) -> list[Shape]:
    return [shape] if shape.kind == "section" else [s for part in shape.parts for s in _sections(part)]


def _noun(shape: Shape) -> str:
    match shape.kind:
        case "section":
            return "keys, as below"
        case "list":
            return f"list of: {_noun(shape.parts[0])}"
        case "mapping":
            return f"map to: {_noun(shape.parts[1])}"
        case "choice":
            return " or ".join(map(_noun, shape.parts))
    if names := {meaning: word for word, meaning in words_of(shape.type).items()}:
        return ", ".join(f"`{word}`" for word in names.values())
    return FORMS[shape.form].noun if shape.form else _SCALARS[type(shape.type)][1]


def _schema(shape: Shape) -> dict[str, Any]:
    schema = _bare_schema(shape)
    if shape.optional or shape.kind == "section":
        schema = {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}
    about = {"description": shape.about} if shape.about else {}
    return about | schema | ({"default": _default(shape)} if _default_text(shape) else {})


def _bare_schema(shape: Shape) -> dict[str, Any]:
    parts = [_schema(part) for part in shape.parts]
    match shape.kind:
        case "section":
            keys = {key: _schema(inner) for key, inner in shape.keys.items()}
            required = [key for key, inner in shape.keys.items() if inner.required]
            schema = {"type": "object", "properties": keys, "additionalProperties": False}
            return schema | ({"required": required} if required else {})
        case "list":
            return {"anyOf": [parts[0], {"type": "array", "items": parts[0]}]}
        case "mapping":
            return {"type": "object", "additionalProperties": parts[1]}
        case "choice":
            return {"anyOf": parts}
    if words := words_of(shape.type):
        return {"enum": [json.loads(w) if w.isdigit() or w in ("true", "false") else w for w in words]}
    kind = _SCALARS[type(shape.type)][0]
    if shape.form and kind != "string":  # an amount, with or without its unit
        return {"type": ["string", "number"]}
    bounds = {name: getattr(shape.type, bound, None) for bound, name in _BOUNDS.items()}
    return {"type": kind} | {name: value for name, value in bounds.items() if value is not None}


if __name__ == "__main__":
    for path, content in generated_docs(Path(sys.argv[1])).items():
        path.write_text(content, "utf-8", newline="\n")
