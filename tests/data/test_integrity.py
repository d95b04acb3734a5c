"""The store keeps its past, notices damage, and destroys nothing of the user's."""

import ast
import os
import random
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import harvest
from harvest.data.records import Entry
from tests.support.mirror import Mirror
from tests.support.server import Reply, html, linking
from tests.support.sites import contents, tangle, words

FILM = Reply(random.Random(1).randbytes(1_100_000), "video/mp4")


def exported(mirror, run, path):
    assert mirror.command("export", "--run", run, "--output", path).status == 0
    return path.read_bytes()


@pytest.mark.parametrize("verb", ["refresh", "resume"])
def test_a_finished_run_keeps_its_headers_and_links(mirror, site, tmp_path, verb):
    def routes(day):
        page = Reply(linking("a?sort=up"), headers={"X-Day": day, "ETag": f'"{day}"'}, validators=False)
        return {"/": page, "/a?sort=up": html("sorted"), "/a": html("plain")}

    site.routes = routes("Monday")
    mirror(site.url)
    site.routes = routes("Tuesday")
    assert "plain" in mirror.command(verb, ignore_params=["sort"]).text(site.url + "a")
    mirror.command("checkout", "1", tmp_path / "then")
    assert "a_sort=up.html" in next((tmp_path / "then" / "site").rglob("index.html")).read_text()
    assert not list((tmp_path / "then").rglob("a.html"))
    assert b"X-Day: Monday" in exported(mirror, "1", tmp_path / "1.warc")


def test_new_validators_are_used_though_the_headers_stay(mirror, site):
    for tag in ('"one"', '"two"', '"two"'):
        site.routes = {"/": Reply("same", headers={"ETag": tag}, validators=False)}
        mirror(site.url)
    assert [seen for seen in site.seen if seen.target == "/"][-1].headers["If-None-Match"] == '"two"'


def test_no_copy_shares_bytes_with_the_store_and_none_is_made_of_a_damaged_body(mirror, site, tmp_path):
    site.routes = {"/": linking("film.mp4"), "/film.mp4": FILM}
    result = mirror(site.url)
    mirror.command("checkout", "1", tmp_path / "copy")
    for film in (result.file(site.url + "film.mp4"), next((tmp_path / "copy").rglob("film.mp4"))):
        with film.open("r+b") as file:
            file.write(b"mine")
    with result.data() as data:
        body = data.copy(data.catalog.find(site.url + "film.mp4")).body
        assert data.bodies.intact(body)
        Path(data.bodies.path(body)).write_bytes(b"x" * body.size)
    assert mirror.command("checkout", "1", tmp_path / "again").status == 1
    assert not list((tmp_path / "again").rglob("film.mp4"))
    for name in ("e.zip", "e.warc", "e.wacz"):
        assert mirror.command("export", "--output", tmp_path / name).status == 1


@pytest.mark.parametrize("cause", ["refresh", "repair", "prune"])
def test_an_edit_is_set_aside_before_it_is_replaced(mirror, site, cause):
    site.routes = {"/": linking("a", "b"), "/a": html("first"), "/b": html("b")}
    page = mirror(site.url).file(site.url + "a")
    page.write_text("My notes")
    site.routes["/a"] = {"refresh": html("second"), "prune": site.fallback}.get(cause, site.routes["/a"])
    result = mirror.command("refresh")
    if cause == "prune":
        assert "data-removed" in page.read_text()
        shutil.rmtree(mirror.folder / "edited")
        page.write_text("My notes")
    if cause != "refresh":
        assert page.read_text() == "My notes"
        result = mirror.command(
            *(["check", "--repair"] if cause == "repair" else ["prune", "--gone", "--yes"])
        )
    assert [path.read_text() for path in (mirror.folder / "edited").rglob("*.html")] == ["My notes"]
    assert "edited" in result.output and not (page.exists() and page.read_text() == "My notes")


def test_an_edit_stays_after_a_restart_of_the_machine(mirror, site, monkeypatch):
    site.routes = tangle(2)
    page = mirror(site.url).file(site.url + "p1")
    page.write_text("My notes")
    monkeypatch.setattr("harvest.run.recovery._CLOCK_DRIFT", -1)
    assert mirror(site.url).status == 0 and page.read_text() == "My notes"


