"""The Python API and plugins, with the examples in docs/python.md."""

import _thread
import base64
import shlex
import subprocess
import sys
import threading
from collections import defaultdict

import pytest

import harvest
from tests.support.docs import DOCS, example
from tests.support.server import Reply, html, image, linking


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_example(heading, site, replace=None):
    names = {}
    exec(example("python.md", heading, {"https://example.org/": site.url} | (replace or {})), names)
    return names


def test_a_run(site, capsys):
    site.routes = {"/": linking("a"), "/a": html("a")}
    index = run_example("Run a mirror", site)["mirror"].folder / "index.html"
    assert capsys.readouterr() == (f"0 2 {index}\n", "")
    assert index.is_file()


def test_the_library_takes_in_a_group_and_searches(site, capsys):
    site.routes = {"/": linking("a"), "/a": "<title>Jam</title>quince"}
    library = run_example("The library", site)["library"]
    assert capsys.readouterr().out == "['Jam']\n"
    assert library.names() == ["example"] and library.last_run("example").totals.pages == 2
    with pytest.raises(harvest.UsageError):
        library.mirror("../projects/example")


def test_a_listener_for_the_base_class_hears_every_kind(site):
    site.routes = {"/": linking("dead")}
    heard = set()
    harvest.Mirror(site.url).on(harvest.Event, lambda event: heard.add(type(event))).run()
    assert heard >= {harvest.Working, harvest.LinkFound, harvest.PageReceived, harvest.FetchFailed}


def test_a_mistake_raises_at_once_and_writes_nothing(site, tmp_path):
    with pytest.raises(harvest.UsageError, match="did you mean depth"):
        harvest.Mirror(site.url, deth=2)
    assert not list(tmp_path.iterdir())


def test_two_projects_run_side_by_side(site, other_site):
    both_asked = threading.Barrier(2, timeout=30)
    for server in (site, other_site):
        server.routes = {"/": lambda _: [both_asked.wait(), linking("a")][1], "/a": html(server.url)}
    mirrors = run_example("In the background", site, {"https://example.net/": other_site.url})["mirrors"]
    for mirror, server in zip(mirrors, (site, other_site), strict=True):
        assert mirror.wait().status == 0
        assert [server.url in path.read_text() for path in mirror.folder.glob("site/*/a.html")] == [True]


def test_a_run_is_stopped_and_resumed(site):
    asked, released = threading.Event(), threading.Event()
    site.routes = {"/": linking("slow"), "/slow": lambda _: [asked.set(), released.wait(30), html("slow")][2]}
    mirror = harvest.Mirror(site.url)
    assert not mirror.working
    mirror.start()
    assert asked.wait(30) and mirror.working
    with pytest.raises(TimeoutError):
        mirror.wait(0.01)
    with pytest.raises(harvest.HarvestError, match="running already"):
        mirror.start()
    mirror.stop()
    assert (mirror.wait().status, mirror.working) == (harvest.ExitStatus.INTERRUPTED, False)
    released.set()
    run = mirror.run()
    assert (run.status, run.number, run.totals.pages) == (0, 1, 2)


def test_ctrl_c_leaves_a_run_that_can_be_resumed(site):
    site.routes = {"/": linking("a"), "/a": html("a")}
    mirror = harvest.Mirror(site.url, delay=0.5).on(harvest.PageReceived, lambda _: _thread.interrupt_main())
    with pytest.raises(KeyboardInterrupt):
        mirror.run()
    assert not mirror.working and mirror.wait().state == "stopped"


