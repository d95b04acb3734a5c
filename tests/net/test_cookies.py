"""Cookies by RFC 6265, and secrets that a site echoes in its headers."""

import pytest

from harvest.net.cookies import MOST_PER_DOMAIN, Cookies
from tests.net.conftest import assert_nowhere, get
from tests.support.server import Reply, linking, moved

TOKEN = "s3cr3tTOKEN0123456789"


def sent(set_cookies, to, by="http://www.site.co.uk/a/b"):
    cookies = Cookies()
    cookies.receive(by, set_cookies)
    return cookies.header(to)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "site.test"])
@pytest.mark.parametrize(
    "attribute",
    ["Domain=", "Domain", "Domain={}", "Max-Age=", "Max-Age=3600.0", "Expires", "Expires=soon", "Path",
     "Version=1", "Port=1", "Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "Max-Age=" + "9" * 5000],
    ids=lambda attribute: attribute[:20],
)  # fmt: skip
def test_an_odd_attribute_does_not_lose_the_cookie(host, attribute):
    assert sent([f"a=1; {attribute.format(host)}"], f"http://{host}/next", f"http://{host}/") == "a=1"


@pytest.mark.parametrize(
    ("attribute", "url", "goes"),
    [
        ("", "http://www.site.co.uk/a/c", True),
        ("", "http://www.site.co.uk/ab", False),
        ("", "http://sub.www.site.co.uk/a/", False),
        ("", "http://www.site.co.uk:81/a/", False),
        ("Domain=.Site.co.uk", "http://shop.site.co.uk/a", True),
        ("Domain=site.co.uk", "http://website.co.uk/a", False),
        ("Domain=co.uk", "http://other.co.uk/a", False),
        ("Domain=other.co.uk", "http://other.co.uk/a", False),
        ("Secure", "http://www.site.co.uk/a", False),
        ("Secure", "https://www.site.co.uk/a", True),
    ],
)
def test_a_cookie_goes_only_where_it_belongs(attribute, url, goes):
    assert bool(sent([f"a=1; {attribute}"], url)) == goes


@pytest.mark.parametrize("end", ["Max-Age=0", "Max-Age=-1", "expires=Thu, 01-Jan-1970 00:00:00 GMT"])
def test_cookies_are_replaced_removed_and_ordered(end):
    given = ["a=1; Path=/", 'b="x y"', "c=1", "a=2; Path=/", f"c=; {end}"]
    assert sent(given, "http://www.site.co.uk/a/") == 'b="x y"; a=2'


def test_a_site_cannot_pile_up_cookies():
    assert sent([f"c{n}=1" for n in range(500)], "http://www.site.co.uk/a").count("=") == MOST_PER_DOMAIN


@pytest.mark.parametrize("means", ["cookies", "headers", "password"])
def test_an_echoed_secret_reaches_no_record_or_export(mirror, site, tmp_path, means):
    echoes = {
        "X-Auth-Token": TOKEN,
        "X-Debug": f"user=ann; token={TOKEN}",
        "ETag": f'"{TOKEN}"',
        "Content-Type": f"text/html; session={TOKEN}",
    }
    site.routes = {
        "/": Reply(linking("on"), headers=echoes),
        "/on": moved(f"/page?key={TOKEN}#{TOKEN}", 302),
        f"/page?key={TOKEN}": Reply("arrived", headers=echoes),
    }
    (tmp_path / "c.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{TOKEN}\n")
    auth = {
        "cookies": {"cookies": tmp_path / "c.txt"},
        "headers": {"headers": {"Authorization": f"Bearer {TOKEN}"}},
        "password": {"user": "ann", "password": TOKEN},
    }
    result = mirror(site.url, "-v", auth=auth[means])
    assert (result.status, result.text(site.url + "on")) == (0, "arrived")
    assert mirror.command("export", "--output", mirror.folder / "all.warc").status == 0
    assert_nowhere(TOKEN, result)


def test_a_renewed_cookie_is_a_secret_too_but_plain_values_are_left(connect, site):
    connector = connect(site.url, auth={"headers": {"X-Key": "k", "Accept": "application/json"}})
    site.routes = {
        "/renew": Reply(type="application/json", headers={"Set-Cookie": f"sid={TOKEN}", "X-Next": TOKEN}),
        "/me": moved("/users/annabelle", **{"Set-Cookie": "user=annabelle"}),
    }
    renewed = get(connector, site.url + "renew")
    assert (renewed.header("x-next"), renewed.header("content-type")) == ("withheld", "application/json")
    assert get(connector, site.url + "me").location == site.url + "users/annabelle"
