"""Connects to whichever of a host's addresses answers first, by RFC 8305."""

import os
import selectors
import socket
from itertools import chain, zip_longest
from time import monotonic

from harvest.net.pace import Deadline

HEAD_START = 0.25  # seconds that an attempt has before the next one joins it


def dial(addresses: list[str], port: int, deadline: Deadline) -> tuple[socket.socket, str]:
    """The socket, which does not block, and the address that it leads to."""
    waiting = _families_in_turn(addresses)
    failure, next_due = OSError(), 0.0
    with selectors.DefaultSelector() as selector:
        attempts = selector.get_map()
        try:
            while waiting or attempts:
                patience = deadline.patience()
                try:
                    if waiting and (not attempts or monotonic() >= next_due):
                        address = waiting.pop(0)
                        selector.register(begin(address, port), selectors.EVENT_WRITE, address)
                        next_due = monotonic() + HEAD_START
                    for key, _ in selector.select(patience):
                        return _connected(selector.unregister(key.fileobj).fileobj), key.data
                except OSError as error:
                    failure, next_due = error, 0
        finally:
            for key in attempts.values():
                assert isinstance(key.fileobj, socket.socket)
                key.fileobj.close()
    raise failure


def begin(address: str, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.setblocking(False)
        sock.connect((address, port))
    except BlockingIOError:
        pass
    except OSError:
        sock.close()
        raise
    return sock


def _connected(sock: object) -> socket.socket:
    assert isinstance(sock, socket.socket)
    if code := sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
        sock.close()
        raise OSError(code, os.strerror(code))
    return sock


def _families_in_turn(addresses: list[str]) -> list[str]:
    """A dead IPv6 route then costs one head start, however many addresses lie behind it."""
    first = [one for one in addresses if (":" in one) == (":" in addresses[0])]
    others = [one for one in addresses if one not in first]
    return list(filter(None, chain.from_iterable(zip_longest(first, others))))
