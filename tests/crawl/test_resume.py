"""Whatever stops a run, the next one ends with the mirror that an undisturbed run gives."""

import errno
import itertools
import os
import random
import shutil
import signal
import sqlite3
import threading
import time

import pytest

from harvest.data import files
from harvest.data.store import Store
from tests.support.mirror import Mirror
from tests.support.server import Reply, Wire, html, linking
from tests.support.sites import contents, paths, tangle

KILLS = int(os.environ.get("HARVEST_TEST_KILLS", 4))


@pytest.fixture
def undisturbed(tmp_path):
    return Mirror(tmp_path / "undisturbed")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def stall(site, path):
    """Make `path` hang until the event that this returns is set."""
    release, reply = threading.Event(), site.routes[path]
    site.routes[path] = lambda request: release.wait(60) and reply
    return release


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_at_any_moment_loses_nothing(mirror, undisturbed, site, seed):
    chance = random.Random(seed)
    settings = {"localize": {"when": chance.choice(["end", "arrival"])}}
    site.routes = tangle(60, seed)
    if seed % 2:
        undisturbed(site.url)
        mirror(site.url, **settings)
        site.routes = tangle(60, seed, edition=1)
    expected = contents(undisturbed(site.url))
    site.seen.clear()
    # Some kills come while pages arrive, and the rest while site/ is written and the run is closed.
    requests = min(chance.randrange(90), len(site.routes))
    child = mirror.start(site.url, **settings)
    wait_until(lambda: len(site.seen) >= requests)
    time.sleep(chance.random() * (0.08 if requests else 0.4))
    child.kill()
    child.wait()
    result = mirror(site.url, **settings)
    assert result.status == 0
    assert contents(result) == expected
    assert not (result.folder / "edited").exists()


@pytest.mark.parametrize("lasting", [False, True])
@pytest.mark.parametrize("refreshing", [False, True])
def test_each_write_may_fail(tmp_path, undisturbed, site, monkeypatch, lasting, refreshing):
    site.routes = tangle(2)
    if refreshing:
        undisturbed(site.url, threads=1)
        shutil.copytree(undisturbed.projects, tmp_path / "first")
        site.routes = tangle(2, edition=1)
    expected = contents(undisturbed(site.url))

    def failing(real, error):
        def write(*arguments, **options):
            number = next(writes)
            if number == doomed or (lasting and number > doomed):
                struck.append(number)
                raise error
            return real(*arguments, **options)

        return write

    for doomed in itertools.count():
        mirror, writes, struck = Mirror(tmp_path / str(doomed)), itertools.count(), []
        if refreshing:
            shutil.copytree(tmp_path / "first", mirror.projects)
        with monkeypatch.context() as patch:
            full = OSError(errno.ENOSPC, "No space left on device")
            patch.setattr(files, "create", failing(files.create, full))
            patch.setattr(files, "rename", failing(files.rename, full))
            patch.setattr(Store, "_write", failing(Store._write, sqlite3.OperationalError("disk is full")))
            result = mirror(site.url, threads=1)
        if not struck:
            break
        assert result.status == 3 or contents(result) == expected, result.output
        result = mirror(site.url, threads=1)
        assert (result.status, contents(result)) == (0, expected), f"after write {doomed} failed"
    assert doomed > 8


def test_a_resume_repeats_only_what_was_in_flight(mirror, site):
    site.routes = {"/": linking(*range(30))} | {f"/{n}": html(f"page {n}") for n in range(30)}
    release = stall(site, "/29")
    child = mirror.start(site.url)
    wait_until(lambda: len(set(site.asked())) == 31)
    wait_until(lambda: len(mirror.cli("list").urls) == 30)
    child.kill()
    child.wait()
    release.set()
    site.seen.clear()
    assert len(mirror.command("resume").urls) == 31
    assert site.asked() == ["/29"]


