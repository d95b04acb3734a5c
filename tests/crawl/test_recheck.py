"""A fault of the site that covers only a part of a run is not taken for honest edits."""

import itertools
import time
from collections import Counter

import pytest

from tests.crawl.test_judge import ARTICLES, article, bare, blog, each, good, themed  # noqa: F401
from tests.support.searching import found
from tests.support.server import Reply, moved, one_by_one
from tests.support.sites import words

FAULTS = {
    "spam": lambda path: themed("Pills", words(path + "spam", 70)),
    "teasers": lambda path: themed(path, "Subscribe to read on"),
    "sent home": lambda path: moved("/", 302),
    "missing": lambda path: Reply(status=404),
}


@pytest.fixture
def saved(mirror, blog):  # noqa: F811
    mirror(blog.url, history={"keep_versions": 0}, threads=1, retries=0)
    return blog


def rewritten(path):
    return themed("NEW", words(path + "again", 60))


def left_after_pruning(mirror):
    return good(mirror.command("prune", "--gone", "--yes"))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_ends_before_the_resume_leaves_no_trace(mirror, saved, fault):
    saved.routes |= each(FAULTS[fault], ARTICLES[:2]) | each(lambda path: article(path) + "!", ARTICLES[2:])
    assert mirror.command("refresh", limits={"files": 8}).run.state == "stopped"
    saved.routes |= each(article)
    assert (mirror.command("resume").status, left_after_pruning(mirror)) == (0, 31)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_begins_before_the_resume_is_found(mirror, saved, fault):
    saved.routes |= each(lambda path: article(path) + "!")
    assert mirror.command("refresh", limits={"files": 28}).run.state == "stopped"
    saved.routes |= each(FAULTS[fault])
    assert (mirror.command("resume").status, left_after_pruning(mirror)) == (3, 31)


@pytest.mark.parametrize(("window", "status"), [(range(15), 0), (range(16, 1000), 3)])
def test_a_break_in_during_a_part_of_one_run_is_found(mirror, saved, window, status):
    def answer(request):
        return (FAULTS["spam"] if len(saved.asked("/a/")) in window else article)(request.target)

    saved.seen.clear()
    saved.routes |= each(lambda path: answer)
    assert (mirror.command("refresh").status, left_after_pruning(mirror)) == (status, 31)


def test_held_pages_count_against_those_that_a_resume_tries_again(mirror, saved):
    saved.routes |= each(lambda path: "", ARTICLES[2:]) | each(lambda path: Reply(status=500), ARTICLES[:2])
    mirror.command("refresh")
    saved.routes |= each(FAULTS["spam"])
    assert (mirror.command("resume").status, left_after_pruning(mirror)) == (3, 31)


@pytest.mark.parametrize("fault", ["spam", "missing"])
def test_a_fault_in_half_the_site_costs_no_page_that_was_fetched_before(mirror, saved, fault):
    saved.routes |= each(lambda path: article(path) + "!")
    mirror.command("refresh", limits={"files": 28})
    saved.routes |= each(FAULTS[fault], ARTICLES[15:])
    assert (mirror.command("resume").status, left_after_pruning(mirror)) == (3, 31)


def test_a_retry_after_a_finished_run_asks_only_for_what_failed(mirror, saved):
    saved.routes |= {"/a/28": Reply(status=404), "/a/29": Reply(status=500)}
    mirror.command("refresh")
    saved.routes |= each(FAULTS["spam"], ARTICLES[:15]) | each(article, ["/a/29"])
    saved.seen.clear()
    assert (mirror.command("resume").status, saved.asked()) == (0, ["/a/29"])


@pytest.mark.parametrize("fault", ["spam", "missing"])
def test_other_losses_do_not_hide_a_brief_fault(mirror, saved, fault):
    saved.routes |= each(FAULTS["missing"], ARTICLES[:20:2])
    mirror.command("refresh")
    saved.routes |= each(lambda path: rewritten(path) + "GOOD", ARTICLES[1:18:2])
    saved.routes |= each(lambda path: one_by_one(FAULTS[fault](path), article(path)), ARTICLES[26:])
    result = mirror.command("refresh")
    assert (result.status, left_after_pruning(mirror)) == (0, 21)
    assert "9 new or changed, 14 unchanged" in result.stdout


