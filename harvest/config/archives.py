"""Start URLs that name a web archive, and not a site."""

import calendar
import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from harvest import urls

_ENDING = re.compile(r"\.(?:warc(?:\.gz)?|wacz|har)$", re.IGNORECASE)
_REPLAY = re.compile(
    r"(https?://[^/]+/(?:[^/?]+/)*?)((?:19|20)\d\d(?:(?:0[1-9]|1[0-2])(?:\d\d){0,4})?)"
    r"(?:[a-z]{2}_)?/(?:(https?)://?)?(.+)"
)
_HOST_AND_PATH = re.compile(r"[\w-]+(?:[.:][\w-]+)+/")


def is_archive_file(url: str) -> bool:
    return url.startswith("file:///") and bool(_ENDING.search(url))


def archive_url(text: str, folder: Path = Path()) -> str | None:
    """The `file:` URL, if `text` is the path of an archive."""
    if "://" in text or text.startswith("file:") or not _ENDING.search(text):
        return None
    path = Path(os.path.abspath(folder / os.path.expanduser(text)))
    return None if _HOST_AND_PATH.match(text) and not os.path.exists(path) else path.as_uri()


def stem(url: str) -> str:
    """`spring` for `file:///crawls/spring.warc.gz`."""
    return _ENDING.sub("", unquote(url.rpartition("/")[2]))


class Replay(NamedTuple):
    """An address on the Wayback Machine, or on a service like it."""

    prefix: str  # `https://web.archive.org/web/`
    date: str  # as typed: 2015, 20150301, and so on down to the second
    url: str

    @property
    def is_wayback_machine(self) -> bool:
        return urls.path(self.prefix) == "/web/"

    @property
    def since(self) -> str:
        return self.date + "00000101000000"[len(self.date) :]

    @property
    def until(self) -> str:
        last_day = calendar.monthrange(int(self.date[:4]), int(self.date[4:6] or 12))[1]
        return self.date + f"000012{last_day}235959"[len(self.date) :]


def replay_of(url: str) -> Replay | None:
    if not (found := _REPLAY.fullmatch(url)):
        return None
    prefix, date, scheme, rest = found.groups()
    # Without a scheme, it might be any blog's /2015/name.html.
    if not scheme and urls.host(prefix) != "web.archive.org":
        return None
    inner = urls.resolve(url, f"{scheme or 'http'}://{rest}")
    return Replay(prefix, date, inner) if inner else None
