"""From some files to a segment. It needs nothing but its arguments, so another process can do it."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile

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
_MOST_IN_MEMORY = 1_000_000  # bytes of one batch


class Item(Struct):
    key: int
    url: str
    title: str
    media_type: str
    charset: str
    size: int
    # Its text, or the page as a browser showed it, or the body to read, or why no text can be had.
    source: Outline | bytes | Body | str


class Batch:
    """The items of one segment. They wait in a nameless file, as the crawl may be far ahead of the index."""

    def __init__(self, folder: Path) -> None:
        self._file = SpooledTemporaryFile(_MOST_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        self._places: list[tuple[str, int, int]] = []  # a URL, and the start and length of its item
        self.size = 0  # of the files that they stand for

    def __len__(self) -> int:
        return len(self._places)

    @property
    def text_size(self) -> int:
        """Of the text that came with the items."""
        return self._file.tell()

    def add(self, item: Item) -> None:
        start = self._file.tell()
        self._places.append((item.url, start, self._file.write(pickle.dumps(item))))
        self.size += item.size

    def pickles(self) -> Iterator[bytes]:
        """In the order of their URLs, so that the same files always give the same segment."""
        for _, start, length in sorted(self._places):
            self._file.seek(start)
            yield self._file.read(length)

    def close(self) -> None:
        self._places = []
        with suppress(OSError):  # what it could not write any more is not needed
            self._file.close()


def build_segment(
    items: Iterable[Item], index: Path, bodies: Path, secret: str, before_each: Callable[[], object] = object
) -> Segment:
    packed: dict[str, bytes] = {}
    writer, store = (
        SegmentWriter(lambda name, value: packed.update({name: pack(name, value)})),
        Bodies(bodies),
    )
    segment = Segment("")
    for item in items:
        before_each()
        segment.size += item.size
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
