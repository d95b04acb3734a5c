"""What a reply gives away about whether its visitor is signed in."""

import re
import zlib
from enum import IntFlag
from typing import TYPE_CHECKING

from msgspec import Struct

from harvest import urls, vocabulary
from harvest.net.messages import Response

if TYPE_CHECKING:
    from harvest.net.login_form import Login

_SIGN_IN = r"(?<![a-z])(?:(?:user)?(?:log|sign)[-_]?[io]n|sso|sessions?/new|oauth2?/authorize)(?![a-z])"
_LOGIN_ADDRESS = re.compile(_SIGN_IN, re.IGNORECASE)
_LINK = r"""(?:href|action)\s*=\s*["']?[^"'<>\s]{0,300}?"""
_FORWARD = r"""(?:;\s*url\s*=|location(?:\s*=|\.replace\(|\.assign\())\s*["']?[^"'<>\s]{0,300}?"""
_TITLE = re.compile(r"(?<=/)(?:\w+-){4,}\w+")  # such as how-to-sign-in-with-a-key
_WAY_IN = re.compile(f"(?:{_LINK}|{_FORWARD}){_SIGN_IN}".encode(), re.IGNORECASE)
_SIGN_OUT = "|".join(words.replace(" ", "[-_]?") for words in vocabulary.items("acting", "sign_out"))
_WAY_OUT = re.compile(f"{_LINK}(?:{_SIGN_OUT})(?![a-z])".encode(), re.IGNORECASE)
_MARK = re.compile(rb""">\s*+([^<>]{2,40})</(?:a|button|span)>|(?:href|action)=["']?([^"'\s>?#]+)""")
_PASSWORD_FIELD = re.compile(rb"""type\s*=\s*["']?password""", re.IGNORECASE)
_FEW_LINKS = 10


class Clue(IntFlag):
    """The values are stored."""

    NONE = 0
    CHALLENGE = 1  # a 401
    SENT_TO_LOGIN = 2
    LOGIN_FORM = 4
    FORBIDDEN = 8  # a 403
    LOGIN_LINK = 16  # as the public view of a page has
    MISSING = 32  # a 404, which is how some sites hide what is private
    BARE = 64  # few links and none to sign out: a notice of expiry, or a login that asks only for the name
    STRANGER = 128  # it has the words and links that the start page shows only to a stranger


_BY_STATUS = {401: Clue.CHALLENGE, 403: Clue.FORBIDDEN, 404: Clue.MISSING}
_BY_STATUS |= {419: Clue.CHALLENGE, 440: Clue.CHALLENGE}  # "session expired", in Laravel and IIS
SHUT_OUT = Clue.CHALLENGE | Clue.SENT_TO_LOGIN | Clue.LOGIN_FORM


def names_sign_in(url: str) -> bool:
    return bool(_LOGIN_ADDRESS.search(_TITLE.sub("", urls.target(url))))


class Looks(Struct):
    """What the start page shows only to a member, and only to a stranger, in whatever language."""

    member: set[int] = set()
    stranger: set[int] = set()

    def __bool__(self) -> bool:
        return bool(self.member or self.stranger)

    def is_strangers(self, page: bytes) -> bool:
        if not (self and page):
            return False
        shown = marks(page)
        if not self.stranger:  # the site only leaves things out for a stranger
            return shown.isdisjoint(self.member)
        return len(shown & self.stranger) > len(shown & self.member)


def marks(page: bytes) -> set[int]:
    """Checksums of a page's short labels and of its links' paths. They give away no text."""
    return {zlib.crc32(b"".join(found).strip()) for found in _MARK.findall(page)}


def looks(member: list[bytes], stranger: list[bytes]) -> Looks:
    """From the start page, asked for twice each way, since what changes by itself says nothing."""
    ins, outs = list(map(marks, member)), list(map(marks, stranger))
    return Looks(set.intersection(*ins).difference(*outs), set.intersection(*outs).difference(*ins))


def offers_way_out(content: bytes) -> bool:
    return bool(_WAY_OUT.search(content))


class Clues:
    def __init__(self, login: Login | None, login_url: str) -> None:
        self._login = login
        self._login_url = login_url

    def is_login_address(self, url: str) -> bool:
        """The configured address counts with more parameters too, unless it is just the front page."""
        if not url.startswith(urls.WEB_SCHEMES):
            return False
        if self._login_url and urls.target(self._login_url) != "/":
            bare_script = self._login_url.endswith("index.php")
            if url == self._login_url or (
                not bare_script and url.startswith((self._login_url + "?", self._login_url + "&"))
            ):
                return True
        return names_sign_in(url)

    def sends_to_login(self, url: str, location: str) -> bool:
        """/manual/sso is not turned away by being sent to /manual/sso/."""
        return location not in (url, url + "/") and self.is_login_address(location)

    def of(self, response: Response, page: bytes) -> Clue:
        """`page` is the body, if that is HTML."""
        if response.status in _BY_STATUS:
            return _BY_STATUS[response.status]
        if location := response.location:
            return Clue.SENT_TO_LOGIN if self.sends_to_login(response.url, location) else Clue.NONE
        if offers_way_out(page):
            return Clue.NONE
        if _PASSWORD_FIELD.search(page) and self._has_login_form(page):
            return Clue.LOGIN_FORM
        if _WAY_IN.search(page):
            return Clue.LOGIN_LINK
        is_bare = page and response.status == 200 and page.count(b"href") < _FEW_LINKS
        return Clue.BARE if is_bare else Clue.NONE

    def _has_login_form(self, page: bytes) -> bool:
        from harvest.net.login_form import login_forms

        return (
            self._login.is_shown_in(page) if self._login and self._login.has_form else bool(login_forms(page))
        )
