"""Each recipe in docs/choosing.md, run against a small site."""

import itertools
import socket

import pytest

from harvest.config.words import compile_words
from tests.support.docs import example
from tests.support.server import Reply, Site, Wire, html, image, linking, moved

PDF = Reply(b"%PDF-1.4 manual", "application/pdf")


@pytest.fixture
def recipe(site, mirror, tmp_path):
    def run(heading, replace=None, **settings):
        (tmp_path / "site.yaml").write_text(
            f"url: {site.url}docs/\n{example('choosing.md', heading, replace)}"
        )
        return mirror(tmp_path / "site.yaml", **settings)

    return run


def serve(site, *targets):
    """A start page that links to `targets`, each of which is a page."""
    site.routes = {f"/docs/{target}": html(target) for target in targets} | {"/docs/": linking(*targets)}


def saved(result, site):
    return {url.removeprefix(site.url + "docs/") for url in result.urls} - {""}


def rule(result, url):
    verdict = result.entry(url).verdict
    assert verdict.reason and verdict.remedy and not verdict.accepted
    return verdict.rule


def test_depth_limits_links_but_not_what_pages_need(site, recipe):
    site.routes = {
        "/docs/": linking("/about"),
        "/about": linking("/far", text='<img src="/logo.png">'),
        "/logo.png": image(),
    }
    result = recipe("Fetch levels and depth")
    assert saved(result, site) == {site.url + "about", site.url + "logo.png"}
    assert rule(result, site.url + "far") == "depth"


def test_the_last_filter_wins(site, recipe):
    serve(site, "new", "old/page", "old/manual.pdf")
    site.routes["/docs/old/manual.pdf"] = PDF
    assert saved(recipe("Filters"), site) == {"new", "old/manual.pdf"}


def test_robots_may_bind_pages_alone(site, recipe):
    site.routes = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /docs/shut", "text/plain"),
        "/docs/": linking("shut.html", text='<img src="shut.png">'),
        "/docs/shut.png": image(),
    }
    result = recipe("robots.txt")
    assert saved(result, site) == {"shut.png"}
    assert rule(result, site.url + "docs/shut.html") == "robots"


def test_hosts_are_included_excluded_and_aliased(site, other_site, recipe):
    with Site() as video, Site() as old:
        serve(site, "moved")
        site.routes["/docs/"] = linking(
            other_site.url, old.url + "docs/moved", text=f'<img src="{video.url}a.png">'
        )
        other_site.routes = {"/": linking("/deep/er"), "/deep/er": html("deeper")}
        names = {"manual.example.net": other_site, "video.example.com": video, "old.example.com": old}
        result = recipe(
            "Hosts", {name: s.authority for name, s in names.items()} | {"example.org": site.authority}
        )
    assert saved(result, site) == {"moved", other_site.url, other_site.url + "deep/er"}
    assert not video.seen and not old.seen
    assert rule(result, video.url + "a.png") == "hosts"
    assert 'href="moved.html"' in result.text(site.url + "docs/")


def test_an_alias_applies_to_pages_that_were_saved_before_it(site, other_site, mirror):
    serve(site, "moved")
    site.routes["/docs/"] = linking(other_site.url + "docs/moved")
    mirror(site.url + "docs/")
    result = mirror.command("resume", hosts={"aliases": {other_site.url: site.url}})
    assert saved(result, site) == {"moved"}


def test_subdomains_are_taken_on_request(site, mirror, monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *rest, **more: resolve("127.0.0.1", *rest, **more)
    )
    home, blog, alike = (f"http://{name}.test:{site.server_port}/" for name in ("www.a", "blog.a", "nota"))
    site.routes = {"/docs/": linking(blog, alike, "/out"), "/": linking("/post"), "/post": html("post")}
    result = mirror(home + "docs/", hosts={"subdomains": True})
    assert result.urls == {home + "docs/", blog, blog + "post"}


