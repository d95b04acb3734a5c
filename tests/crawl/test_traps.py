"""Endless sites end, and real ones are whole."""

import calendar
import random

import pytest

from tests.support.server import Reply, html, image, linking, moved
from tests.support.sites import paths, words


def numbered(site, page, last=None):
    """Serve /?n=N with `page(N)`."""

    def route(request):
        name, _, number = request.target.partition("=")
        if name != "/?n" or (last and int(number) > last):
            return Reply(status=404)
        return page(int(number))

    site.routes["/"] = linking("?n=1")
    site.fallback = route


def test_an_endless_calendar_ends_and_names_the_key(mirror, site):
    def month(n):
        year, index = divmod(2000 * 12 + n, 12)
        return linking(f"?n={n + 1}", f"?n={n - 1}", text=f"<pre>{calendar.month(year, index + 1)}</pre>")

    numbered(site, month)
    result = mirror(site.url)
    assert result.status == 0 and "trap_budget" in result.output
    first = len(site.asked())
    assert first < 400
    mirror(site.url)
    assert len(site.asked()) < 2 * first + 30  # nor does it grow with each refresh


def test_growing_paths_end_though_each_has_its_own_picture_url(mirror, site):
    page = linking("x/", "y/", text="<img src=logo.png>")
    site.fallback = lambda request: image() if request.target.endswith(".png") else page
    assert mirror(site.url, trap_budget=20).status == 0
    assert len(site.asked()) < 200


def test_the_budget_can_be_lifted(mirror, site):
    numbered(site, lambda n: linking(f"?n={n + 1}", text=f"Code {n}"), last=30)
    assert len(mirror(site.url, trap_budget=5).urls) < 12
    assert len(mirror.command("resume", trap_budget="unlimited").urls) == 31


def test_a_long_list_is_whole(mirror, site):
    numbered(site, lambda n: linking(f"?n={n + 1}", text=words(n)), last=60)
    assert len(mirror(site.url, trap_budget=5).urls) == 61


def test_a_list_of_figures_is_whole(mirror, site):
    def table(n):
        figures = random.Random(n).choices(range(10**6), k=20)
        return linking(f"?n={n + 1}", text="".join(f"<p>{figure}" for figure in figures))

    numbered(site, table, last=60)
    assert len(mirror(site.url, trap_budget=5).urls) == 61


def test_a_photo_sequence_is_whole(mirror, site, other_site):
    other_site.routes = {f"/{n}.png": image(n) for n in range(1, 61)}
    numbered(site, lambda n: linking(f"?n={n + 1}", text=f'Photo {n}<img src="{other_site.url}{n}.png">'), 60)
    assert len(mirror(site.url, trap_budget=2).urls) == 121


def test_a_look_alike_index_of_real_pages_is_whole(mirror, site):
    site.routes = {f"/item{n}": html(words(n)) for n in range(1, 41)}
    numbered(site, lambda n: linking(f"item{n}", f"?n={n + 1}", text=f"Item {n}"), last=40)
    assert len(mirror(site.url, trap_budget=2).urls) == 81


def test_look_alike_pages_and_a_second_edition_are_whole(mirror, site):
    site.routes = {"/": linking("v1/", "v2/")}
    for edition in ("v1", "v2"):
        site.routes[f"/{edition}/"] = linking(*(f"e{n}" for n in range(30)), text="Errors")
        for n in range(30):
            site.routes[f"/{edition}/e{n}"] = linking(f"e{n}-source", text=f"Error {n}")
            site.routes[f"/{edition}/e{n}-source"] = html(f"Source {n}")
    assert paths(mirror(site.url, trap_budget=2), site) == set(site.routes)


def test_redirects_without_end_are_dead_links(mirror, site):
    site.routes = {
        "/": linking("a", "r"),
        "/a": moved("/b"),
        "/b": moved("/a"),
        "/robots.txt": Reply(status=404),
    }
    site.fallback = lambda request: moved(request.target + "r")
    result = mirror(site.url)
    assert (result.status, result.run.totals.dead_links) == (0, 2)
    assert len(site.asked()) < 30


def test_a_way_round_that_sets_a_cookie_is_no_loop(mirror, site):
    site.routes = {
        "/": lambda request: html("home") if request.headers["Cookie"] else moved("/gate", 302),
        "/gate": moved("/", 302, **{"Set-Cookie": "in=1"}),
    }
    result = mirror(site.url)
    assert result.status == 0 and "home" in result.text(site.url)


def test_session_ids_and_trackers_go_and_other_parameters_stay(mirror, site):
    chance = random.Random(1)

    def page(request):
        session = f"{chance.getrandbits(128):032x}"
        return linking(f"a?PHPSESSID={session}", f"b;jsessionid={session}", "a?utm_source=x&id=1", "a?sid=7")

    site.fallback = page
    result = mirror(site.url)
    assert paths(result, site) == {"/", "/a", "/b", "/a?id=1", "/a?sid=7"}
    assert "keep_params" in result.output
    assert "/a?utm_source=x&id=1" in paths(mirror(site.url, keep_params=["utm_source"]), site)


def test_a_calendar_ends_though_each_page_shows_a_request_id(mirror, site):
    chance = random.Random(1)
    numbered(site, lambda n: linking(f"?n={n + 1}", text=f"Day {n}, id {chance.getrandbits(64):016x} "))
    result = mirror(site.url, trap_budget=5, limits={"files": 100})
    assert result.status == 0 and len(result.urls) < 25


@pytest.mark.parametrize("separator", ["/", " > "])
def test_growing_paths_end_though_each_page_shows_its_own(mirror, site, separator):
    site.fallback = lambda request: linking("x/", "y/", text=request.target.replace("/", separator) + " ")
    result = mirror(site.url, trap_budget=5, limits={"files": 1000})
    assert result.status == 0 and "trap_budget" in result.output


def test_look_alike_pages_that_each_offer_a_text_are_whole(mirror, site):
    site.routes = {f"/{n}.txt": Reply(words(n), "text/plain") for n in range(1, 41)}
    numbered(site, lambda n: linking(f"{n}.txt", f"?n={n + 1}", text=f"Issue {n}"), last=40)
    assert len(mirror(site.url, trap_budget=2).urls) == 81
