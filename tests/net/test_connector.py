"""What the connector promises, on both of its web transports."""

import gzip
import random
import threading
import time
import zlib
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from email.utils import formatdate
from types import SimpleNamespace

import brotli
import pytest

from harvest.errors import FetchError, OverloadError, PassingError, RefusedError
from harvest.net import decoding
from harvest.net.messages import Request, retry_after
from tests.net.conftest import get
from tests.net.servers import Authority, http2_front
from tests.support.server import Reply, Site, Wire, moved

TEXT = random.Random(1).randbytes(3000).hex().encode() * 200
PACKED = {
    "gzip": gzip.compress(TEXT),
    "x-gzip": gzip.compress(TEXT[:99]) + gzip.compress(TEXT[99:]),
    "deflate": zlib.compress(TEXT),
    "Deflate": zlib.compress(TEXT, wbits=-15),
    "br": brotli.compress(TEXT, quality=1),
    "zstd": zstd.compress(TEXT[:99]) + zstd.compress(TEXT[99:]),
    "gzip, br": brotli.compress(gzip.compress(TEXT), quality=1),
}


@pytest.fixture(scope="module", params=["HTTP/1.1", "HTTP/2"])
def server(request, tmp_path_factory):
    with Site() as site:
        if request.param == "HTTP/1.1":
            yield site, site.url, {}
        else:
            authority = Authority(tmp_path_factory.mktemp("nginx"))
            with http2_front(site, authority) as url:
                yield site, url, {"tls": {"ca": authority.file}}


@pytest.fixture
def web(server, connect):
    site, url, tls = server
    site.routes, site.seen, site.peak = {}, [], 0
    return SimpleNamespace(site=site, url=url, connect=lambda **settings: connect(url, **tls, **settings))


def trickle(length, pieces, pause):
    def wire():
        yield f"HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n".encode()
        for piece in pieces:
            yield piece
            time.sleep(pause)

    return Wire(wire())


def test_it_uses_the_best_protocol_and_keeps_its_connection(web):
    connector = web.connect()
    first, second = get(connector, web.url), get(connector, web.url)
    assert (first.status, first.body) == (404, b"no such page")
    assert (first.first_on_connection, second.first_on_connection) == (True, False)
    assert bool(second.streams) == web.url.startswith("https:")
    assert not get(web.connect(http2=False), web.url).streams


def test_latency_is_the_wait_for_the_headers(web):
    web.site.routes["/"] = lambda request: time.sleep(0.1) or "late"
    assert 0.05 < get(web.connect(), web.url).latency < 30


@pytest.mark.parametrize("target", ["/a%7eb%2f", "/a[1]?q[]={c}|^", "/x?a=100%&b=%20", "/a//b", "/a?"])
def test_the_target_is_sent_as_it_is(web, target):
    get(web.connect(), web.url + target[1:])
    assert web.site.asked() == [target]


