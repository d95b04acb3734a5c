"""One site under several origins: with and without `www.`, by http and by https."""

import socket

import pytest

from tests.support.server import Reply, html, linking, moved


@pytest.fixture
def at(site, monkeypatch):
    """The origin of `site` under any host name."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: resolve("127.0.0.1", *rest, **more))
    return lambda start: f"{start}:{site.server_port}"


def serve(site, pages, moves):
    """`moves` gives the origin to which a request is sent on, if any."""

    def route(request):
        origin = moves(request)
        return moved(origin + request.target) if origin else pages.get(request.target, Reply(status=404))

    site.fallback = route


def test_new_pages_are_found_after_the_site_takes_up_www(mirror, site, at):
    bare, www = at("http://site.test"), at("http://www.site.test")
    serve(site, {"/": html("first")}, lambda request: None)
    mirror(bare)
    pages = {"/": linking("/new"), "/new": html("new")}
    serve(site, pages, lambda request: None if "www" in request.headers["Host"] else www)
    site.seen.clear()
    assert f"{www}/new" in mirror(bare).urls and site.asked("/new") == ["/new"]


def test_a_site_that_sends_all_but_its_front_page_to_www_is_whole(mirror, site, at):
    bare, www = at("http://site.test"), at("http://www.site.test")
    pages = {"/": linking("/a"), "/a": linking("/b"), "/b": html("b")}
    serve(site, pages, lambda r: None if "www" in r.headers["Host"] or r.target == "/" else www)
    result = mirror(bare)
    assert result.urls == {f"{bare}/", f"{www}/a", f"{www}/b"}
    assert 'href="b.html"' in result.text(f"{www}/a")


def test_files_keep_their_names_when_the_site_moves_to_https(mirror, site, at, authority, monkeypatch):
    plain, secure = at("http://site.test"), at("https://site.test")
    serve(site, {"/": linking("/a"), "/a": html("old")}, lambda request: None)
    before = mirror(plain)
    names = [before.file(plain + target) for target in ("/", "/a")]
    tls = authority.server_context("site.test")

    def accept_either():
        connection, address = site.socket.accept()
        if connection.recv(1, socket.MSG_PEEK) != b"\x16":
            return connection, address
        return tls.wrap_socket(connection, server_side=True), address

    monkeypatch.setattr(site, "get_request", accept_either)
    monkeypatch.setenv("SSL_CERT_FILE", authority.file)
    serve(site, {"/": linking("/a"), "/a": html("new")}, lambda request: None if request.secure else secure)
    after = mirror(plain)
    assert [after.file(secure + target) for target in ("/", "/a")] == names
    assert "new" in names[1].read_text() and mirror.command("check").status == 0
