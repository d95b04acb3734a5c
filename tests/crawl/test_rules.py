"""Site in, exact set of URLs out."""

import time

import pytest

from harvest.data.catalog import Catalog
from harvest.data.records import Outcome
from harvest.rules.filters import compile_pattern
from tests.support.server import Reply, Site, html, image, linking, moved
from tests.support.sites import paths, words


@pytest.fixture
def web(site, other_site):
    site.routes = {
        "/docs/": linking("a", "/blog", "/docs-old/", other_site.url + "one"),
        "/docs/a": linking("b"),
        "/docs/b": html("b"),
        "/blog": html("blog"),
        "/docs-old/": html("old"),
    }
    other_site.routes = {"/one": linking("two"), "/two": linking("three"), "/three": html("three")}


DOCS = {"/docs/", "/docs/a", "/docs/b"}
HOST = DOCS | {"/blog", "/docs-old/"}


@pytest.mark.parametrize(
    ("settings", "here", "there"),
    [
        ({}, DOCS, set()),
        ({"fetch_level": "site"}, HOST, set()),
        ({"fetch_level": 2}, HOST, {"/one"}),
        ({"fetch_level": 3, "depth": 9}, HOST, {"/one", "/two", "/three"}),
        ({"fetch_level": 3, "external_depth": 2}, HOST, {"/one", "/two"}),
        ({"depth": 0}, {"/docs/"}, set()),
        ({"depth": 1, "threads": 1}, {"/docs/", "/docs/a"}, set()),
        ({"filters": [{"exclude": "*/docs/*"}, {"include": "*/a"}]}, {"/docs/", "/docs/a"}, set()),
        ({"filters": [{"exclude": "re:/[b-z]$"}]}, {"/docs/", "/docs/a"}, set()),
        ({"filters": [{"include": "*"}]}, DOCS, set()),
    ],
)
def test_reach(mirror, site, other_site, web, settings, here, there):
    result = mirror(site.url + "docs/", **settings)
    assert (result.status, paths(result, site), paths(result, other_site)) == (0, here, there)
    assert sorted(site.asked()) == sorted(here)


def test_an_include_that_names_its_host_widens_the_level(mirror, site, other_site, web):
    result = mirror(site.url + "docs/", filters=[{"include": other_site.url + "*o*"}])
    assert paths(result, other_site) == {"/one", "/two"}


@pytest.mark.parametrize(
    ("pattern", "url", "matches"),
    [
        ("*.pdf", "https://a.org/x.pdf", True),
        ("*.pdf", "https://a.org/x.pdf.html", False),
        ("*?sort=*", "https://a.org/x?sort=up", True),
        ("*?sort=*", "https://a.org/resort=up", False),
        ("/private/*", "https://a.org/private/x", True),
        ("/private/*", "https://a.org/not/private/x", False),
        ("a.org/café/*", "https://a.org/caf%C3%A9/x", True),
        ("*a*a*a*a*a*a*a*a*b", "https://a.org/" + "a" * 9000, False),
    ],
)
def test_globs(pattern, url, matches):
    assert bool(compile_pattern(pattern).search(url)) == matches


def test_a_shorter_way_found_later_still_counts(mirror, site):
    def slow(request):
        time.sleep(0.4)
        return linking("target")

    site.routes = {
        "/": linking("slow", "a"),
        "/slow": slow,
        "/a": linking("b"),
        "/b": linking("target"),
        "/target": linking("leaf"),
        "/leaf": linking("beyond"),
    }
    assert paths(mirror(site.url, depth=3), site) == set(site.routes)
    assert site.asked("/target") == ["/target"] and not site.asked("/beyond")


def test_what_a_page_needs_comes_from_anywhere(mirror, site, other_site):
    there = other_site.url
    needs = f"<img src={there}i.png><link rel=stylesheet href={there}s.css><iframe src={there}frame></iframe>"
    site.routes = {
        "/docs/": linking("/paper.pdf", "/File:cat.jpg", there + "large.png", text=needs),
        "/paper.pdf": Reply(b"%PDF-", "application/pdf"),
        "/File:cat.jpg": linking("/wiki"),
    }
    other_site.routes = {
        "/s.css": Reply("p { background: url(b.png) }", "text/css"),
        "/frame": linking("away", text="<img src=f.png>"),
    } | {f"/{name}.png": image() for name in ("i", "b", "f", "large")}
    result = mirror(site.url + "docs/", depth=0)
    assert paths(result, site) == {"/docs/", "/paper.pdf"}
    assert paths(result, other_site) == set(other_site.routes)
    assert not other_site.asked("/away")


@pytest.mark.parametrize(("key", "left"), [("external_images", "/i.png"), ("external_stylesheets", "/s.css")])
def test_outside_images_and_styles_have_switches(mirror, site, other_site, key, left):
    site.routes = {
        "/": html(f'<img src="{other_site.url}i.png"><link rel=stylesheet href="{other_site.url}s.css">')
    }
    other_site.routes = {"/i.png": image(), "/s.css": Reply("p {}", "text/css")}
    result = mirror(site.url, **{key: False})
    assert paths(result, other_site) == set(other_site.routes) - {left}
    assert result.entry(other_site.url + left[1:]).verdict.rule == key


