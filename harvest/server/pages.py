"""Serves a project's report, gallery and search page, as they lie in its folder.

A project may come from someone else, so these do not share an origin with the controls.
"""

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from harvest.data.project import Project
from harvest.localize.addresses import quoted
from harvest.parse import media
from harvest.server.files import file_reply, within
from harvest.server.site import Site
from harvest.views.layout import LIBRARY

_HEADERS = {
    "Cache-Control": "no-cache",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Origin-Agent-Cluster": "?1",
    "Referrer-Policy": "no-referrer",
    "X-Frame-Options": "DENY",
}
_PAGE = _HEADERS | {"Content-Security-Policy": "connect-src 'none'"}  # as from disk
# What the pages load is mostly the site's, and must not run here if it is opened by itself.
_LOADED = _HEADERS | {"Content-Security-Policy": "sandbox"}


class Pages:
    def __init__(self, project: Project, site: Site, site_url: str, library_url: str) -> None:
        self._project, self._site, self._site_url = project, site, site_url
        self.app = Starlette(
            routes=[
                Route(f"/{LIBRARY}", lambda _: RedirectResponse(library_url, 302)),
                Route("/{project}/site/{name:path}", self._saved_file),
                Route("/{project}/{name:path}", self._own_file),
            ]
        )

    def _saved_file(self, request: Request) -> Response:
        name = request.path_params["name"]
        if "text/html" in request.headers.get("accept", ""):  # the reader goes there
            return RedirectResponse(self._site_url + quoted(name), 302, _HEADERS)
        return self._site.file(request, name, _LOADED) or _missing()

    def _own_file(self, request: Request) -> Response:
        path = within(self._project.folder, request.path_params["name"])
        if not path or not path.is_file():
            return _missing()
        # A run replaces these or adds to them, so their length is known only once they are read.
        if path.suffix == ".html" and path.parent == self._project.folder.resolve():
            return Response(path.read_bytes(), headers=_PAGE, media_type="text/html")
        if path.suffix == ".js":
            return Response(path.read_bytes(), headers=_LOADED, media_type="text/javascript")
        return file_reply(request, path, media.BINARY, _LOADED)


def _missing() -> Response:
    return PlainTextResponse("The project has no such file", 404)
