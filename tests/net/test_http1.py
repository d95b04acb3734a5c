"""What only HTTP/1.1 can get wrong: framing, malformed heads, and kept connections."""

import time

import pytest

from harvest.errors import OverloadError, PassingError, RefusedError, UnreachableError
from harvest.net.messages import Request
from tests.net.conftest import get
from tests.support.server import Reply, Site, Wire, moved

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.mark.parametrize(
    "wire",
    [
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK + b"Content-Type: a/b\r\n\r\nbody",
        OK + b"Bad Name: x\r\nno colon\r\nContent-Type: a/b\r\nContent-Length: 4\r\n\r\nbody and more",
        OK + b"X: y\r\n" * 500 + b"Content-Type:\ta/b \r\nContent-Length: 4, 4\r\n\r\nbody",
        b"HTTP/1.0 200\nContent-Type: a/b\nContent-Length: many\n\nbody",
        OK
        + b"Content-Type: a/b\r\nTransfer-Encoding: Chunked\r\n\r\n2;x\r\nbo\r\n2\r\ndy\r\n0\r\nT: 1\r\n\r\n",
    ],
    ids=["early hints", "malformed header", "many headers", "bare newlines", "chunks"],
)
def test_odd_replies_are_read_as_a_browser_reads_them(site, connect, wire):
    site.routes["/"] = Wire(wire)
    response = get(connect(site.url), site.url)
    assert (response.status, response.header("content-type"), response.body) == (200, "a/b", b"body")


@pytest.mark.parametrize(
    "wire",
    [
        b"",
        b"SSH-2.0\r\n",
        OK,
        OK + b"Content-Type: text/ht",
        OK + b"Content-Length: 9\r\n\r\nshort",
        CHUNKED + b"5\r\nwhole\r\n",
        CHUNKED + b"9\r\nshort",
    ],
)
def test_a_cut_reply_is_a_passing_fault_and_frees_its_slot(site, connect, wire):
    site.routes = {"/": Wire(wire), "/next": "fine"}
    connector = connect(site.url, connections={"total": 1})
    with pytest.raises(PassingError):
        get(connector, site.url)
    assert get(connector, site.url + "next").body == b"fine"


def test_endless_headers_are_refused(site, connect):
    site.routes["/"] = Wire(OK + b"X: y\r\n" * 100_000)
    with pytest.raises(RefusedError, match="headers"):
        get(connect(site.url), site.url)


def test_dripping_headers_time_out(site, connect):
    def drip():
        yield OK
        while True:
            time.sleep(0.02)
            yield b"X: y\r\n"

    site.routes["/"] = Wire(drip())
    with pytest.raises(OverloadError):
        get(connect(site.url, timeout=0.3), site.url)


def test_the_connection_survives_small_bodies_left_unread(site, connect):
    site.routes = {"/moved": moved("/"), "/large": Reply(b"x" * 1_000_000)}
    connector = connect(site.url)
    fresh = []
    for name in ("missing", "moved", "large", "missing"):
        with connector.open(Request(site.url + name)) as response:
            fresh.append(response.first_on_connection)
    assert fresh == [True, False, False, True]


def test_a_kept_connection_that_proves_closed_is_replaced_silently(site, connect):
    site.routes["/"] = Wire(OK + b"Content-Length: 2\r\n\r\nhi")
    connector = connect(site.url)
    assert [get(connector, site.url).body for _ in range(3)] == [b"hi"] * 3


def test_a_closed_port_is_unreachable(connect):
    with Site() as gone:
        pass
    with pytest.raises(UnreachableError, match="refused"):
        get(connect(gone.url), gone.url)
