"""Which proxy, if any, stands between harvest and a URL."""

import ipaddress
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from harvest import urls
from harvest.config.secrets import reveal, split_credentials
from harvest.errors import UsageError
from harvest.events import Events
from harvest.net.passwords import Password, ask, basic

_PORTS = {"http": 80, "https": 443, "socks4": 1080, "socks4a": 1080, "socks5": 1080, "socks5h": 1080}


@dataclass
class Proxy:
    scheme: str
    host: str
    port: int
    password: Password | None = field(repr=False)
    asked: bool = False

    def __str__(self) -> str:
        return f"the proxy {self.host}:{self.port}"

    @property
    def speaks_http(self) -> bool:
        return self.scheme.startswith("http")

    @property
    def keeps_names_private(self) -> bool:
        """Such a proxy is chosen so that no DNS query leaves this machine."""
        return self.scheme in ("socks4a", "socks5h")

    def headers(self) -> dict[str, str]:
        return {"Proxy-Authorization": basic(self.password)} if self.password else {}


class Proxies:
    def __init__(self, setting: str | None, events: Events) -> None:
        self._events = events
        self._lock = threading.Lock()
        self._exempt: list[str] = []
        self._system_exempts: Callable[[str], object] = lambda authority: False
        self._by_scheme: dict[str, Proxy] = {}
        if setting is None:
            self._read_environment()
        elif setting.lower() not in ("none", "false", "no", "off", ""):
            self._by_scheme["all"] = _parse(setting, "proxy")

    def for_url(self, url: str) -> Proxy | None:
        if not self._by_scheme:
            return None
        proxy = self._by_scheme.get(url.partition(":")[0]) or self._by_scheme.get("all")
        exempt = any(_exempts(pattern, url) for pattern in self._exempt)
        return None if exempt or self._system_exempts(urls.authority(url)) else proxy

    def ask_for_password(self, proxy: Proxy) -> bool:
        """After a refusal. Return whether there is now a password that the config did not give."""
        with self._lock:
            if not proxy.password and not proxy.asked:
                proxy.asked = True
                proxy.password = ask(self._events, f"{proxy.scheme}://{proxy.host}:{proxy.port}", proxy=True)
            return proxy.asked and proxy.password is not None

    def _read_environment(self) -> None:
        if sys.platform == "linux" and not any(name.lower().endswith("_proxy") for name in os.environ):
            return  # which spares a slow import
        from urllib.request import getproxies, proxy_bypass

        found = getproxies()
        if not any(value and name.lower().endswith("_proxy") for name, value in os.environ.items()):
            # The settings are those of Windows or macOS, which keep their own exceptions.
            self._system_exempts = lru_cache(maxsize=4096)(proxy_bypass)
        self._exempt = found.get("no", "").lower().replace(",", " ").split()
        for scheme in found.keys() & {"http", "https", "ftp", "all"}:
            self._by_scheme[scheme] = _parse(found[scheme], f"{scheme}_proxy")


def _parse(text: str, key: str) -> Proxy:
    """The password is split off first, so that one from a variable needs no escaping."""
    address, given = split_credentials(text)
    address = reveal(address, key)
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"http://{address}")
        scheme = "socks5" if parts.scheme == "socks" else parts.scheme
        if given:
            password: Password | None = reveal(given[0], key), reveal(given[1], key)
        else:
            password = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        if parts.hostname and scheme in _PORTS:
            return Proxy(scheme, parts.hostname, parts.port or _PORTS[scheme], password)
    raise UsageError(f"{key} should be like http://host:3128 or socks5h://user:password@host:1080, or none")


def _exempts(pattern: str, url: str) -> bool:
    """One item of `no_proxy`: `*`, a domain, a host with its port, an address or a network."""
    host = urls.host(url).strip("[]")
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(pattern.strip("[]"), strict=False)
    name = "." + pattern.lstrip("*.")
    return pattern == "*" or f".{host}".endswith(name) or f".{host}:{urls.port(url)}".endswith(name)
