"""From some files to a segment. It needs nothing but its arguments, so another process can do it."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from harvest import urls
from harvest.data.bodies import Bodies
from harvest.data.records import Body
from harvest.errors import DamagedBodyError
from harvest.parse.model import Outline
from harvest.search.extractors import LARGEST, READERS, TOO_LARGE, read_page
from harvest.search.pieces import Pieces, Segment, pack
from harvest.search.segment import SegmentWriter
from harvest.wording import readable

_LONGEST_TITLE = 300


class Item(Struct):
    key: int
    url: str
    title: str
    media_type: str
    charset: str
    size: int
    # Its text, or the page as a browser showed it, or the body to read, or why no text can be had.
    source: Outline | bytes | Body | str


def build_segment(
    items: list[Item], index: Path, bodies: Path, secret: str, before_each: Callable[[], object] = object
) -> Segment:
    packed: dict[str, bytes] = {}
    writer, store = (
        SegmentWriter(lambda name, value: packed.update({name: pack(name, value)})),
        Bodies(bodies),
    )
    segment = Segment("", sum(item.size for item in items))
    for item in sorted(items, key=lambda item: item.url):
        before_each()
        key = item.key
        try:
            outline = _outline(item, store)
        except Exception as error:  # a file from the web, in the hands of a library
            outline = Outline([])
            # A damaged body may be fetched again, so it gets a key that will not be wanted.
            key = -key if isinstance(error, DamagedBodyError) else key
            segment.unreadable[key] = f"{item.url}: {error}"
        file = readable(urls.path(item.url)).removesuffix("/index.html").rstrip("/").rpartition("/")[2]
        title = item.title or readable(item.url).rstrip("/").rpartition("/")[2]
        writer.add(item.url, title[:_LONGEST_TITLE], file.rpartition(".")[0] or file, outline)
        segment.keys.append(key)
    writer.finish()
    segment.name = Pieces(index).write_segment(packed, secret)
    return segment


def read_body(body: Body, bodies: Bodies) -> bytes:
    if body.size > LARGEST:
        raise ValueError(TOO_LARGE)
    return bodies.read(body)


def _outline(item: Item, bodies: Bodies) -> Outline:
    match item.source:
        case Outline():
            return item.source
        case bytes():
            # In an app a fragment may be a route, so the words alone lead to their place.
            shown = read_page(item.source, "text/html", "utf-8")
            return Outline([(role, "", text) for role, _, text in shown.passages], shown.language)
        case Body():
            return READERS[item.media_type](read_body(item.source, bodies), item.media_type, item.charset)
    raise ValueError(item.source)
