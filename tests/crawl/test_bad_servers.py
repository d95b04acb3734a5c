"""Faults that pass are retried, at the server's pace; nothing cut is saved."""

import gzip
import itertools
import random
import re
import threading
import time

import pytest

from tests.support.server import Reply, Site, Wire, html, linking, one_by_one
from tests.support.sites import paths, words

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
PASSING = {
    "length": Wire(HEAD + b"Content-Length: 500\r\n\r\n<p>cut"),
    "chunks": Wire(HEAD + b"Transfer-Encoding: chunked\r\n\r\n3\r\ncut\r\n"),
    "gzip": Reply(gzip.compress(words(1, 400).encode())[:-50], headers={"Content-Encoding": "gzip"}),
    "headers": Wire(HEAD),
    "502": Reply(status=502),
}


def test_passing_faults_are_retried_and_others_are_not(mirror, site):
    site.routes = {f"/{name}": one_by_one(fault, html(f"whole {name}")) for name, fault in PASSING.items()}
    site.routes |= {"/": linking(*PASSING, "dead", "501"), "/501": Reply(status=501)}
    result = mirror(site.url)
    assert all(f"whole {name}" in result.text(site.url + name) for name in PASSING)
    assert len(site.asked("/dead")) == len(site.asked("/501")) == 1


def test_a_lasting_fault_gets_a_last_pass_and_then_status_3(mirror, site):
    site.routes = {"/": linking("bad"), "/bad": PASSING["length"]}
    result = mirror(site.url, retries=1)
    assert (result.status, result.run.state, paths(result, site)) == (3, "finished", {"/"})
    assert len(site.asked("/bad")) == 3
    assert f"{site.url}bad" in (result.folder / "errors.log").read_text()
    site.routes["/bad"] = html("mended")
    site.seen.clear()
    assert (mirror.command("resume").status, site.asked()) == (0, ["/bad"])


def test_another_hosts_failure_leaves_the_run_complete(mirror, site):
    with Site() as closed:
        pass
    site.routes = {"/": html("".join(f'<img src="{closed.url}{n}.png">' for n in range(50)))}
    result = mirror(site.url)
    assert (result.status, result.run.totals.failed) == (0, 50)


def test_retry_after_holds_for_the_whole_host(mirror, site):
    site.routes = {"/": linking("a", "b"), "/b": html("b")}
    site.routes["/a"] = one_by_one(Reply(status=429, headers={"Retry-After": "1"}), html("a"))
    assert len(mirror(site.url, threads=1).urls) == 3
    refused, *later = [seen for seen in site.seen if seen.target in ("/a", "/b")]
    assert len(later) == 2 and all(seen.time - refused.time >= 1 for seen in later)


def test_a_pause_of_hours_is_left_to_a_later_run(mirror, site):
    site.routes = {"/": linking("a", "b"), "/a": Reply(status=503, headers={"Retry-After": "7200"})}
    result = mirror(site.url, threads=1)
    assert result.status == 3 and "120 minutes" in result.output
    assert site.asked() == ["/", "/a"]


def test_crawl_delay_spaces_every_request(mirror, site):
    site.routes = {
        "/robots.txt": Reply("User-agent: *\nCrawl-delay: 0.2\n", "text/plain"),
        "/": linking("a", "b"),
    }
    mirror(site.url)
    assert len(site.seen) >= 4 and all(b.time - a.time >= 0.2 for a, b in itertools.pairwise(site.seen))


def test_a_server_that_refuses_under_load_is_given_less(mirror, site):
    capacity = threading.Semaphore(2)

    def weak(request):
        if not capacity.acquire(blocking=False):
            return Reply(status=503)
        time.sleep(0.01)
        capacity.release()
        return html(words(request.target))

    site.routes, site.fallback = {"/": linking(*range(100))}, weak
    assert len(mirror(site.url).urls) == 101
    assert sum(seen.status == 503 for seen in site.seen) <= 10


