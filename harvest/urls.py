"""URLs as a browser reads them.

Everywhere else a URL is a string in the form that `resolve` gives: absolute, ASCII, and without
fragment or password. That lets the helpers here cut it up by position.
"""

import re

import ada_url

WEB_SCHEMES = ("http://", "https://")
FETCHABLE_SCHEMES = (*WEB_SCHEMES, "ftp://", "file://")

_USUAL_PORTS = {"http": 80, "https": 443, "ftp": 21}
_USERINFO = re.compile(r"^(\w+://)[^/?]*@")


def resolve(base: str, reference: str) -> str | None:
    """The URL that `reference` names on the page `base`, or None where a browser finds none."""
    try:
        url = ada_url.join_url(base, reference).partition("#")[0]
    except ValueError:
        return None
    return _USERINFO.sub(r"\1", url) if "@" in url else url


def origin(url: str) -> str:
    """`https://example.org:8443`"""
    return url[: url.index("/", url.index(":") + 3)]


def authority(url: str) -> str:
    """`example.org:8443`"""
    return origin(url).partition("://")[2]


def host(url: str) -> str:
    """`example.org`; an IPv6 address keeps its brackets."""
    name = authority(url)
    return name if name.endswith("]") else name.rsplit(":", 1)[0]


def port(url: str) -> int:
    """The port named, or else the scheme's usual one."""
    named = authority(url).removeprefix(host(url))
    return int(named[1:]) if named else _USUAL_PORTS[url.partition(":")[0]]


def target(url: str) -> str:
    """The path and query, as sent in a request."""
    return url[len(origin(url)) :]


def path(url: str) -> str:
    return target(url).partition("?")[0]


def query(url: str) -> str:
    return url.partition("?")[2]


def folder(url: str) -> str:
    """The URL up to the last slash of its path."""
    return url[: url.partition("?")[0].rindex("/") + 1]


def extension(url: str) -> str:
    """`pdf`, in lower case; empty where the last segment has none."""
    _, dot, suffix = url.partition("?")[0].rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""
