"""The family of a URL: those that one piece of a site's code answers, and that differ only in an id."""

import re
import time
from functools import lru_cache

from harvest import urls
from harvest.rules.verbs import is_file, verb_of

# A session id, a digest or a UUID: long, and a mix of letters and digits.
TOKEN = re.compile(r"(?<![\w%])(?=[\w-]*?\d[\w-]*?[a-zA-Z][\w-]*?\d)(?:[a-zA-Z\d]{16,}|[\da-f-]{36})(?!\w)")

_NUMBER = re.compile(r"\d+")
_ITEM = re.compile(r"(?<=[/=])(?:\d+|[\da-f-]{24,})(?=[/&;]|$)")
_STAMP = re.compile(r"(?<=[?=])(\d{10})(?:\d{3}|\.\d+)?(?=&|$)")
_DAY = 24 * 3600


def item_family(url: str) -> str:
    """For a link that names an item, by its id or beside a verb, as one that acts does. Otherwise empty."""
    if not url.startswith(urls.WEB_SCHEMES) or url.endswith(".html"):
        return ""
    target, ids = _ITEM.subn("*", urls.target(url))
    if ids and not is_file(url):
        return urls.origin(url) + target
    if verb := verb_of(url):
        folder = urls.path(url).rpartition("/")[0]
        return f"{urls.origin(url)}{'/'.join(folder.split('/')[:2])}/* {verb.word}"
    return ""


@lru_cache(maxsize=1024)
def shape(url: str) -> str:
    """The same for all days of a calendar, and for all filtered views of a list."""
    address, mark, _ = url.partition("?")
    origin = urls.origin(url)
    path = address[len(origin) :]
    if (token := TOKEN.search(path)) and path[token.end() :].strip("/)"):
        return f"{origin}{path[: token.start()]}*/..."  # a session's id, with the whole site below it
    return origin + _NUMBER.sub("#", TOKEN.sub("*", path)) + mark


def varies(url: str, parent: str) -> bool:
    """Whether a path is its parent's with parts added or taken out, as filters or a loop make it."""
    shorter, longer = sorted((_parts(url), _parts(parent)), key=len)
    return len(shorter) < len(longer) and set(shorter) <= set(longer)


def stamp_family(url: str) -> str:
    """For an address with the present time in its query, which is there to get past caches."""
    found = _STAMP.search(url) if "?" in url else None
    if not found or abs(int(found[1]) - time.time()) > _DAY:
        return ""
    return f"{url[: found.start()]}*{url[found.end() :]}"


def has_stamp(url: str) -> bool:
    return bool(_STAMP.search(url))


@lru_cache(maxsize=1024)
def _parts(url: str) -> list[str]:
    return [part for part in re.split("[/,+]", urls.path(url)) if part]