def test_a_document_on_an_unrelated_host_stays_online(mirror, site, other_site):
    site.routes = {"/": linking(other_site.url + "paper.pdf")}
    assert mirror(site.url).status == 0
    assert not other_site.seen


@pytest.mark.parametrize(
    ("start", "routes", "saved"),
    [
        ("docs", {"/docs": moved("/docs/")}, {"/docs/", "/docs/a"}),
        ("latest/", {"/latest/": moved("/docs/")}, {"/docs/", "/docs/a"}),
        (
            "latest/",
            {"/latest/": html("", '<meta http-equiv=refresh content="0;url=/docs/">')},
            {"/latest/", "/docs/", "/docs/a"},
        ),
    ],
)
def test_the_scope_is_where_the_start_lands(mirror, site, start, routes, saved):
    site.routes = routes | {"/docs/": linking("a", "/blog"), "/docs/a": html("a"), "/blog": html("blog")}
    assert paths(mirror(site.url + start), site) == saved


def test_a_login_page_sets_no_scope(mirror, site):
    site.routes = {"/docs/": moved("/login", 302), "/login": linking("/blog", text="<input type=password>")}
    result = mirror(site.url + "docs/")
    assert result.status == 1 and "login page" in result.output
    assert not site.asked("/blog")


def test_robots_rules(mirror, site):
    rules = "\ufeffUser-agent: *\nDisallow: /\n\nUser-agent: harvest\nDisallow: /in/\nAllow: /in/open\n"
    site.routes = {
        "/robots.txt": Reply(rules, "text/plain"),
        "/": linking("in/shut", "in/open", text="<img src=in/i.png>"),
        "/in/open": html(
            '<a href="/x">x</a><img src=/j.png>', '<meta name=robots content="noindex, nofollow">'
        ),
        "/in/shut": html("shut"),
        "/x": html("x"),
        "/in/i.png": image(),
        "/j.png": image(2),
    }
    result = mirror(site.url)
    assert set(site.asked()) == {"/", "/in/open", "/j.png"}
    assert (result.status, result.run.totals.blocked_assets) == (0, 1)
    assert paths(mirror(site.url, robots="pages"), site) == {"/", "/in/open", "/j.png", "/in/i.png"}
    assert paths(mirror(site.url, robots=False), site) == set(site.routes) - {"/robots.txt"}


@pytest.mark.parametrize("robots", [Reply("User-agent: *\nDisallow: /", "text/plain"), Reply(status=500)])
def test_robots_that_stop_the_start_page_name_the_key(mirror, site, robots):
    site.routes = {"/robots.txt": robots, "/": html("home")}
    result = mirror(site.url, retries=0)
    assert result.status == 1 and "robots: false" in result.output
    assert not site.asked()


def test_every_url_has_an_outcome_and_a_reason(mirror, site, web):
    site.routes["/docs/b"] = linking(
        "mailto:a@example.org", "dead", "x" * 20_000, text="<form action=f></form>"
    )
    with mirror(site.url + "docs/").data() as data:
        assert len(data.catalog) == 12
        assert all(entry.outcome != Outcome.WAITING and entry.verdict.reason for entry in data.catalog)


def test_the_server_counts_no_more_connections_than_the_semaphore_allows(mirror, site):
    def slow(request):
        time.sleep(0.02)
        return html(words(request.target))

    site.routes = {"/": linking(*(f"p{n}" for n in range(60)))}
    site.fallback = slow
    result = mirror(site.url, connections={"total": 3, "per_host": 16})
    assert (len(result.urls), site.peak) == (61, 3)


def test_the_semaphore_spans_hosts(mirror, site):
    with Site() as a, Site() as b, Site() as c:
        site.routes = {"/": html("".join(f'<img src="{h.url}{n}.png">' for h in (a, b, c) for n in range(8)))}
        spans = []

        def slow(request):
            time.sleep(0.02)
            spans.append((request.time, time.monotonic()))
            return image()

        a.fallback = b.fallback = c.fallback = slow
        assert len(mirror(site.url, connections={"total": 2}).urls) == 25
    assert max(sum(start <= moment < end for start, end in spans) for moment, _ in spans) == 2


@pytest.mark.parametrize(
    "routes",
    [
        {"/": html('<a href="a">a</a>', "<meta name=robots content=nofollow>")},
        {"/": linking("a"), "/robots.txt": Reply("User-agent: *\nAllow: /$\nDisallow: /", "text/plain")},
    ],
)
def test_a_crawl_that_robots_rules_end_at_the_start_page_fails(mirror, site, routes):
    site.routes = routes | {"/a": html("a")}
    result = mirror(site.url)
    assert (result.status, result.output.count("robots: false"), paths(result, site)) == (1, 1, {"/"})
    assert mirror.command("resume", robots=False).status == 0 and "/a" in site.asked()


def test_a_page_of_links_to_outside_documents_is_gone_through_once(mirror, site, other_site, monkeypatch):
    site.routes = {"/": linking(*(f"{other_site.url}{n}.pdf" for n in range(200)))}
    looked_up, many = [], Catalog.many
    monkeypatch.setattr(Catalog, "many", lambda catalog, ids: looked_up.extend(ids) or many(catalog, ids))
    assert mirror(site.url).run.totals.skipped == {"fetch_level": 200}
    assert len(looked_up) < 20 * 200