def test_a_slow_host_holds_up_no_other(mirror, site, other_site):
    everything_else = threading.Event()
    other_site.fallback = lambda request: Reply(status=404 if everything_else.wait(30) else 500)
    slow = "".join(f'<img src="{other_site.url}{n}.png">' for n in range(20))
    site.routes = {"/": linking("0", text=slow), "/20": lambda request: everything_else.set() or html("end")}
    site.routes |= {f"/{n}": linking(n + 1, text=words(n)) for n in range(20)}
    result = mirror(site.url, threads=2)
    assert len(result.urls) == 22 and {seen.status for seen in other_site.seen} == {404}


def test_the_watchdog_ends_a_run_that_has_stopped_moving(mirror, site):
    release = threading.Event()
    site.routes = {"/": linking(*range(500)), "/robots.txt": Reply(status=404)}
    site.fallback = lambda request: release.wait(60) and html("late")
    result = mirror(site.url, timeout="0.15s")
    release.set()
    assert (result.status, result.run.state) == (3, "stopped") and "Nothing has arrived" in result.output


CHALLENGE = "<title>Just a moment...</title><script src=/cdn-cgi/challenge-platform/a.js></script>"


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(status=403), "HTTP 403"),
        (Reply(status=500), "HTTP 500"),
        (Reply(status=403, headers={"cf-mitigated": "challenge"}), "bot challenge"),
        (CHALLENGE, "bot challenge"),
    ],
)
def test_a_start_page_that_fails_says_so(mirror, site, reply, said):
    site.routes = {"/": reply}
    result = mirror(site.url, retries=0)
    assert (result.status, result.urls) == (1, set()) and said in result.output


def test_a_page_too_large_to_parse_is_kept_as_it_came(mirror, site, monkeypatch):
    monkeypatch.setattr("harvest.fetch.download.MAX_PARSED_SIZE", 1_000_000)
    site.routes = {"/": linking("huge", "a"), "/huge": html("x" * 1_100_000), "/a": html("a")}
    result = mirror(site.url)
    assert (result.status, paths(result, site)) == (3, {"/", "/a", "/huge"})
    assert result.text(site.url + "huge") == site.routes["/huge"] and "too large to parse" in result.output


class BigFile:
    """Breaks after `span` bytes of each reply."""

    def __init__(self, span, etag='"1"', honest=True):
        self.span, self.etag, self.honest = span, etag, honest
        self.content = random.Random(1).randbytes(6_000_000)

    def __call__(self, request):
        asked = re.fullmatch(r"bytes=(\d+)-", request.headers.get("Range", ""))
        start = (
            int(asked[1]) if asked and (request.headers["If-Range"] == self.etag or not self.honest) else 0
        )
        total = len(self.content)
        status = f"206 Partial\r\nContent-Range: bytes {start}-{total - 1}/{total}" if start else "200 OK"
        head = f"HTTP/1.1 {status}\r\nETag: {self.etag}\r\nContent-Length: {total - start}\r\n\r\n"
        return Wire(head.encode() + self.content[start : start + self.span])


def test_a_big_download_goes_on_where_it_broke(mirror, site):
    site.routes["/big.bin"] = big = BigFile(1_100_000)
    result = mirror(site.url + "big.bin", retries=1)
    assert result.file(site.url + "big.bin").read_bytes() == big.content
    assert len(site.asked("/big")) == 6
    assert not any((result.folder / ".harvest" / "partial").iterdir())


@pytest.mark.parametrize(("etag", "honest"), [('"2"', True), ('"2"', False), ('W/"1"', False)])
def test_two_different_files_are_never_joined(mirror, site, etag, honest):
    site.routes["/big.bin"] = BigFile(2_000_000, etag.replace("2", "1"))
    assert mirror(site.url + "big.bin", retries=0).status == 1
    site.routes["/big.bin"] = changed = BigFile(6_000_000, etag, honest)
    changed.content = changed.content[::-1]
    assert mirror(site.url + "big.bin", retries=1).file(site.url + "big.bin").read_bytes() == changed.content


def test_a_download_stopped_by_a_limit_continues_in_the_next_invocation(mirror, site):
    site.routes["/big.bin"] = big = BigFile(6_000_000)
    assert mirror(site.url + "big.bin", limits={"size": "4MB"}).status == 3
    result = mirror.command("resume")
    assert result.file(site.url + "big.bin").read_bytes() == big.content
    assert result.run.statistics.bytes <= 2_000_000
