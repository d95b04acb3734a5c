"""A TLS connection that breaks does not take the thread's other connections with it."""

import socket
import ssl
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harvest.batch import cluster
from harvest.net.pace import Deadline
from harvest.net.wire import Wire

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a write that fails at once")


def connected(client_context, server_context):
    near, far = socket.socketpair()
    with ThreadPoolExecutor(1) as pool:
        server = pool.submit(server_context.wrap_socket, far, server_side=True)
        client = client_context.wrap_socket(near, server_hostname="127.0.0.1")
    # Reading takes in the session tickets, which would empty the queue of errors later.
    server.result().send(b"!")
    assert client.recv(1) == b"!"
    return client, server.result()


def assert_only_the_broken_one_fails(client_context, server_context, close):
    broken, gone = connected(client_context, server_context)
    sound, peer = connected(client_context, server_context)
    with broken, sound, peer:
        gone.close()
        with pytest.raises(OSError):
            broken.send(b"?")
        close(broken)
        sound.settimeout(0)
        with pytest.raises(ssl.SSLWantReadError):
            sound.recv(1)


def test_on_a_wire(authority):
    assert_only_the_broken_one_fails(
        ssl.create_default_context(cafile=authority.file),
        authority.server_context(),
        lambda sock: Wire(sock, Deadline(1, threading.Event())).hang_up(),
    )


def test_in_a_local_cluster():
    security = cluster._Security.temporary()
    assert_only_the_broken_one_fails(
        security.get_connection_args("worker")["ssl_context"],
        security.get_listen_args("scheduler")["ssl_context"],
        lambda sock: sock.close(),
    )
