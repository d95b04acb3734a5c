"""Takes further starts from sitemaps, feeds and inventories, and compares the copy with what they list."""

from collections.abc import Iterator

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Verdict
from harvest.data.snapshot import Snapshot
from harvest.discover.dates import Dates
from harvest.discover.inventories import Inventories
from harvest.errors import FetchError
from harvest.events import Events, Level
from harvest.fetch.recorder import CATCH_ALL
from harvest.fetch.robots import Robots
from harvest.parse import media
from harvest.parse.listings import Listed, read_listing
from harvest.parse.model import Kind
from harvest.rules.scope import Scope
from harvest.rules.spelling import Spelling
from harvest.run.crawler import Crawler
from harvest.run.phase import Phase
from harvest.run.result import some
from harvest.run.seeds import Seeds
from harvest.stop import Stop
from harvest.wording import count

# One folder of a news site is not worth the thousands of sitemaps that its robots.txt leads to.
MOST_UNASKED = 50
MOST = 50_000

_USUAL_NAME = "sitemap.xml"
_LISTS = Kind.SITEMAP | Kind.FEED | Kind.START


class Sitemaps(Phase):
    def __init__(self) -> None:
        config = registry.get(Config)
        self._crawler = registry.get(Crawler)
        self._data = registry.get(DataManager)
        self._dates = Dates()
        self._events = registry.get(Events)
        self._stop = registry.get(Stop)
        self._seeds = registry.get(Seeds)
        self._robots = registry.get(Robots)
        self._scope = registry.get(Scope)
        self._canonical = registry.get(Spelling).canonical
        self._walk = registry.get(Walk)
        self._named = (*config.sitemaps, *config.feeds)
        # Whoever sets a depth does not expect the whole site.
        self._finds = config.find_sitemaps and config.depth is None
        self._most = MOST if self._named else MOST_UNASKED
        self._offered: set[int] = set()
        self._read: set[int] = set()
        self._pages: dict[Entry, list[Entry]] = {}  # yet to be offered, by sitemap
        self._listed: dict[Entry, None] = {}  # in order
        self._gaps: list[str] = []
        self._inventories, self._snapshot = Inventories(), Snapshot(self._data)
        self._without_inventory = list(self._seeds.entries.values()) if self._finds else []

    def begin(self) -> None:
        self._offer_first()
        self._read_inventories()
        if not self._dates.wanted:
            return
        with self._data.lock:
            for feed in self._data.catalog if self._finds else ():
                if feed.accepted & Kind.FEED and _is_xml(feed) and feed.walk != self._walk.number:
                    self._walk.offer(feed, Kind.FEED, self._data.catalog[feed.parent])
        self._crawler.drain()
        while self._read_arrived():
            self._crawler.drain()
        self._dates.trust()
        if not self._dates.trusted:
            self._events.log(
                "warning", "No sitemap or feed gives dates, so this refresh asks for everything."
            )

    def advance(self) -> bool:
        self._read_inventories()
        if self._offer_first() or self._read_arrived() | self._offer_pages():
            return True
        if self._dates.doubt_what_changed_pages_use():
            return True
        self._dates.keep()
        return False

    def remarks(self) -> Iterator[str]:
        if self._listed:
            missing = [entry for entry in self._listed if not self._snapshot.destination(entry)]
            listed = count(len(self._listed), "page")
            line = f"Saved {len(self._listed) - len(missing):,} of the {listed} that the site lists."
            yield f"{line} Missing: {some(missing)}." if missing else line
            for entry in missing[1:]:
                self._events.log("info", f"listed by the site, and missing: {some([entry])}")

    def gaps(self) -> list[str]:
        return self._gaps

    def _read_inventories(self) -> None:
        while self._without_inventory:
            page = self._seeds.page(self._without_inventory.pop())
            try:
                for item in self._inventories.of(page):
                    if entry := self._take(item, page):
                        self._dates.believe(entry, item.date)
            except FetchError as error:
                self._gaps.append(f"The site's list of its pages broke off: {error}. Resume to try again.")

    def _offer_first(self) -> bool:
        """Those that the config and robots.txt name, or else the one at the usual place."""
        offered = len(self._offered)
        with self._data.lock:
            for url in self._named:
                self._offer_sitemap(url, None)
            for start in self._seeds.entries.values() if self._finds else ():
                page = self._seeds.page(start)
                if page.media_type:
                    self._offer_those_of(page)
        return len(self._offered) > offered

    def _offer_those_of(self, page: Entry) -> None:
        origin = urls.origin(page.url)
        named = self._robots.sitemaps(origin)
        for found in filter(None, (urls.resolve(origin, reference) for reference in named)):
            self._offer_sitemap(self._scope.at_home(found), page)
        if not named and media.is_page(page.media_type) and page.url.startswith(urls.WEB_SCHEMES):
            for folder in {urls.folder(page.url), origin + "/"}:
                entry = self._data.entry(folder + _USUAL_NAME)
                if entry.id not in self._offered and entry.code != CATCH_ALL:
                    self._walk.offer(entry, Kind.GUESS, page)
                    self._offer_sitemap(entry.url, page)

    def _offer_sitemap(self, url: str, page: Entry | None) -> None:
        entry = self._data.entry(self._canonical(url))
        if entry.id in self._offered:
            return
        if len(self._offered) < self._most:
            self._offered.add(entry.id)
            self._walk.offer(entry, Kind.SITEMAP, page)
        else:
            reason = f"beyond the first {self._most:,} sitemaps"
            self._walk.decline(entry, page, Verdict("sitemaps", reason, f"sitemaps: [{(page or entry).url}]"))

    def _read_arrived(self) -> bool:
        kinds = _LISTS if self._finds else _LISTS & ~Kind.FEED
        arrived = [
            entry
            for entry in self._data.catalog
            if entry.accepted & kinds and entry.id not in self._read and self._is_listing(entry)
        ]
        for sitemap in arrived:
            self._read.add(sitemap.id)
            if sitemap.accepted & Kind.START:
                self._most = MOST
            try:
                self._take_from(sitemap)
            except FetchError as error:
                self._events.log("warning", f"Could not read all of {sitemap.url}: {error}")
        return bool(arrived)

    def _is_listing(self, entry: Entry) -> bool:
        if not entry.media_type or not self._walk.takes_in(entry):
            return False
        return bool(entry.accepted & Kind.SITEMAP) or _is_xml(entry)

    def _take_from(self, sitemap: Entry) -> None:
        copy = self._data.copy(sitemap)
        if not copy or not copy.body or not self._data.bodies.intact(copy.body):
            raise FetchError("its stored copy is damaged; refresh with `--force`")
        listed = taken = 0
        with self._data.bodies.open(copy.body) as body:
            for item in read_listing(body, sitemap.url):
                self._stop.check()
                listed += 1
                taken += bool(self._take(item, sitemap) or item.is_sitemap)
        level: Level = "warning" if not taken and sitemap.url in self._named else "info"
        self._events.log(level, f"{sitemap.url} lists {listed:,} URLs, {taken:,} of them within scope.")

    def _take(self, item: Listed, sitemap: Entry) -> Entry | None:
        """What lies out of scope gets no entry: it may be millions."""
        url = self._canonical(self._scope.at_home(item.url))
        if item.is_sitemap:
            self._offer_sitemap(url, sitemap)
        elif self._scope.covers(url):
            entry = self._data.entry(url)
            self._dates.note(entry, item.date)
            self._pages.setdefault(sitemap, []).append(entry)
            if sitemap.accepted != Kind.FEED:  # a feed lists only the latest
                self._listed[entry] = None
            return entry
        return None

    def _offer_pages(self) -> bool:
        listed, self._pages = self._pages, {}
        for sitemap, pages in listed.items():
            with self._data.lock:
                if sitemap.accepted == Kind.FEED:  # a wiki's feed lists diffs
                    pages = self._crawler.without_views(pages, Kind.LINK, self._data.catalog[sitemap.parent])
                for entry in pages:
                    self._walk.offer(entry, Kind.LINK, sitemap, direct=True)
        return bool(listed)


def _is_xml(entry: Entry) -> bool:
    by_type = entry.media_type.endswith("xml") and not media.holds_links(entry.media_type)
    return by_type or entry.url.endswith(".xml.gz")
