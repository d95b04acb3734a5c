"""Values back to what a person would type, with secrets withheld."""

from enum import Enum
from pathlib import Path
from typing import Any

from harvest.config.forms import FORMS
from harvest.config.scalars import words_of
from harvest.config.shapes import Shape


def typed(value: Any, shape: Shape, folder: Path | None = None) -> Any:
    """A path inside `folder` becomes relative, so that the folder can be moved."""
    shape = shape.option_for(value)
    if isinstance(value, dict):
        return {k: typed(v, shape.keys.get(k) or shape.parts[1], folder) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [typed(item, shape.parts[0], folder) for item in value]
    if value is None:
        return None
    if shape.form == "path" and folder and Path(value).is_relative_to(folder):
        return Path(value).relative_to(folder).as_posix()
    if shape.form:
        return FORMS[shape.form].write(value)
    names = {meaning: word for word, meaning in words_of(shape.type).items()}
    word = names.get(value.value if isinstance(value, Enum) else value, value)
    return {"true": True, "false": False}.get(word, word) if names else value


def to_yaml(data: Any, inline: bool = False) -> str:
    import yaml

    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=1000, default_flow_style=inline)
