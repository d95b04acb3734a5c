"""What real web servers expect of a client, beyond the plain case."""

import hashlib
import os
import select
import socket
import socketserver
import sys
import threading
import urllib.request
from contextlib import ExitStack, contextmanager, suppress

import pytest

from harvest.errors import OverloadError
from harvest.events import Events
from harvest.net import addresses, dialling
from harvest.net.messages import Request
from harvest.net.proxies import Proxies
from harvest.parse.media import effective_type
from tests.net.conftest import get
from tests.net.servers import apache, http2_front
from tests.support.server import Reply, Wire, html, linking, moved

ANN = {"user": "ann", "password": "hunter2"}


def write_pages(folder, count):
    folder.mkdir()
    (folder / "index.html").write_text(linking(*(f"{n}.html" for n in range(count))))
    for n in range(count):
        (folder / f"{n}.html").write_text(html(os.urandom(200).hex()))


def test_a_page_is_asked_for_as_html(mirror, site):
    site.routes["/"] = lambda request: (
        "page" if request.headers["Accept"].startswith("text/html") else Reply("{}", "application/json")
    )
    assert mirror(site.url).text(site.url) == "page"


def test_apache_with_compression_sends_nothing_again(mirror, tmp_path):
    write_pages(tmp_path / "root", 5)
    with apache(tmp_path, "SetOutputFilter DEFLATE", "deflate") as url:
        first = mirror(url)
        with first.data() as data:
            assert "-gzip" in str(data.versions(data.catalog.find(url))[-1].headers)
        (tmp_path / "root/0.html").write_text(html("changed"))
        assert "changed" in mirror(url).text(url + "0.html")
    assert (tmp_path / "access.log").read_text().split().count("304") == 5


def test_apache_with_digest_gives_every_page(mirror, tmp_path):
    write_pages(tmp_path / "root", 60)
    (tmp_path / "users").write_text(f"ann:r:{hashlib.md5(b'ann:r:hunter2').hexdigest()}\n")
    guard = f"""<Location />
        AuthType Digest
        AuthName r
        AuthUserFile {tmp_path}/users
        Require valid-user
        </Location>"""
    with apache(tmp_path, guard, "auth_digest", "authn_core", "authn_file", "authz_user") as url:
        result = mirror(url, auth=ANN)
    assert (result.status, len(result.urls)) == (0, 61)


@pytest.mark.parametrize("once", [False, True], ids=["rising counts", "one-time nonces"])
def test_a_strict_digest_server_gives_every_page(mirror, site, once):
    def answer(request):
        sent = request.headers.get("Authorization", "").removeprefix("Digest ")
        fields = urllib.request.parse_keqv_list(urllib.request.parse_http_list(sent))
        nonce, count = fields.get("nonce"), int(fields.get("nc", "0"), 16)
        threading.Event().wait(os.urandom(1)[0] / 20_000)  # so that requests overtake each other
        if counts.get(nonce, count) < count:
            counts[nonce] = 10**9 if once else count
            pages = {"/": linking(*range(100))} | {f"/{n}": html(os.urandom(40).hex()) for n in range(100)}
            return pages.get(request.target, Reply(status=404))
        counts[fresh := os.urandom(8).hex()] = 0
        return Reply(
            status=401, headers={"WWW-Authenticate": f'Digest realm="r", nonce="{fresh}", qop="auth"'}
        )

    counts, site.fallback = {}, answer
    result = mirror(site.url, auth=ANN)
    assert (result.status, len(result.urls)) == (0, 101)


@pytest.mark.parametrize(
    ("fields", "chosen"),
    [
        (["application/octet-stream", "text/html"], "text/html"),
        (["text/plain, text/html;charset=gbk"], "text/html;charset=gbk"),
        (["text/html; charset=gbk", "text/html"], "text/html; charset=gbk"),
        (["text/plain; charset=gbk", "text/html"], "text/html"),
        (["text/html", "*/*", "nonsense", ""], "text/html"),
        (['video/mp4; codecs="a, b/c"'], 'video/mp4; codecs="a, b/c"'),
    ],
)
def test_the_last_valid_content_type_counts(fields, chosen):
    assert effective_type(fields) == chosen


