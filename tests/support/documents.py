"""Parses and rewrites one document, with no crawl around it."""

import unicodedata

from pathvalidate import validate_filename

from harvest.data.records import Entry, Version
from harvest.localize.addresses import Address
from harvest.localize.names import MAX_PATH, fits
from harvest.localize.rewrite import Rewriter
from harvest.parse.document import Source, parse
from harvest.parse.layout import unpack

PAGE = "http://example.org/in/page"


def parsed(content, media_type="text/html", charset="", **more):
    content = content.encode() if isinstance(content, str) else content
    return parse(content, Source(PAGE, media_type, charset, **more))


def rewritten(content, change, media_type="text/html", charset="", **more):
    """`change` gives the new reference for each one as it is written."""
    document = parsed(content, media_type, charset, **more)
    addresses = [Address(change(written)) for written in document.written]
    rewriter = Rewriter(Entry(0, PAGE), document.written, addresses, lambda entry: None)
    version = Version(1, 1, 0, 200, [], media_type=media_type, charset=charset)
    return rewriter.rewrite(content, version, unpack(document.layout))


def check_names(given):
    """`given` holds pairs of a file name and its media type."""

    def fold(name):
        return unicodedata.normalize("NFD", name).casefold()

    folders = set()
    for name, media_type in given:
        segments = name.split("/")
        assert len(segments) > 1
        assert len(name.encode("utf-16-le")) <= 2 * MAX_PATH
        assert fits(name, media_type)
        for segment in segments:
            assert not segment.startswith(".")
            assert len(segment.encode()) <= 255
            validate_filename(segment, platform="universal")
        folders |= {"/".join(segments[:end]) for end in range(1, len(segments))}
    everything = [*folders, *(name for name, _ in given)]
    assert len(set(map(fold, everything))) == len(everything), everything
