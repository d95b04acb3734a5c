"""The text of a file, by its type."""

import io
import logging
import re
from typing import Literal, cast

from harvest.parse import markup, media
from harvest.parse.model import Outline, Passage
from harvest.parse.outline import Role
from harvest.parse.text import decode, encoding_of, utf8_form, visible_text
from harvest.registry import Registry

_MANY_LINES = re.compile(r"(?s)(.{1,100000}[^\n]*)\n?")  # a passage's words are all in memory at once
_BROKEN_WORD = re.compile(r"(\w{1,40})[-\xad\u2010] ?\n ?(\w{1,40})")


class TextExtractor:
    """A plugin adds one with `Registry.extend`. It replaces earlier ones for its types."""

    media_types: tuple[str, ...] = ()

    def extract(self, content: bytes, media_type: str, charset: str) -> str:
        """`charset` is the header's, and may be empty. If this raises, the file is reported as unreadable."""
        raise NotImplementedError


Extractors = dict[str, TextExtractor]


def extractors_of(parts: Registry) -> Extractors:
    """Those of plugins, by media type."""
    return {
        kind: extractor for extractor in parts.extensions(TextExtractor) for kind in extractor.media_types
    }


def signature(extractors: Extractors) -> str:
    return " ".join(
        f"{kind}={type(extractor).__qualname__}" for kind, extractor in sorted(extractors.items())
    )


def as_prose(text: str) -> Outline:
    return Outline([(Role.PROSE, "", lines) for lines in _MANY_LINES.findall(text)])


def read_page(content: bytes, media_type: str, charset: str) -> Outline:
    outline = None
    if len(content) <= markup.LARGEST_TREE:
        utf8 = utf8_form(content, encoding_of(content, media_type, charset)).decode(errors="replace").encode()
        outline = markup.read_html(utf8, tags=(), outline=True).outline
    return outline or as_prose(visible_text(content, media_type, charset))


def _read_plain(content: bytes, media_type: str, charset: str) -> Outline:
    return as_prose(decode(content, media_type, charset))


def _read_pdf(content: bytes, media_type: str, charset: str) -> Outline:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it remarks on every flaw that it gets past
    reader = pypdf.PdfReader(io.BytesIO(content))
    passages: list[Passage] = []
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text()
        # A hyphen at the end of a line may or may not belong to the word, so the halves are kept too.
        halves = " ".join(map("-".join, _BROKEN_WORD.findall(text)))
        passages.append((Role.PROSE, f"page={number}", " ".join(_BROKEN_WORD.sub(r"\1\2", text).split())))
        passages.append((Role.FURNITURE, f"page={number}", halves))
    if not any(text for _, _, text in passages):
        raise ValueError("it holds no text, and harvest does not read pictures")
    return Outline(passages, str(reader.root_object.get("/Lang", "")))


def _read_office(content: bytes, media_type: str, charset: str) -> Outline:
    from office_oxide import Document

    kind = cast(Literal["docx"], media.EXTENSIONS[media_type][0])
    return as_prose(Document.from_bytes(content, kind).plain_text())


def _read_open_document(content: bytes, media_type: str, charset: str) -> Outline:
    root = markup.xml_tree(next(iter(_members(content, re.compile(r"content\.xml"))), b""))
    if root is None:
        raise ValueError("its content.xml is missing or damaged")
    for blank in root.iter("{*}s", "{*}tab", "{*}line-break"):
        blank.text = " "
    for block in root.iter("{*}p", "{*}h"):
        block.text, block.tail = f"\n{block.text or ''}", f"\n{block.tail or ''}"
    return as_prose("".join(root.itertext()))


def _read_epub(content: bytes, media_type: str, charset: str) -> Outline:
    chapters = [read_page(page, media.XHTML, "") for page in _members(content, re.compile(r".*\.x?html?"))]
    passages = [(role, "", text) for chapter in chapters for role, _, text in chapter.passages]
    return Outline(passages, next((chapter.language for chapter in chapters if chapter.language), ""))


def _members(archive: bytes, names: re.Pattern[str]) -> list[bytes]:
    import zipfile

    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        wanted = [member for member in files.infolist() if names.fullmatch(member.filename)]
        if sum(member.file_size for member in wanted) > LARGEST:
            raise ValueError(TOO_LARGE)
        return list(map(files.read, wanted))


LARGEST = 256_000_000  # a file is read into memory
TOO_LARGE = "it is larger than 256 MB"
READERS = {
    media.BY_EXTENSION[extension]: reader
    for reader, extensions in (
        (read_page, "html xhtml"),
        (_read_plain, "txt csv md"),
        (_read_pdf, "pdf"),
        (_read_office, "docx xlsx pptx doc xls ppt"),
        (_read_open_document, "odt ods odp"),
        (_read_epub, "epub"),
    )
    for extension in extensions.split()
} | {"text/x-rst": _read_plain}
