"""The FTP transport: passive, binary, and with folders as pages of links."""

import ftplib
import re
import ssl
import threading
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from urllib.parse import unquote

from harvest import urls
from harvest.errors import FetchError, OverloadError, PassingError
from harvest.net import faults, static
from harvest.net.decoding import PIECE
from harvest.net.ftp_control import Control
from harvest.net.idle import Idle
from harvest.net.messages import Reply, Request
from harvest.net.pace import Deadline
from harvest.net.routes import Routes
from harvest.net.tls import Trust
from harvest.net.wire import Wire

_FAULTS = (ftplib.Error, OSError, EOFError)
# For a first login only, when nothing but its wording tells a full server from a wrong password.
_FULL = re.compile(r"too many (?!.*(?:fail|attempt))|maximum number|limit", re.IGNORECASE)
_WANTS_TLS = re.compile(r"\b(?:TLS|SSL|encrypt)", re.IGNORECASE)


@dataclass
class _Server:
    """What is known of one server, for one user."""

    most: float = float("inf")  # connections that it grants at once
    open: int = 0
    has_let_in: bool = False
    has_tls: bool = False
    tls_fault: ssl.SSLError | None = None
    changed: threading.Condition = field(default_factory=threading.Condition)

    def count(self, change: int) -> None:
        with self.changed:
            self.open += change
            self.changed.notify()


class _Download(Reply):
    def __init__(self, control: Control, data: Wire, due: int | None) -> None:
        self._control = control
        self._data = data
        self._due = due or 0
        self._whole = False
        self.release: Callable[[bool], None] = lambda whole: None

    def read(self) -> bytes:
        if self._whole:
            return b""
        try:
            piece = self._data.read(PIECE)
            self._due -= len(piece)
            if not piece:
                self._control.finish(self._data)
                self._whole = True
        except _FAULTS as error:
            raise _explain(error, "the server") from error
        if not piece and self._due > 0:
            raise PassingError(faults.CUT_BODY)
        return piece

    def close(self) -> None:
        self._data.hang_up()
        self.release(self._whole)


