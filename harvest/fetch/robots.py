"""robots.txt, by RFC 9309. Reading it takes a request, so it is consulted just before a fetch."""

import time
from typing import TYPE_CHECKING

from msgspec import Struct

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Verdict, validators
from harvest.errors import FetchError, OverloadError, PassingError, RefusedError
from harvest.net.connector import Connector
from harvest.net.messages import PRODUCT_TOKEN, Request, retry_after
from harvest.parse.robots import read_robots
from harvest.rules.robots import robots_bind, robots_objection

if TYPE_CHECKING:
    from protego import Protego

MAX_SIZE = 512 * 1024
MAX_AGE = 24 * 3600

_SECONDS_AFTER_FAILURE = 3600


class _Stored(Struct):
    text: str = ""
    validators: dict[str, str] = {}


class Robots:
    def __init__(self) -> None:
        self._mode = registry.get(Config).robots
        self._connector = registry.get(Connector)
        self._data = registry.get(DataManager)
        self._by_origin: dict[str, Protego | None] = {}
        self._good_until: dict[str, float] = {}

    def must_read(self, entry: Entry) -> bool:
        return (
            robots_bind(self._mode, entry) and self._good_until.get(urls.origin(entry.url), 0) <= time.time()
        )

    def read(self, origin: str) -> float:
        """Fetch an origin's rules, and return its Crawl-delay. Until this succeeds, nothing is allowed."""
        if origin in self._by_origin:  # the old rules serve meanwhile, and for a while if this fails
            self._good_until[origin] = time.time() + _SECONDS_AFTER_FAILURE
        text = self._fetch(origin)
        self._by_origin[origin] = read_robots(text, PRODUCT_TOKEN) if text else None
        self._good_until[origin] = time.time() + MAX_AGE
        return self.crawl_delay(origin)

    def crawl_delay(self, origin: str) -> float:
        rules = self._last_known(origin)
        return max(0, rules.crawl_delay(PRODUCT_TOKEN) or 0) if rules else 0

    def sitemaps(self, origin: str) -> list[str]:
        rules = self._last_known(origin)
        return list(rules.sitemaps) if rules else []

    def objection(self, entry: Entry) -> Verdict | None:
        rules = self._by_origin.get(urls.origin(entry.url))
        return robots_objection(rules, entry) if rules and robots_bind(self._mode, entry) else None

    def _last_known(self, origin: str) -> Protego | None:
        if origin in self._by_origin or self._mode == "false":
            return self._by_origin.get(origin)
        stored = self._data.note(f"robots/{origin}", _Stored)  # a resume with nothing else left to do
        return read_robots(stored.text, PRODUCT_TOKEN) if stored else None

    def _fetch(self, origin: str) -> str:
        stored = self._data.note(f"robots/{origin}", _Stored) or _Stored()
        request = Request(f"{origin}/robots.txt", headers=stored.validators, accept="text/plain,*/*;q=0.8")
        try:
            _, response, content = self._connector.fetch(request, MAX_SIZE)
        except FetchError as error:
            if isinstance(error, PassingError | RefusedError):
                raise
            return ""  # endless redirects count as no file; a bad certificate fails again on the page
        if response.status == 304:
            return stored.text
        if response.status >= 500 or response.status == 429:
            raise OverloadError(
                f"robots.txt answers {response.status}, which forbids the whole host "
                "(`robots: false` overrides that)",
                retry_after(response),
            )
        if not 200 <= response.status < 300:
            return ""
        stored = _Stored(content.decode("utf-8-sig", "replace"), validators(response.headers))
        self._data.put_note(f"robots/{origin}", stored)
        return stored.text
