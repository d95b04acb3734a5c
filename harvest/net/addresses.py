"""Looks hosts up, and keeps a crawl that starts on a public address away from private ones."""

import ipaddress
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from time import monotonic

from harvest import urls
from harvest.errors import RefusedError, UnreachableError

_REMEMBERED_SECONDS = 300
_NEEDS_NO_DNS = re.compile(r"[\d.]+|\[.*\]|localhost")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def look_up(host: str) -> list[str]:
    try:
        answers = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except OSError, UnicodeError:
        raise UnreachableError(f"the name {host} was not found") from None
    return list(dict.fromkeys(str(answer[4][0]) for answer in answers))


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not address.is_multicast


class Addresses:
    """Transports connect to the very addresses that this gives, so a second DNS answer cannot slip by."""

    def __init__(self, start_urls: Iterable[str], allow_private: bool) -> None:
        self._starts = {urls.host(url) for url in start_urls if not url.startswith("file:")}
        self._allow_private = allow_private
        self._answers: dict[str, tuple[float, list[str]]] = {}
        self._began_private: dict[str, bool] = {}

    def is_at_hand(self, host: str) -> bool:
        """Whether `vetted` would answer without a DNS query."""
        fresh = self._answers.get(host, (0, []))[0] > monotonic() + 1
        return fresh and (host in self._starts or self._began_private.keys() >= self._starts)

    def vetted(self, host: str, may_look_up: bool = True) -> list[str]:
        """The addresses of `host` that this crawl may reach. It may block on DNS."""
        addresses = self._resolve(host, may_look_up)
        public = list(filter(is_public, addresses))
        if public == addresses or self._may_be_private(host, may_look_up):
            return addresses
        if not public:
            raise RefusedError(
                "private_addresses",
                f"{host} is a private address, and the crawl began on a public one",
                "private_addresses: true",
            )
        return public

    def vet_for_proxy(self, host: str, may_look_up: bool) -> None:
        """The proxy resolves the name for itself, so this catches only what can be seen from here."""
        with suppress(UnreachableError):
            self.vetted(host, may_look_up)

    def _may_be_private(self, host: str, may_look_up: bool) -> bool:
        if self._allow_private:
            return True
        deciding = [host] if host in self._starts else self._starts
        return all(self._is_intranet(start, may_look_up) for start in deciding)

    def _is_intranet(self, start: str, may_look_up: bool) -> bool:
        if start not in self._began_private:
            try:
                self._resolve(start, may_look_up)
            except UnreachableError:
                return False
        return self._began_private[start]

    def _resolve(self, host: str, may_look_up: bool) -> list[str]:
        expiry, addresses = self._answers.get(host, (0, []))
        if expiry <= monotonic():
            if not may_look_up and not _NEEDS_NO_DNS.fullmatch(host):
                raise UnreachableError(f"the name {host} is for the proxy to find")
            addresses = look_up(host)
            # The first answer decides, so that a public site cannot turn itself into an intranet.
            self._began_private.setdefault(host, not any(map(is_public, addresses)))
            self._answers[host] = monotonic() + _REMEMBERED_SECONDS, addresses
        return addresses
