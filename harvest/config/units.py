"""Sizes, rates and durations, as people write them."""

import re
from collections.abc import Mapping
from decimal import Decimal

_NUMBER = r"(\d{1,18}(?:\.\d{1,9})?|\.\d{1,9})"
_SIZE = re.compile(rf"{_NUMBER}\s*(?:([kmgt])(i?))?(?:b|bytes?)?", re.IGNORECASE)
_SPAN = re.compile(rf"{_NUMBER}\s*([a-z]+)\s*")
_PER_SECOND = re.compile(r"/ ?s(ec(ond)?)?$", re.IGNORECASE)

_BYTES = {"TB": 10**12, "GB": 10**9, "MB": 10**6, "kB": 10**3}
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SPANS = {
    spelling: seconds
    for spellings, seconds in {
        "ms msec millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
        "w week weeks": 7 * 86400,
        "mo month months": 30 * 86400,
        "y year years": 365 * 86400,
    }.items()
    for spelling in spellings.split()
}


def read_size(text: str) -> int:
    match = _SIZE.fullmatch(text)
    if not match:
        raise ValueError("a size, such as 500kB, 1.5GB or 64MiB")
    power = "kmgt".index(match[2].lower()) + 1 if match[2] else 0
    return int(Decimal(match[1]) * (1024 if match[3] else 1000) ** power)


def read_rate(text: str) -> int:
    try:
        return read_size(_PER_SECOND.sub("", text).rstrip())
    except ValueError:
        raise ValueError("a rate in bytes, such as 500kB/s or 5MB/s") from None


def read_duration(text: str) -> float:
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if re.search(r"\d\s*M\b", text):  # taken for minutes, a time to keep history would delete it
        raise ValueError("min for minutes or mo for months")
    spans = _SPAN.findall(text.lower())
    if not spans or _SPAN.sub("", text.lower()) or any(unit not in _SPANS for _, unit in spans):
        raise ValueError("a duration, such as 500ms, 90s, 1h30m or 7d")
    return sum(float(number) * _SPANS[unit] for number, unit in spans)


def write_size(size: int) -> str:
    return _exactly(size, _BYTES, "B")


def write_rate(rate: int) -> str:
    return f"{write_size(rate)}/s"


def write_duration(seconds: float) -> str:
    return _exactly(seconds, _SECONDS, "s")


def _exactly(amount: float, units: Mapping[str, int], smallest: str) -> str:
    for unit, size in units.items():
        if amount and amount % size == 0:
            return f"{int(amount // size)}{unit}"
    return (f"{amount:.9f}".rstrip("0").rstrip(".") if amount % 1 else str(int(amount))) + smallest
