"""One thread that drives libcurl for all the others, so that their requests can share a connection."""

import selectors
import socket
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

import pycurl

from harvest.net.faults import MOST_HEADER_BYTES

_MOST_UNREAD = 1024 * 1024


class Transfer:
    """What arrives goes to `inbox`: the header lines, pieces of the body, then b"" or an error.

    `handle` belongs to the multiplexer's thread.
    """

    def __init__(self, handle: pycurl.Curl, changed: set[Transfer]) -> None:
        self.inbox: SimpleQueue[list[bytes] | bytes | pycurl.error] = SimpleQueue()
        self.handle = handle
        self.taken = 0  # bytes that the reader has had
        self.paused = False
        self.latency = 0.0
        self.connected = False
        self.multiplexed = False
        self._changed = changed
        self._lines: list[bytes] = []
        self._header_bytes = 0
        self._head_whole = self._head_given = False
        self._pieces: list[bytes] = []
        self._received = 0
        handle.setopt(pycurl.HEADERFUNCTION, self._on_header)
        handle.setopt(pycurl.WRITEFUNCTION, self._on_body)

    def deliver(self) -> None:
        """Hand over what has come. libcurl answers no question from within a callback, so this follows."""
        if self._head_whole and not self._head_given:
            self._head_given = True
            ask = self.handle.getinfo
            self.latency = ask(pycurl.STARTTRANSFER_TIME) - ask(pycurl.PRETRANSFER_TIME)
            self.connected = bool(ask(pycurl.NUM_CONNECTS))
            self.multiplexed = self._lines[0].startswith(b"HTTP/2")
            self.inbox.put(self._lines)
        if self._pieces:
            self.inbox.put(b"".join(self._pieces))
            self._pieces = []

    def _on_header(self, line: bytes) -> int | None:
        self._header_bytes += len(line)
        if self._header_bytes > MOST_HEADER_BYTES:
            return 0
        if self._head_whole:
            return None  # a trailer
        if line.strip():
            self._lines.append(line)
        elif self._lines[0].partition(b" ")[2].startswith(b"1"):
            self._lines = []
        else:
            self._head_whole = True
            self._changed.add(self)
        return None

    def _on_body(self, piece: bytes) -> int | None:
        if self._received - self.taken > _MOST_UNREAD:
            self.paused = True
            self._changed.add(self)
            return pycurl.WRITEFUNC_PAUSE
        if piece:
            self._received += len(piece)
            self._pieces.append(piece)
            self._changed.add(self)
        return None


class Multiplexer:
    def __init__(self, idle_cap: int) -> None:
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, idle_cap)
        self._active: dict[pycurl.Curl, Transfer] = {}
        self._pools: list[pycurl.CurlShare] = []
        self._changed: set[Transfer] = set()
        self._orders: deque[Callable[[], object]] = deque()
        self._bell, self._ear = socket.socketpair()
        # select() itself fails in a process with over 1,024 open files, as one with several projects has.
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._ear, selectors.EVENT_READ)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._asleep = False
        self._open = True
        self._thread = threading.Thread(target=self._drive, name="harvest-http2", daemon=True)
        self._thread.start()

    def start(self, handle: pycurl.Curl) -> Transfer:
        transfer = Transfer(handle, self._changed)
        self._order(lambda: self._add(transfer))
        return transfer

    def hold(self, pool: pycurl.CurlShare) -> None:
        """Keep a pool of connections to the end, so that no other thread is the one to close it."""
        self._pools.append(pool)

    def resume(self, transfer: Transfer) -> None:
        transfer.paused = False
        self._order_while_active(transfer, lambda: transfer.handle.pause(pycurl.PAUSE_CONT))

    def cancel(self, transfer: Transfer) -> None:
        self._order_while_active(transfer, lambda: self._finish(transfer.handle, b""))

    def close(self) -> None:
        self._open = False
        self._order(lambda: None)
        self._thread.join()

    def _order(self, order: Callable[[], object]) -> None:
        self._orders.append(order)
        if self._asleep:
            self._asleep = False
            with suppress(OSError):  # closed meanwhile
                self._bell.send(b".")

    def _order_while_active(self, transfer: Transfer, order: Callable[[], object]) -> None:
        self._order(lambda: order() if transfer.handle in self._active else None)

    def _drive(self) -> None:
        with self._bell, self._ear:
            while self._open:
                while self._orders:
                    with suppress(pycurl.error):  # the transfer reports it
                        self._orders.popleft()()
                self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
                while self._changed:
                    self._changed.pop().deliver()
                _, whole, failed = self._multi.info_read()
                for handle in whole:
                    self._finish(handle, b"")
                for handle, code, message in failed:
                    self._finish(handle, pycurl.error(code, message))
                for key, events in self._sleep():
                    if key.fileobj is self._ear:
                        self._ear.recv(1024)
                    else:
                        self._multi.socket_action(key.fd, events)
        for handle in list(self._active):
            self._finish(handle, pycurl.error(pycurl.E_ABORTED_BY_CALLBACK, "the run was stopped"))
        self._multi.close()
        for pool in self._pools:
            pool.close()
        self._selector.close()

    def _sleep(self) -> list[tuple[selectors.SelectorKey, int]]:
        milliseconds = self._multi.timeout()
        seconds = milliseconds / 1000 if 0 <= milliseconds < 1000 else 1
        self._asleep = True
        ready = self._selector.select(0 if self._orders else seconds)
        self._asleep = False
        return ready

    def _watch(self, events: int, descriptor: int, *_: object) -> None:
        """libcurl and `selectors` have the same bits for reading and writing."""
        with suppress(KeyError):
            self._selector.unregister(descriptor)
        if events not in (pycurl.POLL_NONE, pycurl.POLL_REMOVE):
            self._selector.register(descriptor, events)

    def _add(self, transfer: Transfer) -> None:
        self._active[transfer.handle] = transfer
        self._multi.add_handle(transfer.handle)

    def _finish(self, handle: pycurl.Curl, ending: bytes | pycurl.error) -> None:
        transfer = self._active.pop(handle)
        self._changed.discard(transfer)
        transfer.inbox.put(ending)
        self._multi.remove_handle(handle)
        handle.close()