def test_edits_get_through_a_run_that_a_limit_keeps_stopping(mirror, blog):  # noqa: F811
    mirror(blog.url, history={"keep_versions": 1}, threads=1)
    blog.routes |= each(rewritten, ARTICLES[:8])
    verbs = ["refresh", *["resume"] * 8]
    assert 0 in (mirror.command(verb, limits={"files": 3}).status for verb in verbs)
    assert "8 changed" in mirror.command("diff").stdout


def test_a_held_reply_pushes_no_real_version_out_of_the_history(mirror, blog):  # noqa: F811
    for page in (article("/a/0"), "", article("/a/0") + "!"):
        blog.routes["/a/0"] = page
        result = mirror(blog.url, history={"keep_versions": 1})
    with result.data() as data:
        assert [version.run for version in data.versions(data.catalog.find(blog.url + "a/0"))] == [1, 3]


@pytest.mark.parametrize(("edits", "repeats"), [(2, 0), (12, 10)])
def test_honest_edits_cost_few_requests(mirror, saved, edits, repeats):
    saved.seen.clear()
    saved.routes |= each(rewritten, ARTICLES[:edits])
    assert f"{edits} new or changed, {33 - edits} unchanged" in mirror.command("refresh").stdout
    assert sum(times - 1 for times in Counter(saved.asked()).values()) == repeats


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("fault_comes_first", [False, True])
def test_a_page_that_changes_twice_over_a_break_keeps_its_copy(mirror, saved, fault, fault_comes_first):
    first, second = (FAULTS[fault], rewritten) if fault_comes_first else (rewritten, FAULTS[fault])
    saved.routes |= each(first, ARTICLES[:2]) | each(lambda path: article(path) + "!", ARTICLES[2:])
    mirror.command("refresh", limits={"files": 15})
    saved.routes |= each(second, ARTICLES[:2])
    assert (mirror.command("resume").status, left_after_pruning(mirror)) == (3, 31)


def test_pages_that_are_new_on_every_visit_are_no_sign_of_a_fault(mirror, saved):
    visits, new = itertools.count(), [f"/p/{n}" for n in range(30)]
    saved.routes |= each(lambda path: lambda request: rewritten(str(next(visits))), [*new, *ARTICLES[:6]])
    saved.routes["/"] += "".join(f"<a href={path}>x</a>" for path in new)
    saved.seen.clear()
    assert mirror.command("refresh").status == 0
    assert len(saved.asked()) - len(set(saved.asked())) < 15


def test_control_requests_are_made_as_those_of_the_crawl(mirror, saved):
    saved.routes |= each(
        lambda path: lambda seen: article(path) if seen.headers["Referer"] else Reply(status=403)
    )
    saved.routes |= each(FAULTS["missing"], ARTICLES[3:12:3])
    saved.routes["/robots.txt"] = Reply("User-agent: *\nCrawl-delay: 0.02\n", "text/plain")
    assert mirror.command("refresh").status == 0
    times = [seen.time for seen in saved.seen if seen.target.startswith("/a/")][-8:]
    assert times[-1] - times[0] >= 7 * 0.02


@pytest.mark.parametrize("status", [404, 500])
def test_a_loss_that_cannot_be_confirmed_is_held(mirror, saved, status):
    saved.routes |= each(FAULTS["spam"], ARTICLES[:2]) | each(lambda path: article(path) + "!", ARTICLES[2:])
    mirror.command("refresh", limits={"files": 4})
    saved.routes |= each(lambda path: Reply(status=status))
    assert (mirror.command("resume").status, left_after_pruning(mirror)) == (3, 31)


def during(site, window, fault, usual=article):
    """Routes on which the requests whose numbers are in `window` meet the fault."""
    site.seen.clear()
    return each(lambda path: lambda seen: (fault if len(site.asked("/a/")) in window else usual)(path))


def test_a_restored_page_is_found_though_the_server_calls_it_unchanged(mirror, saved):
    def restored(path):
        return Reply(article(path), status=304 if saved.seen[-1].headers["If-Modified-Since"] else 200)

    def defaced(path):
        return Reply(FAULTS["spam"](path), headers={"Last-Modified": "Tue, 01 Dec 2026 00:00:00 GMT"})

    saved.routes |= during(saved, range(13), defaced, restored)
    assert (mirror.command("refresh").status, left_after_pruning(mirror)) == (0, 31)


