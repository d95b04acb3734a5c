"""Site in, site/ out."""

import os
import shutil
import threading
import time

import pytest

from harvest import engine
from harvest.config.schema import Config
from harvest.data import files
from harvest.data.files import DRAFT_PREFIX
from harvest.data.plan import plan_for_project
from harvest.data.project import Project
from harvest.data.records import Verdict
from harvest.data.snapshot import Snapshot
from harvest.localize.localizer import Localizer
from tests.support.documents import parsed
from tests.support.server import Reply, html, image, linking, moved
from tests.support.sites import contents


def host(site):
    return site.authority.replace(":", "_")


def references(path):
    return [written for written in parsed(path.read_bytes()).written if not written.endswith("/notices.js")]


def stamps(folder):
    return {
        path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_links_lead_to_saved_files_or_else_online(mirror, site, other_site):
    links = [
        "/a/b?x=1&amp;y#part",
        "/moved#lost",
        "gone#part",
        f"//{other_site.authority}/p",
        "mailto:a@example.org",
    ]
    site.routes = {
        "/": linking(*links),
        "/a/b?x=1&y": linking("/"),
        "/moved": moved("/new#kept"),
        "/new": "new",
    }
    result = mirror(site.url)
    assert result.text(site.url) == linking(
        "a/b_x=1%26y.html?x=1&amp;y#part",
        "new.html#kept",
        f"{site.url}gone#part",
        f"{other_site.url}p",
        "mailto:a@example.org",
    )
    assert references(result.file(f"{site.url}a/b?x=1&y")) == ["../index.html"]
    assert references(mirror.folder / "index.html") == [f"site/{host(site)}/index.html"] * 2


def test_a_page_whose_links_are_right_is_saved_as_it_came_with_its_date(mirror, site):
    page = linking("./d/../a.html#b", "https://example.org", text="é")
    dated = {"Last-Modified": "Sun, 09 Sep 2001 01:46:40 GMT"}
    site.routes = {"/": Reply(page, headers=dated), "/a.html": Reply(linking("/"), headers=dated)}
    result = mirror(site.url)
    assert result.text(site.url) == page
    assert {path.stat().st_mtime for path in stamps(result.site / host(site))} == {1_000_000_000}


def test_links_can_be_absolute_or_left_alone(mirror, site):
    site.routes = {"/": linking("/a"), "/a": "a"}
    result = mirror(site.url, localize={"links": "absolute"})
    assert references(result.file(site.url)) == [result.file(f"{site.url}a").as_uri()]
    assert mirror(site.url, localize={"links": "none"}).text(site.url) == site.routes["/"]


def test_writing_on_arrival_ends_in_the_same_mirror(mirror, site):
    def last(request):
        early.extend(references(mirror.folder / "site" / host(site) / "index.html"))
        return linking("/")

    early = []
    site.routes = {"/": linking("/a"), "/a": last}
    result = mirror(site.url, localize={"when": "arrival"}, threads=1)
    assert early == [f"{site.url}a"]
    assert references(result.file(site.url)) == ["a.html"]


def test_a_page_written_on_arrival_gets_its_notices_and_relink_restores_them(mirror, site):
    def last(request):
        for _ in range(200):
            if (mirror.folder / "site" / host(site) / "index.html").exists():
                break
            time.sleep(0.05)
        return html("last")

    site.routes = {"/": linking("/a", text="<form action=/find><input name=q></form>"), "/a": last}
    own = mirror(site.url).site / "_harvest"
    assert (own / "notices.js").exists() and (own / "search.html").exists()
    shutil.rmtree(own)
    mirror.command("relink")
    assert (own / "notices.js").exists() and (own / "search.html").exists()


def test_only_a_get_form_to_a_static_page_becomes_local(mirror, site):
    forms = (
        "<form action=/find.html></form><form action=/find.html method=post></form><form action=/cgi></form>"
    )
    site.routes = {"/": linking("/find.html", "/cgi", text=forms), "/cgi": "cgi"}
    site.routes["/find.html"] = "<script>find()</script>"
    found = references(mirror(site.url).file(site.url))
    assert found == ["find.html", f"{site.url}find.html", f"{site.url}cgi", "find.html", "cgi.html"]


def test_a_saved_page_names_no_file_of_the_readers(mirror, site):
    site.routes = {
        "/": html(r"<img src=file:///a.png><iframe src='C:\a.txt'></iframe><a href=' FILE:/a'>a</a>")
    }
    assert mirror(site.url).text(site.url) == html(
        "<img src=data:,><iframe src='data:,'></iframe><a href='data:,'>a</a>"
    )


def test_a_saved_page_does_not_call_a_skipped_ad_host(mirror, site, tmp_path):
    site.routes = {"/": html("<script src=/ad></script><a href=/ad>an offer</a>")}
    with mirror(site.url).data() as data:
        data.catalog.find(f"{site.url}ad").verdict = Verdict("ads", "an ad host")
        Localizer(Snapshot(data), Config((site.url,)), tmp_path / "out").write_all()
    saved = (tmp_path / "out" / host(site) / "index.html").read_text()
    assert saved.endswith(f"<script src=data:,></script><a href={site.url}ad>an offer</a>")


def test_the_url_whose_path_is_the_name_gets_it(mirror, site):
    site.routes = {"/": linking("a", "a.html", "b/", "b/index.html"), "/a": "1", "/a.html": "2"}
    site.routes |= {"/b/": "3", "/b/index.html": "4"}
    result = mirror(site.url)
    assert [(result.site / host(site) / name).read_text() for name in ("a.html", "b/index.html")] == [
        "2",
        "4",
    ]
    assert [result.text(site.url + path) for path in ("a", "b/")] == ["1", "3"]


def test_a_folder_and_its_index_share_a_file_while_they_are_alike(mirror, site):
    site.routes = {"/": linking("d/", "d/index.html"), "/d/": "same", "/d/index.html": "same"}
    assert references(mirror(site.url).file(site.url)) == ["d/index.html"]
    site.routes["/d/"] = "other"
    result = mirror(site.url)
    assert [result.text(f"{site.url}d/"), result.text(f"{site.url}d/index.html")] == ["other", "same"]


def test_a_refresh_writes_only_what_changed_or_went_missing(mirror, site):
    site.routes = {"/": linking("a", "b", "c"), "/a": linking("late"), "/b": "b", "/c": "c"}
    result = mirror(site.url)
    before = stamps(result.site)
    assert stamps(mirror(site.url).site) == before

    site.routes["/late"] = "late"
    result.file(f"{site.url}b").unlink()
    (result.site / f"{DRAFT_PREFIX}1").write_text("half")
    after = stamps(mirror(site.url).site)
    assert {
        path.name for path in after if after[path] != before.get(path) and "_harvest" not in path.parts
    } == {
        "a.html",
        "b.html",
        "late.html",
    }


def test_the_users_files_stay_and_keep_their_names(mirror, site):
    site.routes = {"/": linking("notes")}
    notes = mirror(site.url).site / host(site) / "notes.html"
    notes.write_text("mine")
    site.routes["/notes"] = "theirs"
    assert mirror(site.url).text(f"{site.url}notes") == "theirs"
    assert notes.read_text() == "mine"


def test_a_change_of_type_earns_a_new_name_and_an_earlier_run_gets_a_fitting_one(mirror, site, tmp_path):
    site.routes = {"/": linking("a"), "/a": "a page"}
    mirror(site.url)
    site.routes["/a"] = image()
    result = mirror.command("refresh", "--accept")
    assert result.files == {f"{host(site)}/index.html", f"{host(site)}/a.png"}
    with result.data() as data:
        Localizer(Snapshot(data, run=1), Config((site.url,)), tmp_path / "then").write_all()
        assert data.catalog.find(f"{site.url}a").name.endswith("a.png")
    assert references(tmp_path / "then" / host(site) / "index.html") == ["a.html"]
    assert (tmp_path / "then" / host(site) / "a.html").read_text() == "a page"


def test_a_page_is_written_again_when_a_file_inlined_in_it_changes(mirror, site):
    site.routes = {"/": html("<p style='mask:url(m.png)'>"), "/m.png": image(1)}
    before = mirror(site.url).text(site.url)
    site.routes["/m.png"] = image(2)
    assert "base64" in before
    assert mirror(site.url).text(site.url) != before


def test_a_damaged_body_is_reported_and_the_rest_is_written(mirror, site, tmp_path):
    site.routes = {"/": linking("a", "b"), "/a": "a", "/b": "b"}
    with mirror(site.url).data() as data:
        entry = data.catalog.find(f"{site.url}a")
        os.unlink(data.bodies.path(data.copy(entry).body))
        assert Localizer(Snapshot(data), Config((site.url,)), tmp_path / "out").write_all() == [entry]
    assert {path.name for path in stamps(tmp_path / "out")} == {"index.html", "b.html"}


@pytest.mark.parametrize("stop_after", [0, 5, 30])
def test_writing_against_the_clock_leaves_no_dead_link(mirror, site, monkeypatch, stop_after):
    paths = [f"p{number}" for number in range(20)]
    site.routes = {"/": linking(*paths, text="<link rel=stylesheet href=s.css>")}
    site.routes |= {f"/{path}": linking("/", *paths, text=f"<img src={path}.png>") for path in paths}
    site.routes |= {f"/{path}.png": image() for path in paths}
    site.routes["/s.css"] = Reply("a { background: url(p19.png) }", "text/css")
    result = mirror(site.url)
    whole = contents(result)
    shutil.rmtree(result.site)
    stop, written, write = threading.Event(), [], files.write

    def write_slowly(path, *rest):
        written.append(path)
        write(path, *rest)
        if len(written) > stop_after:
            stop.set()

    with monkeypatch.context() as patch:
        patch.setattr(files, "write", write_slowly)
        patch.setattr("harvest.localize.deadline.monotonic", lambda: len(written) / 8)
        with pytest.raises(KeyboardInterrupt):
            engine.relink(plan_for_project(Project(result.folder)), stop=stop)
    assert "p19" in result.text(site.url) and "Not written yet" in result.text(site.url + "p19")
    assert "dead_link" not in mirror.command("check", "--json").output
    assert contents(mirror.command("relink")) == whole


def test_shared_files_go_when_no_page_needs_them(mirror, site):
    def shared():
        return {path.name for path in (mirror.folder / "site" / "_harvest").glob("*.*")}

    site.routes = {"/": linking("later")}
    mirror(site.url)
    assert shared() == {"notices.js", "absent.js"}
    site.routes["/later"] = html("<form action=/find><input name=q></form>")
    mirror(site.url)
    assert "search.html" in shared()
    site.routes["/later"] = html("here")
    mirror(site.url)
    assert shared() == set()
