"""Whether a start URL gave a wall in place of the site: a sign-in, a consent page or an age gate."""

from collections.abc import Callable
from urllib.parse import parse_qsl

from harvest import urls, vocabulary
from harvest.data.records import Links, Verdict
from harvest.parse.model import Kind
from harvest.parse.profile import Profile
from harvest.rules.judge.sign_in import names_sign_in

WALL = "wall"

_POSTING_FORM = Kind.FORM | Kind.MENTION
_MOST_LINKS = 10
_MOST_WORDS = 250
_MOST_WORDS_WITHOUT_FORM = 80


def may_be_wall(start: str, url: str, links: Links) -> bool:
    """It spares reading the text of most start pages."""
    return links.asks_password or _POSTING_FORM in links.kinds or _is_elsewhere(start, url)


def wall(
    start: str, url: str, links: Links, page: Profile, in_folder: bool, answers_all: Callable[[], bool]
) -> Verdict | None:
    """`start` led to the page at `url`.

    `answers_all` asks for an address that cannot exist, and says whether it gives this page too.
    """
    elsewhere = _is_elsewhere(start, url)
    returns = elsewhere and _carries(url, start)
    is_bare = len(page.links) < _MOST_LINKS and len(page.words) < _MOST_WORDS
    if links.asks_password:
        by_address = elsewhere and (returns or not in_folder or names_sign_in(url))
        if by_address or (is_bare and answers_all()):
            return Verdict(WALL, "a login page", "auth", code="sign-in")
    elif is_bare and _asks_something(links, page, elsewhere) and (returns or answers_all()):
        return Verdict(WALL, "a consent page or an age gate", "harvest login", code="consent")
    return None


def _is_elsewhere(start: str, url: str) -> bool:
    return url not in (start, start + "/")


def _asks_something(links: Links, page: Profile, elsewhere: bool) -> bool:
    """A gate may work by script or by a link. So may an app or a site of one page, so words must tell."""
    if _POSTING_FORM in links.kinds:
        return True
    is_short = len(page.words) < _MOST_WORDS_WITHOUT_FORM
    return elsewhere and is_short and not page.words.isdisjoint(vocabulary.items("wall", "words"))


def _carries(url: str, start: str) -> bool:
    """A wall keeps the address that was asked for, to send the visitor back there."""
    return any(value in (start, urls.target(start)) for _, value in parse_qsl(urls.query(url)))
