"""Keeps an app to whoever has its address.

The secret is the first part of the path. It cannot be a cookie, which a browser sends to every port.
"""

import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.secret = secrets.token_urlsafe(18)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, app = Headers(scope=scope), self._app
        if not is_secret(scope["path"].removeprefix("/").partition("/")[0], self.secret):
            app = PlainTextResponse("Open the whole address that harvest serve printed", 403)
        elif scope["method"] not in ("GET", "HEAD") and headers.get("origin") != f"http://{headers['host']}":
            app = PlainTextResponse("Orders are taken only from harvest's own pages", 403)
        await app({**scope, "root_path": f"/{self.secret}"}, receive, send)


def is_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