@pytest.mark.parametrize("coding", PACKED)
def test_a_compressed_body_is_whole_or_a_fault(web, coding):
    headers = {"Content-Encoding": coding}
    web.site.routes = {
        "/whole": Reply(PACKED[coding], headers=headers),
        "/half": Reply(PACKED[coding][: len(PACKED[coding]) // 2], headers=headers),
        "/nearly": Reply(PACKED[coding][:-1], headers=headers),
        "/empty": Reply(b"", headers=headers),
    }
    connector = web.connect()
    response = get(connector, web.url + "whole")
    assert response.encoded and response.body == TEXT
    assert get(connector, web.url + "empty").body == b""
    for name in ("half", "nearly"):
        with pytest.raises(PassingError, match="cut short"):
            get(connector, web.url + name)


@pytest.mark.parametrize("coding", PACKED)
def test_decoding_does_not_depend_on_where_the_pieces_end(coding):
    packed = PACKED[coding]
    pieces = [packed[at : at + 1] for at in range(300)] + [packed[300:]]
    decoded = list(decoding.decode(filter(None, pieces), decoding.known_codings(coding)))
    assert b"".join(decoded) == TEXT
    assert max(map(len, decoded)) <= 2 * decoding.PIECE


def test_a_bomb_is_refused(web, monkeypatch):
    monkeypatch.setattr(decoding, "CEILING", 1_000_000)
    large = random.Random(2).randbytes(800_000).hex().encode()
    for name, body in (("/bomb", bytes(5_000_000)), ("/large", large)):
        web.site.routes[name] = Reply(gzip.compress(body, 1), headers={"Content-Encoding": "gzip"})
    connector = web.connect()
    with pytest.raises(RefusedError, match="decompresses"):
        get(connector, web.url + "bomb")
    assert get(connector, web.url + "large").body == large


def test_an_archive_and_a_mislabelled_body_stay_as_they_are(web):
    web.site.routes = {
        "/a.tar.gz": Reply(PACKED["gzip"], "application/x-tar", headers={"Content-Encoding": "gzip"}),
        "/b": Reply("plain", headers={"Content-Encoding": "UTF-8"}),
    }
    connector = web.connect()
    assert get(connector, web.url + "a.tar.gz").body == PACKED["gzip"]
    assert get(connector, web.url + "b").body == b"plain"


def test_a_cut_body_is_a_passing_fault(web):
    web.site.routes["/"] = trickle(100, [b"short"], 0.05)
    with pytest.raises(PassingError):
        get(web.connect(), web.url)


@pytest.mark.parametrize("pause", [0.05, 5], ids=["drip", "stall"])
def test_the_deadline_ends_a_reply_that_hardly_moves(web, pause):
    web.site.routes["/"] = trickle(1000, [b"x"] * 1000, pause)
    with pytest.raises(OverloadError, match="timed out"):
        get(web.connect(timeout=0.3), web.url)


def test_the_deadline_spares_a_long_healthy_download(web):
    web.site.routes["/"] = trickle(30_000, [b"x" * 1000] * 30, 0.05)
    assert len(get(web.connect(timeout=1), web.url).body) == 30_000


def test_the_rate_holds_across_threads_and_trips_no_deadline(web):
    web.site.routes["/"] = Reply(bytes(50_000))
    connector, began = web.connect(limits={"rate": 125_000}, timeout=1), time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        assert [len(r.body) for r in pool.map(get, [connector] * 4, [web.url] * 4)] == [50_000] * 4
    assert time.monotonic() - began >= 1.4


def test_a_slow_reader_gets_all_of_a_large_body(web):
    body = random.Random(3).randbytes(6_000_000)
    web.site.routes["/"] = Reply(body)
    with web.connect().open(Request(web.url)) as response:
        time.sleep(0.2)
        pieces = list(response.chunks())
    assert b"".join(pieces) == body
    assert max(map(len, pieces)) < 2_000_000


def test_the_semaphore_bounds_what_the_server_sees(web):
    together = threading.Barrier(3, timeout=20)
    web.site.routes["/"] = lambda request: (together.wait(), time.sleep(0.02), "page")[-1]
    connector = web.connect(connections={"total": 3})
    with ThreadPoolExecutor(12) as pool:
        assert {r.body for r in pool.map(get, [connector] * 12, [web.url] * 12)} == {b"page"}
    assert web.site.peak == 3


def test_abort_ends_what_is_in_flight(web):
    connector, over = web.connect(), threading.Event()
    web.site.routes["/"] = lambda request: (connector.abort(), over.wait(60), "late")[-1]
    with pytest.raises(PassingError, match="stopped"):
        get(connector, web.url)
    over.set()


def test_a_redirect_is_reported_and_its_cookie_kept_but_not_shown(web, other_site):
    web.site.routes["/"] = moved("/café#top".encode().decode("latin-1"), 302, **{"Set-Cookie": "a=1"})
    connector = web.connect()
    response = get(connector, web.url)
    assert (response.location, response.location_fragment) == (web.url + "caf%C3%A9", "top")
    assert "a=1" not in str(response.headers)
    get(connector, response.location)
    get(connector, other_site.url)
    assert (web.site.seen[-1].headers["Cookie"], other_site.seen[-1].headers["Cookie"]) == ("a=1", None)


def test_another_origin_learns_no_more_than_a_browser_tells(web, other_site):
    connector, page = web.connect(contact="ann@example.org", language="de"), web.url + "a?secret"
    get(connector, web.url, referer=page)
    get(connector, other_site.url, referer=page)
    sent = web.site.seen[0].headers
    assert (sent["Referer"], sent["Accept-Language"]) == (page, "de")
    assert sent["User-Agent"].startswith("harvest/") and "ann@example.org" in sent["User-Agent"]
    assert other_site.seen[0].headers["Referer"] == (None if page.startswith("https:") else web.url)


def test_fetch_follows_a_few_redirects_and_reads_up_to_its_limit(web):
    web.site.routes = {"/": moved("/b"), "/b": "0123456789", "/loop": moved("/loop")}
    connector = web.connect()
    url, _, body = connector.fetch(Request(web.url), 4)
    assert (url, body) == (web.url + "b", b"0123")
    with pytest.raises(FetchError, match="redirects"):
        connector.fetch(Request(web.url + "loop"), 4)


def test_retry_after_in_each_form(site, connect):
    connector = connect(site.url)
    for text, seconds in (("7", 7), ("1.5", 1.5), ("soon", 0), (formatdate(time.time() + 600), 600)):
        site.routes["/"] = Reply(status=429, headers={"Retry-After": text})
        assert retry_after(get(connector, site.url)) == pytest.approx(seconds, rel=0.05)


def test_it_works_in_a_process_with_many_open_files(web):
    resource = pytest.importorskip("resource")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    web.site.routes["/"] = "here"
    with ExitStack() as files:
        for _ in range(1100):
            files.enter_context(open(__file__, "rb"))
        assert get(web.connect(timeout=5), web.url).body == b"here"
