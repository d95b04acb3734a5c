"""The walk over the links: offers each to the rules, and queues what they accept.

Which URLs get saved must not depend on the order of threads. So a URL that is offered again, in
another role or nearer the start, is judged again, and if it was fetched already its stored links
are followed again. A resume under an edited config is only a new walk in the same run.
"""

import threading
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from msgspec.structs import replace

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.crawl.frontier.budgets import Budgets
from harvest.crawl.frontier.gate import Gate
from harvest.crawl.frontier.order import Order
from harvest.crawl.frontier.queues import Frontier
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Outcome, Verdict, Version
from harvest.parse import media
from harvest.parse.controls import Control
from harvest.parse.model import NEEDED, NOT_FETCHED, ONE_HOP, Kind
from harvest.progress import Progress
from harvest.rules.acting import ACTING
from harvest.rules.families import item_family
from harvest.rules.reach import ATTACHMENT_EXTENSIONS, TWIN
from harvest.rules.reply_filters import Unwanted
from harvest.rules.robots import NOFOLLOW
from harvest.rules.rule import Candidate
from harvest.rules.rules import Rules
from harvest.rules.scope import Scope
from harvest.rules.skip_lists import SAME_PAGE, SkipLists

_EVERY_KIND = ~NOT_FETCHED
_READ_AS_PAGE = Kind.START | Kind.LINK | Kind.REFRESH | Kind.FEED
_SHOWN_AS_PAGE = _READ_AS_PAGE | Kind.FRAME | Kind.ASSET
_MAY_BE_ENDLESS = Kind.LINK | Kind.REFRESH | Kind.FRAME | Kind.STYLE
_ANSWERED = (Outcome.SAVED, Outcome.REDIRECTED, Outcome.GONE, Outcome.HELD)

QUEUE_FULL = Verdict("limits.queue", "the queue was full", "limits: {queue: null}")
TOO_MANY_LINKS = Verdict("limits.links_per_page", "too far down its page", "limits: {links_per_page: null}")
_BEHIND_A_REDIRECT = Verdict("follow_redirects", "only a redirect leads there", "follow_redirects: true")
MENTIONED = Verdict("mention", "a form's target, or an address that is only mentioned")
_EMBEDDED = Verdict("fetch_level", "linked only from something that a page embeds")


