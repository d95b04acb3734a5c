"""The cookies of a run."""

from email.message import Message
from http.client import HTTPResponse
from types import SimpleNamespace
from typing import TYPE_CHECKING, cast

from msgspec import Struct

from harvest import urls

if TYPE_CHECKING:
    from http.cookiejar import CookieJar


class Cookie(Struct):
    """One that comes from a browser, or is kept between runs."""

    name: str
    value: str
    domain: str  # with a leading dot if it is for subdomains too
    path: str = "/"
    secure: bool = False
    expires: float | None = None

    def is_for(self, host: str) -> bool:
        domain = self.domain.lower()
        return f".{host}".endswith(domain) if domain.startswith(".") else host == domain


class Cookies:
    """As a browser keeps them, except that another port is another site: it may be someone else's.

    Most mirrors meet no cookie, and then neither import nor consult the standard library's jar.
    """

    def __init__(self) -> None:
        self._jars: dict[str, CookieJar] = {}
        self.era = 0  # a reply to a request of an earlier era sets no cookie, lest it undo a login

    def header(self, url: str) -> str:
        if not self._jars:
            return ""
        from urllib.request import Request

        request = Request(url)
        self._jar(url).add_cookie_header(request)
        return request.get_header("Cookie", "")

    def receive(self, url: str, set_cookies: list[str]) -> None:
        from urllib.request import Request

        headers = Message()
        for value in set_cookies:
            headers["Set-Cookie"] = value
        response = cast(HTTPResponse, SimpleNamespace(info=lambda: headers))
        self._jar(url).extract_cookies(response, Request(url))

    def add(self, url: str, cookie: Cookie) -> None:
        """Take in a cookie of the site at `url`."""
        from http.cookiejar import Cookie as JarCookie

        wide = cookie.domain.startswith(".")
        name = cookie.domain.lower().lstrip(".")
        # The jar files a host without a dot, such as localhost, under `.local`.
        domain = f"{name}.local" if "." not in name else f".{name}" if wide else name
        expires = int(cookie.expires) if cookie.expires and cookie.expires > 0 else None
        where = None, False, domain, wide, wide, cookie.path, True
        self._jar(url).set_cookie(
            JarCookie(0, cookie.name, cookie.value, *where, cookie.secure, expires, False, None, None, {})
        )

    def of(self, url: str) -> list[Cookie]:
        """Those that the host of `url` has now."""
        host, found = urls.host(url), []
        jar = self._jar(url)
        with jar._cookies_lock:  # type: ignore[attr-defined]  # iterating does not take it
            everything = list(jar)
        for one in everything:
            domain = host if one.domain == f"{host}.local" else one.domain
            found.append(Cookie(one.name, one.value or "", domain, one.path, one.secure, one.expires))
        return [cookie for cookie in found if cookie.is_for(host)]

    def reach(self, site: str, url: str) -> bool:
        """Whether `url` is under `site`'s name, or would get one of its cookies."""
        host = urls.host(url)
        is_twin = host.removeprefix("www.") == urls.host(site).removeprefix("www.")
        return _port(url) == _port(site) and (is_twin or any(one.is_for(host) for one in self.of(site)))

    def share(self, url: str, other: str) -> None:
        """Let the port of `other` count as that of `url`."""
        self._jars[_port(other)] = self._jar(url)

    def _jar(self, url: str) -> "CookieJar":
        if (port := _port(url)) not in self._jars:
            from http.cookiejar import CookieJar, DefaultCookiePolicy

            strict = DefaultCookiePolicy.DomainStrictNonDomain  # a host's own cookie is not its subdomains'
            policy = DefaultCookiePolicy(strict_domain=True, strict_ns_domain=strict)
            self._jars.setdefault(port, CookieJar(policy))
        return self._jars[port]


def _port(url: str) -> str:
    return urls.authority(url).removeprefix(urls.host(url))
