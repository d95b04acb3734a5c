"""From a queued URL to a reply that is ready to be judged."""

import os
import re
import time

from msgspec.structs import replace

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.reading import last_copy
from harvest.data.records import DAMAGED, Entry, Version
from harvest.fetch.download import Download
from harvest.fetch.posts import Posts
from harvest.fetch.reader import Reader
from harvest.fetch.requests import request_for
from harvest.fetch.session import Session
from harvest.fetch.variants import Variants
from harvest.net.messages import Request
from harvest.options import RunOptions
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.rules.judge.reply import Reply
from harvest.rules.reply_filters import ReplyFilters
from harvest.rules.rule import Candidate
from harvest.rules.rules import Rules
from harvest.rules.spelling import Spelling

# As S3, CloudFront, Google's and Azure's stores sign an address.
_SIGNED = re.compile(r"(?:^|&)(?:(?:x-amz-|x-goog-)?signature=|(?=(?:.*&)?se=)(?:.*&)?sig=)", re.IGNORECASE)


class Fetcher:
    def __init__(self) -> None:
        self._force = registry.get(RunOptions).force
        self._follows_redirects = registry.get(Config).follow_redirects
        self._canonical = registry.get(Spelling).canonical
        self._data = registry.get(DataManager)
        self._filters = registry.get(ReplyFilters)
        self._posts = registry.get(Posts)
        self._reader = registry.get(Reader)
        self._rules = registry.get(Rules)
        self._session = registry.get(Session)
        self._distrusted: set[int] = set()
        self._variants = Variants()

    def distrust(self, entry: Entry) -> None:
        """It has changed, whatever its validators say."""
        self._distrusted.add(entry.id)

    def ask(self, entry: Entry, versions: list[Version]) -> Download:
        current = _current(versions)
        known = current if current and self._is_trusted(entry, current) else None
        request = request_for(entry, self._data.catalog, known)
        is_conditional = bool(request.headers)
        download = self._session.fetch(entry, self._posts.as_sent(request))
        download = self._from_storage(entry, request, download.response.location) or download
        download.not_modified = is_conditional and download.response.status == 304
        return download

    def read(self, entry: Entry, versions: list[Version], download: Download) -> Reply:
        response, content, current = download.response, download.content, _current(versions)
        has_body = content is not None or download.body
        status = 200 if has_body else response.status
        fetched = response.captured or time.time()
        version = Version(0, self._data.run, fetched, status, download.headers, download.body)
        version.media_type, version.charset = download.media_type, download.charset
        version.unparsed = download.unparsed
        reply = Reply(entry, version, last_copy(versions), download.not_modified, content=content)
        same_type = current and (current.media_type, current.charset) == (version.media_type, version.charset)
        known = current.body if current and same_type else None
        if content is not None:
            done = self._reader.read(entry, version, content, known, not self._filters.may_refuse(version))
            version.body, version.unparsed, reply.document = done.body, done.unparsed, done.document
        elif location := response.location:
            url = self._canonical(location)
            # A server may insist on the very parameter or name that is folded away.
            target = self._data.entry(location if url == entry.url else url)
            version.redirect = target.id, response.location_fragment
        if document := reply.document:
            version.title, version.fingerprint = document.title, document.fingerprint
            version.text_sums = document.text_sums
            version.canonical = document.canonical if document.canonical != entry.url else ""
            reply.links = self._reader.links(document)
        if has_body:
            self._variants.note(entry, version)
        reply.unchanged |= known is not None and version.body == known
        return reply

    def _from_storage(self, entry: Entry, request: Request, location: str | None) -> Download | None:
        """A signed address is another each time, and soon expires. So its file is kept under `entry`."""
        if (
            not location
            or not location.startswith(urls.WEB_SCHEMES)
            or not _SIGNED.search(urls.query(location))
        ):
            return None
        if (
            not self._follows_redirects
            or not self._rules.judge(Candidate(location, Kind.ATTACHMENT, entry.url)).accepted
        ):
            return None
        download = self._session.fetch(entry, replace(request, url=location))
        has_file = download.media_type and not media.is_page(download.media_type)
        return download if has_file or download.response.status == 304 else None

    def _is_trusted(self, entry: Entry, version: Version) -> bool:
        assert version.body
        if (
            self._force
            or entry.id in self._distrusted
            or entry.checked == DAMAGED
            or not self._variants.is_as_asked(entry, version)
        ):
            return False
        return os.path.exists(self._data.bodies.path(version.body))


def _current(versions: list[Version]) -> Version | None:
    """The last answer, if that is the copy in use."""
    return versions[-1] if versions and versions[-1].body and not versions[-1].held else None
