"""The word lists of vocabulary.toml."""

import re
import unicodedata
from functools import cache
from pathlib import Path

import msgspec


@cache
def pattern(section: str, name: str) -> re.Pattern[str]:
    """Matches any one item of a list."""
    return re.compile(f"(?:{'|'.join(items(section, name))})", re.IGNORECASE)


@cache
def phrases(section: str, *names: str) -> frozenset[str]:
    """The items of these lists, as `folded` gives them."""
    return frozenset(folded(item) for name in names for item in items(section, name))


def folded(text: str) -> str:
    """Letters alone, in lower case and without accents."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", text.casefold().replace("ı", "i"))))


def items(section: str, name: str) -> list[str]:
    return _lists()[section][name]


@cache
def _lists() -> dict[str, dict[str, list[str]]]:
    content = Path(__file__).with_suffix(".toml").read_bytes()
    return msgspec.toml.decode(content, type=dict[str, dict[str, list[str]]])
