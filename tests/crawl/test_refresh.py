"""A refresh costs little, and never loses a good page."""

import random
import shutil

import pytest

from harvest.data.records import Outcome
from tests.support.server import Reply, Wire, html, linking, moved
from tests.support.sites import contents, paths, tangle, words


def stamps(result):
    return {
        name: ((result.site / name).stat().st_ino, (result.site / name).stat().st_ctime_ns)
        for name in result.files
    }


@pytest.mark.parametrize("validators", [True, False])
def test_an_unchanged_site_is_neither_parsed_nor_written(mirror, site, monkeypatch, validators):
    site.routes = {
        path: Reply(route, validators=validators) if isinstance(route, str) else route
        for path, route in tangle(12).items()
    }
    before = stamps(mirror(site.url))
    site.seen.clear()
    monkeypatch.setattr("harvest.fetch.service.parse", None)
    result = mirror(site.url)
    assert (result.status, result.run.number, stamps(result)) == (0, 2, before)
    assert set(site.asked()) == {*site.routes, "/no"}
    assert any(seen.sent for seen in site.seen if seen.status == 200) != validators


def test_force_ignores_validators(mirror, site):
    stuck = {"ETag": '"same"'}
    site.routes = {"/": Reply("first", headers=stuck)}
    mirror(site.url)
    site.routes = {
        "/": lambda request: Reply("second", status=304 if request.headers["If-None-Match"] else 200)
    }
    assert mirror.command("refresh").text(site.url) == "first"
    assert mirror.command("refresh", "--force").text(site.url) == "second"


@pytest.mark.parametrize(
    ("reply", "outcome", "status"),
    [
        (Reply(status=404), Outcome.GONE, 0),
        (Reply(status=403), Outcome.GONE, 0),
        (Reply(status=500), Outcome.FAILED, 3),
        (Wire(b""), Outcome.FAILED, 3),
        (moved("/hub"), Outcome.GONE, 0),
    ],
)
def test_a_failing_page_keeps_its_copy_and_its_links(mirror, site, reply, outcome, status):
    site.routes = {"/": linking("hub"), "/hub": linking("leaf", text="the hub"), "/leaf": html("first")}
    mirror(site.url)
    site.routes |= {"/hub": reply, "/leaf": html("second")}
    result = mirror(site.url, retries=0)
    assert (result.status, result.entry(site.url + "hub").outcome, result.run.totals.kept) == (
        status,
        outcome,
        1,
    )
    assert "the hub" in result.text(site.url + "hub") and 'href="hub.html"' in result.text(site.url)
    assert "second" in result.text(site.url + "leaf")


def test_pages_that_are_no_longer_linked_are_still_checked(mirror, site):
    site.routes = {"/": linking("a"), "/a": html("first")}
    mirror(site.url)
    site.routes = {"/": html("no links"), "/a": html("second")}
    assert "second" in mirror(site.url).text(site.url + "a")
    site.routes["/a"] = html("third")
    assert "third" in mirror(site.url).text(site.url + "a")


STAND_INS = {
    "parked": lambda request: html("This domain is for sale"),
    "echoing": lambda request: html(
        f"Down for maintenance. You asked for {request.target} at {request.time}"
    ),
    "login": lambda request: (
        html("Sign in")
        if request.target.startswith("/login")
        else moved(f"/login?next={request.target}", 302)
    ),
}


@pytest.mark.parametrize("kind", STAND_INS)
@pytest.mark.parametrize("when", ["end", "arrival"])
def test_a_stand_in_for_the_whole_site_is_held_until_accepted(mirror, site, kind, when):
    site.routes = tangle(12)
    before = contents(mirror(site.url, localize={"when": when}))
    site.routes, site.fallback = {"/robots.txt": Reply(status=404)}, STAND_INS[kind]
    for _ in range(2):
        result = mirror(site.url)
        assert result.status == 3 and "--accept" in result.output
        after = contents(result)
        assert {url: after[url] for url in before if url} == {url: before[url] for url in before if url}
    result = mirror.command("refresh", "--accept")
    assert result.status == 0 and words("5 0") not in result.text(site.url + "p5")


def test_the_site_comes_back_after_a_stand_in(mirror, site):
    site.routes = tangle(6)
    before = contents(mirror(site.url))
    site.routes, site.fallback = {}, html("Back soon")
    assert mirror(site.url).status == 3
    site.routes, site.fallback = tangle(6), Reply(status=404)
    result = mirror(site.url)
    assert result.status == 0 and contents(result)[site.url + "p3"] == before[site.url + "p3"]


