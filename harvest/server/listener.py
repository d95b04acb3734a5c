"""One port on loopback, answered from a thread of its own."""

import asyncio
import logging
import socket
import threading
from typing import Self

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from harvest.errors import HarvestError

_ADDRESS = "127.0.0.1"
# A host's ports share their cookies, so one saved page could otherwise make every request too large.
_MOST_IN_HEADERS = 1_000_000  # bytes


class PortError(HarvestError):
    pass


class Listener:
    def __init__(self, app: ASGIApp, port: int = 0, hosts: tuple[str, ...] = (_ADDRESS, "localhost")) -> None:
        """Port 0 stands for any that is free. It answers only under the names in `hosts`."""
        try:
            self._socket = socket.create_server((_ADDRESS, port))
        except OSError as error:
            reason = (error.strerror or "").partition(" (while")[0]
            raise PortError(f"cannot listen on port {port}: {reason}; try another --port") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{hosts[0]}:{self._socket.getsockname()[1]}/"
        self._app, self._hosts = app, hosts
        config = uvicorn.Config(
            self._answer,
            interface="asgi3",
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            proxy_headers=False,  # or a client could name any port as its own
            server_header=False,
            timeout_graceful_shutdown=0,
            log_config=None,
            log_level="error",
            h11_max_incomplete_event_size=_MOST_IN_HEADERS,
        )
        logging.getLogger("uvicorn.error").addFilter(_is_a_fault)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), name="harvest-server", daemon=True
        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        self._thread.join()
        self._socket.close()

    def stop(self) -> None:
        """It waits for no reader: a paused video keeps its reply open."""
        self._server.should_exit = self._server.force_exit = True

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A page elsewhere can point a name of its own at this machine, and could then read from it.
        is_own = Headers(scope=scope).get("host", "").partition(":")[0].lower() in self._hosts
        await (self._app if is_own else PlainTextResponse(f"Use {self.url}", 403))(scope, receive, send)


def _is_a_fault(record: logging.LogRecord) -> bool:
    """A reply that `stop` cuts off is none."""
    is_cut_off = record.exc_info and record.exc_info[0] is asyncio.CancelledError
    return not (is_cut_off or "graceful shutdown" in record.getMessage())
