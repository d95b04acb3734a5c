"""WACZ 1.1.1: a WARC, its index and a list of pages, in a zip."""

import hashlib
import json
import re
import string
import time
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from harvest import __version__, urls
from harvest.data import files
from harvest.export.source import Source, iso_time
from harvest.export.warc import Written, write_records
from harvest.export.zipped import add_file
from harvest.parse import media

_WARC, _INDEX, _PAGES = "archive/data.warc.gz", "indexes/index.cdx", "pages/pages.jsonl"
_PACKAGE, _DIGEST = "datapackage.json", "datapackage-digest.json"
_UNESCAPED = string.punctuation.replace("#", "").replace("%", "")
_SESSION_ID = re.compile(
    r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}"
    r"|cfid=[^&]+&cftoken=[^&]+)(?:&|$)"
)


def write(source: Source, path: Path) -> None:
    folder = source.scratch / "wacz"
    index: list[bytes] = []
    (folder / _WARC).parent.mkdir(parents=True)
    with files.create(folder / _PAGES) as pages:
        pages.write(_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}))
        for record in write_records(source, folder / _WARC):
            index += (_index_line(record, key) for key in {sort_key(record.url), pywb_key(record.url)})
            if record.version.body and media.is_page(record.version.media_type):
                pages.write(_line(_page(record)))
    source.begin("packing")
    with files.create(folder / _INDEX) as file:
        file.writelines(sorted(index))
    files.write(folder / _PACKAGE, _line(_package(source, folder)))
    files.write(folder / _DIGEST, _line({"path": _PACKAGE, "hash": _hash(folder / _PACKAGE)}))
    with zipfile.ZipFile(path, "w") as archive:
        for name in (_WARC, _INDEX, _PAGES, _PACKAGE, _DIGEST):
            add_file(archive, folder / name, name)


def sort_key(url: str) -> str:
    """The SURT under which ReplayWeb.page looks a URL up: `org,example)/docs/?a=1&b=2`."""
    if not url.startswith(urls.WEB_SCHEMES):
        return url
    url = url.lower()
    host, query = urls.host(url), urls.query(url)
    labels = re.sub(r"^www\d*\.", "", host).split(".")
    key = f"{','.join(reversed(labels))}{urls.authority(url).removeprefix(host)}){urls.path(url)}"
    return f"{key}?{'&'.join(sorted(query.split('&')))}" if query else key


def pywb_key(url: str) -> str:
    """pywb takes the index as it is, but looks under a key that evens out more: `org,example)/docs?a=1`.

    It has that from the surt package, whose licence (AGPL) keeps it from being a dependency.
    """
    if not url.startswith(urls.WEB_SCHEMES):
        return url
    segments: list[str] = []
    for segment in _escaped_once(urls.path(url)).split("/"):
        if segment == ".." and segments:
            segments.pop()
        elif segment not in ("", "."):
            segments.append(segment)
    query = _SESSION_ID.sub("", _escaped_once(urls.query(url)), count=1)
    query = "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    return f"{sort_key(urls.origin(url) + '/')}{'/'.join(segments)}{'?' * bool(query)}{query}"


def _escaped_once(text: str) -> str:
    while text != (text := unquote(text, "latin-1")):
        pass
    return quote(text, _UNESCAPED, "latin-1").lower()


def _index_line(record: Written, key: str) -> bytes:
    fields = {
        "url": record.url,
        "mime": record.version.media_type or "unk",
        "status": str(record.version.status),
        "digest": record.digest,
        "length": str(record.length),
        "offset": str(record.offset),
        "filename": _WARC.rpartition("/")[2],
    }
    moment = time.strftime("%Y%m%d%H%M%S", time.gmtime(record.version.time))
    return f"{key} {moment} ".encode() + _line(fields)


def _page(record: Written) -> dict[str, str]:
    version = record.version
    title = version.title or record.url
    return {"id": str(version.serial), "url": record.url, "ts": iso_time(version.time), "title": title}


def _package(source: Source, folder: Path) -> dict[str, Any]:
    entry, version = source.start
    return {
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "title": source.title,
        "software": f"harvest {__version__}",
        "created": iso_time(time.time()),
        "mainPageUrl": entry.url,
        "mainPageDate": iso_time(version.time),
        "resources": [_resource(folder, name) for name in (_WARC, _INDEX, _PAGES)],
    }


def _resource(folder: Path, name: str) -> dict[str, Any]:
    path = folder / name
    return {"name": path.name, "path": name, "hash": _hash(path), "bytes": path.stat().st_size}


def _hash(path: Path) -> str:
    with open(path, "rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def _line(value: object) -> bytes:
    return f"{json.dumps(value)}\n".encode()
