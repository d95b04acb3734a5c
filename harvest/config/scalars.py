"""Text to a single value. The schema decides the type, so `name: no` is a name and `010` is ten."""

import math
import re
from typing import Any

from msgspec import inspect

from harvest.config.forms import FORMS
from harvest.config.shapes import Shape

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WHOLE = re.compile(r"[+-]?(\d{1,18}|[1-9]\d{0,2}([,_ ]\d{3}){1,5})")


def read_scalar(text: str, shape: Shape) -> Any:
    """Raises ValueError with what was expected."""
    if shape.kind == "choice":
        return _first_that_fits(text, shape)
    value = FORMS[shape.form].read(text) if shape.form else _plain(text, shape.type)
    _check_bounds(value, shape.type)
    return value


def words_of(info: inspect.Type) -> dict[str, Any]:
    """The words that a type allows, with what each stands for."""
    if isinstance(info, inspect.LiteralType):
        return {str(value): value for value in info.values}
    if isinstance(info, inspect.EnumType):
        return {str(word).lower(): one.value for one in info.cls for word in (one.value, one.name)}
    return {}


def normal(word: str) -> str:
    return word.lower().replace("-", "_").replace(" ", "_")


def _first_that_fits(text: str, choice: Shape) -> Any:
    expected = []
    for option in sorted(choice.parts, key=lambda option: not words_of(option.type)):
        if option.kind == "scalar":
            try:
                return read_scalar(text, option)
            except ValueError as error:
                expected.append(str(error))
    raise ValueError(" or ".join(expected))


def _plain(text: str, info: inspect.Type) -> Any:
    if words := words_of(info):
        return _word(text, words)
    if isinstance(info, inspect.BoolType):
        if text.lower() not in _TRUTH:
            raise ValueError("true or false")
        return _TRUTH[text.lower()]
    if isinstance(info, inspect.IntType):
        if not _WHOLE.fullmatch(text):
            raise ValueError("a whole number")
        return int(re.sub("[,_ ]", "", text))
    if isinstance(info, inspect.FloatType):
        if not re.fullmatch(r"[+-]?\d*\.?\d+", text) or not math.isfinite(float(text)):
            raise ValueError("a number")
        return float(text)
    return text


def _word(text: str, words: dict[str, Any]) -> Any:
    known = {normal(word): value for word, value in words.items()}
    for spelling in (normal(text), str(_TRUTH.get(text.lower(), "")).lower()):
        if spelling in known:
            return known[spelling]
    raise ValueError(f"one of {', '.join(words)}" if len(words) > 1 else next(iter(words)))


def _check_bounds(value: Any, info: inspect.Type) -> None:
    if isinstance(info, inspect.IntType | inspect.FloatType):
        if info.ge is not None and value < info.ge:
            raise ValueError(f"at least {info.ge:g}")
        if info.gt is not None and value <= info.gt:
            raise ValueError(f"more than {info.gt:g}")
        if info.le is not None and value > info.le:
            raise ValueError(f"at most {info.le:g}")
        if info.lt is not None and value >= info.lt:
            raise ValueError(f"less than {info.lt:g}")
        if abs(value) >= 10**18:
            raise ValueError("a smaller amount")
    elif isinstance(info, inspect.StrType) and info.pattern and not re.search(info.pattern, value):
        raise ValueError(f"text that matches {info.pattern}")