@pytest.mark.skipif(os.name == "nt", reason="a signal cannot be sent to a child on Windows")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_a_mirror_to_browse(mirror, site, number):
    site.routes = {"/": linking("a", "slow"), "/a": html("a"), "/slow": html("slow")}
    release = stall(site, "/slow")
    child = mirror.start(site.url)
    wait_until(lambda: len(site.asked()) == 3 and len(mirror.cli("list").urls) == 2)
    assert "busy" in mirror(site.url).output
    child.send_signal(number)
    result = mirror.wait(child, timeout=20)
    assert result.status == 130 and (result.folder / "index.html").exists()
    assert 'href="a.html"' in result.text(site.url) and f'href="{site.url}slow"' in result.text(site.url)
    release.set()
    assert 'href="slow.html"' in mirror(site.url).text(site.url)


def test_files_that_a_power_cut_damaged_are_mended(mirror, undisturbed, site):
    site.routes = tangle(8)
    expected = contents(undisturbed(site.url))
    site.seen.clear()
    release = stall(site, "/new0")
    child = mirror.start(site.url, localize={"when": "arrival"})
    wait_until(lambda: site.asked("/p7") and len(mirror.cli("list").urls) >= 8)
    child.kill()
    child.wait()
    release.set()
    for folder in (".harvest/bodies", "site"):
        for path in filter(os.path.isfile, (mirror.folder / folder).rglob("*")):
            path.write_bytes(bytes(path.stat().st_size))
    assert contents(mirror(site.url)) == expected


def test_limits_stop_a_run_and_count_per_invocation(mirror, undisturbed, site):
    site.routes = tangle(10)
    results = []
    while not results or results[-1][0] == 3:
        result = mirror(site.url, limits={"files": 4})
        results.append((result.status, len(result.urls)))
    assert results == [(3, 4), (3, 8), (3, 12), (0, 16)]
    assert contents(result) == contents(undisturbed(site.url))


@pytest.mark.parametrize("limits", [{"size": 1000}, {"time": "0.3s"}, {"free_space": "900TB"}])
def test_other_limits_stop_cleanly(mirror, site, limits):
    site.routes = tangle(30)
    release = stall(site, "/p29")
    result = mirror(site.url, limits=limits)
    assert (result.status, result.run.state) == (
        3,
        "stopped",
    ) and f"limits.{next(iter(limits))}" in result.output
    release.set()
    assert mirror.command("resume", limits=dict.fromkeys(limits, "1000000")).status == 0


def test_the_file_size_limit_skips_that_file_alone(mirror, site):
    unannounced = Wire(b"HTTP/1.1 200 OK\r\n\r\n" + bytes(5000))
    site.routes = {"/": linking("a", "b", "c"), "/a": Reply(bytes(5000)), "/b": unannounced, "/c": html("c")}
    result = mirror(site.url, limits={"file_size": 2000})
    assert (result.status, paths(result, site)) == (0, {"/", "/c"})


def test_a_moved_project_with_an_edited_config_resumes(mirror, site, tmp_path):
    site.routes = {"/": linking("a", "b"), "/a": linking("c"), "/b": html("b"), "/c": html("c")}
    mirror(site.url, depth=1)
    moved = Mirror(tmp_path / "elsewhere", "renamed")
    moved.projects.mkdir()
    mirror.folder.rename(moved.folder)
    (moved.folder / "project.yaml").write_text(f"url: {site.url}\nfilters:\n  - exclude: '*/b'\n")
    site.seen.clear()
    result = moved.command("resume")
    assert (paths(result, site), site.asked()) == (set(site.routes), ["/c"])
    assert result.file(site.url + "b").exists()


def test_an_unknown_format_is_refused_untouched(mirror, site):
    site.routes = tangle(2)
    mirror(site.url)
    (mirror.folder / ".harvest" / "format").write_text("99\n")

    def state():
        return {path: path.stat().st_mtime_ns for path in mirror.folder.rglob("*")}

    before = state()
    for result in (mirror(site.url), *map(mirror.command, ("resume", "refresh", "status", "diff", "prune"))):
        assert result.status == 1 and "format version" in result.output
    assert state() == before
