"""Lists of hosts, as a config names them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from harvest import urls

_NETWORK_SCHEMES = (*urls.WEB_SCHEMES, "ftp://")


def read_host(text: str) -> str:
    """`example.org`, with any port or start of a path, from whatever way of typing it."""
    bare = text.split("://", 1)[-1].removeprefix("*").removeprefix(".")
    # A scheme that has neither usual web port, so that :80 and :443 are kept.
    url = None if "*" in bare or "@" in bare else urls.resolve("ftp://host/", f"ftp://{bare}")
    if url is None or not bare or bare.startswith("/"):
        raise ValueError("a host such as example.org, which covers its subdomains")
    return url.removeprefix("ftp://").removesuffix("/" if urls.target(url) == "/" else "")


def read_alias(alias: str, host: str) -> tuple[str, str]:
    """The authority to replace, and what to put there: an authority, or an origin if it names a scheme."""
    with suppress(ValueError):
        old, new = read_host(alias), read_host(host)
        if "/" not in old + new and "*" not in alias + host:
            return old, next(filter(host.lower().startswith, urls.WEB_SCHEMES), "") + new
    raise ValueError(f"an alias is one host for another, without a path or *, not {alias}: {host}")


class HostList:
    """An entry covers its subdomains, and every port and path unless it names one."""

    def __init__(self, entries: Iterable[str]) -> None:
        """`entries` are as `read_host` gives them."""
        self.entries = tuple(entries)
        self._by_host: dict[str, list[tuple[int, str]]] = {}
        for position, entry in enumerate(self.entries):
            host, _, path = entry.partition("/")
            self._by_host.setdefault(host, []).append((position, f"/{path}"))
        self._for_origin = lru_cache(maxsize=1024)(self._paths)

    def has(self, url: str) -> bool:
        return self.position(url) < len(self.entries)

    def position(self, url: str) -> int:
        """Of the first entry that covers `url`; past the last if none does."""
        if self.entries and url.startswith(_NETWORK_SCHEMES):
            origin = urls.origin(url)
            for position, path in self._for_origin(origin):
                if url.startswith(path, len(origin)):
                    return position
        return len(self.entries)

    def _paths(self, origin: str) -> list[tuple[int, str]]:
        name, port, found = urls.host(origin + "/").removesuffix("."), urls.port(origin + "/"), []
        while name:
            found += [*self._by_host.get(name, ()), *self._by_host.get(f"{name}:{port}", ())]
            name = name.partition(".")[2]
        return sorted(found)
