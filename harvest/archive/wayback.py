"""The transport for the Wayback Machine and pywb: a URL gets its nearest good capture."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime

from msgspec.structs import replace

from harvest import urls
from harvest.archive import stand_ins
from harvest.archive.cdx import Index, Listing, Row, key
from harvest.archive.service import Service
from harvest.archive.source import Archive, Held, NotCapturedError
from harvest.config.archives import Replay, replay_of
from harvest.config.schema import Config, FetchLevel
from harvest.errors import FetchError, PassingError
from harvest.events import Events
from harvest.net import decoding
from harvest.net.messages import Reply, Request, Response, http_date, location_in
from harvest.net.pace import Deadline
from harvest.parse import media

_CONNECTIONS_IF_LIMITED, _CONNECTIONS = 2, 8
_FIELDS = ((0, 4), (4, 6), (6, 8), (8, 10), (10, 12), (12, 14))  # of a timestamp
_MOST_HOPS = 5
_TRIED_IN_TURN = 6
_PATHS_OF_A_CATCH_ALL = 4  # fewer may be `/`, `/index.html` and the like
_OF_THE_BODY = ("content-type", "content-encoding", "content-length", "content-disposition", "refresh")


class _Capture(Reply):
    """The service's reply, without the service's own headers."""

    def __init__(self, reply: Reply, response: Response, location: str) -> None:
        headers = [(name.title(), value) for name in _OF_THE_BODY if (value := response.header(name))]
        if modified := response.header("x-archive-orig-last-modified") or response.header("last-modified"):
            headers.append(("Last-Modified", modified))
        if fragment := response.location_fragment:
            location += f"#{fragment}"
        super().__init__(reply.status, [*headers, ("Location", location)] if location else headers)
        self.captured = http_date(response.header("memento-datetime")) or 0
        self.response, self.location = response, location.partition("#")[0]
        self._reply, self._ahead = reply, deque[bytes]()

    def peek(self, limit: int) -> bytes | None:
        """The decoded body, unless it is larger than `limit`."""
        size = 0
        while size <= limit and (piece := self._reply.read()):
            self._ahead.append(piece)
            size += len(piece)
        if size > limit:
            return None
        self._ahead.append(b"")
        codings, body = decoding.known_codings(self.response.header("content-encoding")), b""
        for piece in decoding.decode(iter(self._ahead), codings):
            if len(body := body + piece) > limit:
                return None
        return body

    def read(self) -> bytes:
        return self._ahead.popleft() if self._ahead else self._reply.read()

    def close(self) -> None:
        self._reply.close()


class Wayback(Archive):
    def __init__(self, config: Config, replays: list[Replay], events: Events, stop: threading.Event) -> None:
        self._replay, self._stop = replays[0], stop
        is_limited = self._replay.is_wayback_machine
        self._service = Service(config, events, is_limited)
        self._index = Index(self._service, self._replay)
        starts = tuple(replay.url for replay in replays)
        is_whole = config.fetch_level != FetchLevel.FOLDER
        self._folders = sorted({urls.origin(url) + "/" if is_whole else urls.folder(url) for url in starts})
        self._lock = threading.Lock()
        self._listing: Listing | None = None
        self._has_index = True
        self._paths: Counter[str] = Counter()  # by a page's digest
        self._stand_ins: dict[str, str] = {}  # by digest
        self._canonical: Callable[[str], str] = str
        twins = {name: urls.origin(url) for url in reversed(starts) for name in _names(url)}
        total = min(config.connections.total, _CONNECTIONS_IF_LIMITED if is_limited else _CONNECTIONS)
        self.config = replace(
            config,
            url=starts,
            robots="false",
            delay=0,  # the service keeps it, over all hosts together
            trap_budget="unlimited",  # an archive has an end
            hosts=replace(config.hosts, aliases=twins | config.hosts.aliases),
            connections=replace(config.connections, total=total),
        )

    def respell(self, canonical: Callable[[str], str]) -> None:
        self._canonical = canonical

    def close(self) -> None:
        self._service.close()

    def contents(self) -> Iterator[Held]:
        if self.config.depth is not None:  # whoever sets a depth does not expect the whole site
            return
        for rows in self._listed(Deadline(self.config.timeout, self._stop)).values():
            earlier = [row for row in rows if row.status == 200 and row.timestamp <= self._replay.until]
            if earlier and urls.path(earlier[-1].url) != "/robots.txt":
                yield Held(earlier[-1].url, earlier[-1].media_type)
        if self._index.is_cut_short:
            raise FetchError("it gives only so many captures; raise pywb's `query_limit`")

    def may_hold(self, url: str) -> bool:
        return key(url) in (self._listing or ()) or not self._is_listed(url)

    def send(self, request: Request, deadline: Deadline) -> Reply:
        url = request.url
        if request.method != "GET" or not url.startswith(urls.WEB_SCHEMES):
            raise NotCapturedError()
        listing = self._listed(deadline)
        rows = listing.get(key(url))
        if not rows and "?" not in url and key(url) + "/" in listing:  # as its server would have
            return Reply(301, [("Location", url + "/")])
        if rows or self._is_listed(url):
            return self._best(url, rows or [], deadline)
        # Queries are scarcer than captures, so the service's own choice comes first.
        try:
            return self._checked(url, Row(self._replay.until, url, "", 200, ""), deadline)
        except NotCapturedError as error:
            if error.is_unknown or not self._has_index:
                raise
        return self._best(url, (self._index.of(url, "exact", deadline) or {}).get(key(url), []), deadline)

    def _is_listed(self, url: str) -> bool:
        """Whether the listing would have it, if it was captured."""
        is_whole = self._listing is not None and self._has_index and not self._index.is_cut_short
        return is_whole and key(url).startswith(tuple(map(key, self._folders)))

    def _listed(self, deadline: Deadline) -> Listing:
        with self._lock:
            if self._listing is None:
                listing: Listing = {}
                for folder in self._folders:
                    found = self._index.of(folder, "prefix", deadline)
                    self._has_index = found is not None
                    for rows in (found or {}).values():
                        listing.setdefault(key(self._canonical(rows[0].url)), []).extend(rows)
                pages = (row for rows in listing.values() for row in rows if media.is_page(row.media_type))
                places = {
                    (row.digest, urls.path(row.url)) for row in pages if row.status == 200 and row.digest
                }
                self._paths = Counter(digest for digest, _ in places)
                self._listing = listing
            return self._listing

    def _best(self, url: str, rows: list[Row], deadline: Deadline) -> Reply:
        refusal = NotCapturedError("it was captured only as an error") if rows else NotCapturedError()
        elsewhere = None
        for row in _spread(sorted((row for row in rows if row.status < 400), key=self._rank)):
            try:
                capture = self._checked(url, row, deadline)
            except NotCapturedError as error:
                refusal = error
                continue
            if not capture.location or key(urls.origin(capture.location) + "/") == key(
                urls.origin(url) + "/"
            ):
                return capture
            capture.close()  # a later owner often redirects to another host, so this is the last choice
            elsewhere = elsewhere or Reply(capture.status, [("Location", capture.location)])
        if elsewhere:
            return elsewhere
        raise refusal

    def _rank(self, row: Row) -> tuple[bool, float, int]:
        """A page at many paths is likely a catch-all. Within the period named, the latest wins."""
        time, since, until = map(_moment, (row.timestamp, self._replay.since, self._replay.until))
        is_catch_all = self._paths[row.digest] >= _PATHS_OF_A_CATCH_ALL and urls.path(row.url) != "/"
        return is_catch_all, max(since - time, time - until, 0), -int(row.timestamp)

    def _checked(self, url: str, row: Row, deadline: Deadline) -> _Capture:
        """Raises NotCapturedError if this capture is not the page."""
        if what := self._stand_ins.get(row.digest):
            raise NotCapturedError(f"it was captured only as {what}")
        with ExitStack() as unless_returned:
            capture = self._fetch(row, deadline)
            unless_returned.callback(capture.close)
            capture.captured = capture.captured or _moment(row.timestamp)
            if capture.status >= 400 or capture.status in (206, 304):
                raise NotCapturedError(f"it was captured only as HTTP {capture.status}")
            if capture.location and key(self._canonical(capture.location)) == key(url):
                raise NotCapturedError("it was captured only as a redirect to itself")
            content_type = capture.response.header("content-type")
            body = (
                capture.peek(stand_ins.LARGEST) if capture.status == 200 and "html" in content_type else None
            )
            if body is not None and (what := stand_ins.objection(url, content_type, body)):
                if row.digest:
                    self._stand_ins[row.digest] = what
                raise NotCapturedError(f"it was captured only as {what}")
            unless_returned.pop_all()
        return capture

    def _fetch(self, row: Row, deadline: Deadline) -> _Capture:
        """`id_` asks for the original bytes. The service redirects to the timestamp that it has."""
        address = f"{self._replay.prefix}{row.timestamp}id_/{row.url}"
        for _ in range(_MOST_HOPS):
            reply = self._service.get(address, deadline)
            response = Response(address, reply, deadline, None)
            location, is_memento = response.location or "", bool(response.header("memento-datetime"))
            inner = replay_of(location) if location and urls.host(location) == urls.host(address) else None
            if inner and (key(inner.url) == key(row.url) or not is_memento):
                reply.close()
                address = f"{inner.prefix}{inner.date}id_/{inner.url}"
            elif reply.status < 400 or is_memento:
                original = urls.resolve(row.url, location_in(response.header("location"))) if location else ""
                return _Capture(reply, response, inner.url if inner else original or "")
            else:
                reply.close()
                if reply.status >= 500:
                    raise PassingError(f"the archive answers HTTP {reply.status}")
                withheld = NotCapturedError(f"the archive withholds it (HTTP {reply.status})")
                raise NotCapturedError() if reply.status == 404 else withheld
        raise NotCapturedError("it was captured only as a redirect to itself")


def _names(url: str) -> tuple[str, ...]:
    """Its host with and without `www.`, which an IP address cannot take."""
    site = urls.authority(url).removeprefix("www.")
    return (site, f"www.{site}") if urls.host(url)[-1].isalpha() else (site,)


def _spread(rows: list[Row]) -> list[Row]:
    """The nearest few, then ever fewer, then the oldest: a site may have been parked for years."""
    sparse = [
        rows[place]
        for power in range(len(rows).bit_length())
        if (place := _TRIED_IN_TURN << power) < len(rows)
    ]
    return list(dict.fromkeys([*rows[:_TRIED_IN_TURN], *sparse, *sorted(rows)[:1]]))


def _moment(timestamp: str) -> float:
    """Days past a month's end run on into the next, as a padded date may have them."""
    year, month, day, hour, minute, second = (int(timestamp[start:end]) for start, end in _FIELDS)
    first = datetime(max(year, 1), min(max(month, 1), 12), 1, tzinfo=UTC).timestamp()
    return first + ((day - 1) * 24 + hour) * 3600 + minute * 60 + second
