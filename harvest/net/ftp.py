"""The FTP transport: passive, binary, and with folders as pages of links."""

import ftplib
import socket
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from time import monotonic
from urllib.parse import unquote

from harvest import urls
from harvest.errors import FetchError, OverloadError, PassingError, RefusedError
from harvest.net import faults, static
from harvest.net.decoding import PIECE
from harvest.net.idle import Idle
from harvest.net.messages import Reply, Request
from harvest.net.pace import Deadline
from harvest.net.routes import Routes
from harvest.net.wire import Wire

MOST_LISTING_BYTES = 100_000_000

_FAULTS = (ftplib.Error, OSError, EOFError)


class _Control(ftplib.FTP):
    """In Latin-1 a character is a byte, so that names in any encoding go back as they came."""

    home = ""
    round_trip = 0.0  # of the latest command

    def __init__(self, sock: socket.socket, dial: Callable[[int], socket.socket]) -> None:
        super().__init__(encoding="latin-1")
        self.af, self.sock = sock.family, sock
        self.file = sock.makefile("r", encoding=self.encoding)
        self._dial = dial

    def sendcmd(self, cmd: str) -> str:
        began = monotonic()
        answer = super().sendcmd(cmd)
        self.round_trip = monotonic() - began
        return answer

    def transfer(self, command: str, offset: int = 0) -> socket.socket:
        """Only the port is taken from the server: an address of its choosing could be anyone's."""
        try:
            port = int(self.sendcmd("EPSV").split("|")[3])
        except (ftplib.error_perm, IndexError, ValueError):
            port = ftplib.parse227(self.sendcmd("PASV"))[1]
        data = self._dial(port)
        try:
            if offset:
                self.sendcmd(f"REST {offset}")
            self.sendcmd(command)
        except BaseException:
            data.close()
            raise
        return data

    def fact(self, command: str) -> str:
        """Empty if the server does not know the command, or the file."""
        try:
            return self.sendcmd(command)[4:].strip()
        except ftplib.error_perm:
            return ""

    def names(self) -> list[bytes]:
        """Those in the current folder."""
        try:
            lines = [line.partition(b" ") for line in self._lines("MLSD")]
        except ftplib.error_perm:
            try:
                found = [line.rpartition(b"/")[2] for line in self._lines("NLST")]
            except (ftplib.error_perm, ftplib.error_temp) as error:
                if str(error)[:3] not in ("450", "550"):  # how old servers say that a folder is empty
                    raise
                found = []
        else:
            kinds = [(facts.lower(), name) for facts, _, name in lines]
            found = [
                name + b"/" * (b"type=dir;" in facts)
                for facts, name in kinds
                if b"type=cdir" not in facts and b"type=pdir" not in facts
            ]
        return [name for name in found if name.strip(b"/") not in (b"", b".", b"..")]

    def _lines(self, command: str) -> list[bytes]:
        with self.transfer(command) as data, data.makefile("rb") as stream:
            listing = stream.read(MOST_LISTING_BYTES)
        if len(listing) == MOST_LISTING_BYTES:
            raise RefusedError("ceiling", f"the listing is longer than {MOST_LISTING_BYTES // 10**6} MB")
        self.voidresp()
        return listing.splitlines()


class _Download(Reply):
    def __init__(self, control: _Control, data: socket.socket, deadline: Deadline, due: int | None) -> None:
        self._control = control
        self._wire = Wire(data)
        self._wire.deadline = deadline
        self._stream = self._wire.makefile("rb")
        self._due = due or 0
        self._whole = False
        self.keep: Callable[[], None] = control.close

    def read(self) -> bytes:
        try:
            piece = self._stream.read1(PIECE)
            self._due -= len(piece)
            if not piece and not self._whole:
                self._wire.hang_up()
                self._wire.deadline.call(self._control.voidresp)
                self._whole = True
        except _FAULTS as error:
            raise _explain(error, "the server") from error
        if not piece and self._due > 0:
            raise PassingError(faults.CUT_BODY)
        return piece

    def close(self) -> None:
        self._wire.hang_up()
        if self._whole:
            self.keep()
        elif self._control.sock:
            self._control.sock.close()  # closing its file as well would wait for a thread left reading it


class Ftp:
    def __init__(self, routes: Routes, idle_cap: int) -> None:
        self._routes = routes
        self._idle: Idle[_Control] = Idle(idle_cap, _Control.close)

    def send(self, request: Request, deadline: Deadline) -> Reply:
        try:
            return deadline.call(lambda: self._send(request, deadline))
        except _FAULTS as error:
            raise _explain(error, urls.host(request.url)) from error

    def close(self) -> None:
        self._idle.close()

    def _send(self, request: Request, deadline: Deadline) -> Reply:
        key = urls.origin(request.url) + request.headers.get("Authorization", "")
        if kept := self._idle.take(key):
            with suppress(ConnectionError, EOFError, ftplib.error_temp):  # it has timed out meanwhile
                return self._exchange(kept, key, request, deadline)
        control = _Control(self._routes.dial(request.url), lambda port: self._routes.dial(request.url, port))
        try:
            _sign_in(control, request.headers.get("Authorization", ""))
        except BaseException as error:
            control.close()
            if isinstance(error, ftplib.error_perm):
                return Reply(401, [("WWW-Authenticate", "Basic")])
            raise
        reply = self._exchange(control, key, request, deadline)
        reply.first_on_connection = True
        return reply

    def _exchange(self, control: _Control, key: str, request: Request, deadline: Deadline) -> Reply:
        try:
            reply = _answer(control, request, deadline)
        except ftplib.error_perm:
            reply = Reply(404, [])
        except BaseException:
            control.close()
            raise
        reply.latency = control.round_trip
        if isinstance(reply, _Download):
            reply.keep = lambda: self._idle.keep(key, control)
        else:
            self._idle.keep(key, control)
        return reply


def _sign_in(control: _Control, authorization: str) -> None:
    control.getresp()
    user, _, password = b64decode(authorization.removeprefix("Basic ")).decode("latin-1").partition(":")
    if "\r" in user + password or "\n" in user + password:
        raise FetchError("FTP cannot carry a user or password with a line break")
    control.login(user, password)
    control.voidcmd("TYPE I")
    control.home = control.pwd().rstrip("/")


def _answer(control: _Control, request: Request, deadline: Deadline) -> Reply:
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
        return _Download(control, control.transfer(f"RETR {path}", offset), deadline, size and size - offset)

    try:
        return static.file(request, size, _timestamp(control.fact(f"MDTM {path}")), open_at)
    except ftplib.error_perm:
        if "Range" in request.headers:
            return Reply(416, [])  # the server has no REST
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