def test_types_are_told_by_name_or_by_reply(site, recipe):
    serve(site, "list", "film.mp4", "File:a.gif.html")
    site.routes |= {
        "/docs/list": linking("a.pdf", "get?id=1", "get?id=2", text='<img src="a.png"><img src="a.gif">'),
        "/docs/a.pdf": PDF,
        "/docs/a.png": image(),
        "/docs/get?id=1": Reply(PDF.body + b"!", "application/octet-stream"),
        "/docs/get?id=2": Reply(b"PK", "application/zip"),
    }
    result = recipe("Types")
    assert saved(result, site) == {"a.pdf", "a.png", "get?id=1"}
    assert not {"/docs/film.mp4", "/docs/a.gif"} & set(site.asked())
    assert {rule(result, f"{site.url}docs/{name}") for name in ("list", "a.gif", "get?id=2")} == {"types"}
    assert result.status == 0


def test_sizes_hold_with_or_without_a_stated_length(site, recipe):
    serve(site, "small.png", "large.png", "large.zip", "endless", "a.pdf")
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/zip\r\n\r\n"
    site.routes |= {
        "/docs/small.png": image(),
        "/docs/large.png": Reply(image().body + bytes(2_500_000), "image/png"),
        "/docs/large.zip": Reply(bytes(2_000_001), "application/zip"),
        "/docs/endless": Wire(itertools.chain([head], itertools.repeat(bytes(65536)))),
        "/docs/a.pdf": PDF,
    }
    result = recipe("Sizes")
    assert saved(result, site) == {"large.png", "a.pdf"}
    assert {rule(result, f"{site.url}docs/{name}") for name in ("small.png", "large.zip", "endless")} == {
        "sizes"
    }


def test_keywords_choose_links_and_spare_what_pages_need(site, recipe):
    serve(site, "Apples", "sour-cherry", "sour%20cherry", "pears", "apple?draft=1")
    site.routes |= {"/docs/Apples": html('<img src="tree.png">'), "/docs/tree.png": image()}
    result = recipe("Keywords")
    assert saved(result, site) == {"Apples", "sour-cherry", "sour%20cherry", "tree.png"}
    assert (
        rule(result, site.url + "docs/pears") == rule(result, site.url + "docs/apple?draft=1") == "keywords"
    )


def test_a_page_with_other_words_is_read_for_its_links_only(site, recipe, mirror):
    serve(site, "hub", "cider", "hidden", "pineapple")
    site.routes |= {
        "/docs/hub": linking("one", "two", text='<img src="hub.png">'),
        "/docs/one": html("<p>APPLES</p>"),
        "/docs/two": html("a <b>sour</b>\n cherry"),
        "/docs/cider": html("apple cider"),
        "/docs/hidden": html("<script>apple</script>"),
        "/docs/hub.png": image(),
    }
    result = recipe("Words")
    assert saved(result, site) == {"one", "two"}
    assert rule(result, site.url + "docs/hub") == rule(result, site.url + "docs/hub.png") == "words"
    assert f'href="{site.url}docs/hub"' in result.text(site.url + "docs/")
    assert {"hub", "hub.png"} < saved(mirror.command("resume", words="null"), site)


def test_a_trap_ends_although_its_pages_are_not_kept(site, mirror):
    site.fallback = lambda request: linking(f"?day={int(request.target.partition('=')[2] or 0) + 1}")
    assert mirror(site.url, words="apple", trap_budget=5).status == 0
    assert len(site.asked()) < 12


@pytest.mark.parametrize(
    "setting, cause",
    [
        ("words=apple and", "a word at the end"),
        ("words=(apple or pear", "a ) for each ("),
        ('words=a "sour cherry', "in quotes"),
        ("hosts.exclude=a*b.org", "expected a host"),
        ("hosts.aliases={a.org/x: b.org}", "without a path"),
        ("sizes=[{min: 2MB, max: 1MB}]", "larger than max"),
    ],
)
def test_a_mistake_is_named_before_any_request(site, mirror, setting, cause):
    result = mirror(site.url, "--set", setting)
    assert (result.status, site.seen) == (2, [])
    assert cause in result.stderr


