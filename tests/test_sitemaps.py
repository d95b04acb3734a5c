"""Sitemaps and feeds as further starts, and the quick refresh that trusts their dates."""

import gzip
import shlex
import time

import pytest

from harvest.discover import sitemaps
from harvest.parse import listings
from tests.support.docs import example, example_file
from tests.support.server import Reply, html, image, linking, moved

SCHEMA = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'


def sitemap(dates, outer="urlset", inner="url"):
    dates = dates if isinstance(dates, dict) else dict.fromkeys(dates, "")
    items = (f"<{inner}><loc> {url} </loc><lastmod>{date}</lastmod></{inner}>" for url, date in dates.items())
    return Reply(f'\n<?xml version="1.0"?><{outer} {SCHEMA}>{"".join(items)}</{outer}>', "text/xml")


def index(urls):
    return sitemap(urls, "sitemapindex", "sitemap")


def rss(url, date="Sat, 04 Jan 2020 10:00:00 GMT"):
    item = f"<item><link>{url}</link><pubDate>{date}</pubDate></item>"
    return Reply(f"<rss><channel>{item}</channel></rss>", "application/rss+xml")


def robots(*sitemaps):
    return Reply("".join(f"Sitemap: {url}\n" for url in sitemaps), "text/plain")


@pytest.fixture
def docs(site):
    """The URL of a folder in which every address is a page."""
    site.fallback = lambda request: (
        html(request.target) if request.target.startswith("/docs/") else Reply(status=404)
    )
    return site.url + "docs/"


def test_those_in_robots_are_used_within_scope(site, other_site, docs, mirror):
    packed = gzip.compress(
        sitemap([docs + "a?x=1&amp;y=2", site.url + "outside", other_site.url]).body.encode()
    )
    site.routes = {
        "/robots.txt": robots(site.url + "index.xml", other_site.url + "sitemap.xml"),
        "/index.xml": index([site.url + name for name in ("one.xml.gz", "moved", "index.xml", "gone.xml")]),
        "/one.xml.gz": Reply(packed, "application/gzip"),
        "/moved": moved("/two.txt"),
        "/two.txt": Reply(f"\ufeff{docs}b\r\n{docs}c\r\n", "text/plain"),
        "/docs/b": linking("d"),
    }
    result = mirror(docs)
    assert result.status == 0
    assert sorted(site.asked("/docs/")) == [f"/docs/{name}" for name in ("", "a?x=1&y=2", "b", "c", "d")]
    assert not site.asked("/outside") and not other_site.seen
    assert "two.txt" in mirror.command("why", docs + "d").stdout


@pytest.mark.parametrize("settings", [{"depth": 3}, {"find_sitemaps": False}])
def test_they_are_not_looked_for_where_that_would_surprise(site, docs, mirror, settings):
    site.routes = {"/robots.txt": robots(site.url + "sitemap.xml")}
    mirror(docs, **settings)
    assert not site.asked("/sitemap")


def test_no_address_is_guessed(site, docs, mirror):
    mirror(docs)
    assert not site.asked("/sitemap")


