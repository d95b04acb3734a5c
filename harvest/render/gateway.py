"""Answers the browser's requests through the crawl, so that its rules, throttle, cookies and guards hold."""

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.catalog import MAX_REDIRECTS
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Outcome
from harvest.data.snapshot import Snapshot
from harvest.errors import DamagedBodyError, StoppedError
from harvest.events import Events
from harvest.fetch.posts import Posts
from harvest.net.identity import Identity
from harvest.parse import media, streams
from harvest.parse.document import MAX_PARSED_SIZE
from harvest.parse.model import READ_BY_SCRIPTS, Kind
from harvest.render.browser.messages import Answer, Observation, PageRequest
from harvest.render.findings import Findings
from harvest.rules.scope import Scope
from harvest.run.crawler import Crawler

_PAGE_EXTENSIONS = ("", "html", "htm", "php", "asp", "aspx", "jsp")
_DATA_EXTENSIONS = ("json", "txt", "xml", "wasm")


class Gateway:
    """For one visit to one page. `answer` is called from many threads."""

    def __init__(self, page: Entry, clicked: set[int] | None = None) -> None:
        """`clicked` has the pages whose links other visits have tried. Without it, none is tried."""
        self.page, self._clicked = page, clicked
        self._crawler = registry.get(Crawler)
        self._data = registry.get(DataManager)
        self._findings = registry.get(Findings)
        self._identity = registry.get(Identity)
        self._events = registry.get(Events)
        self._posts = registry.get(Posts)
        self._quality = registry.get(Config).video_quality
        self._scope = registry.get(Scope)
        self._before: dict[Entry, int] = {}  # the roles that each URL had until the browser asked

    def answer(self, request: PageRequest, headers: dict[str, str]) -> Answer | None:
        if request.kind == Kind.DATA and self._is_users(request.referer):
            self._identity.adopt_token(request.url, headers)
        if not (url := self._url_of(request)):
            self._events.log("info", f"{self.page.url} tried to POST to {request.url}; see `allow_post`")
            return None
        try:
            entry = self.page if request.kind == Kind.LINK else self._obtain(url, self._role(request))
            if self._would_leak(request, entry):
                return None
            version = self._data.copy(entry) if self._findings.reached(entry) else None
            if version is None or version.body is None or version.body.size > MAX_PARSED_SIZE:
                return Answer(404) if entry.outcome == Outcome.GONE else None
            content = self._data.bodies.read(version.body)
            if streams.is_manifest(entry.url, version.media_type):  # or a player would choose its own quality
                content, _, refusal = streams.read(content, self._quality)
                content = b"" if refusal else content
            return Answer(200, {"content-type": version.content_type}, content)
        except StoppedError, DamagedBodyError:
            return None  # both come to light elsewhere

    def claim(self, url: str) -> bool:
        """Only a link that the crawl has followed already is safe to click."""
        entry = self._data.catalog.find(url)
        if self._clicked is None or entry is None or entry is self.page or entry.id in self._clicked:
            return False
        self._clicked.add(entry.id)
        return self._is_scripted_page(entry) and urls.origin(url) == urls.origin(self.page.url)

    def found(self, seen: Observation, links: Links) -> list[tuple[str, int]]:
        """What the page's scripts brought in, each URL in the role that the copy needs it in."""
        workers = {request.url for request in seen.requests if request.kind == Kind.WORKER}
        found = [(url, Kind.LINK) for url in seen.links] + [(url, Kind.DATA) for url in seen.drawn]
        for request in dict.fromkeys(seen.requests):
            if request.post:
                found += [(url, Kind.DATA)] if (url := self._url_of(request)) else []
            elif request.referer in workers and request.kind != Kind.DATA:
                found.append((request.url, Kind.WORKER))
            elif request.url not in workers or request.kind == Kind.WORKER:
                referrer = self._data.catalog.find(request.referer)
                if not (referrer and referrer.media_type == media.CSS):
                    found.append((request.url, self._role(request)))
        own = set(links.ids[: len(links.ids) - links.added])
        return [
            (url, kind.value) for url, kind in found if self._met(url).id not in own or kind & READ_BY_SCRIPTS
        ]

    def needed_at_once(self, seen: Observation, links: Links) -> list[str]:
        """What a synchronous request reads, and the pictures of the markup that go into a canvas."""
        own = set(links.ids[: len(links.ids) - links.added])
        return sorted({*seen.blocking, *(url for url in seen.drawn if self._met(url).id in own)})

    def news(self) -> list[Entry]:
        """What the crawl would not have had without this visit."""
        snapshot = Snapshot(self._data)
        return [
            entry
            for entry, before in self._before.items()
            if (entry.accepted & ~before & (READ_BY_SCRIPTS if before else -1))
            and not (before and media.is_page(entry.media_type))
            and self._findings.reached(entry)
            and (entry.queued or entry.redirect or snapshot.has_copy(entry))
        ]

    def _url_of(self, request: PageRequest) -> str | None:
        """None for a POST that is not allowed. Another site's frame may never post to the user's."""
        if not request.post:
            return request.url
        foreign = self._is_users(request.url) and not self._is_users(f"{request.origin}/")
        return None if foreign else self._posts.url_for(request.url, *request.post)

    def _would_leak(self, request: PageRequest, answering: Entry) -> bool:
        """The browser lets a page read whatever harvest answers, so the line between origins is held here."""
        if request.kind == Kind.LINK or not self._is_users(answering.url):
            return False
        return not self._is_users(request.url) or bool(
            request.origin and not self._is_users(f"{request.origin}/")
        )

    def _is_users(self, url: str) -> bool:
        web = url.startswith(urls.WEB_SCHEMES)
        return web and (self._scope.on_site(url) or self._identity.is_signed_in(url))

    def _is_scripted_page(self, entry: Entry) -> bool:
        found = Snapshot(self._data).destination(entry)
        linked = self._findings.reached(entry) and entry.accepted & (Kind.LINK | Kind.START)
        return bool(linked and found and found[0].template)

    def _role(self, request: PageRequest) -> Kind:
        if request.kind == Kind.SCRIPT and request.origin:
            return Kind.SCRIPT if self._before[self._met(request.url)] & Kind.SCRIPT else Kind.MODULE
        if request.kind == Kind.ASSET:
            # A hint does not say what it is for, and must not draw in pages that are out of scope.
            extension = urls.extension(request.url)
            if extension in _PAGE_EXTENSIONS:
                return Kind.MENTION
            return Kind.DATA if extension in _DATA_EXTENSIONS else Kind.ASSET
        return request.kind

    def _met(self, url: str) -> Entry:
        with self._data.lock:
            entry = self._findings.entry(url)
            self._before.setdefault(entry, entry.accepted if self._findings.reached(entry) else 0)
        return entry

    def _obtain(self, url: str, kind: Kind) -> Entry:
        """Redirects are followed here: the browser would follow one without asking."""
        entry, page = self._met(url), self.page
        for _ in range(MAX_REDIRECTS if kind != Kind.MENTION else 0):
            self._crawler.obtain(entry.url, kind, page)
            if not (entry.redirect and self._findings.reached(entry)):
                break
            entry, page = self._data.catalog[entry.redirect[0]], entry
        return entry
