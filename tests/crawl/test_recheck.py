"""A fault of the site that covers only a part of a run is not taken for honest edits."""

from collections import Counter

import pytest

from tests.crawl.test_judge import ARTICLES, article, blog, each, good, themed  # noqa: F401
from tests.support.server import Reply, moved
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


def test_honest_edits_get_through_a_run_that_a_limit_keeps_stopping(mirror, saved):
    saved.routes |= each(rewritten, ARTICLES[:12])
    results = [mirror.command(verb, limits={"files": 5}) for verb in ["refresh", *["resume"] * 8]]
    assert results[-1].status == 0
    assert all("NEW" in results[-1].text(saved.url + path[1:]) for path in ARTICLES[:12])


@pytest.mark.parametrize(("edits", "repeats"), [(9, 0), (12, 6)])
def test_honest_edits_cost_few_requests(mirror, saved, edits, repeats):
    saved.seen.clear()
    saved.routes |= each(rewritten, ARTICLES[:edits])
    assert mirror.command("refresh").status == 0
    assert sum(times - 1 for times in Counter(saved.asked()).values()) == repeats
