"""The library with its controls. No script or markup from a project is ever served on this origin."""

import base64
import hashlib
from urllib.parse import parse_qsl, quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from harvest import urls
from harvest.api import HarvestError, Library
from harvest.data.project import Project
from harvest.localize.addresses import quoted
from harvest.parse import media
from harvest.server import orders
from harvest.server.files import file_reply, within
from harvest.server.jobs import Jobs
from harvest.server.origins import Origins
from harvest.server.screens import Screens

_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Origin-Agent-Cluster": "?1",
    # The address holds the secret. Under `no-referrer`, a form would not name its origin.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_POLICY = (
    "default-src 'none'; script-src 'sha256-{}'; style-src 'unsafe-inline'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_ICON = _HEADERS | {"Content-Security-Policy": "sandbox", "Content-Disposition": "attachment"}


class Controls:
    def __init__(self, library: Library, jobs: Jobs, origins: Origins) -> None:
        self._library, self._jobs, self._origins = library, jobs, origins
        self._screens = Screens(library, jobs)
        self.app = Starlette(
            routes=[
                Route("/", lambda request: _redirect(_library_path(request))),
                Route("/status", lambda _: JSONResponse(self._screens.status(), headers=_HEADERS)),
                Route("/search", self._search),
                Route("/projects/", self._show_library),
                Route("/projects/", self._start, methods=["POST"]),
                Route("/projects/{name}/", self._show_project),
                Route("/projects/{name}/", self._steer, methods=["POST"]),
                Route("/projects/{name}/{file:path}", self._lead_to_file),
            ]
        )

    def _show_library(self, request: Request, form: orders.Form | None = None, error: str = "") -> Response:
        return _page(self._screens.library(_root(request), form or {}, error), 400 if error else 200)

    def _show_project(self, request: Request, error: str = "") -> Response:
        name, all_groups = request.path_params["name"], "all" in request.query_params
        page = self._screens.project(_root(request), name, all_groups, error)
        return _page(page, 400 if error else 200) if page else _redirect(_library_path(request))

    def _search(self, request: Request) -> Response:
        asked = request.query_params
        query, limit = asked.get("q", "").strip(), asked.get("limit", "")[:9]
        most = int(limit) if limit.isdecimal() else 0
        return _page(self._screens.search(_root(request), query, asked.get("in", ""), "exact" in asked, most))

    async def _start(self, request: Request) -> Response:
        form = await _form(request)
        try:
            name = await run_in_threadpool(orders.start_mirror, self._library, self._jobs, form)
        except (HarvestError, OSError) as error:
            return await run_in_threadpool(self._show_library, request, form, str(error))
        return _redirect(f"{_library_path(request)}{quote(name)}/")

    async def _steer(self, request: Request) -> Response:
        name, form = request.path_params["name"], await _form(request)
        try:
            await run_in_threadpool(orders.steer, self._library, self._jobs, name, form)
        except (HarvestError, OSError) as error:
            return await run_in_threadpool(self._show_project, request, str(error))
        return _redirect(_library_path(request) + ("" if "in_library" in form else f"{quote(name)}/"))

    def _lead_to_file(self, request: Request) -> Response:
        name, file = request.path_params["name"], request.path_params["file"]
        if name not in self._library.names():
            return _redirect(_library_path(request))
        project = Project(self._library.folder / name)
        in_site = file.removeprefix("site/") if file.startswith("site/") else None
        if in_site and "text/html" not in request.headers.get("accept", ""):
            return _icon(request, project, in_site)
        addresses = self._origins.of(project, f"http://{request.headers['host']}{_library_path(request)}")
        return _redirect(addresses.site + quoted(in_site) if in_site else addresses.pages + quoted(file))


def _root(request: Request) -> str:
    return str(request.scope["root_path"])


def _library_path(request: Request) -> str:
    return f"{_root(request)}/projects/"


async def _form(request: Request) -> orders.Form:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


def _redirect(address: str) -> Response:
    return RedirectResponse(address, 303, _HEADERS)


def _page(markup: str, status: int = 200) -> Response:
    """Only the script that ends the page may run."""
    script = markup.rpartition("<script>")[2].partition("</script>")[0]
    policy = _POLICY.format(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode())
    return HTMLResponse(markup, status, _HEADERS | {"Content-Security-Policy": policy})


def _icon(request: Request, project: Project, name: str) -> Response:
    """Given here, or the library would open the ports of every project."""
    if not (path := within(project.site, name)) or not path.is_file():
        return Response(status_code=404)
    # A browser knows any other picture by its bytes.
    return file_reply(request, path, media.SVG if urls.extension(name) == "svg" else "image/png", _ICON)