def test_every_event_arrives_past_a_listener_that_raises(site):
    page = html('<a href="gone">x</a><img src="a.png">', '<meta name="author" content="Ada">')
    site.routes = {"/": Reply(page, headers={"X-Edition": "2"}), "/a.png": image()}
    heard = defaultdict(list)
    mirror = harvest.Mirror(site.url)
    for event in harvest.Event.__subclasses__():
        mirror.on(event, lambda _: 1 / 0).on(event, heard[event].append)
    assert mirror.run().status == 0
    assert (heard[harvest.Working][0].working, heard[harvest.Working][-1].working) == (True, False)
    links = {(link.url, link.page, link.kind) for link in heard[harvest.LinkFound]}
    assert links >= {(site.url + "gone", site.url, "link"), (site.url + "a.png", site.url, "image")}
    [received] = heard[harvest.PageReceived]
    assert (received.body, dict(received.headers)["X-Edition"]) == (page.encode(), "2")
    assert heard[harvest.PageDescribed] == [harvest.PageDescribed(site.url, "Page", {"author": "Ada"})]
    assert {saved.url for saved in heard[harvest.FileSaved]} == {site.url, site.url + "a.png"}
    assert harvest.FetchFailed(site.url + "gone", "HTTP 404", site.url) in heard[harvest.FetchFailed]
    assert any("ZeroDivisionError" in line.text for line in heard[harvest.LogLine])
    assert heard[harvest.Statistics][-1].pages.saved == 1


def test_a_listener_gives_the_password(site):
    wanted = "Basic " + base64.b64encode(b"ada:open sesame").decode()
    refusal = Reply(status=401, headers={"WWW-Authenticate": 'Basic realm="cave"'})
    site.routes["/"] = lambda request: html("in") if request.headers["Authorization"] == wanted else refusal
    assert run_example("Events", site)["titles"] == {site.url: "Page"}


def test_a_rule_of_ones_own(site):
    site.routes = {"/": linking("a/b", "a/b/c")}
    run_example("Rules and link finders", site)
    assert site.asked("/a") == ["/a/b"]


class FaultyRule(harvest.Rule):
    def judge(self, candidate, so_far):
        return candidate.url.endswith("/b") or None


class FaultyFinder(harvest.LinkFinder):
    media_types = ("text/html",)

    def find(self, url, content):
        return [] if url.endswith("/") else ["no kind"]


@pytest.mark.parametrize("kind, faulty", [(harvest.Rule, FaultyRule), (harvest.LinkFinder, FaultyFinder)])
def test_a_faulty_extension_stops_the_run_and_loses_nothing(site, kind, faulty):
    site.routes = {"/": linking("a"), "/a": linking("b", "c"), "/b": html("b"), "/c": html("c")}
    run = harvest.Mirror(site.url).extend(kind, faulty()).run()
    assert run.status == 3 and faulty.__name__ in run.messages[0]
    assert harvest.Mirror(site.url).run().totals.pages == 4


def test_the_example_plugin_is_installed_and_run(site, mirror, tmp_path, monkeypatch):
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    command = [sys.executable, "-m", *shlex.split(example("python.md", "Plugins")), *offline]
    subprocess.run([*command, "--target", tmp_path / "installed"], cwd=DOCS.parent, check=True)
    monkeypatch.syspath_prepend(tmp_path / "installed")
    site.routes = {
        "/": linking("all.m3u"),
        "/all.m3u": Reply("#EXTINF:61,Aubade\none.mp3\n/live/radio\n", "audio/x-mpegurl"),
        "/one.mp3": Reply(b"ID3", "audio/mpeg"),
    }
    result = mirror(site.url)
    assert result.file(site.url + "one.mp3").read_bytes() == b"ID3"
    assert result.entry(site.url + "live/radio").verdict.rule == "playlists"
    assert "all.m3u" in mirror.command("search", "aubade").stdout
    assert mirror(site.url).status == 0


def test_a_plugin_that_fails_is_named(site, mirror, tmp_path, monkeypatch):
    (package := tmp_path / "broken-1.0.dist-info").mkdir()
    (package / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[harvest.plugins]\nlost = no_such_module:register\n")
    monkeypatch.syspath_prepend(tmp_path)
    result = mirror(site.url)
    assert (result.status, site.seen) == (1, [])
    assert "no_such_module" in result.stderr and "uninstall broken" in result.stderr
