"""Reads sitemaps and feeds as a stream: XML or plain text, gzipped or not."""

import gzip
import io
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from harvest import urls
from harvest.errors import FetchError

if TYPE_CHECKING:
    from lxml import etree

MAX_SIZE = 100_000_000  # twice what the sitemap protocol allows

_PIECE = 1 << 16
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
    for reference, date, is_sitemap in (_from_xml if is_xml else _from_text)(first, pieces):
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


def _from_xml(first: bytes, pieces: Iterator[bytes]) -> Iterator[Listed]:
    from lxml import etree

    tags = [f"{{*}}{name}" for name in _ITEMS]
    parser = etree.XMLPullParser(tag=tags, recover=True, resolve_entities=False, remove_comments=True)
    piece: bytes | None = first
    while piece is not None:
        try:
            parser.feed(piece)
        except etree.XMLSyntaxError as error:
            raise FetchError(f"it is not XML: {error}") from error
        for _, item in parser.read_events():
            assert isinstance(item, etree._Element)
            yield from _from_item(item)
            item.clear()
            while (parent := item.getparent()) is not None and item.getprevious() is not None:
                del parent[0]
        piece = next(pieces, None)


def _from_item(item: "etree._Element") -> Iterator[Listed]:
    texts: dict[str, str] = {}
    references = []
    for child in item.iterchildren("{*}*"):
        name, text = child.tag.rpartition("}")[2], (child.text or "").strip()
        texts.setdefault(name, text)
        if name in ("loc", "link") and child.get("rel", "alternate") in ("alternate", "enclosure"):
            references.append(child.get("href") or text)
        elif name == "enclosure":
            references.append(child.get("url", ""))
    date = next((texts[name] for name in _DATES if texts.get(name)), "")
    is_sitemap = item.tag.rpartition("}")[2] == "sitemap"
    return (Listed(reference, date, is_sitemap) for reference in references)
