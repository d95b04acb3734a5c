"""Builds the served library, and closes it."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from harvest.api import Library
from harvest.server.controls import Controls
from harvest.server.guard import Guard, is_secret
from harvest.server.jobs import Jobs
from harvest.server.listener import Listener
from harvest.server.origins import Origins


class Served(NamedTuple):
    url: str
    single_use_url: str  # for a browser's command line, which other users of the machine can read
    jobs: Jobs


@contextmanager
def serve_library(library: Library, port: int = 0) -> Iterator[Served]:
    """At the end it stops the runs that it started, and waits for them."""
    with closing(Jobs()) as jobs, closing(Origins()) as origins:
        guard = Guard(Controls(library, jobs, origins).app)
        once = _Once(guard)
        with Listener(once, port) as listener:
            yield Served(f"{listener.url}{guard.secret}/", listener.url + once.token, jobs)


class _Once:
    """Leads the first who shows the token to the secret address."""

    def __init__(self, guard: Guard) -> None:
        self._guard, self._used = guard, False
        self.token = secrets.token_urlsafe(18)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app: ASGIApp = self._guard
        if not self._used and is_secret(scope["path"], f"/{self.token}"):
            self._used, app = True, RedirectResponse(f"/{self._guard.secret}/", 303)
        await app(scope, receive, send)
