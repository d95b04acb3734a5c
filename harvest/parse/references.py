"""The distinct references of one document, each resolved once."""

import re
from functools import lru_cache
from urllib.parse import quote

from harvest import urls
from harvest.parse.layout import BLOCKED
from harvest.parse.model import Kind

_BLANKS = "".join(map(chr, range(0x21)))
_NO_ADDRESS = ("data:", "javascript:", "about:", "blob:", "vbscript:")
_PLACEHOLDER = re.compile(r"(?:\{\{|\{%|\$\{|<%)(?!.*\.\./)", re.DOTALL)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_CACHED_LENGTH = 500

# The pages of a folder mostly share their references.
_resolve_in_folder = lru_cache(maxsize=16384)(urls.resolve)


class References:
    """Fills the three lists of a `Document`. A reference counts once for each kind of use."""

    def __init__(self, base: str, encoding: str) -> None:
        self.urls: list[str] = []
        self.kinds: list[int] = []
        self.written: list[str] = []
        self._legacy_encoding = "" if encoding.startswith("utf") else encoding
        self._own_url = base
        self.rebase(base)

    def rebase(self, base: str) -> None:
        self.base = base
        self._folder = urls.folder(base)
        self._links: dict[tuple[str, int], int | None] = {}

    def add(self, reference: str, kind: int) -> int | None:
        """The link for `reference`, or None where it names nothing outside the document."""
        key = reference.partition("#")[0], kind
        if key not in self._links:
            self._links[key] = self._list(*key)
        return self._links[key]

    def _list(self, written: str, kind: int) -> int | None:
        reference = written.strip(_BLANKS)
        if not reference and kind == Kind.LINK and self.base != self._own_url:
            reference = self.base  # under a <base>, even `#part` leads to that other page
        if not reference or (reference[0] in "{$<" and _PLACEHOLDER.match(reference)):
            return None
        if self._legacy_encoding and not reference.isascii():
            reference = self._with_legacy_query(reference)
        if reference[0] == "?" or len(reference) > _CACHED_LENGTH:
            url = urls.resolve(self.base, reference)
        else:
            url = _resolve_in_folder(self._folder, reference)
        if url is None:
            return BLOCKED if reference[0] in "/\\" else None
        if url.startswith(_NO_ADDRESS):
            return None
        self.urls.append(url)
        self.kinds.append(kind)
        self.written.append(written)
        return len(self.urls) - 1

    def _with_legacy_query(self, reference: str) -> str:
        """A browser sends the query in the page's own encoding."""
        path, mark, query = reference.partition("?")
        encoding = self._legacy_encoding
        return (
            path + mark + _NON_ASCII.sub(lambda run: quote(run[0], "", encoding, "xmlcharrefreplace"), query)
        )


def fragment_of(reference: str) -> str:
    """With its `#`."""
    return "".join(reference.partition("#")[1:]).rstrip(_BLANKS)
