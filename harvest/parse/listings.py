"""Reads sitemaps and feeds as a stream: XML or plain text, gzipped or not."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from harvest import urls
from harvest.errors import FetchError

if TYPE_CHECKING:
    from lxml import etree

MAX_SIZE = 100_000_000  # twice what the sitemap protocol allows

_PIECE = 1 << 16
_MOST_HELD_BACK = 1 << 20
_STRAY = re.compile(
    rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.DOTALL
)
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_ITEMS = ("url", "sitemap", "item", "entry")
_DATES = ("lastmod", "updated", "modified", "date", "pubDate", "published")  # the most telling first


class Listed(NamedTuple):
    url: str
    date: str  # as written; empty if there is none
    is_sitemap: bool = False


def read_listing(body: io.BufferedIOBase, url: str) -> Iterator[Listed]:
    """Raises FetchError where the file breaks off or passes `MAX_SIZE`, after all that came before."""
    pieces = _pieces(body)
    # Site software often prints blank lines ahead of the XML declaration.
    first = next(pieces, b"").removeprefix(b"\xef\xbb\xbf").lstrip()
    is_xml = first.startswith((b"<", b"\xff\xfe", b"\xfe\xff"))
    for reference, date, is_sitemap in _from_xml(first, pieces, url) if is_xml else _from_text(first, pieces):
        if reference and (listed := urls.resolve(url, reference)):
            yield Listed(listed, date, is_sitemap)


def _pieces(body: io.BufferedIOBase) -> Iterator[bytes]:
    gzipped = body.read(2) == b"\x1f\x8b"
    body.seek(0)
    stream, size = gzip.GzipFile(fileobj=body) if gzipped else body, 0
    try:
        while piece := stream.read(_PIECE):
            size += len(piece)
            if size > MAX_SIZE:
                raise FetchError(f"it is larger than {MAX_SIZE // 1_000_000} MB")
            yield piece
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FetchError("its gzip packing is damaged") from error


def _from_text(first: bytes, pieces: Iterator[bytes]) -> Iterator[Listed]:
    for line in io.BytesIO(b"".join((first, *pieces))):
        if line.lstrip().startswith((b"http://", b"https://")):
            yield Listed(line.decode(errors="replace").strip(), "")


def _from_xml(first: bytes, pieces: Iterator[bytes], url: str) -> Iterator[Listed]:
    from lxml import etree

    tags = [f"{{*}}{name}" for name in _ITEMS]
    if first.startswith(b"<") and b"<!ENTITY" not in first:  # not UTF-16, and with no entities of its own
        pieces = _with_sound_ampersands(chain([first], pieces))
        first = next(pieces, b"")
    parser = etree.XMLPullParser(tag=tags, recover=True, resolve_entities=False, remove_comments=True)
    piece: bytes | None = first
    while piece is not None:
        try:
            parser.feed(piece)
        except etree.XMLSyntaxError as error:
            raise FetchError(f"it is not XML: {error}") from error
        for _, item in parser.read_events():
            assert isinstance(item, etree._Element)
            yield from _from_item(item, url)
            item.clear()
            while (parent := item.getparent()) is not None and item.getprevious() is not None:
                del parent[0]
        piece = next(pieces, None)


def _with_sound_ampersands(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """After one stray `&`, libxml2 drops every entity in the rest of the file."""
    rest = b""
    for piece in pieces:
        text = rest + piece
        # What follows the last tag may be half an entity, or an open CDATA section.
        end, section = text.rfind(b">") + 1, text.rfind(b"<![CDATA[")
        end = section if section > text.rfind(b"]]>") else end
        rest = text[end:] if len(text) - end < _MOST_HELD_BACK else b""
        yield _STRAY.sub(lambda found: found[1] or b"&amp;", text[: len(text) - len(rest)])
    yield rest


def _from_item(item: etree._Element, url: str) -> Iterator[Listed]:
    texts: dict[str, str] = {}
    references, permalink = [], ""
    for child in item.iterchildren("{*}*"):
        name, text = child.tag.rpartition("}")[2], (child.text or "").strip()
        texts.setdefault(name, text)
        if name in ("loc", "link") and child.get("rel", "alternate") in ("alternate", "enclosure"):
            references.append(_under_base(child, url, child.get("href") or text))
        elif name == "enclosure":
            references.append(_under_base(child, url, child.get("url", "")))
        elif name == "guid" and child.get("isPermaLink", "true").lower() == "true":
            permalink = text if text.startswith(urls.WEB_SCHEMES) else ""
    if not texts.get("link"):  # beside a link, a guid is mostly a second address of the same page
        references.append(permalink)
    date = next((texts[name] for name in _DATES if texts.get(name)), "")
    is_sitemap = item.tag.rpartition("}")[2] == "sitemap"
    return (Listed(reference, date, is_sitemap) for reference in references)


def _under_base(element: etree._Element, url: str, reference: str) -> str:
    """Resolved by the `xml:base` of the element and of those around it."""
    if not reference or reference.startswith(urls.WEB_SCHEMES):
        return reference
    for around in reversed([element, *element.iterancestors()]):
        url = urls.resolve(url, around.get(_XML_BASE, "")) or url
    return urls.resolve(url, reference) or ""
