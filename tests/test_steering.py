"""Narrowing and widening a mirror, as a user tries it."""

import re
import threading

import pytest

from tests.support.server import Reply, html, image, linking
from tests.support.sites import paths


@pytest.fixture
def manual(site):
    def page(picture, *targets):
        return linking(*targets, text=f"<link rel=stylesheet href=/s.css><img src=/{picture}.png>")

    site.routes = {
        "/docs/": page("logo", "all", "c", "big.zip", "/blog/one"),
        "/docs/all": page("all", "lang_a"),
        "/docs/lang_a": page("a", "lang_b", "c"),
        "/docs/lang_b": page("a"),
        "/docs/c": page("c"),
        "/docs/big.zip": Reply(bytes(3_000_000), "application/zip"),
        "/blog/one": linking("two", "/shop/"),
        "/blog/two": html("two"),
        "/shop/": html("shop"),
        "/s.css": Reply("p { background: url(back.png) }", "text/css"),
    }
    site.routes |= {f"/{name}.png": image(len(name)) for name in ("logo", "all", "a", "c", "back")}
    return site


LANGUAGE = {"/docs/", "/docs/lang_a", "/docs/lang_b", "/s.css", "/back.png", "/logo.png", "/a.png"}


def test_only_takes_its_pages_with_what_they_need_by_way_of_others(mirror, manual):
    result = mirror(manual.url + "docs/", only=["*/lang*"])
    assert (result.status, paths(result, manual), result.run.messages) == (0, LANGUAGE, [])


@pytest.mark.parametrize(
    ("filters", "said"),
    [
        ([{"include": "*/lang*"}], "changed nothing"),
        ([{"exclude": "*"}, {"include": "*/all"}], "that saved pages need"),
        ([{"exclude": "*/nowhere/*"}], "matched no URL"),
        ([{"exclude": "*/lang*"}, {"include": "*/lang_a"}], ""),
    ],
)
def test_a_filter_that_does_nothing_or_too_much_is_named(mirror, manual, filters, said):
    messages = mirror(manual.url + "docs/", filters=filters).run.messages
    assert [said in message for message in messages] == [True] * bool(said)


@pytest.mark.parametrize("setting", ["only: ['*/lang*']", "filters: [{exclude: 're:/(all|c|big.zip)$'}]"])
def test_prune_drops_what_the_config_now_excludes_after_asking(mirror, manual, setting):
    whole = mirror(manual.url + "docs/").files
    assert "Nothing to delete" in mirror.command("prune", "--excluded").output
    with (mirror.folder / "project.yaml").open("a") as config:
        config.write(setting)
    asked = mirror.command("prune", "--excluded")
    assert (asked.status, asked.files) == (2, whole) and "big.zip" in asked.output
    result = mirror.command("prune", "--excluded", "--yes")
    assert paths(result, manual) == LANGUAGE and len(result.files) == len(LANGUAGE)
    assert mirror.command("check").status == 0


def test_prune_keeps_a_page_within_the_depth_that_was_first_found_by_a_longer_way(mirror, site):
    found = threading.Event()
    site.routes = {"/": linking("slow", "a"), "/a": linking("b"), "/b": linking("c"), "/c": linking("x")}
    site.routes["/slow"] = lambda request: found.wait(10) and linking("x")
    site.routes["/x"] = lambda request: found.set() or html("<img src=x.png><a href=y>far</a>")
    site.routes |= {"/x.png": image(), "/y": html("three away")}
    mirror(site.url)
    with (mirror.folder / "project.yaml").open("a") as config:
        config.write("depth: 2")
    assert paths(mirror.command("prune", "--excluded", "--yes"), site) == set(site.routes) - {"/c", "/y"}


def test_a_dry_run_shows_a_tree_and_what_would_be_added_and_downloads_no_file(mirror, manual):
    output = mirror(manual.url + "docs/", "--dry-run").stdout
    assert re.search(r"\n    docs/ +6 files +3.0 MB\n", output) and "application/zip" in output
    assert re.search(r"(\S+ k?B) downloaded", output)
    mirror(manual.url + "docs/")
    output = mirror(manual.url + "docs/", "--dry-run", fetch_level="site").stdout
    assert re.search(r"blog/ +2 files .* 2 new", output) and re.search(r"docs/ +6 files .* 0 new", output)


def test_a_second_folder_of_the_site_joins_a_project(mirror, manual):
    mirror(manual.url + "docs/")
    result = mirror(manual.url + "blog/one")
    assert result.status == 0 and paths(result, manual) == set(manual.routes) - {"/shop/"}


def test_the_narrowest_remedy_works_when_pasted(mirror, manual):
    mirror(manual.url + "docs/", filters=[{"exclude": "*/c"}])
    remedy = re.search(r"To get it +(.*)", mirror.command("why", "/blog/one").stdout)[1]
    with (mirror.folder / "project.yaml").open("a") as config:
        config.write(f"{remedy}\nauth: {{follow: [a]}}\nauth: {{follow: [b]}}\n")
    result = mirror.command("resume")
    assert paths(result, manual) == set(manual.routes) - {"/shop/", "/docs/c", "/c.png"}
