"""The index on disk. Each piece is a script, since that is all that a page opened from disk can load.

    manifest.js             the segments; written last, so an update lands whole or not at all
    SEGMENT/words-N.js      a stretch of the sorted words, each with its postings
    SEGMENT/texts-N.js      some documents, for titles and snippets
    SEGMENT/keys.js         what each document was made from

A segment is never changed. A changed file is marked dead in its old one, and goes into a new one.
"""

import base64
import zlib
from typing import TypeVar

import msgspec
from msgspec import Struct

from harvest.data import files
from harvest.data.project import Project
from harvest.errors import ProjectError

Value = TypeVar("Value")

FOLDER = ".harvest/search"
FORMAT = 1  # raise it when words, weights or pieces change, and the index is made again
TYPE_MARK = ":"  # before a media type, which is indexed as a word that nobody can type


class DamagedIndexError(ProjectError):
    pass


class Posting(Struct, array_like=True, gc=False):
    document: int
    weight: int
    positions: list[int]


class Document(Struct, array_like=True):
    url: str
    file: str  # relative to site/; empty if it has none
    address: str  # for a link from the project's folder
    title: str
    media_type: str
    text: str


class Segment(Struct):
    name: str
    size: int = 0  # in documents, dead ones included
    dead: list[int] = []
    first_words: list[str] = []  # of each piece, as UTF-16 sorts them
    first_texts: list[int] = []
    types: list[str] = []


class Manifest(Struct):
    format: int = FORMAT
    segments: list[Segment] = []
    behind: bool = True  # the mirror has changed since


def order(word: str) -> bytes:
    """As JavaScript compares strings."""
    return word.encode("utf-16-be")


class Pieces:
    def __init__(self, project: Project) -> None:
        self.folder = project.folder / FOLDER

    def write(self, name: str, json: bytes) -> None:
        packed = base64.b64encode(zlib.compress(json, 1))
        files.write(self.folder / f"{name}.js", b'piece("%b", "%b");\n' % (name.encode(), packed))

    def read(self, name: str, kind: type[Value]) -> Value:
        try:
            packed = (self.folder / f"{name}.js").read_bytes().split(b'"')[3]
            return msgspec.json.decode(zlib.decompress(base64.b64decode(packed)), type=kind)
        except (FileNotFoundError, IndexError, ValueError, zlib.error, msgspec.DecodeError) as error:
            raise DamagedIndexError(f"the search index in {self.folder} is damaged") from error

    def manifest(self) -> Manifest:
        """An empty one, where there is none that can be used."""
        try:
            manifest = self.read("manifest", Manifest)
        except DamagedIndexError:
            return Manifest()
        return manifest if manifest.format == FORMAT else Manifest()
