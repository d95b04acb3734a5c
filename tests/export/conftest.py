import gzip
from contextlib import closing

import pytest

from tests.support.mirror import Mirror
from tests.support.server import Reply, Site, Wire, html, image, moved

ZIPPED = html("<h1>Quinces</h1>" + "<p>A quince is hard until it is cooked.</p>" * 50).encode()
LARGE = bytes(range(256)) * 6000
SECRET = "s3cret-value"


def _chunked(body, *headers):
    head = b"\r\n".join([b"HTTP/1.1 200 OK", b"Transfer-Encoding: chunked", b"Connection: close", *headers])
    return Wire(b"%b\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (head, len(body), body))


def _routes(site, edition):
    links = "zipped old latin large.bin empty.txt /private list?b=2&amp;a=1 caf%C3%A9%20menu missing"
    start = (
        f'<h1>Orchard, {edition} edition</h1><img src="tree.png"><img src="lost.png"><a href="">here</a>'
        + "".join(f'<a href="{link}">more</a>' for link in links.split())
        + '<pre>&lt;a href="example.html"&gt;</pre><script src="app.js"></script>'
    )
    head = '<html lang="de"><title>Orchard</title><link rel="stylesheet" href="look.css">'
    cookies = {"Set-Cookie": f"id={SECRET}", "Authentication-Info": SECRET, "X-Note": "caf\xc3\xa9"}
    return {
        "/": Reply(f"<!doctype html>{head}{start}", headers=cookies),
        "/look.css": Reply("h1 { color: rgb(0, 128, 0) }", "text/css"),
        "/app.js": Reply("document.body.dataset.ran = 'yes'", "text/javascript"),
        "/tree.png": image(),
        "/zipped": _chunked(gzip.compress(ZIPPED), b"Content-Type: text/html", b"Content-Encoding: gzip"),
        "/old": moved("/zipped"),
        "/private": moved(f"http://me:{SECRET}@{site.authority}/zipped", 302),
        "/latin": Reply("<title>Crêpes</title>Pâtisserie".encode("cp1252"), "text/html; charset=cp1252"),
        "/large.bin": Reply(LARGE, "application/octet-stream"),
        "/empty.txt": Reply("", "text/plain"),
        "/list?b=2&a=1": html("Pears"),
        "/caf%C3%A9%20menu": html("Cider"),
    }


@pytest.fixture(scope="session")
def orchard(tmp_path_factory):
    """A project of two runs, whose site is no longer there. `url` is where it was."""
    with closing(Mirror(tmp_path_factory.mktemp("projects"), "orchard")) as mirror:
        with Site() as site:
            for edition in ("first", "second"):
                site.routes = _routes(site, edition)
                assert mirror(site.url).status == 0
        mirror.url = site.url
        yield mirror


@pytest.fixture
def export(tmp_path):
    """`export(mirror, "a.zip")` gives the path of what was written."""

    def export(mirror, name, *words):
        result = mirror.command("export", "--output", tmp_path / name, *words)
        assert result.status == 0, result.output
        return tmp_path / name

    return export


@pytest.fixture
def visit(chromium):
    """Opens a URL in a tab that can reach only that server."""
    with closing(chromium.new_context()) as context:

        def visit(url):
            server = "/".join(url.split("/")[:3]) + "/"
            context.route(lambda other: not other.startswith(server), lambda route: route.abort())
            tab = context.new_page()
            tab.goto(url)
            return tab

        yield visit
