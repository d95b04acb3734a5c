"""Proxies and certificates, against the real programs."""

import datetime
import ssl
from contextlib import contextmanager

import pytest

from harvest import registry
from harvest.errors import FetchError, PassingError, UnreachableError, UsageError
from harvest.events import CredentialsNeeded, Events
from harvest.net.proxies import Proxies
from tests.net.conftest import assert_nowhere, get
from tests.net.servers import http2_front, tls_relay
from tests.support.docs import example_file
from tests.support.programs import free_port, running
from tests.support.server import Site, linking

EXPIRED = {"not_before": datetime.datetime(2020, 1, 1), "not_after": datetime.datetime(2020, 2, 1)}


@contextmanager
def tinyproxy(folder):
    port = free_port()
    (folder / "proxy.conf").write_text(f"Port {port}\nListen 127.0.0.1\nBasicAuth ann hunter2\n")
    with running("tinyproxy", "-d", "-c", folder / "proxy.conf", port=port):
        yield f"127.0.0.1:{port}"


@pytest.fixture(params=["http", "socks5", "socks5h"])
def proxy(request, tmp_path):
    """Its URL, with `{}` in place of the user and password."""
    if request.param == "http":
        with tinyproxy(tmp_path) as address:
            yield f"http://{{}}{address}"
    else:
        port = free_port()
        with running("microsocks", "-i", "127.0.0.1", "-p", port, "-u", "ann", "-P", "hunter2", port=port):
            yield f"{request.param}://{{}}127.0.0.1:{port}"


def test_a_proxy_carries_http_and_https_and_keeps_its_password(connect, proxy, site, secure_site, authority):
    connector = connect(site.url, proxy=proxy.format("ann:hunter2@"), tls={"ca": authority.file})
    for server in (site, secure_site):
        server.routes["/a%7e?b"] = "page"
        assert [get(connector, server.url + "a%7e?b").body for _ in range(2)] == [b"page"] * 2
        assert server.seen[0].headers["Proxy-Authorization"] is None


def test_a_proxy_may_itself_be_reached_over_tls(connect, site, secure_site, authority, tmp_path):
    with tinyproxy(tmp_path) as address, tls_relay(int(address.split(":")[1]), authority) as port:
        connector = connect(
            site.url, proxy=f"https://ann:hunter2@127.0.0.1:{port}", tls={"ca": authority.file}
        )
        for server in (site, secure_site):
            server.routes["/"] = "page" * 50_000
            assert [get(connector, server.url).body for _ in range(2)] == [b"page" * 50_000] * 2


@pytest.mark.parametrize("given", ["", "ann:wrong@"])
def test_a_proxy_that_refuses_is_named(connect, proxy, site, secure_site, given):
    connector = connect(site.url, proxy=proxy.format(given))
    for server in (site, secure_site):
        with pytest.raises(FetchError, match=r"the proxy 127\.0\.0\.1:\d+ .*password"):
            get(connector, server.url)
        assert not server.seen


def test_a_listener_can_give_the_proxy_its_password(connect, proxy, site):
    connector = connect(site.url, proxy=proxy.format(""))
    registry.get(Events).listen(
        CredentialsNeeded, lambda asked: asked.proxy and asked.answer("ann", "hunter2")
    )
    assert get(connector, site.url).body == b"no such page"


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_a_dead_proxy_is_not_bypassed(connect, site, scheme):
    with pytest.raises(UnreachableError, match="the proxy"):
        get(connect(site.url, proxy=f"{scheme}://127.0.0.1:{free_port()}"), site.url)
    assert not site.seen


def test_the_proxy_recipe(mirror, site, tmp_path, monkeypatch):
    site.routes = {"/": linking("a"), "/a": "page"}
    monkeypatch.setenv("PROXY_PASSWORD", "hunter2")
    with tinyproxy(tmp_path) as address:
        swaps = {"https://example.org/": site.url, "proxy.example.org:3128": address}
        result = mirror(example_file(tmp_path / "c.yaml", "network.md", "A proxy", swaps))
        assert (result.status, result.text(site.url + "a")) == (0, "page")
        assert all("tinyproxy" in seen.headers["Via"] for seen in site.seen)
        assert_nowhere("hunter2", mirror(site.url, proxy=f"ann:hunter2@{address}"))


