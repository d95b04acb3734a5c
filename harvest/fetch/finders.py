"""Link finders: how a plugin adds links that the parser cannot know of."""

from collections.abc import Iterable

from harvest import urls
from harvest.errors import StoppedError
from harvest.parse.document import Source
from harvest.parse.layout import Layout, Plan, pack
from harvest.parse.model import Document, Kind


class LinkFinder:
    """Its links are fetched and recorded like any other, but the saved file is not rewritten for them."""

    media_types: tuple[str, ...] = ()

    def find(self, url: str, content: bytes) -> Iterable[tuple[str, Kind]]:
        """Each reference, absolute or relative to `url`, and what it is for. Many threads call this."""
        raise NotImplementedError


def unparsed(source: Source) -> Document:
    """For a type in which only a link finder finds links."""
    return Document([], [], [], pack(Plan(Layout(), source.url, "utf-8")))


def add_found(document: Document, finder: LinkFinder, source: Source, content: bytes) -> None:
    try:
        for reference, kind in finder.find(source.url, content):
            if url := urls.resolve(source.url, reference):
                document.kinds.append(Kind(kind).value)
                document.urls.append(url)
                document.written.append(reference.partition("#")[0])
    except Exception as error:
        # Going on would leave out the pages behind those links, unnoticed.
        name = type(finder).__qualname__
        raise StoppedError(f"The link finder {name} raised {error!r} at {source.url}.") from error
