"""Keeps a saved page from changing a site: a policy that the browser enforces, and a guard on forms."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from harvest import urls
from harvest.localize.addresses import Address
from harvest.localize.rewrite import Edit, escaped
from harvest.localize.scripts import bundle
from harvest.localize.scripts.edits import at_opening
from harvest.parse import media
from harvest.parse.layout import Layout
from harvest.parse.model import NEEDED

_RUNNING = (b"<script", b":script", b"javascript:", b"srcdoc")
_HANDLER = re.compile(rb"""on(?<=[\s"'/]on)[a-z]{3,}\s*=""")
_SRCDOC = re.compile(rb"""srcdoc\s*=\s*["']?\Z""", re.IGNORECASE)
_ROOT = re.compile(rb"""<!--.*?-->|(<[a-zA-Z](?:[^>"']++|"[^"]*+"|'[^']*+')*+>)""", re.DOTALL)
_ORIGIN = re.compile(r"https?://[\w.-]+(?::\d+)?", re.ASCII)
# Firefox heeds no policy in an SVG file.
_CUT_OFF = (
    "for (const name of ['fetch', 'XMLHttpRequest', 'WebSocket', 'WebTransport', 'Worker', 'SharedWorker'])"
    " delete self[name]; delete Navigator.prototype.sendBeacon;"
)
_XHTML = b' xmlns="http://www.w3.org/1999/xhtml"'


def can_run(text: bytes) -> bool:
    """Whether a document may hold a script. A false alarm only adds the guard."""
    lower = text.lower()
    return any(sign in lower for sign in _RUNNING) or _HANDLER.search(lower) is not None


def policy(url: str, kinds: list[int], found: list[Address]) -> str:
    """No policy can tell a read from a write, so scripts connect to nothing. The runtime answers them."""
    rules = "connect-src data: blob:" + ("" if url.startswith(urls.WEB_SCHEMES) else " 'self'")
    if acting := {urls.origin(address.withheld) for address in found if address.withheld}:
        # Nor can it name what to refuse. Such a page loads only from the other hosts that it was seen to use.
        loaded = (address.reference for kind, address in zip(kinds, found, strict=True) if kind & NEEDED)
        others = {origin[0] for origin in map(_ORIGIN.match, loaded) if origin} - acting
        local = "'self' file: data: blob: 'unsafe-inline' 'unsafe-eval'"
        rules += f"; default-src {' '.join([local, *sorted(others)])}"
    return rules


class Guard(NamedTuple):
    policy: str
    key: str  # the project's, if the page loads any file that asks for it

    def edits(self, text: bytes, places: Layout, media_type: str, after: bytes = b"") -> Iterator[Edit]:
        """`after` is markup to follow the guard."""
        if media_type == media.HTML:
            yield at_opening(text, places, self._html() + after)
        elif root := next((found for found in _ROOT.finditer(text) if found[1]), None):
            yield from self._in_xml(text, places, root)
        for nest in places.nests:
            if _SRCDOC.search(text, max(nest.start - 20, 0), nest.start) and can_run(nest.text):
                yield nest.start, nest.start, escaped(self._html(), text[nest.start - 1 : nest.start])

    def _in_xml(self, text: bytes, places: Layout, root: re.Match[bytes]) -> Iterator[Edit]:
        """A policy counts only in a head, so a document without one gets one."""
        code = html.escape(self._code().decode() + _CUT_OFF, quote=False).encode()
        markup = b"%b<script>%b</script>" % (self._meta(), code)
        if places.opening > root.end() and not text.endswith(b"/>", 0, places.opening):
            yield places.opening, places.opening, markup
        elif not root[1].endswith(b"/>"):
            yield root.end(), root.end(), b"<head%b>%b</head>" % (_XHTML, markup)

    def _html(self) -> bytes:
        return b"%b<script>%b</script>" % (self._meta(), self._code())

    def _meta(self) -> bytes:
        return b'<meta http-equiv="Content-Security-Policy" content="%b"/>' % self.policy.encode()

    def _code(self) -> bytes:
        return (b'self.__harvestKey="%b";' % self.key.encode() if self.key else b"") + bundle.guard()
