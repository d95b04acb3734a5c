"""What robots.txt and nofollow forbid."""

from typing import TYPE_CHECKING

from harvest import urls
from harvest.data.records import Entry, Verdict
from harvest.net.messages import PRODUCT_TOKEN
from harvest.parse.model import NEEDED

if TYPE_CHECKING:
    from protego import Protego

ROBOTS = "robots"
PAGE_FORBIDDEN = Verdict(ROBOTS, "robots.txt forbids it", "robots: false", code="page")
ASSET_FORBIDDEN = Verdict(ROBOTS, "a page needs it, but robots.txt forbids it", "robots: pages", code="asset")
NOFOLLOW = Verdict(ROBOTS, "the page that links to it says nofollow", "robots: false", code="nofollow")


def robots_bind(mode: str, entry: Entry) -> bool:
    """`mode` is the config's `robots`."""
    if mode == "false" or not entry.url.startswith(urls.WEB_SCHEMES):
        return False
    return mode == "true" or not entry.accepted & NEEDED


def robots_objection(rules: Protego, entry: Entry) -> Verdict | None:
    if rules.can_fetch(entry.url, PRODUCT_TOKEN):
        return None
    return ASSET_FORBIDDEN if entry.accepted & NEEDED else PAGE_FORBIDDEN
