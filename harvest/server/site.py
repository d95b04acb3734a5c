"""Serves one project's site/. Nothing else of a project lies under it, so nothing else can be reached."""

import os
import sys
import threading
from pathlib import Path
from typing import NamedTuple

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from harvest import urls
from harvest.data.manager import DataManager
from harvest.data.project import Project
from harvest.errors import ProjectError
from harvest.localize.addresses import quoted
from harvest.localize.privacy import Privacy
from harvest.parse import media
from harvest.server.files import file_reply, within
from harvest.views.library import card_file

_HEADERS = {
    # For documents that hold no policy of their own. This server takes no write.
    "Content-Security-Policy": "connect-src 'self' data: blob:",
    # Another site's page could otherwise load the mirror's scripts and pictures from here.
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Frame-Options": "SAMEORIGIN",
    # Two pages that set `document.domain` could otherwise read each other across ports.
    "Origin-Agent-Cluster": "?1",
}


class _Records(NamedTuple):
    start_page: str
    is_private: bool
    types: dict[str, str]  # by file


class Site:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._reading = threading.Lock()
        self._read: tuple[object, _Records] | None = None
        self.app = Starlette(
            routes=[Route("/{name:path}", self._answer)],
            exception_handlers={ProjectError: lambda _, error: PlainTextResponse(str(error), 500)},
        )

    @property
    def start_page(self) -> str:
        return self._records().start_page

    def file(self, request: Request, name: str, headers: dict[str, str]) -> Response | None:
        path = within(self._project.site, name)
        if not path or not path.is_file():
            return None
        name = path.relative_to(self._project.site.resolve()).as_posix()
        kind = self._records().types.get(name) or media.BY_EXTENSION.get(urls.extension(name), media.BINARY)
        return file_reply(request, path, kind, headers)

    def _answer(self, request: Request) -> Response:
        records, site = self._records(), self._project.site
        if records.is_private and not _is_from_this_user(request):
            return PlainTextResponse("This mirror is private", 403)
        if "service-worker" in request.headers:  # it would go on answering for whatever has this port next
            return PlainTextResponse("A mirror may not install a service worker", 403)
        name = request.path_params["name"].lstrip("/")
        if not name and records.start_page:
            return RedirectResponse(f"/{quoted(records.start_page)}", 302)
        if reply := self.file(request, f"{name}index.html" if name.endswith("/") else name, _HEADERS):
            return reply
        if name and within(site, f"{name}/index.html"):
            query = request.scope["query_string"].decode("latin-1")
            return RedirectResponse(f"/{quoted(name)}/{query and '?'}{query}", 302)
        return PlainTextResponse("The mirror has no such file", 404)

    def _records(self) -> _Records:
        """Read again when a run begins or ends, which changes the card, or closes the folder to others."""
        card, folder = card_file(self._project), self._project.folder
        with self._reading:
            stamp = card.exists() and (card.stat().st_mtime_ns, folder.stat().st_mode)
            if not self._read or self._read[0] != stamp:
                with DataManager(self._project) as data:
                    run = data.last_run()
                    start_page = run.start_page if run else ""
                    self._read = stamp, _Records(start_page, Privacy(data).is_private, _recorded_types(data))
            return self._read[1]


def _is_from_this_user(request: Request) -> bool:
    """Any user of the machine can connect to loopback. Only Linux tells who has."""
    if sys.platform != "linux":
        return True
    tables = (path.read_text() for path in Path("/proc/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table.splitlines()[1:])
    client_port, server_port = request.scope["client"][1], request.scope["server"][1]
    ends = (f":{client_port:04X}", f":{server_port:04X}", "01")  # 01 is "established"
    return os.geteuid() in {int(row[7]) for row in rows if (row[1][-5:], row[2][-5:], row[3]) == ends}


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
