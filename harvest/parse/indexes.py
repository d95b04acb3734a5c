"""Search indexes that come in many files, of which a search reads only those for its words."""

import base64
import gzip
import io
import re
from collections.abc import Callable, Iterator

import msgspec

from harvest.parse.model import Kind

Files = Iterator[tuple[str, Kind]]  # relative to the file that lists them

_MOST_UNPACKED = 64_000_000


class _Language(msgspec.Struct):
    hash: str
    wasm: str | None = None


class _PagefindEntry(msgspec.Struct):
    languages: dict[str, _Language]


def lists_files(url: str) -> bool:
    return _NAMES.search(url) is not None


def files_in(url: str, content: bytes) -> list[tuple[str, Kind]]:
    """Nothing for a file that only has the name of an index."""
    import cbor2

    read = next(read for name, read in _READERS.items() if re.search(rf"{name}(?:\?|$)", url))
    try:
        return list(read(content))
    except ValueError, LookupError, TypeError, OSError, EOFError, msgspec.DecodeError, cbor2.CBORError:
        return []


def _pagefind_script(content: bytes) -> Files:
    yield from (("pagefind.js", Kind.MODULE), ("pagefind-entry.json", Kind.DATA))


def _pagefind_entry(content: bytes) -> Files:
    for language in msgspec.json.decode(content, type=_PagefindEntry).languages.values():
        yield f"pagefind.{language.hash}.pf_meta", Kind.DATA
        yield f"wasm.{language.wasm or 'unknown'}.pagefind", Kind.DATA


def _pagefind_meta(content: bytes) -> Files:
    import cbor2

    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(_MOST_UNPACKED)
    _, pages, chunks, filters, *_ = cbor2.loads(content.removeprefix(b"pagefind_dcd"))
    yield from ((f"fragment/{page[0]}.pf_fragment", Kind.DATA) for page in pages)
    yield from ((f"index/{chunk[2]}.pf_index", Kind.DATA) for chunk in chunks)
    yield from ((f"filter/{one[1]}.pf_filter", Kind.DATA) for one in filters)


def _rustdoc_root(content: bytes) -> Files:
    """The columns. The browser finds the tree that leads into them."""
    for column, encoded in re.findall(rb'"(\w+)":\{[^{}]*"H":"([^"]*)"', content):
        hashes = base64.b64decode(encoded)
        for at in range(0, len(hashes), 6):
            yield f"{column.decode()}/{hashes[at : at + 6].hex()}.js", Kind.SCRIPT


def _doxygen(content: bytes) -> Files:
    """Each section has a file for each of its first letters."""
    letters, names = (
        dict(re.findall(r'(\d+): "(.*)"', content.decode().split(f"var {table} =")[1].partition("};")[0]))
        for table in ("indexSectionsWithContent", "indexSectionNames")
    )
    for section, name in names.items():
        yield from ((f"{name}_{at:x}.js", Kind.SCRIPT) for at in range(len(letters[section])))


_READERS: dict[str, Callable[[bytes], Files]] = {
    r"/pagefind/pagefind(?:-ui|-modular-ui|-component-ui)?\.js": _pagefind_script,
    r"/pagefind-entry\.json": _pagefind_entry,
    r"\.pf_meta": _pagefind_meta,
    r"/search\.index/root[\w.-]*\.js": _rustdoc_root,
    r"/search/searchdata\.js": _doxygen,
}
_NAMES = re.compile(rf"(?:{'|'.join(_READERS)})(?:\?|$)")
