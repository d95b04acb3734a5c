"""A small site that comes with harvest, and a server for it."""

import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

from harvest.errors import HarvestError

SITE = Path(__file__).parent / "site"
HOST = "127.0.0.1"

# Windows takes types from its registry, where they are often wrong.
_TYPES = {
    ".css": "text/css",
    ".csv": "text/csv",
    ".html": "text/html",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}


class _Handler(SimpleHTTPRequestHandler):
    extensions_map = _TYPES

    def log_message(self, format: str, *args: object) -> None:
        """The crawl's own display tells of the requests."""


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64


@contextmanager
def served(port: int = 0) -> Iterator[str]:
    """Serve the site on loopback, and yield its URL."""
    try:
        server = _Server((HOST, port), partial(_Handler, directory=str(SITE)))
    except OSError as error:
        raise HarvestError(
            f"cannot serve the demo on port {port} ({error.strerror}); try --projects with a new folder"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_address[1]}/"
        finally:
            server.shutdown()
