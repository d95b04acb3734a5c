"""Turns a reply into records. No reply ever removes a copy: it only adds a version."""

import sys
import time

from harvest import registry
from harvest.crawl.download import Download
from harvest.crawl.halt import Halt
from harvest.crawl.progress import Progress
from harvest.crawl.reader import Reader
from harvest.crawl.sieve import Sieve
from harvest.crawl.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Outcome, Verdict, Version
from harvest.errors import RefusedError
from harvest.events import Events, FetchFailed, FileSaved, LinkFound, PageDescribed, PageReceived
from harvest.parse import media
from harvest.parse.model import Document, Kind
from harvest.rules import challenges
from harvest.rules.spelling import Spelling

_SAVED = Verdict("fetched", "saved", accepted=True)
_REDIRECTED = Verdict("fetched", "redirects", accepted=True)


class Recorder:
    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._halt = registry.get(Halt)
        self._progress = registry.get(Progress)
        self._reader = registry.get(Reader)
        self._sieve = registry.get(Sieve)
        self._spelling = registry.get(Spelling)
        self._walk = registry.get(Walk)

    def new_copy(self, entry: Entry, versions: list[Version], download: Download) -> None:
        assert download.body
        if entry.accepted == Kind.ATTACHMENT and media.is_page(download.media_type):
            raise RefusedError(
                "fetch_level", "a page, not the file that its name suggests", "fetch_level: site"
            )
        version = self._version(200, download)
        document = self._reader.parse(entry, version, download.content)
        if download.content is not None:
            if document:
                challenges.check_page(document.title, download.content)
                version.title, version.fingerprint = document.title, document.fingerprint
                if objection := self._sieve.objection_to_page(entry, version, download.content):
                    self._pass_through(entry, version, document, *objection)
                    return
            self._data.bodies.add(download.body, download.content)
        with self._data.lock:
            self._halt.check()
            self._progress.check_room_for_a_file()
            self._append(entry, versions, version)
            entry.media_type, entry.redirect = sys.intern(version.media_type), None
            entry.size = self._data.catalog.shared(download.body.size)
            entry.template = document.scripting.template if document and document.scripting else 0
            self.conclude(entry, Outcome.SAVED, _SAVED)
            self._progress.tally(entry).saved += 1
            self._walk.follow(entry, version, self._reader.store(version, document) if document else None)
        self._announce(entry, download, document)

    def same_copy(self, entry: Entry, versions: list[Version], download: Download) -> None:
        """The last version is still current: the server said so, or its digest does."""
        if download.body:
            if download.content is not None:
                self._data.bodies.add(download.body, download.content)  # mends a damaged file
            versions[-1].headers = download.headers  # new validators spare the next download
        with self._data.lock:
            if download.body:
                self._data.put_versions(entry, versions)
            self.conclude(entry, Outcome.SAVED, _SAVED)
            self._progress.tally(entry).unchanged += 1

    def redirect(self, entry: Entry, versions: list[Version], download: Download) -> None:
        response = download.response
        assert response.location
        with self._data.lock:
            version = self._version(response.status, download)
            url = self._spelling.canonical(response.location)
            # A server may insist on the very parameter or name that is folded away.
            target = self._data.catalog.add(response.location if url == entry.url else url)
            entry.redirect = version.redirect = target.id, response.location_fragment
            if not versions or versions[-1].held or versions[-1].redirect != version.redirect:
                self._append(entry, versions, version)
            self.conclude(entry, Outcome.REDIRECTED, _REDIRECTED)
            self._progress.tally(entry).redirected += 1

    def gone(self, entry: Entry, versions: list[Version], download: Download) -> None:
        status = download.response.status
        with self._data.lock:
            if versions and (versions[-1].body or versions[-1].redirect):
                self._append(entry, versions, self._version(status, download))
        self.failure(entry, Outcome.GONE, f"HTTP {status}")

    def failure(self, entry: Entry, outcome: Outcome, reason: str) -> None:
        with self._data.lock:
            self.conclude(entry, outcome, Verdict("error", reason))
            self._progress.tally(entry).failed += 1
        page = self._data.catalog[entry.parent].url if entry.parent >= 0 else ""
        self._events.emit(FetchFailed(entry.url, reason, page))

    def conclude(self, entry: Entry, outcome: Outcome, verdict: Verdict) -> None:
        with self._data.lock:
            entry.outcome, entry.verdict = outcome, verdict
            if outcome not in (Outcome.SKIPPED, Outcome.FAILED):
                entry.checked = self._walk.run
            self._data.catalog.touch(entry)

    def _pass_through(
        self, entry: Entry, version: Version, page: Document, verdict: Verdict, left: int
    ) -> None:
        """Follow the links of a page that is not kept, but for the kinds in `left`."""
        unneeded = Verdict(verdict.rule, "needed only by a page that is not kept", verdict.remedy)
        with self._data.lock:
            self.conclude(entry, Outcome.SKIPPED, verdict)
            self._walk.follow(entry, version, self._reader.links(page), (left, unneeded))

    def _version(self, status: int, download: Download) -> Version:
        return Version(
            0,
            self._walk.run,
            time.time(),
            status,
            download.headers,
            download.body,
            download.media_type,
            download.charset,
        )

    def _append(self, entry: Entry, versions: list[Version], version: Version) -> None:
        version.serial = self._data.next_serial()
        entry.changed = self._walk.run
        self._data.put_versions(entry, [*versions, version])

    def _announce(self, entry: Entry, download: Download, document: Document | None) -> None:
        assert download.body
        events, url = self._events, entry.url
        if document and media.is_page(download.media_type):
            status, content = download.response.status, download.content or b""
            events.emit(
                PageReceived(url, status, download.headers, download.media_type, download.charset, content)
            )
            events.emit(PageDescribed(url, document.title, document.meta))
        if document and events.wanted(LinkFound):
            for link, kind in zip(document.urls, document.kinds, strict=True):
                events.emit(LinkFound(link, url, Kind(kind).name.lower()))
        events.emit(FileSaved(url, download.media_type, download.body.size))
