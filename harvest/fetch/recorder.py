"""Has the data manager record what the judge found, counts it, and tells the listeners."""

from msgspec.structs import replace

from harvest import registry, urls
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry, Outcome, Verdict
from harvest.events import Events, FetchFailed, FileRead, FileSaved, LinkFound, PageDescribed, PageReceived
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.progress import Progress
from harvest.rules.judge.reply import Finding, Reply
from harvest.rules.reply_filters import ReplyFilters
from harvest.stop import Stop

CATCH_ALL = "catch-all"  # the site answers any address with a body
WRONG_GUESS = Verdict("guess", "harvest guessed at this address, and the site has no such file")


def is_guess(entry: Entry) -> bool:
    return entry.accepted & ~Kind.SITEMAP == Kind.GUESS and not entry.media_type


class Recorder:
    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._filters = registry.get(ReplyFilters)
        self._progress = registry.get(Progress)
        self._stop = registry.get(Stop)

    def record(self, reply: Reply, finding: Finding) -> None:
        entry, version = reply.entry, reply.version
        if is_guess(entry) and not self._bears_out(reply):
            self._data.skip(entry, replace(WRONG_GUESS, code=CATCH_ALL) if version.body else WRONG_GUESS)
        elif finding.outcome == Outcome.SKIPPED:
            self._data.skip(entry, finding.verdict)
        elif finding.outcome == Outcome.FAILED:
            self.failure(entry, finding.verdict)
        elif version.body or reply.unchanged:
            self._record_body(reply, finding)
        else:
            self._data.add_version(entry, version, *finding)
            if version.redirect:
                self._progress.count(entry, "redirected")
            else:
                self._announce_failure(entry, finding.verdict)

    def failure(self, entry: Entry, verdict: Verdict) -> None:
        if is_guess(entry):
            return self._data.skip(entry, WRONG_GUESS)
        self._data.fail(entry, verdict)
        return self._announce_failure(entry, verdict)

    def _bears_out(self, reply: Reply) -> bool:
        """A guess is at a file or a sitemap. Many sites answer any address with a page or a redirect."""
        version = reply.version
        is_sitemap = reply.entry.accepted & Kind.SITEMAP
        if version.redirect:
            url, target = reply.entry.url, self._data.catalog[version.redirect[0]].url
            is_alike = urls.extension(target) in (urls.extension(url), "gz")
            return is_alike and target.lower() != url.lower()  # a wiki only respells what it is asked for
        is_fit = version.media_type.endswith("/xml") if is_sitemap else not media.is_page(version.media_type)
        return bool(version.body) and is_fit

    def _record_body(self, reply: Reply, finding: Finding) -> None:
        entry, version = reply.entry, reply.version
        if version.body and reply.content is not None and self._filters.may_refuse(version):
            self._data.bodies.add(version.body, reply.content)
        if reply.unchanged:
            self._data.confirm(entry, finding.verdict, version.headers if version.body else None)
            self._progress.count(entry, "unchanged")
            return
        self._stop.check()
        self._progress.count_saved(entry)
        self._data.add_version(entry, version, *finding, reply.links)
        self._announce(reply)

    def _announce_failure(self, entry: Entry, verdict: Verdict) -> None:
        self._progress.count(entry, "failed")
        page = "" if entry.parent == NOWHERE else self._data.catalog[entry.parent].url
        self._events.emit(FetchFailed(entry.url, verdict.reason, page))

    def _announce(self, reply: Reply) -> None:
        events, url, version, document = self._events, reply.entry.url, reply.version, reply.document
        assert version.body
        if document and media.is_page(version.media_type):
            described = version.headers, version.media_type, version.charset
            events.emit(PageReceived(url, version.status, *described, reply.content or b""))
            events.emit(PageDescribed(url, document.title, document.meta))
        if document and events.wanted(LinkFound):
            for link, kind in zip(document.urls, document.kinds, strict=True):
                events.emit(LinkFound(link, url, Kind(kind).name.lower()))
        events.emit(FileSaved(url, version.media_type, version.body.size))
        if not version.held:  # its text is not that of the copy
            events.emit(FileRead(reply.entry.id, document and document.outline))
