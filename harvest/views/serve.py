"""Serves site/ on loopback. Nothing else of a project lies under it, so nothing else can be reached."""

import os
import re
import socketserver
import sys
from contextlib import suppress
from email.utils import formatdate
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

from harvest import urls
from harvest.data.manager import DataManager
from harvest.data.project import Project
from harvest.localize.addresses import quoted
from harvest.localize.privacy import Privacy
from harvest.parse import media

ADDRESS = "127.0.0.1"

# A page elsewhere can point a name of its own at this machine, and would then be allowed to read the mirror.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d+)?", re.IGNORECASE)
_RANGE = re.compile(r"bytes=(?:(\d{1,19})-(\d{0,19})|-(\d{1,19}))")


class MirrorServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # there it would let two servers share a port
    request_queue_size = 128

    def __init__(self, project: Project, port: int) -> None:
        self.root = project.site.resolve()
        with DataManager(project) as data:
            run = data.last_run()
            self.start_page = run.start_page if run else ""
            self._types = _recorded_types(data)
            self._is_private = Privacy(data).is_private
        super().__init__((ADDRESS, port), _Handler)
        self.url = f"http://{ADDRESS}:{self.server_address[1]}/"

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Any user of the machine can connect to loopback. Only Linux tells who has."""
        if not (self._is_private and sys.platform == "linux"):
            return True
        return os.geteuid() in _owners(client_address[1], self.server_address[1])

    def find(self, name: str) -> Path | None:
        if "\\" in name or ":" in name:  # on Windows, another drive or machine
            return None
        with suppress(OSError, ValueError):
            path = (self.root / name).resolve(strict=True)
            return path if path.is_relative_to(self.root) else None
        return None

    def type_of(self, path: Path) -> str:
        name = path.relative_to(self.root).as_posix()
        return self._types.get(name) or media.BY_EXTENSION.get(urls.extension(name), media.BINARY)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: MirrorServer

    def handle(self) -> None:
        with suppress(ConnectionError):  # a browser hangs up whenever it seeks in a video
            super().handle()

    def do_GET(self) -> None:
        target, mark, query = self.path.partition("?")
        name = unquote(target).lstrip("/")
        path = self.server.find(f"{name}index.html" if name.endswith("/") else name)
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain=f"Use {self.server.url}")
        elif not name:
            self._redirect(f"/{quoted(self.server.start_page)}")
        elif path and path.is_file():
            with path.open("rb") as file:
                self._send(file, self.server.type_of(path))
        elif self.server.find(f"{name}/index.html"):
            self._redirect(f"/{quoted(name)}/{mark}{query}")
        else:
            self.send_error(HTTPStatus.NOT_FOUND, explain="The mirror has no such file")

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, format: str, *args: object) -> None:
        """A line for each request would tell a reader nothing."""

    def _redirect(self, location: str) -> None:
        self._begin(HTTPStatus.FOUND, {"Location": location, "Content-Length": "0"})

    def _send(self, file: BinaryIO, media_type: str) -> None:
        status = os.fstat(file.fileno())
        size, tag = status.st_size, f'"{status.st_size:x}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}"'
        headers = {
            "Content-Type": media_type,
            # For documents that hold no policy of their own. This server takes no write.
            "Content-Security-Policy": "connect-src 'self' data: blob:",
            # Another site's page could otherwise load the mirror's scripts and pictures from here.
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Frame-Options": "SAMEORIGIN",
            "Accept-Ranges": "bytes",
            "Cache-Control": "no-cache",
            "ETag": tag,
            "Last-Modified": formatdate(status.st_mtime, usegmt=True),
        }
        if self.headers["If-None-Match"] == tag:
            return self._begin(HTTPStatus.NOT_MODIFIED, headers)
        asked = self.headers.get("Range", "") if self.headers.get("If-Range", tag) == tag else ""
        part = _part(asked, size)
        if part is None:
            part, code = range(size), HTTPStatus.OK
        elif part:
            code, headers["Content-Range"] = HTTPStatus.PARTIAL_CONTENT, f"bytes {part[0]}-{part[-1]}/{size}"
        else:
            code, headers["Content-Range"] = HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, f"bytes */{size}"
        self._begin(code, headers | {"Content-Length": str(len(part))})
        if part and self.command == "GET":
            self.connection.sendfile(file, part.start, len(part))
        return None

    def _begin(self, code: HTTPStatus, headers: dict[str, str]) -> None:
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


def _owners(client_port: int, server_port: int) -> set[int]:
    """The users whose open sockets lead from the one port to the other."""
    tables = (path.read_text() for path in Path("/proc/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table.splitlines()[1:])
    ends = (f":{client_port:04X}", f":{server_port:04X}", "01")  # 01 is "established"
    return {int(row[7]) for row in rows if (row[1][-5:], row[2][-5:], row[3]) == ends}


def _part(header: str, size: int) -> range | None:
    """The bytes that a Range header asks for; None for all. A list of ranges may be answered with all."""
    found = _RANGE.fullmatch(header)
    if found is None:
        return None
    first, last, tail = found.groups()
    if tail:
        return range(max(0, size - int(tail)), size)
    return range(int(first), min(size, int(last) + 1) if last else size)


def _recorded_types(data: DataManager) -> dict[str, str]:
    """Where a file's extension does not say enough. Pages, styles and scripts name their own encoding."""
    types = {}
    for entry in data.catalog:
        kind = entry.media_type
        if entry.name and kind.startswith("text/") and not media.holds_links(kind) and kind != media.SCRIPT:
            version = data.copy(entry)
            types[entry.name] = f"{kind}; charset={version.charset}" if version and version.charset else kind
        elif entry.name and kind != media.BY_EXTENSION.get(urls.extension(entry.name)):
            types[entry.name] = kind
    return types
