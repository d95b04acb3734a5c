"""The schema's types, reduced to the few shapes that a config can have."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal

from msgspec import inspect

from harvest.config.schema import Config

_KINDS: dict[type, tuple[str, ...]] = {dict: ("section", "mapping"), list: ("list",)}


@dataclass(frozen=True)
class Shape:
    kind: Literal["section", "mapping", "list", "choice", "scalar"]
    type: Any  # msgspec's account of it, with any bounds
    keys: dict[str, Shape] = field(default_factory=dict)  # of a section
    parts: tuple[Shape, ...] = ()  # a list's item, a mapping's key and value, or a choice's options
    optional: bool = False
    form: str = ""
    about: str = ""
    required: bool = False  # this and `default` belong to a section's key
    default: Any = None

    def option_for(self, value: object) -> Shape:
        """The option of a choice that holds `value`; any other shape is its own only option."""
        if self.kind != "choice":
            return self
        kinds = _KINDS.get(type(value), ("scalar",))
        fitting = [part for part in self.parts if part.kind in kinds] or list(self.parts)
        words = [part for part in fitting if value in getattr(part.type, "values", ())]
        return (words or [part for part in fitting if part.form] or fitting)[0]


@cache
def config_shape() -> Shape:
    return shape_of(inspect.type_info(Config))


def shape_of(info: inspect.Type) -> Shape:
    match info:
        case inspect.Metadata():
            inner = shape_of(info.type)
            about = (info.extra_json_schema or {}).get("description", inner.about)
            return replace(inner, about=about, form=(info.extra or {}).get("form", inner.form))
        case inspect.UnionType():
            options = tuple(shape_of(one) for one in info.types if not isinstance(one, inspect.NoneType))
            shape = options[0] if len(options) == 1 else Shape("choice", info, parts=options)
            return replace(shape, optional=info.includes_none)
        case inspect.StructType():
            return Shape("section", info, keys={key.name: _key(key) for key in info.fields})
        case inspect.DictType():
            return Shape("mapping", info, parts=(shape_of(info.key_type), shape_of(info.value_type)))
        case inspect.CollectionType():
            return Shape("list", info, parts=(shape_of(info.item_type),))
    return Shape("scalar", info)


def _key(key: inspect.Field) -> Shape:
    default = key.default_factory() if callable(key.default_factory) else key.default
    return replace(shape_of(key.type), required=key.required, default=None if key.required else default)
