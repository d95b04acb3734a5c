"""A replay service's index of captures, in the Internet Archive's form or in pywb's."""

from collections import defaultdict
from contextlib import closing
from typing import NamedTuple
from urllib.parse import unquote, urlencode

import msgspec

from harvest import urls
from harvest.archive.capture import address
from harvest.archive.service import Service
from harvest.config.archives import Replay
from harvest.errors import PassingError
from harvest.net.messages import Response
from harvest.net.pace import Deadline

ROWS_IN_A_PAGE = 20_000
MOST_ROWS_OF_PYWB = 100_000  # its default; it has no way to ask for the rest
_SECONDS_TO_ANSWER = 120


class Row(NamedTuple):
    timestamp: str
    url: str
    media_type: str
    status: int  # 0 for a revisit
    digest: str


Listing = dict[str, list[Row]]  # by `key`


class _Fields(msgspec.Struct):
    url: str
    mime: str = ""
    status: str | int = ""
    digest: str = ""


def key(url: str) -> str:
    """The same with and without `www.` and `https`."""
    return urls.authority(url).removeprefix("www.") + urls.target(url)


class Index:
    def __init__(self, service: Service, replay: Replay) -> None:
        self._service = service
        # Each with whether it is paged.
        self._endpoints = [(f"{replay.prefix}cdx", False)]
        if replay.is_wayback_machine:
            self._endpoints.insert(0, (f"{urls.origin(replay.prefix)}/cdx/search/cdx", True))
        self.is_cut_short = False

    def of(self, url: str, match: str, deadline: Deadline) -> Listing | None:
        """`match` is `exact` or `prefix`. None where the service has no index."""
        for endpoint in self._endpoints:
            if (rows := self._query(*endpoint, {"url": url, "matchType": match}, deadline)) is not None:
                self._endpoints = [endpoint]
                known = {row.digest: row for row in rows if row.status and row.digest}
                listing: Listing = defaultdict(list)
                for row in rows:
                    like = (
                        row if row.status else known.get(row.digest, row._replace(status=200, media_type=""))
                    )
                    listing[key(row.url)].append(row._replace(status=like.status, media_type=like.media_type))
                return listing
        return None

    def _query(
        self, endpoint: str, is_paged: bool, query: dict[str, str], deadline: Deadline
    ) -> list[Row] | None:
        rows: list[Row] = []
        query |= {"limit": str(ROWS_IN_A_PAGE), "showResumeKey": "true"} if is_paged else {}
        while True:
            text = self._read(f"{endpoint}?{urlencode(query)}", deadline)
            lines, _, resume_key = (text or "").partition("\n\n")
            found = list(filter(None, map(_row, lines.splitlines())))
            if text is None or lines.lstrip().startswith("<"):
                if rows:
                    raise PassingError("the archive's index broke off")
                return None
            rows += found
            # The key comes escaped already.
            if not (resume_key := unquote(resume_key.strip().replace("+", " "))) or resume_key == query.get(
                "resumeKey"
            ):
                self.is_cut_short |= not is_paged and len(lines.splitlines()) == MOST_ROWS_OF_PYWB
                return rows
            query["resumeKey"] = resume_key

    def _read(self, url: str, deadline: Deadline) -> str | None:
        deadline = deadline.with_timeout(max(deadline.timeout, _SECONDS_TO_ANSWER))
        for _ in range(2):  # from http to https
            with closing(self._service.get(url, deadline, is_query=True)) as reply:
                response = Response(url, reply, deadline, None)
                if reply.status >= 500:
                    raise PassingError(f"the archive's index answers HTTP {reply.status}")
                if reply.status == 200:
                    return b"".join(response.chunks()).decode(errors="replace")
                if not response.location or urls.host(response.location) != urls.host(url):
                    break
                url = response.location
        return None


def _row(line: str) -> Row | None:
    try:
        _, timestamp, rest = line.split(" ", 2)
        is_json = rest.startswith("{")
        fields = msgspec.json.decode(rest, type=_Fields) if is_json else _Fields(*rest.split(" ")[:4])
    except ValueError, msgspec.DecodeError:
        return None
    url, status = address(fields.url), str(fields.status)
    if not (url and timestamp.isdecimal() and len(timestamp) >= 14):
        return None
    # A revisit has a dash, and a resource record may have nothing.
    number = int(status) if status.isdecimal() else 0 if fields.mime == "warc/revisit" else 200
    media_type = "" if "/" not in fields.mime or fields.mime == "warc/revisit" else fields.mime
    return Row(timestamp[:14], url, media_type, number, fields.digest)
