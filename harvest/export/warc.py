"""WARC 1.1: a record for each copy and each redirect, as the server gave it."""

import gzip
from collections.abc import Iterator
from contextlib import nullcontext
from http.client import responses
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from warcio.recordbuilder import RecordBuilder
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from harvest import __version__, urls
from harvest.data.bodies import describe
from harvest.data.records import Entry, Version
from harvest.export.source import Source, damage, iso_time
from harvest.localize.privacy import Privacy

_PRIVATE = ("set-cookie", "cookie", "authorization", "authentication-info", "www-authenticate", "proxy-auth")
# Bodies are stored whole and decoded. A reader that believed these would garble them.
_OF_THE_WIRE = ("content-encoding", "transfer-encoding", "content-range", "content-length", "trailer")
_OF_THE_ENCODED_BODY = ("content-md5", "digest", "content-digest", "repr-digest")
_NO_BODY = describe(b"", packed=False)


class Written(NamedTuple):
    url: str
    version: Version
    digest: str
    offset: int
    length: int


class _ExactHeaders(StatusAndHeaders):  # type: ignore[misc]
    """warcio would percent-encode each byte beyond ASCII, as if it were a character."""

    def to_ascii_bytes(self, filter_func: object = None) -> bytes:
        return f"{self.to_str()}\r\n".encode("latin-1", "replace")


def write(source: Source, path: Path) -> None:
    for _ in write_records(source, path):
        pass


def write_records(source: Source, path: Path) -> Iterator[Written]:
    """A name that ends in .gz gets each record compressed by itself, so that a reader can seek."""
    builder, compress = RecordBuilder("1.1"), path.suffix.lower() == ".gz"
    about = {
        "software": f"harvest {__version__}",
        "format": "WARC File Format 1.1",
        "isPartOf": source.name,
        "description": f"Run {source.run.number}, from {source.start[0].url}",
    }
    privacy = Privacy(source.data)
    if privacy.is_private:
        about["rights"] = "private"
    if key := privacy.shareable_key():
        about["harvest-key"] = key  # so that a project made from this file gets the same site/
    with open(path, "wb") as file:
        _append(file, builder.create_warcinfo_record(path.name, about), compress)
        for entry in source.each(
            "writing records", [entry for entry in source.data.catalog if entry.changed]
        ):
            for version in _answers(source, entry):
                offset, body = file.tell(), version.body
                if body and not source.data.bodies.intact(body):
                    raise damage(entry)
                digest = f"sha256:{(body or _NO_BODY).sha256.hex()}"
                with source.data.bodies.open(body) if body else nullcontext() as payload:
                    _append(file, _record(builder, entry.url, version, digest, payload), compress)
                yield Written(entry.url, version, digest, offset, file.tell() - offset)


def _answers(source: Source, entry: Entry) -> Iterator[Version]:
    """The copy, then the redirect that has taken its place, where there is either."""
    if copy := source.snapshot.copy(entry):
        yield copy
    if redirect := source.snapshot.redirect(entry):
        versions = reversed(source.data.versions(entry))
        yield from [v for v in versions if v.redirect == redirect and v.run <= source.run.number][:1]


def _record(builder: RecordBuilder, url: str, version: Version, digest: str, payload: object) -> Any:
    size = (version.body or _NO_BODY).size
    fields = {"WARC-Date": iso_time(version.time), "WARC-Payload-Digest": digest}
    if not url.startswith(urls.WEB_SCHEMES):
        return builder.create_warc_record(url, "resource", payload, size, version.media_type, fields)
    status = f"{version.status} {responses.get(version.status, 'Unknown')}"
    headers = _ExactHeaders(status, _mended(url, version, size), "HTTP/1.1")
    return builder.create_warc_record(url, "response", payload, size, "", fields, http_headers=headers)


def _mended(url: str, version: Version, size: int) -> list[tuple[str, str]]:
    """A header that no longer fits the body stays on record, under the name that replay tools give such."""
    encoded = bool(version.header("content-encoding"))
    stale = _OF_THE_WIRE + _OF_THE_ENCODED_BODY if encoded else _OF_THE_WIRE
    length = [] if version.header("content-length") == str(size) else [("Content-Length", str(size))]
    headers = []
    for name, value in version.headers:
        lower = name.lower()
        if lower in ("location", "content-location") and "@" in value:
            address, mark, fragment = value.partition("#")
            value = (urls.resolve(url, address) or "") + mark + fragment  # which drops a password
        if lower in stale and (length or lower != "content-length"):
            name = f"X-Archive-Orig-{name}"
        if not lower.startswith(_PRIVATE):
            headers.append((name, value))
    return headers + length


def _append(file: BinaryIO, record: Any, compress: bool) -> None:
    # warcio's own gzip is fixed at the slowest level.
    with gzip.GzipFile("", "wb", 6, file, mtime=0) if compress else nullcontext(file) as stream:
        WARCWriter(stream, gzip=False, warc_version="1.1").write_record(record)
