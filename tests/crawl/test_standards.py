"""robots.txt, sitemaps, feeds, ranges and negotiation, as their standards have them."""

import io
import random
import time
from types import SimpleNamespace

import pytest

from harvest.data.bodies import LARGE
from harvest.fetch import robots
from harvest.parse import listings
from harvest.parse.robots import read_robots
from tests.support.server import Reply, Wire, html, image, linking, one_by_one

DATE = "Wed, 01 Jan 2020 00:00:00 GMT"


@pytest.mark.parametrize(
    ("text", "allowed", "delay"),
    [
        ("User-agent: *|Crawl-delay: 2|User-agent: other|Disallow: /a", False, 2),
        (
            "User-agent: other|Crawl-delay: 9|User-agent: *|Crawl-delay: 1|User-agent: third|Crawl-delay: 5",
            True,
            1,
        ),
        ("User-agent: *|Disallow:|User-agent: other|Disallow: /a", True, None),
        ("User-agent: harv|Disallow: /a", True, None),
        ("User-agent: harvester|Disallow: /a", True, None),
        ("User-agent: Harvest/1.0 # us|Disallow: /a", False, None),
        ("User-agent: *|Disallow: /|User-agent: harvest|Disallow:", True, None),
        (
            "User-agent: harvest|Allow: /b|User-agent: x|Allow: /a|User-agent: harvest|Disallow: /a",
            False,
            None,
        ),
        ("Disallow: /a|User-agent: *|Sitemap: /s|Disallow: /a*?", True, None),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_the_groups_of_robots_txt(text, allowed, delay, line_end):
    rules = read_robots(text.replace("|", line_end), "harvest")
    assert (rules.can_fetch("http://site.test/a", "harvest"), rules.crawl_delay("harvest")) == (
        allowed,
        delay,
    )


@pytest.mark.parametrize(
    ("later", "obeyed"), [(Reply("User-agent: *\nDisallow: /b"), "/b"), (Reply(status=500), "/c")]
)
def test_robots_txt_is_read_again_after_a_day(mirror, site, monkeypatch, later, obeyed):
    def a_day_passes(request):
        clock.time = lambda: time.time() + robots.MAX_AGE
        return linking("b", "c")

    monkeypatch.setattr(robots, "time", clock := SimpleNamespace(time=time.time))
    rules = one_by_one(Reply("User-agent: *\nDisallow: /c"), later)
    site.routes = {"/robots.txt": rules, "/": a_day_passes, "/b": "b", "/c": "c"}
    assert mirror(site.url, connections={"total": 1}).status == 0
    assert {"/b", "/c"} - set(site.asked()) == {obeyed}


def listed(xml):
    return [item.url for item in listings.read_listing(io.BytesIO(xml.encode()), "http://site.test/feeds/a")]


@pytest.mark.parametrize("piece", [7, 50, 1 << 16])
def test_a_stray_ampersand_in_a_sitemap_loses_nothing(monkeypatch, piece):
    monkeypatch.setattr(listings, "_PIECE", piece)
    written = ["/p?a&amp;n=0", "/p?a&n=1", "/p?a&#38;n=2", "<![CDATA[/p?a&n=3]]>", "/p?a&amp;n=4"]
    xml = "<urlset>" + "".join(f"<url><loc>{one}</loc></url>" for one in written) + "</urlset>"
    assert listed(xml) == [f"http://site.test/p?a&n={n}" for n in range(5)]


@pytest.mark.parametrize(
    ("xml", "paths"),
    [
        ('<feed xml:base="/blog/"><entry xml:base="2020/"><link href="a"/></entry></feed>', ["blog/2020/a"]),
        ('<feed><entry><link href="b"/></entry></feed>', ["feeds/b"]),
        ("<rss><item><guid>http://site.test/a</guid></item></rss>", ["a"]),
        ('<rss><item><guid isPermaLink="false">http://site.test/a</guid></item></rss>', []),
        ("<rss><item><guid>1234</guid></item></rss>", []),
        ("<rss><item><guid>http://site.test/?p=1</guid><link>/a</link></item></rss>", ["a"]),
    ],
)
def test_the_links_of_a_feed(xml, paths):
    assert listed(xml) == [f"http://site.test/{path}" for path in paths]


def test_a_range_need_not_repeat_the_date(mirror, site):
    def in_parts(request):
        at = int(request.headers["Range"][6:-1]) if request.headers["If-Range"] == DATE else 0
        span = f"Content-Range: bytes {at}-{len(content) - 1}/{len(content)}"
        head = f"206 Partial\r\n{span}" if at else f"200 OK\r\nLast-Modified: {DATE}"
        head = f"HTTP/1.1 {head}\r\nContent-Length: {len(content) - at}\r\n\r\n"
        return Wire(head.encode() + content[at : at + 2 * LARGE])

    content, site.routes["/a.zip"] = random.Random(1).randbytes(5 * LARGE), in_parts
    assert mirror(site.url + "a.zip").file(site.url + "a.zip").read_bytes() == content


def test_another_language_is_fetched_although_the_date_is_the_same(mirror, site):
    def negotiate(request):
        status = 304 if request.headers["If-Modified-Since"] == DATE else 200
        headers = {"Vary": "Accept-Encoding, Accept-Language", "Last-Modified": DATE}
        return Reply(request.headers.get("Accept-Language", "en"), "text/html", status, headers, False)

    site.routes["/"] = negotiate
    for language, status in [(None, 200), ("de", 200), ("de", 304), (None, 200), (None, 304)]:
        assert mirror(site.url, language=language).text(site.url) == (language or "en")
        assert [seen.status for seen in site.seen if seen.target == "/"][-1] == status


def test_each_kind_of_file_is_asked_for_as_a_browser_would(mirror, site):
    page = html("<img src=i><link rel=stylesheet href=s><script>fetch('/d.json')</script><a href=p>on</a>")
    site.routes = {"/": page, "/i": image()}
    mirror(site.url, render="never")
    first = {seen.target: seen.headers["Accept"].partition(",")[0] for seen in site.seen}
    assert [first[target] for target in ("/p", "/i", "/s", "/d.json")] == [
        "text/html",
        "image/*",
        "text/css",
        "*/*",
    ]