@pytest.mark.parametrize(
    ("no_proxy", "url", "direct"),
    [
        ("", "http://a.test/", False),
        ("", "https://a.test/", True),
        ("*", "http://a.test/", True),
        ("b.test, A.test", "http://www.a.test/", True),
        ("*.a.test", "http://www.a.test/", True),
        ("a.test", "http://aa.test/", False),
        ("a.test:81", "http://a.test/", False),
        ("a.test:81", "http://a.test:81/", True),
        ("10.0.0.0/8", "http://10.1.2.3/", True),
        ("::1", "http://[::1]/", True),
    ],
)
def test_the_usual_variables_choose_the_proxy(monkeypatch, no_proxy, url, direct):
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert (Proxies(None, Events()).for_url(url) is None) == direct
    assert Proxies("none", Events()).for_url(url) is None


@pytest.mark.parametrize("http2", [True, False])
def test_a_certificate_is_checked(connect, authority, secure_site, monkeypatch, http2):
    with pytest.raises(FetchError, match=r"certificate.*tls\.ca") as refusal:
        get(connect(secure_site.url, http2=http2), secure_site.url)
    assert not isinstance(refusal.value, PassingError)
    monkeypatch.setenv("SSL_CERT_FILE", authority.file)
    connector = connect(secure_site.url, http2=http2)
    assert [get(connector, secure_site.url).status for _ in range(2)] == [404, 404]
    with (
        Site(tls=authority.server_context("other.test")) as impostor,
        pytest.raises(FetchError, match="mismatch"),
    ):
        get(connector, impostor.url)


@pytest.mark.parametrize("http2", [True, False])
def test_the_client_certificate_recipe(mirror, site, authority, tmp_path, http2):
    site.routes["/"] = "page"
    authority.issue("client.pem", "ann@example.org")
    with http2_front(
        site, authority, f"ssl_verify_client on; ssl_client_certificate {authority.file};"
    ) as url:
        heading = "A private authority and a client certificate"
        config = example_file(tmp_path / "c.yaml", "network.md", heading, {"https://example.org/": url})
        assert mirror(config, http2=http2).text(url) == "page"


@pytest.mark.parametrize("http2", [True, False])
def test_other_hosts_are_not_shown_the_client_certificate(connect, authority, http2):
    context = authority.server_context()
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(authority.file)
    tls = {"ca": authority.file, "certificate": authority.issue("client.pem")}
    with Site(tls=context) as stranger:
        assert get(connect(stranger.url, tls=tls, http2=http2), stranger.url).status == 404
        with pytest.raises(FetchError):
            get(connect("https://127.0.0.2/", tls=tls, http2=http2), stranger.url)


@pytest.mark.parametrize("http2", [True, False])
def test_the_expired_certificate_recipe(mirror, site, authority, tmp_path, http2):
    site.routes["/"] = "page"
    with http2_front(site, authority, **EXPIRED) as url:
        refused = mirror(url, tls={"ca": authority.file, "unverified_hosts": ["other.test"]}, http2=http2)
        assert refused.status == 1 and "expired" in refused.output
        swaps = {"https://example.org/": url, "example.org": "127.0.0.1"}
        config = example_file(tmp_path / "c.yaml", "network.md", "An expired certificate", swaps)
        assert mirror(config, http2=http2).text(url) == "page"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"tls": {"ca": "missing.pem"}}, "tls.ca"),
        ({"tls": {"certificate": __file__}}, "tls.certificate"),
        ({"proxy": "gopher://ann:hunter2@host"}, "proxy should be"),
    ],
)
def test_a_bad_setting_is_named_before_any_request(connect, site, settings, named):
    with pytest.raises(UsageError, match=named) as refusal:
        connect(site.url, **settings)
    assert "hunter2" not in str(refusal.value)