def test_pages_of_few_words_are_seen_to_be_back(mirror, blog):  # noqa: F811
    def short(path):
        return themed(words(f"title {path}", 2), f"GOOD {words(path, 6)}")

    blog.routes |= each(short)
    mirror(blog.url, history={"keep_versions": 0}, threads=1)
    blog.routes |= during(blog, range(13), FAULTS["spam"], short)
    assert (mirror.command("refresh").status, left_after_pruning(mirror)) == (0, 31)


@pytest.mark.parametrize("status", [403, 404, 503])
def test_defaced_pages_that_are_then_closed_keep_their_copies(mirror, saved, status):
    saved.routes |= each(lambda path: one_by_one(FAULTS["spam"](path), Reply(status=status)), ARTICLES[10:18])
    saved.routes["/a/25"] = Reply(status=404)
    assert (mirror.command("refresh").status, left_after_pruning(mirror)) == (3, 31)


def test_losses_from_before_a_break_are_held_with_their_sample(mirror, saved):
    saved.routes |= each(FAULTS["spam"], ARTICLES[:12]) | each(lambda p: article(p) + "!", ARTICLES[12:])
    mirror.command("refresh", limits={"files": 20})
    saved.routes |= each(FAULTS["missing"], ARTICLES[:12])
    assert (mirror.command("resume").status, left_after_pruning(mirror)) == (3, 31)


@pytest.mark.parametrize("fault", ["spam", "missing"])
def test_a_fault_that_strikes_the_second_fetch_too_costs_no_copy(mirror, saved, fault):
    saved.routes |= during(saved, [*range(11, 15), *range(35, 39)], FAULTS[fault])
    assert (mirror.command("refresh").status, left_after_pruning(mirror)) == (3, 31)


def test_files_behind_signed_redirects_are_seen_to_be_back(mirror, blog):  # noqa: F811
    stored = {f"/f/{n}.pdf": f"/store/{n}.pdf?Signature=abc" for n in range(3)}
    blog.routes["/"] += "".join(f"<a href={path}>x</a>" for path in stored)
    blog.routes |= {url: Reply(f"%PDF-1.4 {url}", "application/pdf") for url in stored.values()}
    for path, url in stored.items():
        blog.routes[path] = one_by_one(moved(url, 302), Reply(status=404), moved(url, 302))
    mirror(blog.url)
    assert mirror.command("refresh").status == 0
    result = mirror.command("prune", "--gone", "--yes")
    assert all(result.file(blog.url + path[1:]).exists() for path in stored)


def test_a_control_waits_as_long_as_the_server_asks(mirror, saved):
    def removed(seen):
        times = [other.time for other in saved.seen if other.target == seen.target]
        is_too_soon = len(times) > 1 and time.monotonic() < times[1] + 0.1
        return Reply(status=429, headers={"Retry-After": "0.1"}) if is_too_soon else Reply(status=404)

    saved.seen.clear()
    saved.routes |= each(lambda path: removed, ARTICLES[3:12:3])
    assert (mirror.command("refresh", retries=1).status, left_after_pruning(mirror)) == (0, 28)


@pytest.mark.parametrize("window", [range(1000), range(17, 1000)])
@pytest.mark.parametrize("shape", [bare, themed])
def test_search_finds_the_copies_and_not_the_held_replies(mirror, saved, window, shape):
    saved.routes |= during(
        saved, window, lambda path: shape(f"Owned {path}", f"pills {words(path + '!', 70)}")
    )
    assert mirror.command("refresh").status == 3
    assert (len(found(mirror, "GOOD")), found(mirror, "pills")) == (31, [])


def test_search_follows_an_edit_of_the_same_size_that_a_resume_takes(mirror, blog):  # noqa: F811
    def page(animal):
        return themed("T", " ".join(animal + a + b for a in "abcdefgh" for b in "klmnop"))

    blog.routes["/a/0"] = page("zebra")
    mirror(blog.url, threads=1)
    blog.routes |= each(lambda path: article(path) + "!") | {"/a/0": page("koala")}
    assert mirror.command("refresh", limits={"files": 8}).run.state == "stopped"
    assert mirror.command("resume").status == 0
    assert (found(mirror, "zebraak"), found(mirror, "koalaak")) == ([], ["/a/0"])