def test_ignored_parameters_fold_links_into_one(site, recipe):
    serve(site, "list?page=2", "list?utm_source=x")
    site.routes["/docs/"] = linking("list?page=2&sort=up", "list?ref_src=a&page=2", "list?utm_source=x")
    recipe("Parameters")
    assert sorted(site.asked("/docs/list")) == ["/docs/list?page=2", "/docs/list?utm_source=x"]


def test_a_server_may_insist_on_an_ignored_parameter(site, mirror):
    site.routes = {"/": linking("list"), "/list": moved("list?sort=up"), "/list?sort=up": html("sorted")}
    assert "sorted" in mirror(site.url, ignore_params=["sort"]).text(site.url + "list")


def test_further_attributes_are_followed_and_rewritten(site, mirror):
    serve(site, "next")
    site.routes["/docs/"] = html('<div data-next="/docs/next"></div>')
    result = mirror(site.url + "docs/", link_attributes=["data-next"])
    assert 'data-next="next.html"' in result.text(site.url + "docs/")


def test_redirects_can_be_left_and_requests_spaced(site, recipe):
    serve(site, "old", "plain")
    site.routes |= {"/docs/old": moved("new"), "/docs/new": html("new")}
    result = recipe("Redirects and delay")
    assert saved(result, site) == {"plain"}
    assert rule(result, site.url + "docs/new") == "follow_redirects"
    assert all(after.time - before.time > 0.19 for before, after in itertools.pairwise(site.seen))


def test_order_and_priorities(site, other_site, recipe, mirror):
    site.routes = {
        "/docs/": linking("a", "b", "x.pdf", text=f'<img src="{other_site.url}o.png"><img src="i.png">'),
        "/docs/a": linking("a1"),
    }
    recipe("Order", {"example.org": site.authority}, threads=1)
    assert site.asked() == [f"/docs/{name}" for name in ("", "x.pdf", "i.png", "a", "a1", "b")]
    assert other_site.seen[0].time > site.seen[-1].time
    site.seen.clear()
    mirror.name = "plain"
    mirror(site.url + "docs/", threads=1)
    assert site.asked() == [f"/docs/{name}" for name in ("", "i.png", "a", "b", "x.pdf", "a1")]


def test_the_cap_on_links_is_reported_and_can_be_raised(site, recipe, mirror):
    serve(site, "a", "b", "c")
    result = recipe("Caps", {"200": 2})
    assert saved(result, site) == {"a", "b"}
    assert rule(result, site.url + "docs/c") in result.output
    site.seen.clear()
    mirror.command("resume", limits={"links_per_page": 3})
    assert site.asked() == ["/docs/c"]


def test_what_a_full_queue_left_is_taken_by_a_resume(site, recipe, mirror):
    names = [f"p{number}" for number in range(20)]
    serve(site, *names)
    result = recipe("Caps", {"10000": 5})
    assert result.status == 3 and "limits.queue" in result.output
    assert len(saved(result, site)) <= 5
    assert rule(result, site.url + "docs/p19") == "limits.queue"
    result = mirror.command("resume")
    assert (result.status, saved(result, site)) == (0, set(names))
    assert len(site.asked()) == 21
    assert mirror.command("refresh").status == 0


def test_an_excluded_extension_needs_no_request(site, mirror):
    serve(site, "setup.EXE", "source.tar.xz", "about")
    mirror(site.url + "docs/", types={"exclude": ["*.exe", ".tar.xz"]})
    assert site.asked("/docs/") == ["/docs/", "/docs/about"]


@pytest.mark.parametrize(
    "expression, passes",
    [
        ("pear or apple and cider", True),
        ("not pear or STRASSE", True),
        ("pear cider", False),
        ("pea", False),
        ("“a pear” c++", True),
        ("東京 and tower", True),
    ],
)
def test_the_language_of_the_word_filter(expression, passes):
    assert compile_words(expression)("A pear, C++, Straße. 夜の東京tower") == passes
