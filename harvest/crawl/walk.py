"""The walk over the links: offers each to the rules, and queues what they accept.

Which URLs get saved must not depend on the order of threads. So a URL that is offered again, in
another role or nearer the start, is judged again, and if it was fetched already its stored links
are followed again. A resume under an edited config is only a new walk in the same run.
"""

from collections.abc import Iterable

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.crawl.frontier import Frontier
from harvest.crawl.order import Order
from harvest.crawl.progress import Progress
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry, Links, Outcome, Verdict, Version
from harvest.parse import media
from harvest.parse.model import NEEDED, NOT_FETCHED, Kind
from harvest.rules.reach import ATTACHMENT_EXTENSIONS, TWIN
from harvest.rules.rule import Candidate
from harvest.rules.rules import Rules
from harvest.rules.scope import Scope
from harvest.rules.skip_lists import SkipLists
from harvest.rules.traps import TRAPPED, Traps

Left = tuple[int, Verdict]

_EVERY_KIND = ~NOT_FETCHED
_READ_AS_PAGE = Kind.START | Kind.LINK | Kind.REFRESH | Kind.FEED
_SHOWN_AS_PAGE = _READ_AS_PAGE | Kind.FRAME | Kind.ASSET
_ONE_HOP = Kind.LINK | Kind.FEED
_CANNOT_LEAD_ON = Kind.IMAGE | Kind.ATTACHMENT
_ANSWERED = (Outcome.SAVED, Outcome.REDIRECTED, Outcome.GONE, Outcome.HELD)

QUEUE_FULL = Verdict("limits.queue", "the queue was full", "limits: {queue: null}")
TOO_MANY_LINKS = Verdict("limits.links_per_page", "too far down its page", "limits: {links_per_page: null}")
_BEHIND_A_REDIRECT = Verdict("follow_redirects", "only a redirect leads there", "follow_redirects: true")
MENTIONED = Verdict("mention", "a form's target, or an address that is only mentioned")
NOFOLLOW = Verdict("robots", "the page that links to it says nofollow", "robots: false")
_EMBEDDED = Verdict("fetch_level", "linked only from something that a page embeds")


