"""The start URLs: where they lead, which sets the scope, and what it means if they lead nowhere."""

import secrets

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import DOUBT, Entry, Links, Outcome, Verdict, Version
from harvest.errors import FetchError, StoppedError
from harvest.fetch.evidence import StoredEvidence
from harvest.net.connector import Connector
from harvest.net.messages import Request
from harvest.options import RunOptions
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.parse.profile import share_kept, words
from harvest.parse.text import visible_text
from harvest.rules.judge import walls
from harvest.rules.judge.reply import held
from harvest.rules.scope import Scope
from harvest.rules.spelling import Spelling

_CONTROL_BYTES = 1_000_000
_CURES = {"sign-in": "See `auth`, or run `harvest login`.", "consent": "Pass it with `harvest login`."}


class MovedAwayError(StoppedError):
    """The run ends here, and the next one starts afresh."""


class Seeds:
    def __init__(self) -> None:
        self._accept = registry.get(RunOptions).accept
        self._connector = registry.get(Connector)
        self._data = registry.get(DataManager)
        self._evidence = registry.get(StoredEvidence)
        self._scope = registry.get(Scope)
        canonical = registry.get(Spelling).canonical
        self.entries = {url: self._data.entry(canonical(url)) for url in registry.get(Config).url}
        self._walls: dict[Entry, str] = {}  # by start; a sentence

    def page(self, start: Entry) -> Entry:
        return self._data.catalog.redirects_from(start)[-1]

    def pages(self) -> list[Entry]:
        return [self.page(start) for start in self.entries.values()]

    def chains(self) -> list[Entry]:
        """The start URLs, and all that they redirect to."""
        return [hop for start in self.entries.values() for hop in self._data.catalog.redirects_from(start)]

    def set_scope(self) -> None:
        """Call it once the start URLs have been fetched."""
        for url, start in self.entries.items():
            page = self.page(start)
            if self._scope.has_landed(url) and not self._accept:
                self._check_same_site(start, page)
            if not self._accept and (wall := self._wall(start, page)):
                where = f"is {wall.reason}" if page is start else f"leads to {wall.reason}, {page.url}"
                self._walls[start] = f"The start page {start.url} {where}. {_CURES[wall.code]}"
                self._hold(start, f"it now {where}")
            elif self._scope.has_landed(url) and not self._accept:
                if self._scope.is_twin(page.url):
                    self._scope.move_to_twin(url, page.url)
            elif page.outcome == Outcome.SAVED:
                self._scope.land(url, [page.url])
                self._scope.land(url, [page.url, *self._forwards(page)])
        self._data.put_note("landings", self._scope.landings)

    def faults(self) -> list[str]:
        """A sentence for each start URL that did not give its page."""
        faults = []
        for start in self.entries.values():
            chain = self._data.catalog.redirects_from(start)
            if start in self._walls:
                faults.append(self._walls[start])
            elif chain[-1].outcome not in (Outcome.SAVED, Outcome.HELD, Outcome.WAITING):
                ended = (e for e in chain if e.outcome != Outcome.REDIRECTED and e.rule != DOUBT)
                verdict = next(ended, chain[-1]).verdict
                assert verdict
                cure = f" To fetch it anyway, set `{verdict.remedy}`." if verdict.remedy else ""
                faults.append(f"The start page {start.url} was not saved: {verdict.reason}.{cure}")
        return faults

    def strays(self) -> list[str]:
        """A sentence for each start URL that now leads out of the folders that the first run set."""
        return [
            f"The start page {start.url} now leads to {page.url}, outside the mirror's folder. "
            "Refresh with `--accept` to mirror that folder."
            for start in self.entries.values()
            if (page := self.page(start)).outcome == Outcome.SAVED
            and self._scope.on_site(page.url)
            and not (self._scope.covers(page.url) or start in self._walls)
        ]

    def _check_same_site(self, start: Entry, page: Entry) -> None:
        if page is not start and not self._scope.on_site(page.url):
            self._hold(start, f"it now leads to another site, {page.url}")
            raise MovedAwayError(
                f"The start page {start.url} now leads to another site, {page.url}. "
                "The mirror is unchanged; if the site has moved there, refresh with `--accept`."
            )

    def _hold(self, start: Entry, reason: str) -> None:
        """What this run changed on the way from `start` does not become current."""
        for entry in self._data.catalog.redirects_from(start):
            if entry.changed == self._data.run and len(self._data.versions(entry)) > 1:
                self._data.revise(entry, *held("start", reason))

    def _wall(self, start: Entry, page: Entry) -> Verdict | None:
        version, links = self._latest(page)
        if not (version and links and page.url.startswith(urls.WEB_SCHEMES)):
            return None
        if not walls.may_be_wall(start.url, page.url, links):
            return None
        profile = self._evidence.profile(version, links)
        in_folder = self._scope.in_folder(page.url)
        return walls.wall(
            start.url, page.url, links, profile, in_folder, lambda: self._answers_all(start, profile.words)
        )

    def _answers_all(self, start: Entry, shown: frozenset[str]) -> bool:
        """The control request. An app's empty shell answers every address too, but shows no words."""
        nowhere = f"{urls.folder(start.url)}harvest-control-{secrets.token_hex(4)}"
        try:
            _, response, content = self._connector.fetch(Request(nowhere), _CONTROL_BYTES)
        except FetchError:
            return False
        media_type, charset = media.media_type(response.header("content-type"), nowhere, content)
        there = words(visible_text(content, media_type, charset))
        return response.status == 200 and bool(shown) and share_kept(shown | there, shown & there) > 0.8

    def _latest(self, page: Entry) -> tuple[Version | None, Links | None]:
        """What `page` has just answered, held or not."""
        if page.outcome not in (Outcome.SAVED, Outcome.HELD):
            return None, None
        version = self._data.versions(page)[-1]
        return version, self._data.links(version)

    def _forwards(self, page: Entry) -> list[str]:
        """Where a page sends its reader by itself, as /latest/ does to /3.1/."""
        links = self._latest(page)[1]
        pairs = zip(self._data.catalog.many(links.ids), links.kinds, strict=True) if links else ()
        targets = [entry.url for entry, kind in pairs if kind == Kind.REFRESH]
        return [url for url in targets if self._scope.on_site(url)]
