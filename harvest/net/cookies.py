"""The cookies of a run, by RFC 6265.

The standard library's jar follows older rules: it drops a cookie for one bad attribute, and knows no
public suffixes.
"""

import re
import threading
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from msgspec import Struct

from harvest import urls
from harvest.net.messages import http_date

MOST_PER_DOMAIN = 180  # as in browsers, which also drop the oldest
MOST_BYTES = 4096

_IP_ADDRESS = re.compile(r"[\d.]+|\[.*\]")
_SECONDS = re.compile(r"-?[0-9]+")

_LONGEST_CHOICE = 12


class Cookie(Struct):
    name: str
    value: str
    domain: str  # with a leading dot if it is for subdomains too
    path: str = "/"
    secure: bool = False
    expires: float | None = None

    def is_for(self, host: str) -> bool:
        domain = self.domain.lower()
        return f".{host}".endswith(domain) if domain.startswith(".") else host == domain

    def has_expired(self) -> bool:
        return 0 < (self.expires or 0) < time.time()

    def covers(self, path: str) -> bool:
        return path == self.path or path.startswith(self.path.removesuffix("/") + "/")


_Jar = dict[str, list[Cookie]]  # by domain, without a leading dot


class Cookies:
    """As a browser keeps them, except that another port is another site: it may be someone else's."""

    def __init__(self) -> None:
        self._jars: dict[str, _Jar] = {}  # by port
        self._lock = threading.Lock()  # for writers; they replace a list whole, so readers need none
        self.era = 0  # a reply to a request of an earlier era sets no cookie, lest it undo a login

    def header(self, url: str, extra: Sequence[Cookie] = ()) -> str:
        if not (self._jars or extra):
            return ""
        replaced = {one.name for one in extra}
        held = [*(one for one in self.of(url) if one.name not in replaced), *extra]
        path, secure = urls.path(url), url.startswith("https:")
        fitting = [one for one in held if one.covers(path) and (secure or not one.secure)]
        fitting.sort(key=lambda one: -len(one.path))
        return "; ".join(f"{one.name}={one.value}" if one.name else one.value for one in fitting)

    def receive(self, url: str, set_cookies: list[str], defer: bool = False) -> list[Cookie]:
        """With `defer`, those with a short value, as a choice of language has, are returned and not kept."""
        deferred = []
        for cookie in filter(None, (_parse(text, url) for text in set_cookies)):
            if defer and len(cookie.value) <= _LONGEST_CHOICE and not cookie.has_expired():
                deferred.append(cookie)
            else:
                self.add(url, cookie)
        return deferred

    def is_news(self, url: str, cookie: Cookie) -> bool:
        return all((one.name, one.value) != (cookie.name, cookie.value) for one in self.of(url))

    def add(self, url: str, cookie: Cookie) -> None:
        """Take in a cookie of the site at `url`. One that has expired removes its namesake."""
        jar, domain = self._jar(url), cookie.domain.lower().lstrip(".")
        with self._lock:
            held = {(one.name, one.domain, one.path): one for one in (*jar.get(domain, ()), cookie)}
            jar[domain] = [one for one in held.values() if not one.has_expired()][-MOST_PER_DOMAIN:]

    def of(self, url: str) -> list[Cookie]:
        """Those that the host of `url` has now."""
        jar, found = self._jars.get(_port(url), {}), list[Cookie]()
        domain = host = urls.host(url)
        while domain:
            found += [one for one in jar.get(domain, ()) if one.is_for(host) and not one.has_expired()]
            domain = domain.partition(".")[2]
        return found

    def reach(self, site: str, url: str) -> bool:
        """Whether `url` is under `site`'s name, or would get one of its cookies."""
        host = urls.host(url)
        is_twin = host.removeprefix("www.") == urls.host(site).removeprefix("www.")
        return _port(url) == _port(site) and (is_twin or any(one.is_for(host) for one in self.of(site)))

    def share(self, url: str, other: str) -> None:
        """Let the port of `other` count as that of `url`."""
        self._jars[_port(other)] = self._jar(url)

    def _jar(self, url: str) -> _Jar:
        return self._jars.setdefault(_port(url), {})


def _parse(set_cookie: str, url: str) -> Cookie | None:
    """A bad attribute is passed over. Of several good ones with one name, the last counts."""
    pair, *attributes = set_cookie.split(";")
    name, value = (part.strip(" \t") for part in (pair.split("=", 1) if "=" in pair else ("", pair)))
    cookie = Cookie(name, value, "", urls.path(url).rpartition("/")[0] or "/")
    named_domain, expires, lasts_until = "", None, None
    for attribute in attributes:
        key, _, given = (part.strip(" \t") for part in attribute.partition("="))
        match key.lower():
            case "domain" if given:
                named_domain = given.lower().removeprefix(".")
            case "path" if given.startswith("/"):
                cookie.path = given
            case "secure":
                cookie.secure = True
            case "max-age" if _SECONDS.fullmatch(given):
                lasts_until = time.time() + int(given[:12]) if int(given[:12]) > 0 else 1
            case "expires" if (date := http_date(given)) is not None:
                expires = max(date, 1)
    cookie.expires = lasts_until or expires
    cookie.domain = _domain(named_domain, urls.host(url))
    return cookie if cookie.domain and 0 < len(name + value) <= MOST_BYTES else None


def _domain(named: str, host: str) -> str:
    """Empty if `host` may not set a cookie for the domain that it names."""
    if not named or _IP_ADDRESS.fullmatch(host) or _public_suffixes().is_public(named):
        return host if named in ("", host) else ""
    return f".{named}" if f".{host}".endswith(f".{named}") else ""


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def _port(url: str) -> str:
    return urls.authority(url).removeprefix(urls.host(url))