class Walk:
    """Call it under the data manager's lock."""

    def __init__(self) -> None:
        self._catalog = registry.get(DataManager).catalog
        self._frontier = registry.get(Frontier)
        self._progress = registry.get(Progress)
        self._rules = registry.get(Rules)
        self._scope = registry.get(Scope)
        self._traps = registry.get(Traps)
        self._priority = registry.get(Order).priority
        self._skip_lists = registry.get(SkipLists)
        config = registry.get(Config)
        self._limits, self._follows_redirects = config.limits, config.follow_redirects
        self._obeys_nofollow = config.robots != "false"
        self._in_hand: dict[int, bool] = {}  # with a worker; true if queued again meanwhile
        self.run = 0
        self.number = 0
        self.among_unlinked = False
        self.landed = False  # until the start pages have set the scope, only redirects are followed

    def takes_in(self, entry: Entry) -> bool:
        return entry.walk == self.number and bool(entry.accepted)

    def is_answered(self, entry: Entry) -> bool:
        return entry.checked == self.run and entry.outcome in _ANSWERED

    def offer(self, entry: Entry, kind: int, page: Entry | None, direct: bool = False) -> Verdict:
        """With `direct`, as behind a redirect or in a sitemap, the way from `page` counts as no hop."""
        depth, external_depth = self._distance(entry, kind, page, direct)
        verdict = self._rules.judge(
            Candidate(entry.url, kind, page.url if page else "", depth, external_depth)
        )
        if not verdict.accepted:
            self.decline(entry, page, verdict)
            entry.offered |= kind
            if verdict == TWIN:  # no other page may link to it, and the site may redirect there
                self.offer(self._catalog.add(self._scope.at_home(entry.url)), kind, page, direct)
            return verdict
        self._enter(entry, page)
        if self._limits.queue and kind == Kind.LINK and page and self._finds_no_room(entry):
            entry.parent, entry.outcome, entry.verdict = page.id, Outcome.SKIPPED, QUEUE_FULL
            self._catalog.touch(entry)
            return QUEUE_FULL
        nearer = self._rules.depth_matters and (depth < entry.depth or external_depth < entry.external_depth)
        if entry.accepted & kind and not nearer:
            return verdict
        if not entry.accepted or depth < entry.depth:
            entry.parent, entry.depth = page.id if page else NOWHERE, depth
        entry.external_depth = min(entry.external_depth, external_depth) if entry.accepted else external_depth
        if not entry.accepted and entry.outcome in (Outcome.WAITING, Outcome.SKIPPED):
            entry.outcome, entry.verdict = Outcome.WAITING, verdict
        entry.offered |= kind
        entry.accepted |= kind
        self._catalog.touch(entry)
        self.queue(entry)
        return verdict

    def decline(self, entry: Entry, page: Entry | None, verdict: Verdict) -> None:
        """Say why a URL is left, unless another link has brought it in or given a firmer reason."""
        self._enter(entry, page)
        if self._limits.queue and entry.verdict == QUEUE_FULL:
            return
        if not entry.accepted and not entry.offered and not self.is_answered(entry):
            entry.outcome, entry.verdict = Outcome.SKIPPED, verdict
            self._catalog.touch(entry)

    def queue(self, entry: Entry) -> None:
        if entry.id in self._in_hand:
            self._in_hand[entry.id] = True
        elif not entry.queued:
            entry.queued = True
            self._catalog.touch(entry)
            self.push(entry)

    def take_up(self, entry: Entry) -> None:
        tally = self._progress.tally(entry)
        tally.queued -= 1
        tally.in_flight += 1
        self._in_hand[entry.id] = False

    def put_down(self, entry: Entry, again_in: float | None) -> None:
        """A worker is through with `entry`, or wants it back after so many seconds."""
        self._progress.tally(entry).in_flight -= 1
        if self._in_hand.pop(entry.id) or again_in is not None:
            self.push(entry, again_in or 0)
        else:
            entry.queued = False
            self._catalog.touch(entry)

    def push(self, entry: Entry, delay: float = 0) -> None:
        """Put an entry that is marked as queued in the frontier."""
        self._progress.tally(entry).queued += 1
        self._frontier.push(entry, self._priority(entry), delay)

    def follow_redirect(self, entry: Entry) -> None:
        assert entry.redirect
        target = self._catalog[entry.redirect[0]]
        for kind in _bits(entry.accepted):
            if self._follows_redirects or kind == Kind.START:
                self.offer(target, kind, entry, direct=True)
            else:
                self.decline(target, entry, _BEHIND_A_REDIRECT)

    def follow(self, page: Entry, version: Version, links: Links | None, left: Left | None = None) -> None:
        """`left` names kinds of link to leave, and why."""
        if not self.landed:
            return
        news = self._news(page, links) if links else []
        followed, left_because = self._followed_kinds(page, version, links)
        if left and left[0]:
            followed, left_because = followed & ~left[0], left[1]
        if links and news:
            news = self.without_views(page, links, self._within_cap(page, links, news))
        onward = followed & ~_CANNOT_LEAD_ON
        leads_on = any(kind & onward and not entry.offered for entry, kind in news)
        for released in self._traps.observe(page, version, leads_on):
            self.queue(released)
        if leads_on and not self._traps.permits(page):
            followed, left_because = followed & ~(_READ_AS_PAGE | Kind.FRAME | Kind.STYLE), TRAPPED
        rejected = []
        for entry, kind in news:
            if not kind & followed:
                verdict = MENTIONED if kind & NOT_FETCHED else left_because
                self.decline(entry, page, self._rules.as_ad(entry.url) or verdict)
                continue
            if self.among_unlinked and entry.verdict == TRAPPED:
                continue  # the far end of a trap is unlinked, and would let it grow with each refresh
            judged = entry.offered & kind and not self._rules.depth_matters
            if not judged:
                self.offer(entry, kind, page)
            if kind == Kind.LINK and not entry.accepted & (kind | Kind.ATTACHMENT):
                rejected.append(entry)
        if links and rejected:
            self._offer_attachments(rejected, page, links)

    def _news(self, page: Entry, links: Links) -> list[tuple[Entry, int]]:
        """The links that may change anything. On most pages few do, so this is the hot loop."""
        number, pairs = self.number, zip(self._catalog.many(links.ids), links.kinds, strict=True)
        if self._rules.depth_matters:
            depth, external_depth = page.depth, page.external_depth
            news = [
                (entry, kind)
                for entry, kind in pairs
                if entry.walk != number
                or not entry.accepted & kind
                or entry.depth > depth + bool(kind & _ONE_HOP)
                or entry.external_depth > external_depth
            ]
        else:
            news = [
                (entry, kind) for entry, kind in pairs if not entry.accepted & kind or entry.walk != number
            ]
        for entry, _ in news:
            self._enter(entry, page)
        return news

    def _within_cap(
        self, page: Entry, links: Links, news: list[tuple[Entry, int]]
    ) -> list[tuple[Entry, int]]:
        cap = self._limits.links_per_page
        if cap is None:
            return news
        pairs = zip(links.ids, links.kinds, strict=True)
        beyond = set(list(dict.fromkeys(id for id, kind in pairs if kind == Kind.LINK))[cap:])
        for entry in self._catalog.many(list(beyond)):
            self.decline(entry, page, TOO_MANY_LINKS)
        return [(entry, kind) for entry, kind in news if kind != Kind.LINK or entry.id not in beyond]

    def without_views(
        self, page: Entry, links: Links, news: list[tuple[Entry, int]]
    ) -> list[tuple[Entry, int]]:
        """They are declined and not judged, so that a link on any other page still counts."""
        lists = self._skip_lists.recognise(page, links)
        if not lists:
            return news
        kept = []
        for entry, kind in news:
            view = self._skip_lists.objection(lists, entry.url, kind, page)
            if view and not self._rules.singles_out(entry.url):
                self.decline(entry, page, view)
            else:
                kept.append((entry, kind))
        return kept

    def _finds_no_room(self, entry: Entry) -> bool:
        """The cap holds back only what was never fetched, so a refresh still gets round the whole mirror."""
        return (
            not entry.accepted
            and not entry.checked
            and self._frontier.unfinished >= (self._limits.queue or 0)
        )

    def _followed_kinds(self, page: Entry, version: Version, links: Links | None) -> tuple[int, Verdict]:
        if media.is_page(version.media_type) and not page.accepted & _SHOWN_AS_PAGE:
            return 0, _EMBEDDED  # an error page in place of an image
        own_frame = page.accepted & (Kind.FRAME | Kind.ASSET) and self._scope.on_site(page.url)
        if not (page.accepted & _READ_AS_PAGE or own_frame):
            return NEEDED, _EMBEDDED
        if links and links.nofollow and self._obeys_nofollow:
            return NEEDED | Kind.REFRESH, NOFOLLOW
        return _EVERY_KIND, MENTIONED

    def _offer_attachments(self, rejected: list[Entry], page: Entry, links: Links) -> None:
        """Of the rejected links, the pictures and documents on the site or beside the page's assets."""
        wanted = [
            entry
            for entry in rejected
            if not entry.offered & Kind.ATTACHMENT
            and entry.url.startswith(urls.FETCHABLE_SCHEMES)
            and urls.extension(entry.url) in ATTACHMENT_EXTENSIONS
        ]
        if not wanted:
            return
        pairs = zip(self._catalog.many(links.ids), links.kinds, strict=True)
        used = (page.url, *(asset.url for asset, kind in pairs if kind & NEEDED & ~Kind.FRAME))
        trusted = {urls.origin(url) for url in used if url.startswith(urls.FETCHABLE_SCHEMES)}
        for entry in wanted:
            if self._scope.on_site(entry.url) or urls.origin(entry.url) in trusted:
                self.offer(entry, Kind.ATTACHMENT, page)

    def _enter(self, entry: Entry, page: Entry | None) -> None:
        if entry.walk != self.number:
            entry.walk, entry.offered, entry.accepted = self.number, 0, 0
            entry.parent = page.id if page else NOWHERE
            self._catalog.touch(entry)

    def _distance(self, entry: Entry, kind: int, page: Entry | None, direct: bool) -> tuple[int, int]:
        if page is None or kind == Kind.START:
            return 0, 0
        hops = int(bool(kind & _ONE_HOP) and not direct)
        abroad = not self._scope.on_site(entry.url)
        return page.depth + hops, max(1, page.external_depth + hops) if abroad else 0


def _bits(kinds: int) -> Iterable[int]:
    return (kind for kind in Kind if kinds & kind)
