"""Control requests: asking again for a page that is known, to see what has become of it."""

from typing import NamedTuple

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.records import Entry
from harvest.errors import FetchError
from harvest.fetch.posts import Posts
from harvest.fetch.robots import Robots
from harvest.net.connector import Connector
from harvest.net.messages import Request, Response, retry_after
from harvest.parse import media
from harvest.parse.document import Source, parse
from harvest.parse.model import Document
from harvest.parse.text import decode
from harvest.progress import Progress
from harvest.rules.spelling import Spelling
from harvest.stop import Stop

_MOST_BYTES = 5_000_000
_LONGEST_PAUSE = 120  # seconds


class Seen(NamedTuple):
    response: Response
    content: bytes = b""
    document: Document | None = None  # if it is a page

    @property
    def markup(self) -> str:
        return decode(self.content, *media.media_type(self.response.header("content-type"), "", self.content))


class Controls:
    """Nothing that they bring is recorded."""

    def __init__(self) -> None:
        self._canonical = registry.get(Spelling).canonical
        self._connector = registry.get(Connector)
        self._delay = registry.get(Config).delay
        self._posts = registry.get(Posts)
        self._retries = registry.get(Config).retries
        self._progress = registry.get(Progress)
        self._robots = registry.get(Robots)
        self._stop = registry.get(Stop)

    def ask(self, request: Request) -> Seen | None:
        """None if no answer comes."""
        seen = self._ask_once(request)
        for _ in range(self._retries):
            pause = retry_after(seen.response) if seen and seen.response.status in (429, 503) else 0
            if not 0 < pause <= _LONGEST_PAUSE:
                break
            self._stop.sleep(pause)
            seen = self._ask_once(request)
        return seen

    def data(self, url: str, limit: int) -> Seen | None:
        """Of any type, behind any redirects."""
        self._pause(url)
        try:
            _, response, content = self._connector.fetch(Request(url, accept="application/json"), limit)
        except FetchError:
            self._stop.check()
            return None
        self._progress.count_reply()
        return Seen(response, content)

    def links_on(self, page: Entry) -> set[str] | None:
        seen = self.ask(Request(page.url))
        return set(map(self._canonical, seen.document.urls)) if seen and seen.document else None

    def _ask_once(self, request: Request) -> Seen | None:
        self._pause(request.url)
        try:
            with self._connector.open(self._posts.as_sent(request)) as response:
                self._progress.count_reply()
                media_type, charset = media.media_type(response.header("content-type"), request.url, b"")
                if response.status != 200 or not media.is_page(media_type):
                    return Seen(response)
                content = response.read(_MOST_BYTES)
            return Seen(response, content, parse(content, Source(request.url, media_type, charset)))
        except FetchError:
            self._stop.check()
            return None

    def _pause(self, url: str) -> None:
        self._stop.sleep(max(self._delay, self._robots.crawl_delay(urls.origin(url))))
