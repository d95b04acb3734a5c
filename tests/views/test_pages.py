"""The library, and what all the pages share, opened from disk."""

import shlex
import shutil
import threading
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

from harvest.views import library
from tests.support.mirror import Mirror
from tests.support.server import Reply, html, image, linking

EVIL = "&lt;/script>&lt;img src=x onerror=alert(1)>"
VIEWS = ("report.html", "search.html", "gallery.html")


def test_the_library_tells_of_each_project_and_leads_to_its_mirror(site, other_site, mirror, visit):
    site.routes = {
        "/": f'<title>Pears {EVIL}</title><link rel="shortcut icon" href="mark.png"><h1>Welcome</h1>',
        "/mark.png": image(16, 16),
    }
    mirror(site.url)
    Mirror(mirror.projects, "nothing")(other_site.url)
    tab = visit(mirror.projects / "index.html")
    failed, saved = tab.locator(".cards li").all()
    expect(failed).to_contain_text("failed")
    expect(failed.get_by_role("link", name="Mirror")).to_have_count(0)
    for fact in ("Pears </script><img src=x", "1 page", "complete"):
        expect(saved).to_contain_text(fact)
    assert saved.locator("img").evaluate("icon => icon.naturalWidth") == 16
    saved.get_by_role("link", name="Mirror", exact=True).press("Enter")
    expect(tab.locator("h1")).to_have_text("Welcome")


@pytest.mark.parametrize("scan", [False, True])
def test_no_link_is_dead_after_a_move_and_every_page_fits_a_phone(site, mirror, visit, tab, tmp_path, scan):
    odd = "a%20b%23%25" + "x" * 150
    site.routes = {
        "/": linking(odd, "gone", text="<img src=p.png>"),
        f"/{odd}": html(""),
        "/p.png": image(99, 99),
    }
    mirror(site.url, scan=scan)
    home = shutil.move(mirror.projects, tmp_path / "moved #1")
    tab.set_viewport_size({"width": 320, "height": 600})
    for path in (home / "index.html", *(home / "mirror" / view for view in VIEWS)):
        targets = visit(path).eval_on_selector_all("a[href]", "links => links.map(link => link.href)")
        local = [Path(url2pathname(urlsplit(url).path)) for url in targets if url.startswith("file:")]
        assert len(local) >= 3 and all(target.is_file() for target in local)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_killed_run_shows_as_crashed(site, mirror):
    asked, release = threading.Event(), threading.Event()
    site.routes["/"] = lambda request: asked.set() or (release.wait(60) and html(""))
    child = mirror.start(site.url)
    assert asked.wait(60)
    child.kill()
    mirror.wait(child)
    release.set()
    mirror.cli("open", "--projects", mirror.projects)
    assert ">crashed<" in (mirror.projects / "index.html").read_text("utf-8")


def test_open(site, mirror, opened):
    assert mirror.cli("open", "--projects", mirror.projects).status == 2
    site.routes["/"] = html("")
    mirror(site.url)
    (mirror.projects / "index.html").unlink()
    mirror.cli("open", "--projects", mirror.projects)
    mirror.command("open")
    mirror.command("gallery", "--no-open")
    assert opened == [(mirror.projects / "index.html").as_uri(), (mirror.folder / "index.html").as_uri()]
    assert (mirror.projects / "index.html").is_file()


def test_a_page_of_the_users_own_is_not_replaced_by_the_library(site, mirror):
    site.routes["/"] = html("")
    mirror.projects.mkdir()
    (mirror.projects / "index.html").write_text("mine")
    result = mirror(site.url)
    assert result.status == 0 and "not written by harvest" in result.stderr
    assert (mirror.projects / "index.html").read_text() == "mine"


def test_a_page_that_cannot_be_written_does_not_fail_the_run(site, mirror):
    site.routes["/"] = html("")
    mirror(site.url)
    (mirror.folder / "report.html").unlink()
    (mirror.folder / "report.html").mkdir()
    result = mirror(site.url)
    assert result.status == 0 and "report.html" in result.stderr
    assert ">complete<" in (mirror.projects / "index.html").read_text("utf-8")


def test_a_run_that_ends_while_the_library_is_written_is_in_it(site, mirror, monkeypatch):
    site.routes["/"] = html("")
    mirror(site.url)
    write_page = library.write_page

    def overtaken(*page, **values):
        monkeypatch.setattr(library, "write_page", write_page)
        Mirror(mirror.projects, "second")(site.url)
        write_page(*page, **values)

    monkeypatch.setattr(library, "write_page", overtaken)
    assert "second/report.html" in library.write_library(mirror.projects).read_text("utf-8")


def test_the_library_has_a_filter_shows_long_names_and_drops_lost_projects(site, mirror, visit, tab):
    site.routes["/"] = html("")
    long = "a-name-that-is-far-too-long-for-one-line-of-a-card-on-a-phone"
    for name in (long, "deleted", "renamed", "pears"):
        Mirror(mirror.projects, name)(site.url)
    shutil.rmtree(mirror.projects / "deleted")
    (mirror.projects / "renamed").rename(mirror.projects / "other")
    tab.set_viewport_size({"width": 360, "height": 700})
    visit(mirror.projects / "index.html")
    names = tab.locator(".cards li:visible .top b")
    expect(names).to_have_text(["pears", long])
    expect(tab.locator("#lost")).to_contain_text("deleted, renamed")
    assert names.last.evaluate("name => name.getBoundingClientRect().right") < 360
    tab.get_by_role("searchbox").fill("PEAR")
    expect(names).to_have_text(["pears"])
    expect(tab.locator("#summary")).to_have_text("1 of 2 projects")
    assert mirror.cli(*shlex.split(tab.locator("#lost code").inner_text())[1:]).status == 0
    expect(visit(mirror.projects / "index.html").locator(".cards li")).to_have_count(3)


def test_after_a_failed_refresh_the_pages_give_the_age_of_the_copy(site, mirror, visit):
    site.routes["/"] = html("Welcome")
    with mirror(site.url).data() as data:
        first = data.last_run()
        first.ended = datetime(2020, 2, 3, 4, 5).timestamp()
        data.put_run(first)
        data.commit()
    site.routes["/"] = Reply(status=500)
    assert mirror(site.url, retries=0).status
    expect(visit(mirror.projects / "index.html").locator(".figures")).to_contain_text(
        "copy of 2020-02-03 04:05"
    )
    answer = visit(mirror.folder / "report.html").locator("#answer")
    expect(answer.locator("h2")).to_have_text("This copy is not up to date.")
    expect(answer).to_contain_text("2020-02-03 04:05")