class Walk:
    """Its public methods hold the data manager's lock, so that a commit sees each step whole."""

    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._catalog, self._lock = self._data.catalog, self._data.lock
        self._frontier = registry.get(Frontier)
        self._progress = registry.get(Progress)
        self._rules = registry.get(Rules)
        self._scope = registry.get(Scope)
        self.budgets, self._skip_lists, self._priority = Budgets(), SkipLists(), Order().priority
        config = registry.get(Config)
        self._limits, self._follows_redirects = config.limits, config.follow_redirects
        self._obeys_nofollow = config.robots != "false"
        self._in_hand: dict[int, bool] = {}  # with a worker; true if queued again meanwhile
        self.gates: list[Gate] = []
        self.finished_one = threading.Condition(self._lock)
        self.spares: Callable[[Entry], bool] = lambda entry: False  # a quick refresh leaves some unasked
        self.answers_since = 0  # the first run whose answers still count
        self.number = 0
        self.landed = False  # until the start pages have set the scope, only redirects are followed

    def takes_in(self, entry: Entry) -> bool:
        return entry.walk == self.number and bool(entry.accepted)

    def is_answered(self, entry: Entry) -> bool:
        return entry.checked >= self.answers_since and entry.outcome in _ANSWERED

    def needs_no_request(self, entry: Entry) -> bool:
        return self.is_answered(entry) or self.spares(entry)

    def offer(
        self, entry: Entry, kind: int, page: Entry | None, direct: bool = False, links: Links | None = None
    ) -> None:
        """With `direct`, as behind a redirect or in a sitemap, the way from `page` counts as no hop.

        `links` are those of `page`, whose markup may show that this one acts.
        """
        depth, external_depth = self._distance(entry, kind, page, direct)
        with self._lock:
            candidate = Candidate(entry.url, kind, page.url if page else "", depth, external_depth)
            if links:
                candidate.control = links.controls.get(entry.id, 0)
                candidate.siblings = partial(self._siblings, entry, links)
            verdict = self._rules.judge(candidate)
            if not verdict.accepted:
                self.decline(entry, page, verdict)
                if candidate.control != Control.METHOD:  # a plain link to it elsewhere still counts
                    self._data.reject(entry, kind)
                if verdict.code == TWIN.code:  # no other page may link to it, and the site may redirect there
                    self.offer(self._data.entry(self._scope.at_home(entry.url)), kind, page, direct)
                return
            self._data.enter((entry,), self.number, page)
            nearer = depth < entry.depth or external_depth < entry.external_depth
            is_new_link = page and kind & _MAY_BE_ENDLESS and not (entry.accepted or direct)
            if self._limits.queue and kind == Kind.LINK and page and self._finds_no_room(entry):
                self._data.postpone(entry, page, QUEUE_FULL)
            elif page and is_new_link and (trap := self.budgets.objection(entry, page, kind)):
                self.decline(entry, page, trap)
            elif not entry.accepted & kind or (nearer and self._rules.depth_matters):
                self._data.accept(entry, kind, page, depth, external_depth, verdict)
                self.queue(entry)

    def decline(self, entry: Entry, page: Entry | None, verdict: Verdict) -> None:
        """Say why a URL is left, unless another link has brought it in or given a firmer reason."""
        with self._lock:
            self._data.enter((entry,), self.number, page)
            if self._limits.queue and entry.rule == QUEUE_FULL.rule:
                return
            if not entry.accepted and not entry.offered and not self.is_answered(entry):
                self._data.skip(entry, verdict, page if verdict.code == SAME_PAGE else None)

    def queue(self, entry: Entry) -> None:
        with self._lock:
            if entry.id in self._in_hand:
                self._in_hand[entry.id] = True
            elif not entry.queued:
                self._data.set_queued(entry, True)
                self.push(entry)

    def push(self, entry: Entry) -> None:
        """Put an entry that is marked as queued in the frontier, unless a gate holds it back."""
        if self.is_answered(entry) or not any(gate.holds(entry) for gate in self.gates):
            self._enqueue(entry, 0)

    def _enqueue(self, entry: Entry, delay: float) -> None:
        self._progress.count(entry, "queued")
        self._frontier.push(entry, self._priority(entry), delay)

    def take_up(self, entry: Entry) -> None:
        self._progress.count_taken_up(entry)
        self._in_hand[entry.id] = False

    def put_down(self, entry: Entry, again_in: float | None) -> None:
        """A worker is through with `entry`, or wants it back after so many seconds."""
        self._progress.count(entry, "in_flight", -1)
        with self._lock:
            if self._in_hand.pop(entry.id) or again_in is not None:
                self._enqueue(entry, again_in or 0)
            else:
                self._data.set_queued(entry, False)
                for released in [other for gate in self.gates for other in gate.answered(entry)]:
                    self.push(released)
            self.finished_one.notify_all()

    def follow_redirect(self, entry: Entry, target: Entry) -> None:
        for kind in _bits(entry.accepted):
            if self._follows_redirects or kind == Kind.START:
                self.offer(target, kind, entry, direct=True)
            else:
                self.decline(target, entry, _BEHIND_A_REDIRECT)
        names_document = {urls.extension(entry.url), urls.extension(target.url)} & ATTACHMENT_EXTENSIONS
        is_own_link = entry.accepted & Kind.LINK and self._scope.on_site(entry.url)
        if self._follows_redirects and names_document and is_own_link and not self.takes_in(target):
            self.offer(target, Kind.ATTACHMENT, entry, direct=True)

    def follow(
        self, page: Entry, version: Version, links: Links | None, unwanted: Unwanted | None = None
    ) -> None:
        if self.landed:
            with self._lock:
                self._follow(page, version, links, unwanted)

    def _follow(self, page: Entry, version: Version, links: Links | None, unwanted: Unwanted | None) -> None:
        news = self._news(page, links) if links else []
        followed, left_because = self._followed_kinds(page, version, links)
        if unwanted and unwanted.left:
            followed &= ~unwanted.left
            left_because = replace(unwanted.verdict, reason="needed only by a page that is not kept")
        if links and news:
            news = self.without_views(page, links, self._within_cap(page, links, news))
        rejected = []
        for entry, kind in news:
            if not kind & followed:
                verdict = MENTIONED if kind & NOT_FETCHED else left_because
                self.decline(entry, page, self._rules.as_ad(entry.url) or verdict)
                continue
            judged = entry.offered & kind and (entry.rule == ACTING or not self._rules.depth_matters)
            if not judged:
                self.offer(entry, kind, page, links=links)
            if kind == Kind.LINK and not entry.accepted & (kind | Kind.ATTACHMENT):
                rejected.append(entry)
        if links and rejected and not (unwanted and unwanted.left):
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
                or entry.depth > depth + bool(kind & ONE_HOP)
                or entry.external_depth > external_depth
            ]
        else:
            news = [
                (entry, kind) for entry, kind in pairs if not entry.accepted & kind or entry.walk != number
            ]
        self._data.enter([entry for entry, _ in news], number, page)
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
        with self._lock:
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

    def _siblings(self, entry: Entry, links: Links) -> int:
        family = item_family(entry.url)
        same = (other for other in self._catalog.many(links.ids) if item_family(other.url) == family)
        return len(list(islice(same, 2)))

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

    def _distance(self, entry: Entry, kind: int, page: Entry | None, direct: bool) -> tuple[int, int]:
        if page is None or kind == Kind.START:
            return 0, 0
        hops = int(bool(kind & ONE_HOP) and not direct)
        abroad = not self._scope.on_site(entry.url)
        return page.depth + hops, max(1, page.external_depth + hops) if abroad else 0


def _bits(kinds: int) -> Iterable[int]:
    return (kind for kind in Kind if kinds & kind)