DAMAGE = {
    "zeroed": lambda path, good: path.write_bytes(good[:-9000] + bytes(5000) + good[-4000:]),
    "one byte": lambda path, good: path.write_bytes(good.replace(b"/p7", b"/q7", 1)),
    "cut": lambda path, good: path.write_bytes(good[: len(good) // 2]),
    "emptied": lambda path, good: path.write_bytes(b""),
    "deleted": lambda path, good: path.unlink(),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_every_command_notices_damaged_records_and_repair_restores_them(mirror, site, kind):
    site.routes = tangle(40)
    before = contents(mirror(site.url))
    database = mirror.folder / ".harvest" / "records" / "cache.db"
    DAMAGE[kind](database, database.read_bytes())
    for verb in ("status", "refresh", "resume", "diff", "links", "check", "prune", "relink"):
        result = mirror.command(verb)
        assert result.status == 1 and "check --repair" in result.output, verb
    result = mirror.command("check", "--repair")
    assert (result.status, contents(result)) == (0, before)
    assert mirror(site.url).run.number == 2


def test_records_that_are_gone_altogether_are_not_taken_for_a_new_project(mirror, site):
    site.routes = tangle(2)
    files = mirror(site.url).files
    shutil.rmtree(mirror.folder / ".harvest" / "records")
    result = mirror(site.url)
    assert (result.status, result.files) == (1, files) and "no sound backup" in result.output


@pytest.mark.skipif(sys.platform != "linux", reason="it takes away a right with setpriv")
def test_commands_that_read_work_on_read_only_storage(mirror, site, tmp_path):
    site.routes = tangle(4)
    mirror(site.url)
    subprocess.run(["chmod", "-R", "a-w", mirror.projects], check=True)
    plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def harvest(*arguments):
        command = [*plain, sys.executable, "-m", "harvest", *arguments, "--projects", mirror.projects]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    for verb, *rest in (
        ["status"],
        ["why", "/p1"],
        ["diff"],
        ["links"],
        ["check"],
        ["checkout", "1", "copy"],
    ):
        assert harvest(verb, "mirror", *rest).returncode == 0, verb
    assert harvest("export", "mirror", "--output", "e.zip").returncode == harvest("list").returncode == 0
    assert "read-only" in harvest("refresh", "mirror").stderr
    subprocess.run(["chmod", "-R", "u+w", mirror.projects], check=True)


def test_a_dollar_in_the_path_names_no_variable(site, tmp_path, monkeypatch):
    monkeypatch.setenv("WHO", "nn")
    site.routes = tangle(2)
    assert Mirror(tmp_path / "a$WHO %41?".replace("?", "#"))(site.url).status == 0
    assert [path.name[:2] for path in tmp_path.iterdir()] == ["a$"]


def test_writing_site_leaves_the_free_space_and_begins_with_the_start_page(mirror, site, monkeypatch):
    site.routes = {f"/{n}.txt": Reply(words(n) * 200, "text/plain") for n in range(20)}
    site.routes["/"] = linking(*site.routes)
    usage = shutil.disk_usage(".")

    def small_disk(path):
        used = sum(file.stat().st_size for file in (mirror.folder / "site").rglob("*.txt"))
        return usage._replace(free=100_200_000 - used)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", small_disk)
        result = mirror(site.url)
        assert result.status == 3 and "limits.free_space" in result.output
        assert small_disk(".").free >= 100_000_000 and result.file(site.url).exists()
    assert "dead_link" not in mirror.command("check", "--json").output
    assert len(mirror.command("resume").files) == 21


def test_only_the_data_manager_changes_an_entry():
    source, fields = Path(harvest.__file__).parent, set(Entry.__struct_fields__)
    changed = [
        f"{path.name}:{node.lineno}"
        for path in source.rglob("*.py")
        if path.parent.name != "data"
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr in fields
        if ast.unparse(node.value) in ("entry", "page", "start", "target")
    ]
    assert not changed


def test_no_thread_is_started_for_a_url_or_a_connection(mirror, site, monkeypatch):
    closing = {"Connection": "close"}
    site.routes = {f"/{n}": Reply(html(words(n)), headers=closing) for n in range(100)}
    site.routes["/"] = linking(*site.routes)
    started, start = [], threading.Thread.start
    monkeypatch.setattr(
        threading.Thread, "start", lambda thread: (started.append(thread.name), start(thread))
    )
    assert len(mirror(site.url, threads=4).urls) == 101
    own = [name for name in started if "process_request" not in name]  # those are the server's
    assert sorted(name for name in own if name.startswith("harvest-mirror-")) == [
        f"harvest-mirror-{n}" for n in range(4)
    ]
    assert len(own) < 20
