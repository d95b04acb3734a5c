"""Keeps one TLS connection's failure from being taken for another's.

When OpenSSL 3.4 or later cannot write to a socket, Python leaves the error in the thread's queue. Until
that is emptied, each read on that thread that has to wait fails too, on any connection.
"""

import ssl
from functools import cache


def forget_errors() -> None:
    # Python has no call for this, but empties the queue whenever it makes a TLS object.
    _idle_context().wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_side=True)


@cache
def _idle_context() -> ssl.SSLContext:
    return ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)


class ForgetfulSocket(ssl.SSLSocket):
    """For the connections that a library makes and closes."""

    def close(self) -> None:
        super().close()
        forget_errors()
