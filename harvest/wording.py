"""Numbers, times and addresses as a person reads them."""

import re
from datetime import datetime
from urllib.parse import quote, unquote

# Control codes, and the marks that reorder a line.
UNSHOWN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 page`, `1,200 pages`"""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size(amount: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if amount < 999.5:
            return f"{amount:.0f} {unit}" if unit == "B" or amount >= 99.95 else f"{amount:.1f} {unit}"
        amount /= 1000
    return f"{amount:,.1f} TB"


def span(seconds: float) -> str:
    if isinstance(seconds, float) and seconds < 9.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def moment(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp).strftime("%Y-%m-%d %H:%M")


def readable(url: str) -> str:
    """A URL without its scheme and escapes."""
    short = re.sub("^https?://", "", url, count=1)
    return UNSHOWN.sub(lambda found: quote(found[0]), unquote(short)) if "%" in short else short
