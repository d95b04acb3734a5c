"""One FTP control connection, plain or in TLS (RFC 4217)."""

import ftplib
import io
import ssl
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from harvest.errors import FetchError, RefusedError
from harvest.net.wire import Wire

MOST_LISTING_BYTES = 100_000_000


class Control(ftplib.FTP):
    """In Latin-1 a character is a byte, so that names in any encoding go back as they came."""

    sock: Any
    home = ""
    round_trip = 0.0  # of the latest command

    def __init__(self, wire: Wire, host: str, dial: Callable[[Wire, int], Wire]) -> None:
        super().__init__(encoding="latin-1")
        self.sock = self.wire = wire
        self.host = host
        self._dial = dial
        self._context: ssl.SSLContext | None = None
        self._listen()

    def close(self) -> None:
        self.wire.hang_up()

    def sendcmd(self, cmd: str) -> str:
        began = monotonic()
        answer = super().sendcmd(cmd)
        self.round_trip = monotonic() - began
        return answer

    def secure(self, context: ssl.SSLContext) -> None:
        """After the server has agreed to AUTH TLS."""
        self.wire.secure(context, self.host)
        self._context = context
        self._listen()  # or lines that were slipped in before the handshake would count as the server's

    def sign_in(self, user: str, password: str) -> None:
        if "\r" in user + password or "\n" in user + password:
            raise FetchError("FTP cannot carry a user or password with a line break")
        self.login(user, password)

    def prepare(self) -> None:
        if self._context:
            self.voidcmd("PBSZ 0")
            self.voidcmd("PROT P")
        self.voidcmd("TYPE I")
        self.home = self.pwd().rstrip("/")

    def transfer(self, command: str, offset: int = 0) -> Wire:
        """Only the port is taken from the server: an address of its choosing could be anyone's."""
        try:
            port = int(self.sendcmd("EPSV").split("|")[3])
        except ftplib.error_perm, IndexError, ValueError:
            port = ftplib.parse227(self.sendcmd("PASV"))[1]
        data = self._dial(self.wire, port)
        try:
            if offset:
                self.sendcmd(f"REST {offset}")
            self.sendcmd(command)
            if self._context:  # servers take the session as proof that both connections are one client's
                data.secure(self._context, self.host, getattr(self.wire.sock, "session", None))
        except BaseException:
            data.hang_up()
            raise
        return data

    def finish(self, data: Wire) -> None:
        """Raises unless the server says that the transfer was whole."""
        if isinstance(data.sock, ssl.SSLSocket):
            with suppress(OSError):
                data.sock.unwrap()
        data.hang_up()
        self.voidresp()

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
        data, listing = self.transfer(command), bytearray()
        try:
            while piece := data.read(1 << 16):
                data.deadline.pause(len(piece))
                data.deadline.resume()
                listing += piece
                if len(listing) > MOST_LISTING_BYTES:
                    raise RefusedError(
                        "ceiling", f"the listing is longer than {MOST_LISTING_BYTES // 10**6} MB"
                    )
            self.finish(data)
        finally:
            data.hang_up()
        return bytes(listing).splitlines()

    def _listen(self) -> None:
        self.file = io.TextIOWrapper(self.wire.makefile("rb"), self.encoding)
