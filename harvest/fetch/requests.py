"""The request for a known URL. A control asks as the crawl did, since a site may answer by any part of it."""

from harvest.data.catalog import Catalog
from harvest.data.records import Entry, Version
from harvest.net.messages import Request, accept_for
from harvest.parse.model import Kind


def request_for(entry: Entry, catalog: Catalog, known: Version | None) -> Request:
    """It asks whether `known` is still current, if that is a body."""
    conditions = known.conditions if known and known.body else {}
    request = Request(entry.url, catalog.referer(entry), conditions, accept=accept_for(entry.accepted))
    request.defers_cookies = bool(entry.accepted & Kind.LINK) and not entry.accepted & Kind.START
    return request
