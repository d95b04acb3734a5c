"""The ports of each project. A browser keeps one port's pages from reading another's."""

import hashlib
import os
import threading
from contextlib import ExitStack
from typing import NamedTuple
from urllib.parse import quote

from harvest.data.project import Project
from harvest.server.guard import Guard
from harvest.server.listener import Listener
from harvest.server.pages import Pages
from harvest.server.site import Site


class Addresses(NamedTuple):
    site: str  # of site/
    pages: str  # of the project's folder


class Origins:
    """A project gets its ports when it is first opened."""

    def __init__(self) -> None:
        self._opening = threading.Lock()
        self._addresses: dict[str, Addresses] = {}
        self._listeners: list[Listener] = []
        self._stack = ExitStack()

    def of(self, project: Project, library_url: str) -> Addresses:
        with self._opening:
            if project.name not in self._addresses:
                site = Site(project)
                site_url = self._listen(Listener(site.app, hosts=(_host_of(project),)))
                guard = Guard(Pages(project, site, site_url, library_url).app)
                pages_url = f"{self._listen(Listener(guard))}{guard.secret}/{quote(project.name)}/"
                self._addresses[project.name] = Addresses(site_url, pages_url)
            return self._addresses[project.name]

    def close(self) -> None:
        for listener in self._listeners:  # all at once, since each takes a moment
            listener.stop()
        self._stack.close()

    def _listen(self, listener: Listener) -> str:
        self._listeners.append(self._stack.enter_context(listener))
        return listener.url


def _host_of(project: Project) -> str:
    """A port is not enough for a mirror, since a browser keeps cookies by host."""
    return f"{hashlib.sha256(os.fsencode(project.folder.resolve())).hexdigest()[:16]}.localhost"
