"""The text of a file, by its type."""

import io
import logging

from harvest.parse import media
from harvest.parse.text import visible_text
from harvest.registry import Registry


class TextExtractor:
    """A plugin adds one with `Registry.extend`. It replaces earlier ones for its types."""

    media_types: tuple[str, ...] = ()

    def extract(self, content: bytes, media_type: str, charset: str) -> str:
        """`charset` is the header's, and may be empty. If this raises, the file is reported as unreadable."""
        raise NotImplementedError


class VisibleText(TextExtractor):
    media_types = (media.HTML, media.XHTML, media.PLAIN, "text/csv", "text/markdown", "text/x-rst")

    def extract(self, content: bytes, media_type: str, charset: str) -> str:
        return visible_text(content, media_type, charset)


class PdfText(TextExtractor):
    media_types = ("application/pdf",)

    def extract(self, content: bytes, media_type: str, charset: str) -> str:
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it remarks on every flaw that it gets past
        return "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(content)).pages)


Extractors = dict[str, TextExtractor]


def extractors_of(parts: Registry) -> Extractors:
    """By media type."""
    known = (VisibleText(), PdfText(), *parts.extensions(TextExtractor))
    return {media_type: extractor for extractor in known for media_type in extractor.media_types}
