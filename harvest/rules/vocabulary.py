"""The word lists of vocabulary.toml."""

import re
from functools import cache
from pathlib import Path

import msgspec


@cache
def pattern(section: str, name: str) -> re.Pattern[str]:
    """Matches any one item of a list."""
    return re.compile(f"(?:{'|'.join(items(section, name))})", re.IGNORECASE)


def items(section: str, name: str) -> list[str]:
    return _lists()[section][name]


@cache
def _lists() -> dict[str, dict[str, list[str]]]:
    content = Path(__file__).with_suffix(".toml").read_bytes()
    return msgspec.toml.decode(content, type=dict[str, dict[str, list[str]]])
