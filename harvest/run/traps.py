"""The phase that looks at what each family over its budget has brought, and lets it go on or leaves it."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from harvest import registry
from harvest.crawl.frontier.budgets import Family, without_token
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.errors import DamagedBodyError
from harvest.fetch.controls import Controls
from harvest.fetch.robots import Robots
from harvest.net.messages import Request
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.parse.text import decode
from harvest.rules.rule import Candidate
from harvest.rules.rules import Rules
from harvest.rules.traps import Novelty, content_words, far_member, trapped
from harvest.run.phase import Phase
from harvest.stop import Stop

_SAMPLE = 8
_LARGEST_READ = 2_000_000
_MOST_CHILDREN_READ = 20

Children = dict[int, list[Entry]]  # by the id of the page that led to them first


class Traps(Phase):
    def __init__(self) -> None:
        self._controls = Controls()
        self._data = registry.get(DataManager)
        self._robots = registry.get(Robots)
        self._rules = registry.get(Rules)
        self._stop = registry.get(Stop)
        self._walk = registry.get(Walk)
        self._budgets = self._walk.budgets

    def advance(self) -> bool:
        over = [family for family in self._budgets.families.values() if family.waiting]
        children: Children = defaultdict(list)
        for entry in self._data.catalog if over else ():
            if entry.walk == self._walk.number:
                children[entry.parent].append(entry)
        return sum(self._go_on(family, children) for family in over) > 0

    def _go_on(self, family: Family, children: Children) -> bool:
        if family.reviewed < len(family.members) >= family.allowed:
            family.allowed = len(family.members) + self._allowance(family, children)
            family.reviewed = len(family.members)
        room = int(family.allowed - len(family.members))
        with self._data.lock:
            for entry, (page, kind) in list(islice(family.waiting.items(), max(room, 0))):
                del family.waiting[entry]
                self._walk.offer(entry, kind, page)
            if room <= 0:
                self._leave(family)
        return room > 0

    def _allowance(self, family: Family, children: Children) -> float:
        """The budget, less the members that have brought nothing since the last that did."""
        budget, members = int(self._budgets.budget), family.members
        # Each review reads the whole catalog, so a large family that is no trap must need few.
        ample = max(budget, len(members) // 4)
        first = max(family.reviewed, len(members) - budget)
        latest, own = members[first:], {*members, *family.waiting}
        if not any(child in own for page in members[-budget:] for child in children[page.id]):
            return ample  # they lead no further, so they are a list, however much alike
        if len(latest) > 4 * _SAMPLE:
            sample = [self._brings(page, family.sampled, own, children) for page in latest[-2 * _SAMPLE :]]
            if all(sample[_SAMPLE:]):
                return ample
        unread = members[max(family.reviewed, first - budget) : first]
        for page in (self._data.catalog[members[0].parent], *unread):
            self._brings(page, family.novelty, own, children)
        brought = [self._brings(page, family.novelty, own, children) for page in latest]
        if any(brought):
            return budget - brought[::-1].index(True)
        is_real = self._has_words_of_its_own(latest, family.novelty) or self._has_an_end(members)
        return len(members) if is_real else 0

    def _has_words_of_its_own(self, pages: list[Entry], novelty: Novelty) -> bool:
        """Most pages brought one word, and the last of them has its word again when asked again."""
        worded = [page.url for page in pages if page.url in novelty.single_words]
        seen = self._controls.ask(Request(worded[-1])) if len(worded) > len(pages) / 2 else None
        return bool(seen and novelty.single_words[worded[-1]] in content_words(seen.markup))

    def _has_an_end(self, pages: list[Entry]) -> bool:
        """What makes up its pages answers any number. What has them in store does not."""
        url = far_member([page.url for page in pages])
        if not url or self._robots.objection(replace(pages[-1], url=url)):
            return False
        is_allowed = self._rules.judge(Candidate(url, Kind.LINK, pages[-1].url)).accepted
        seen = self._controls.ask(Request(url)) if is_allowed else None
        return bool(seen and seen.response.status in (404, 410))

    def _brings(self, page: Entry, novelty: Novelty, own: set[Entry], children: Children) -> bool:
        self._stop.check()
        led_to = [
            child for child in children[page.id] if child not in own and (child.media_type or child.redirect)
        ]
        return sum(self._is_news(entry, novelty) for entry in (page, *led_to[:_MOST_CHILDREN_READ])) > 0

    def _is_news(self, entry: Entry, novelty: Novelty) -> bool:
        entry = self._data.catalog.redirects_from(entry)[-1]
        version = self._data.copy(entry)
        if not version or not version.body:
            return False
        if not media.is_page(version.media_type) or version.body.size > _LARGEST_READ:
            return novelty.of_file(entry.url, version)
        rendering = self._data.rendering(version) if entry.rendered else None
        if rendering and rendering.markup:  # an app's shells are all alike
            return novelty.of_page(entry.url, decode(rendering.markup, media.HTML, "utf-8"))
        with suppress(DamagedBodyError):  # it is fetched again when its file is written
            content = self._data.bodies.read(version.body)
            return novelty.of_page(entry.url, decode(content, version.media_type, version.charset))
        return True

    def _leave(self, family: Family) -> None:
        verdict = trapped(family.name)
        for entry, (page, _) in family.waiting.items():
            if not self._walk.takes_in(entry):
                self._data.skip(entry, verdict, self._nearest(entry, page, family))
        family.waiting.clear()

    def _nearest(self, entry: Entry, page: Entry, family: Family) -> Entry:
        """The same page in another session; else the view with the most of its filters; else its page."""
        if (same := family.by_page.get(without_token(entry))) and same.media_type:
            return same
        address, _, query = entry.url.partition("?")
        parts = query.split("&")
        fewer = (parts[:at] + parts[at + 1 :] for at in reversed(range(len(parts))) if len(parts) > 1)
        known = (self._data.catalog.find(f"{address}?{'&'.join(rest)}") for rest in fewer)
        return next((other for other in known if other and other.media_type), page)