def test_a_page_with_two_content_types_is_followed(mirror, site):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/octet-stream\r\nContent-Type: text/html\r\n\r\n"
    site.routes = {"/": Wire(head + linking("deep").encode()), "/deep": "deep"}
    assert site.url + "deep" in mirror(site.url).urls


@pytest.mark.parametrize("status", [307, 308])
def test_a_login_is_sent_on_within_its_site_only(mirror, site, other_site, status):
    form = '<form method=post action="/login"><input name=u><input type=password name=p></form>'
    welcome = moved("/", 303, **{"Set-Cookie": "s=1; Path=/"})
    site.routes = {
        "/": lambda request: "private" if request.headers["Cookie"] else moved("/login/", 302),
        "/login": moved(other_site.url, status),
        "/login/": lambda request: welcome if b"hunter2" in request.body else form,
    }
    auth = ANN | {"form": {"url": site.url + "login/"}}
    assert "another site" in mirror(site.url, auth=auth).output and not other_site.seen
    site.routes["/login"] = moved("/login/", status)
    assert mirror(site.url, auth=auth).text(site.url) == "private"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux drops connections to a full backlog")
def test_a_dead_ipv6_route_is_passed_over_and_not_tried_again(connect, site, monkeypatch):
    dead = [f"fd00::{n}" for n in range(2, 10)]
    monkeypatch.setattr(addresses, "look_up", lambda host: [*dead, "127.0.0.1"])
    site.routes["/"] = Reply("page", headers={"Connection": "close"})
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
    ):

        def begin(address, port):
            tried.append(address)
            return really_begin(*(full.getsockname() if address in dead else (address, port)))

        tried, really_begin = [], dialling.begin
        monkeypatch.setattr(dialling, "begin", begin)
        connector = connect(url := f"http://cdn.test:{site.server_port}/")
        assert [get(connector, url).body for _ in range(2)] == [b"page"] * 2
    assert tried == ["fd00::2", "127.0.0.1", "127.0.0.1"]


def test_a_connection_needs_no_other_thread(connect, secure_site, authority, monkeypatch):
    secure_site.routes["/"] = Reply("page", headers={"Connection": "close"})
    connector = connect(secure_site.url, tls={"ca": authority.file}, http2=False)
    get(connector, secure_site.url)
    monkeypatch.setattr("harvest.net.pace._helpers", None)
    assert get(connector, secure_site.url).first_on_connection


@contextmanager
def relay_that_goes_deaf(port):
    """Gives its port, and its connections. One that is taken off that list passes nothing on."""

    def relay(client, *others):
        hearing.append(client)
        with socket.create_connection(("127.0.0.1", port)) as inner, suppress(OSError):
            while piece := (ready := select.select([client, inner], [], [])[0][0]).recv(65536):
                if client in hearing:
                    (inner if ready is client else client).sendall(piece)

    hearing = []
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_address[1], hearing
        server.shutdown()


@pytest.mark.parametrize("http2", [True, False])
def test_dead_connections_cost_one_time_out(connect, site, authority, http2):
    with ExitStack() as stack:
        front = stack.enter_context(http2_front(site, authority))
        port, hearing = stack.enter_context(relay_that_goes_deaf(int(front.split(":")[2][:-1])))
        url = f"https://127.0.0.1:{port}/"
        connector = connect(url, tls={"ca": authority.file}, http2=http2, timeout=1)
        for _ in range(2):
            with connector.open(Request(url)):
                get(connector, url)
            hearing.clear()
            with pytest.raises(OverloadError):
                get(connector, url)
            assert [bool(get(connector, url).streams) for _ in range(3)] == [http2] * 3
            assert len(hearing) == 1


def test_the_exceptions_of_the_system_proxy_count(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(urllib.request, "getproxies", lambda: {"http": "http://proxy.test:3128"})
    monkeypatch.setattr(urllib.request, "proxy_bypass", lambda host: host == "intranet.test")
    proxies = Proxies(None, Events())
    assert proxies.for_url("http://site.test/") and not proxies.for_url("http://intranet.test/")
