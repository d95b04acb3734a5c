"""How each form of value is read from text, and written back.

A reader raises ValueError with what it expected, in words that can follow "expected".
"""

import os
import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

import ada_url

from harvest import urls
from harvest.config import hosts, secrets, units, words

MAX_NAME = 64

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://|(?:file|https?|ftp):[/\\]", re.IGNORECASE)
_BARE_HOST = re.compile(r"(?:[^/]*@)?([\w-]+(?:\.[\w-]+)*\.?|\[[\da-fA-F:]+\])(:\d+)?(?:[/?#]|$)")
_ILLEGAL_IN_NAME = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f]|^\.|\.$')
_RESERVED_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)|index\.html$|readme\.md$", re.IGNORECASE)


def read_start_url(text: str) -> str:
    expected = "an http, https, ftp or file URL, such as https://example.org/docs/"
    if len(re.split(r"[\s,;](?:https?|ftp)://", text.partition("?")[0])) > 1:
        raise ValueError("one URL; for several, put each on its own line after '- '")
    if not _SCHEME.match(text):
        bare = _BARE_HOST.match(text)
        if not bare or not (bare[2] or "." in bare[1] or bare[1] == "localhost" or "[" in bare[1]):
            raise ValueError(expected)
        local = bare[1] == "localhost" or not bare[1].strip("0123456789.") or "[" in bare[1]
        plain = bare[2] not in (":443", ":8443") if bare[2] else local
        text = f"{'http' if plain else 'https'}://{text}"
    try:
        url = ada_url.normalize_url(text).partition("#")[0]
    except ValueError:
        raise ValueError(expected) from None
    if not url.startswith(urls.FETCHABLE_SCHEMES):
        raise ValueError(expected)
    return url


def read_url(text: str) -> str:
    url, credentials = secrets.split_credentials(read_start_url(text))
    if credentials:
        raise ValueError("a URL without a user or password")
    return url


def read_name(text: str) -> str:
    name = unicodedata.normalize("NFC", text)
    if not 0 < len(name) <= MAX_NAME or _ILLEGAL_IN_NAME.search(name):
        raise ValueError(f"a folder's name: up to {MAX_NAME} characters, no < > : \" / \\ | ? * or outer dot")
    if _RESERVED_NAME.match(name):
        raise ValueError("a folder's name that neither Windows nor harvest has reserved")
    return name


def read_path(text: str) -> str:
    if not text or min(text) < " ":
        raise ValueError("the path of a file or folder")
    return os.path.expanduser(text)


def read_pattern(text: str) -> str:
    if not text:
        raise ValueError("a pattern, such as '*.zip'")
    if text.startswith("re:"):
        try:
            re.compile(text.removeprefix("re:"))
        except (re.error, OverflowError, RecursionError, ValueError) as error:
            raise ValueError(f"a regular expression ({error})") from None
    return text


def read_secret_url(text: str) -> str:
    # Nobody could tell where such a password ends, so it could not be withheld.
    if "@" in secrets.split_credentials(text)[0]:
        raise ValueError("a URL with any / in its password written as %2F")
    return text


class Form(NamedTuple):
    noun: str  # for the reference page
    read: Callable[[str], Any]
    write: Callable[[Any], str] = str


FORMS = {
    "size": Form("size", units.read_size, units.write_size),
    "rate": Form("rate", units.read_rate, units.write_rate),
    "duration": Form("duration", units.read_duration, units.write_duration),
    "name": Form("name", read_name),
    "path": Form("path", read_path),
    "pattern": Form("pattern", read_pattern),
    "host": Form("host", hosts.read_host),
    "words": Form("expression", words.read_words),
    "url": Form("URL", read_url),
    "start_url": Form("URL", read_start_url, secrets.withhold_in_url),
    "secret": Form("secret", str, secrets.withhold),
    "secret_url": Form("URL", read_secret_url, secrets.withhold_in_url),
}
