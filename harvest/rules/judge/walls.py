"""Whether a start URL gave a wall in place of the site: a sign-in, a consent page or an age gate."""

from collections.abc import Callable
from urllib.parse import parse_qsl

from harvest import urls
from harvest.data.records import Links, Verdict
from harvest.parse.model import Kind
from harvest.parse.profile import Profile
from harvest.rules.judge.sign_in import names_sign_in

WALL = "wall"

_POSTING_FORM = Kind.FORM | Kind.MENTION
_MOST_LINKS = 10
_MOST_WORDS = 250


def has_form(links: Links) -> bool:
    return links.asks_password or _POSTING_FORM in links.kinds


def wall(
    start: str, url: str, links: Links, page: Profile, in_folder: bool, answers_all: Callable[[], bool]
) -> Verdict | None:
    """`start` led to the page at `url`, which has a form.

    `answers_all` asks for an address that cannot exist, and says whether it gives this page too.
    """
    elsewhere = url not in (start, start + "/")
    returns = elsewhere and _carries(url, start)
    is_bare = len(page.links) < _MOST_LINKS and len(page.words) < _MOST_WORDS
    if links.asks_password:
        by_address = elsewhere and (returns or not in_folder or names_sign_in(url))
        if by_address or (is_bare and answers_all()):
            return Verdict(WALL, "a login page", "auth", code="sign-in")
    elif is_bare and (returns or answers_all()):
        return Verdict(WALL, "a consent page or an age gate", "harvest login", code="consent")
    return None


def _carries(url: str, start: str) -> bool:
    """A wall keeps the address that was asked for, to send the visitor back there."""
    return any(value in (start, urls.target(start)) for _, value in parse_qsl(urls.query(url)))
