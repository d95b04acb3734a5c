"""The cookies of a run."""

from email.message import Message
from http.client import HTTPResponse
from types import SimpleNamespace
from typing import TYPE_CHECKING, cast

from harvest import urls

if TYPE_CHECKING:
    from http.cookiejar import CookieJar


class Cookies:
    """As a browser keeps them, except that another port is another site: it may be someone else's.

    Most mirrors meet no cookie, and then neither import nor consult the standard library's jar.
    """

    def __init__(self) -> None:
        self._jars: dict[str, CookieJar] = {}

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

    def _jar(self, url: str) -> "CookieJar":
        from http.cookiejar import CookieJar, DefaultCookiePolicy

        port = urls.authority(url).removeprefix(urls.host(url))
        if port not in self._jars:
            self._jars.setdefault(port, CookieJar(DefaultCookiePolicy(strict_domain=True)))
        return self._jars[port]
