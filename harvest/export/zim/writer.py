"""The browsable folder with a full-text index."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from harvest import __version__, urls
from harvest.errors import HarvestError, UsageError
from harvest.export.source import Described, Folder, Source, names_in
from harvest.export.zim.markup import self_contained
from harvest.export.zim.titles import add_title_list
from harvest.parse import media
from harvest.parse.text import decode, visible_text

try:
    from libzim.writer import ContentProvider, Creator, FileProvider, Hint, IndexData, Item, StringProvider
except ImportError as error:
    raise UsageError("zim needs Python 3.14 and an extra: pip install 'harvest-mirror[zim]'") from error

_DECLARED_LANGUAGE = re.compile(r"""<html\s[^>]*?\blang\s*=\s*["']?([a-z]{2,3})\b""", re.IGNORECASE)
# Pages name a language by ISO 639-1, and ZIM by ISO 639-3.
_CODES = (
    "ar:ara bg:bul bn:ben ca:cat cs:ces da:dan de:deu el:ell en:eng es:spa et:est eu:eus fa:fas fi:fin "
    "fr:fra ga:gle he:heb hi:hin hr:hrv hu:hun hy:hye id:ind it:ita ja:jpn ko:kor lt:lit lv:lav nb:nob "
    "ne:nep nl:nld no:nor pl:pol pt:por ro:ron ru:rus sk:slk sl:slv sr:srp sv:swe sw:swa ta:tam th:tha "
    "tr:tur uk:ukr ur:urd vi:vie zh:zho"
)
_LANGUAGES = {pair[:2]: pair[3:] for pair in _CODES.split()}
_LONGEST_TITLE, _LONGEST_DESCRIPTION, _LONGEST_PAGE_TITLE = 30, 80, 200


def write(source: Source, path: Path) -> None:
    folder = source.browsable()
    language = _language(folder)
    # Else the index is held in memory, 10,000 pages at a time.
    os.environ.setdefault("XAPIAN_FLUSH_THRESHOLD", "300")
    # Each further worker costs about 90 MB, for its compressor.
    creator = Creator(path).config_indexing(True, language).config_nbworkers(1)
    try:
        with _silenced(), creator:
            creator.set_mainpath(folder.start_page)
            creator.add_illustration(48, files(__package__).joinpath("icon.png").read_bytes())
            for key, value in _metadata(source, language).items():
                creator.add_metadata(key, value)
            for name in source.each("compressing", names_in(folder.site)):
                creator.add_item(_File(folder, name))
            source.begin("indexing")
    except RuntimeError as error:
        raise HarvestError(f"libzim could not write {path.name}: {error}") from error
    add_title_list(path)


class _File(Item):  # type: ignore[misc]
    def __init__(self, folder: Folder, name: str) -> None:
        super().__init__()
        self._name, self._path = name, folder.site / name
        by_name = media.BY_EXTENSION.get(self._path.suffix[1:], media.BINARY)
        self._copy = folder.copies.get(name) or Described("", by_name, "")
        self._is_page = media.is_page(self._copy.media_type)
        self.get_indexdata = self._index_data

    def get_path(self) -> str:
        return self._name

    def get_title(self) -> str:
        return _shortened(self._copy.title, _LONGEST_PAGE_TITLE) or self._name

    def get_mimetype(self) -> str:
        return self._copy.media_type

    def get_hints(self) -> dict[Hint, int]:
        return {Hint.FRONT_ARTICLE: self._is_page, Hint.COMPRESS: media.is_text(self._copy.media_type)}

    def get_contentprovider(self) -> ContentProvider:
        if media.is_text(self._copy.media_type) and not self._path.stat().st_size:
            return StringProvider("\n")  # an empty entry counts as damage
        if self._is_page:
            return StringProvider(self_contained(self._path.read_bytes()))
        return FileProvider(self._path)

    def _index_data(self) -> IndexData | None:
        return _Text(self.get_title(), self._path, self._copy.media_type) if self._is_page else None


class _Text(IndexData):  # type: ignore[misc]
    """libzim's own reader takes every page for UTF-8, and leaves out one that is marked `noindex`."""

    def __init__(self, title: str, path: Path, media_type: str) -> None:
        self._title, self._text = title, visible_text(path.read_bytes(), media_type, "")

    def has_indexdata(self) -> bool:
        return True

    def get_title(self) -> str:
        return self._title

    def get_content(self) -> str:
        return self._text

    def get_keywords(self) -> str:
        return ""

    def get_wordcount(self) -> int:
        return len(self._text.split())


@contextmanager
def _silenced() -> Iterator[None]:
    """libzim prints its steps to the process's stdout, which may be meant for JSON."""
    stdout = os.dup(1)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _language(folder: Folder) -> str:
    """That of the start page; English if it names none."""
    media_type = folder.copies[folder.start_page].media_type
    content = (folder.site / folder.start_page).read_bytes() if media.is_page(media_type) else b""
    found = _DECLARED_LANGUAGE.search(decode(content, media_type, ""))
    code = found[1].lower() if found else "en"
    return code if len(code) == 3 else _LANGUAGES.get(code, "und")


def _metadata(source: Source, language: str) -> dict[str, str]:
    url = source.start[0].url
    return {
        "Name": source.name,
        "Title": _shortened(source.title, _LONGEST_TITLE),
        "Description": _shortened(f"A copy of {url}", _LONGEST_DESCRIPTION),
        "Language": language,
        "Creator": urls.host(url) or source.name,
        "Publisher": "harvest",
        "Scraper": f"harvest {__version__}",
        "Source": url,
        "Date": datetime.fromtimestamp(source.run.ended or source.run.started, UTC).date().isoformat(),
        "Tags": "_ftindex:yes",
    }


def _shortened(text: str, most: int) -> str:
    text = " ".join(text.replace("\0", "").split())
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"
