"""A fault of the site that covers only a part of a run is not taken for honest edits."""

import itertools
from collections import Counter

import pytest

from tests.crawl.test_judge import ARTICLES, article, blog, each, good, themed  # noqa: F401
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
