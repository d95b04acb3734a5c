"""Where the start URLs lead, which sets the scope, and what it means if they lead nowhere."""

import re

from harvest import registry
from harvest.config.schema import Config
from harvest.crawl.options import RunOptions
from harvest.crawl.redirects import Redirects
from harvest.crawl.standins import hold
from harvest.crawl.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Outcome
from harvest.errors import StoppedError
from harvest.parse.model import Kind
from harvest.rules.scope import Scope
from harvest.rules.spelling import Spelling

_LOGIN_ADDRESS = re.compile(r"log-?[io]n|sign[-_]?in|auth|session|sso", re.IGNORECASE)


class Landing:
    def __init__(self) -> None:
        self._accept = registry.get(RunOptions).accept
        self._data = registry.get(DataManager)
        self._redirects = registry.get(Redirects)
        self._scope = registry.get(Scope)
        self._walk = registry.get(Walk)
        canonical = registry.get(Spelling).canonical
        with self._data.lock:
            self.starts = {url: self._data.catalog.add(canonical(url)) for url in registry.get(Config).url}

    def page(self, start: Entry) -> Entry:
        return self._redirects.chain_from(start)[-1]

    def set_scope(self) -> None:
        """Call it once the start URLs have been fetched."""
        for url, start in self.starts.items():
            page = self.page(start)
            if self._scope.has_landed(url) and not self._accept:
                self._check_same_site(start, page)
                if self._scope.is_twin(page.url):
                    self._scope.move_to_twin(url, page.url)
            elif page.outcome == Outcome.SAVED and not self._is_login(start, page):
                self._scope.land(url, [page.url])
                self._scope.land(url, [page.url, *self._forwards(page)])

    def faults(self) -> list[str]:
        """A sentence for each start URL that did not give its page."""
        faults = []
        for start in self.starts.values():
            page = self.page(start)
            verdicts = [
                e.verdict for e in self._redirects.chain_from(start) if e.outcome != Outcome.REDIRECTED
            ]
            if self._is_login(start, page):
                faults.append(f"The start page {start.url} leads to a login page, {page.url}. See `auth`.")
            elif page.outcome not in (Outcome.SAVED, Outcome.HELD, Outcome.WAITING):
                verdict = verdicts[0] if verdicts else page.verdict
                assert verdict
                cure = f" To fetch it anyway, set `{verdict.remedy}`." if verdict.remedy else ""
                faults.append(f"The start page {start.url} was not saved: {verdict.reason}.{cure}")
        return faults

    def strays(self) -> list[str]:
        """A sentence for each start URL that now leads out of the folders that the first run set."""
        return [
            f"The start page {start.url} now leads to {page.url}, outside the mirror's folder. "
            "Refresh with `--accept` to mirror that folder."
            for start in self.starts.values()
            if (page := self.page(start)).outcome == Outcome.SAVED
            and self._scope.on_site(page.url)
            and not (self._scope.covers(page.url) or self._is_login(start, page))
        ]

    def _check_same_site(self, start: Entry, page: Entry) -> None:
        if page is start or self._scope.on_site(page.url):
            return
        for entry in self._redirects.chain_from(start)[:-1]:
            if entry.changed == self._walk.run:
                hold(self._data, entry, self._walk.run, f"it now leads to another site, {page.url}")
        raise MovedAwayError(
            f"The start page {start.url} now leads to another site, {page.url}. "
            "The mirror is unchanged; if the site has moved there, refresh with `--accept`."
        )

    def _is_login(self, start: Entry, page: Entry) -> bool:
        """A front page may have a login box, but it is not reached by leaving the typed folder."""
        copy = self._data.copy(page) if page is not start else None
        links = copy and self._data.links(copy)
        if not links or not links.asks_password:
            return False
        return not self._scope.in_folder(page.url) or bool(_LOGIN_ADDRESS.search(page.url))

    def _forwards(self, page: Entry) -> list[str]:
        """Where a page sends its reader by itself, as /latest/ does to /3.1/."""
        copy = self._data.copy(page)
        links = copy and self._data.links(copy)
        pairs = zip(self._data.catalog.many(links.ids), links.kinds, strict=True) if links else ()
        targets = [entry.url for entry, kind in pairs if kind == Kind.REFRESH]
        return [url for url in targets if self._scope.on_site(url)]


class MovedAwayError(StoppedError):
    """The run ends here, and the next one starts afresh."""
