"""What each published file holds: the original, less whatever would need the old server."""

import re

from msgspec.structs import replace

from harvest import urls
from harvest.data.records import Entry, Links, Version
from harvest.data.snapshot import Snapshot
from harvest.export.publish.table import Table
from harvest.localize import notices
from harvest.localize.addresses import Address
from harvest.localize.privacy import MARKUP, Privacy
from harvest.localize.rewrite import Edit, Rewriter
from harvest.parse import layout, media
from harvest.parse.document import MAX_PARSED_SIZE
from harvest.parse.model import Kind

_NAMES_A_HOST = re.compile(r"\s*(?:[a-z][a-z0-9+.-]*:|[/\\]{2})", re.IGNORECASE)
_FORM = re.compile(rb"<form\b", re.IGNORECASE)
_SEARCH_BOX = b'<script src="/%b" defer></script>' % notices.SCRIPT.encode()


class Content:
    def __init__(self, snapshot: Snapshot, table: Table, base_url: str) -> None:
        """`base_url` is an origin, or empty if the site keeps its own."""
        self._snapshot, self._table, self._base = snapshot, table, base_url
        self._privacy = Privacy(snapshot.data)
        host = rb"(?:www\.)?%b(?![\w:@-]|\.\w)" % re.escape(table.site.encode())
        self._in_base = re.compile(rb"""(<base\s[^>]*?href=["']?)(?:https?:)?//%b/?""" % host, re.IGNORECASE)
        # A feed's ids stay, or readers would show every item anew. So does an address within another.
        self._old_origin = re.compile(
            rb"<(?:guid|id)\b[^>]*>[^<]*|(?<![=/])https?:(?P<slash>\\?/)\\?/%b" % host, re.IGNORECASE
        )

    def of(self, entry: Entry, version: Version) -> bytes | None:
        """None for the body as it is."""
        media_type, is_page = version.media_type, media.is_page(version.media_type)
        names_origin = media_type.endswith(("xml", "json", "script")) or urls.path(entry.url) == "/robots.txt"
        if not version.body or version.body.size > MAX_PARSED_SIZE:
            return None
        if not (names_origin or media.holds_links(media_type)):
            return None
        content = self._snapshot.data.bodies.read(version.body)
        links = self._snapshot.links(version)
        if links and links.layout and media_type != media.SCRIPT:
            content = self._relinked(entry, version, links, content)
        if is_page:
            content = self._in_base.sub(rb"\1/", content)
        if self._base and is_page:  # the words that a page shows stay as they are
            content = MARKUP.sub(lambda found: self._moved(found[0]), content)
        elif self._base and names_origin:
            content = self._moved(content)
        return self._privacy.blanked(content, is_page)

    def _relinked(self, entry: Entry, version: Version, links: Links, content: bytes) -> bytes:
        plan = layout.unpack(links.layout)
        # A server sends the charset, and allows what a disk does not. Only checksums of files must go.
        cuts = [cut for cut in plan.layout.cuts if cut.link is not None and not cut.instead]
        plan = replace(plan, undeclared=False, layout=replace(plan.layout, cuts=cuts))
        targets = self._snapshot.data.catalog.many(links.ids)
        addresses = [
            self._address(plan.base, *link) for link in zip(targets, links.kinds, links.written, strict=True)
        ]

        def search_box(markup: bytes) -> list[Edit]:
            wanted = version.media_type == media.HTML and _FORM.search(markup)
            # At the end, since anything at the start may push <meta charset> out of a browser's sight.
            end = found if (found := markup.lower().rfind(b"</body")) >= 0 else len(markup)
            in_script = any(script.start <= end < script.content_end for script in plan.layout.scripts)
            end = len(markup) if in_script else end
            return [(end, end, _SEARCH_BOX)] if wanted else []

        return Rewriter(entry, links.written, addresses, lambda _: None).rewrite(
            content, version, plan, search_box
        )

    def _address(self, base: str, entry: Entry, kind: int, written: str) -> Address:
        table, is_whole = self._table, bool(_NAMES_A_HOST.match(written))
        if not entry.url.startswith(urls.FETCHABLE_SCHEMES) or (kind & Kind.MENTION and is_whole):
            return Address(written)
        found = self._snapshot.destination(entry)
        if not (found or table.is_own(entry.url)):
            return Address(written if is_whole else entry.url)
        # The crawl may have dropped a parameter, and the table knows only what is left.
        is_as_saved = "=" not in written or urls.resolve(base, written) == entry.url
        stays = not is_whole and table.is_own(base) and table.is_own(entry.url) and is_as_saved
        return Address(written if stays else table.reference(entry.url), "", found[0] if found else None)

    def _moved(self, text: bytes) -> bytes:
        base = self._base.encode()
        return self._old_origin.sub(
            lambda found: base.replace(b"/", found["slash"]) if found["slash"] else found[0], text
        )