def test_a_new_design_for_look_alike_pages_is_no_stand_in(mirror, site):
    site.routes = {"/": linking(*range(20))} | {f"/{n}": html(f"Error {n}") for n in range(20)}
    mirror(site.url)
    site.routes |= {f"/{n}": html(f"New look. Error {n}") for n in range(20)}
    result = mirror(site.url)
    assert result.status == 0 and "New look" in result.text(site.url + "7")


def test_a_start_page_that_lands_on_another_site_stops_the_run(mirror, site, other_site):
    site.routes = {"/": linking("a", text="home"), "/a": html("a")}
    other_site.routes = {"/": linking("offer", text="for sale"), "/offer": html("offer")}
    mirror(site.url)
    site.routes = {"/": moved(other_site.url)}
    result = mirror(site.url)
    assert result.status == 3 and "another site" in result.output
    assert "home" in (result.site / result.run.start_page).read_text() and not other_site.asked("/offer")
    assert paths(mirror.command("refresh", "--accept"), other_site) == {"/", "/offer"}


def test_deleted_files_come_back_and_added_ones_stay(mirror, site):
    site.routes = tangle(4)
    result = mirror(site.url)
    before = contents(result)
    shutil.rmtree(result.site)
    result.site.mkdir()
    (result.site / "notes.txt").write_text("mine")
    assert contents(mirror(site.url)) == before | {None: before[None] | {"notes.txt"}}


def test_a_lost_body_is_fetched_again(mirror, site):
    site.routes = tangle(4)
    result = mirror(site.url)
    before = contents(result)
    shutil.rmtree(result.folder / ".harvest" / "bodies")
    assert contents(mirror(site.url)) == before


def notice_with_an_id(chance):
    return lambda request: html(f"Back soon. Ray ID {chance.getrandbits(64):016x}")


def test_a_notice_is_known_though_it_shows_a_request_id(mirror, site):
    site.routes = tangle(12)
    before = contents(mirror(site.url))
    site.routes, site.fallback = {}, notice_with_an_id(random.Random(1))
    result = mirror(site.url)
    assert result.status == 3 and contents(result) == before


def test_pages_that_differ_only_in_a_request_id_are_no_stand_in(mirror, site):
    site.routes = {"/": linking(*(f"p{n}" for n in range(12)))}
    site.fallback = notice_with_an_id(random.Random(1))
    mirror(site.url)
    assert mirror(site.url).status == 0


@pytest.mark.parametrize("files", [1, 5])
def test_a_notice_is_known_though_the_refresh_was_cut_short(mirror, site, files):
    site.routes = tangle(30)
    before = contents(mirror(site.url))
    site.routes, site.fallback = {}, html("This domain is for sale")
    assert contents(mirror(site.url, limits={"files": files})) == before
    assert contents(mirror.command("refresh")) == before


@pytest.mark.parametrize(
    ("target", "reply", "status"),
    [
        ("/pictures/1.png", html("Sorry, not found"), 3),
        ("/style.css", moved("/"), 3),
        ("/pictures/1.png", Reply(b"", "image/png"), 3),
        ("/p2", "", 3),
    ],
)
def test_a_reply_that_cannot_be_the_file_leaves_the_copy(mirror, site, target, reply, status):
    site.routes = tangle(4)
    before = contents(mirror(site.url))
    site.routes[target] = reply
    for _ in range(2):
        result = mirror(site.url)
        assert (result.status, result.run.totals.kept, contents(result)) == (status, 1, before)
    assert contents(mirror.command("refresh", "--accept")) != before


def test_a_start_page_that_leads_to_another_folder_is_remarked_on(mirror, site):
    site.routes = {
        "/latest/": moved("/v1/", 302),
        "/v1/": html("1"),
        "/v2/": linking("a"),
        "/v2/a": html("a"),
    }
    assert "--accept" not in mirror(site.url + "latest/").output
    site.routes["/latest/"] = moved("/v2/", 302)
    assert "--accept" in mirror.command("refresh").output
    assert paths(mirror.command("refresh", "--accept"), site) == {"/v1/", "/v2/", "/v2/a"}


def test_a_ban_in_the_middle_of_a_refresh_is_no_complete_run(mirror, site):
    site.routes = tangle(12)
    before = contents(mirror(site.url))
    site.routes, site.fallback = {"/": site.routes["/"]}, Reply(status=403)
    result = mirror(site.url)
    assert (result.status, contents(result)) == (3, before) and "refuses" in result.output


def test_a_page_that_is_now_only_mentioned_is_still_checked(mirror, site):
    site.routes = {"/": linking("a"), "/a": html("first")}
    mirror(site.url)
    site.routes = {"/": html("", "<link rel=canonical href=a>"), "/a": html("second")}
    assert "second" in mirror(site.url).text(site.url + "a")