def test_those_in_the_config_give_starts(site, docs, mirror, tmp_path):
    entry = '<entry><link rel="edit" href="/docs/edit"/><link href="/docs/news"/></entry>'
    site.routes = {
        "/sitemap.xml": sitemap([docs + "a"]),
        "/news.atom": Reply(f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>', "text/html"),
        "/docs/a": linking("further"),
    }
    replace = {"https://example.org/": site.url}
    config = example_file(tmp_path / "site.yaml", "choosing.md", "Sitemaps and feeds", replace)
    for _ in range(2):
        site.seen.clear()
        mirror(config, depth=0)
        assert sorted(site.asked("/docs/")) == ["/docs/", "/docs/a", "/docs/news"]


def test_a_start_url_may_be_a_sitemap(site, docs, mirror):
    site.routes["/sitemap.xml"] = sitemap([docs + "a"])
    assert docs + "a" in mirror(site.url + "sitemap.xml").urls


def test_a_twin_in_a_sitemap_is_read_as_the_site(site, docs, mirror):
    site.routes["/sitemap.xml"] = sitemap([docs.replace("http:", "https:") + "a"])
    assert docs + "a" in mirror(docs, sitemaps=[site.url + "sitemap.xml"]).urls


def test_too_many_or_too_large_ones_are_cut_and_reported(site, docs, mirror, monkeypatch):
    monkeypatch.setattr(sitemaps, "MOST_UNASKED", 2)
    monkeypatch.setattr(listings, "MAX_SIZE", 100_000)
    site.routes = {
        "/robots.txt": robots(site.url + "index.xml"),
        "/index.xml": index([site.url + "1.xml", site.url + "2.xml"]),
        "/1.xml": sitemap([docs + "early", *(f"{site.url}{n}" for n in range(5000)), docs + "late"]),
    }
    result = mirror(docs)
    assert sorted(site.asked("/docs/")) == ["/docs/", "/docs/early"]
    assert result.entry(site.url + "2.xml").verdict.remedy == f"sitemaps: [{site.url}index.xml]"
    assert "Could not read all" in result.output and "2.xml" in result.output


def test_a_sitemap_cannot_read_a_local_file(site, docs, mirror, tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    entity = f'<!DOCTYPE urlset [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    site.routes["/s.xml"] = Reply(f"{entity}<urlset><url><loc>{docs}a&x;</loc></url></urlset>", "text/xml")
    mirror(docs, sitemaps=[site.url + "s.xml"])
    assert sorted(site.asked("/docs/")) == ["/docs/", "/docs/a"]


def test_a_quick_refresh_asks_only_for_what_changed(site, docs, mirror):
    dates = {f"{docs}p{n}": "2020-01-01" for n in range(200)}
    site.routes = {"/robots.txt": robots(site.url + "sitemap.xml"), "/sitemap.xml": lambda _: sitemap(dates)}
    for n in range(200):
        site.routes[f"/docs/p{n}"] = linking(
            f"p{n // 2}", f"/docs/../docs/dead{n}.pdf", text=f'<img src="{n}.png">'
        )
        site.routes |= {f"/docs/{n}.png": image(n + 1), f"/docs/dead{n}.pdf": Reply(status=404)}
    mirror(docs)
    site.seen.clear()
    # The new date is older than the first run, as where a page is published days after it was written.
    dates |= {docs + "p7": "2020-02-01", docs + "new": ""}
    site.routes |= {"/docs/p7": html('edited<img src="7.png">'), "/docs/7.png": image(colour="red")}
    words = shlex.split(example("choosing.md", "A quick refresh", {"example": mirror.folder.as_posix()}))
    result = mirror.cli(*words[1:])
    assert set(site.asked()) - {"/favicon.ico"} == {
        "/docs/",
        "/sitemap.xml",
        "/docs/p7",
        "/docs/7.png",
        "/docs/new",
    }
    assert result.status == 0 and "edited" in result.text(docs + "p7")
    assert result.file(docs + "7.png").read_bytes() == image(colour="red").body
    assert result.run.statistics.images.unchanged == 199
    site.seen.clear()
    mirror.cli(*words[1:])
    assert sorted(site.asked("/docs/")) == ["/docs/", "/docs/new"]


def test_a_quick_refresh_goes_by_a_pages_feed(site, docs, mirror):
    site.routes["/docs/"] = html("", '<link rel="alternate" type="application/rss+xml" href="feed">')
    site.routes["/docs/feed"] = rss(docs + "post")
    assert docs + "post" in mirror(docs).urls
    mirror.command("refresh", "--quick")
    assert len(site.asked("/docs/post")) == 1
    site.routes["/docs/feed"] = rss(docs + "post", "Sun, 05 Jan 2020 10:00:00 GMT")
    mirror.command("refresh", "--quick")
    assert len(site.asked("/docs/post")) == 2


def test_a_page_saved_on_the_day_of_its_date_is_asked_for_once_more(site, docs, mirror, monkeypatch):
    now = time.time
    site.routes["/s.xml"] = sitemap({docs + "a": time.strftime("%Y-%m-%d", time.gmtime(now() + 60))})
    mirror(docs, sitemaps=[site.url + "s.xml"])
    monkeypatch.setattr(time, "time", lambda: now() + 2 * 86400)
    for _ in range(2):
        mirror.command("refresh", "--quick")
        assert len(site.asked("/docs/a")) == 2


def test_without_dates_a_quick_refresh_is_a_full_one(site, docs, mirror):
    site.routes = {"/docs/": html('<img src="a.png">'), "/docs/a.png": image()}
    mirror(docs)
    assert "asks for everything" in mirror.command("refresh", "--quick").output
    assert len(site.asked("/docs/a.png")) == 2