class Ftp:
    def __init__(self, routes: Routes, trust: Trust, idle_cap: int) -> None:
        self._routes = routes
        self._trust = trust
        self._idle: Idle[tuple[Control, _Server]] = Idle(idle_cap, lambda kept: _hang_up(*kept))
        self._servers: dict[str, _Server] = {}

    def send(self, request: Request, deadline: Deadline) -> Reply:
        key = urls.origin(request.url) + request.headers.get("Authorization", "")
        server = self._servers.setdefault(key, _Server())
        try:
            while True:
                if kept := self._turn(key, server, deadline):
                    with suppress(ConnectionError, EOFError, ssl.SSLEOFError, ftplib.error_temp):
                        return self._exchange(kept, key, request, deadline)  # unless it has timed out
                elif reply := self._on_new_connection(key, server, request, deadline):
                    reply.first_on_connection = True
                    return reply
        except _FAULTS as error:
            raise _explain(error, urls.host(request.url)) from error

    def close(self) -> None:
        self._idle.close()

    def _turn(self, key: str, server: _Server, deadline: Deadline) -> Control | None:
        """An idle connection, or None with leave to open one. Waiting for harvest's own is no time-out."""
        while not (kept := self._idle.take(key)):
            deadline.restart()
            with server.changed:
                if server.open < server.most:
                    server.open += 1
                    return None
                server.changed.wait(deadline.patience())
        return kept[0]

    def _on_new_connection(
        self, key: str, server: _Server, request: Request, deadline: Deadline
    ) -> Reply | None:
        """None if the request is to be made again."""
        try:
            control = self._enter(server, request, deadline)
        except BaseException as error:
            server.count(-1)
            if isinstance(error, ftplib.error_perm | ftplib.error_temp):
                return self._turned_away(server, error)
            if error is server.tls_fault:
                return None
            raise
        server.has_let_in = True
        try:
            control.prepare()
        except BaseException:
            _hang_up(control, server)
            raise
        return self._exchange(control, key, request, deadline)

    def _enter(self, server: _Server, request: Request, deadline: Deadline) -> Control:
        url, authorization = request.url, request.headers.get("Authorization", "")
        user, _, password = b64decode(authorization.removeprefix("Basic ")).decode("latin-1").partition(":")
        control = Control(
            self._routes.dial(url, deadline), urls.host(url), partial(self._routes.dial_again, url)
        )
        try:
            control.getresp()
            if self._trust.settings.ftp != "never" and not server.tls_fault:
                self._secure(control, server, anonymous=not password)
            control.sign_in(user, password)
        except BaseException:
            control.close()
            raise
        return control

    def _secure(self, control: Control, server: _Server, anonymous: bool) -> None:
        required = server.has_tls or self._trust.settings.ftp == "always"
        try:
            control.sendcmd("AUTH TLS")
        except (ftplib.error_perm, ftplib.error_temp) as error:
            if str(error).startswith("421"):
                raise
            if required:
                raise FetchError(f"{control.host} does not offer TLS: FTP {str(error)[:100]}") from None
            return
        try:
            control.secure(self._trust.context(control.host))
        except ssl.SSLError as error:
            if anonymous and not required:  # with no secret at stake, plain FTP will do
                server.tls_fault = error
            raise
        server.has_tls = True

    def _turned_away(self, server: _Server, error: Exception) -> Reply | None:
        """530 and 421 may mean too many clients. They do, if the same login worked before."""
        with server.changed:
            if server.has_let_in and server.open:
                server.most = server.open
                return None
        text = str(error)
        if server.has_let_in or isinstance(error, ftplib.error_temp) or _FULL.search(text):
            raise OverloadError(f"FTP {text[:100]}")
        if _WANTS_TLS.search(text) and not server.has_tls:
            raise server.tls_fault or FetchError(f"FTP {text[:100]}; see tls.ftp")
        return Reply(401, [("WWW-Authenticate", "Basic")])

    def _exchange(self, control: Control, key: str, request: Request, deadline: Deadline) -> Reply:
        control.wire.deadline = deadline
        try:
            reply = _answer(control, request)
        except BaseException as error:
            if not (isinstance(error, ftplib.error_perm) and str(error).startswith(("55", "501"))):
                self._release(control, key, False)
                raise
            reply = Reply(404, [])
        reply.latency = control.round_trip
        if isinstance(reply, _Download):
            reply.release = partial(self._release, control, key)
        else:
            self._release(control, key, True)
        return reply

    def _release(self, control: Control, key: str, reusable: bool) -> None:
        server = self._servers[key]
        if reusable:
            self._idle.keep(key, (control, server))
            server.count(0)
        else:
            _hang_up(control, server)


def _hang_up(control: Control, server: _Server) -> None:
    control.close()
    server.count(-1)


def _answer(control: Control, request: Request) -> Reply:
    address = request.url.partition("?")[0]
    path = unquote(urls.path(address), "latin-1")
    if any(character in path for character in "\r\n\0"):
        return Reply(404, [])
    # A path starts in the user's own folder, unless it begins with %2F.
    path = path[1:] if path.startswith("//") else control.home + path
    if path.endswith("/"):
        control.cwd(path)
        return static.folder(address, control.names())
    digits = control.fact(f"SIZE {path}")
    size = int(digits) if digits.isdecimal() and len(digits) < 20 else None

    def open_at(offset: int) -> Reply:
        return _Download(control, control.transfer(f"RETR {path}", offset), size and size - offset)

    try:
        return static.file(request, size, _timestamp(control.fact(f"MDTM {path}")), open_at)
    except ftplib.error_perm as error:
        if "Range" in request.headers:
            return Reply(416, [])  # the server has no REST
        if not str(error).startswith("55"):
            raise
        control.cwd(path)
        return static.moved(address + "/")


def _timestamp(text: str) -> float | None:
    try:
        return datetime.strptime(text[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _explain(error: Exception, host: str) -> FetchError:
    if not isinstance(error, ftplib.Error):
        return faults.explain(error, host)
    kind = OverloadError if str(error).startswith("421") else PassingError
    return kind(f"FTP {str(error)[:100]}")
