"""The library, the report and the gallery, opened from disk."""

import shutil
import threading
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

from harvest.views import library, pages
from tests.support.mirror import Mirror
from tests.support.server import Reply, html, image, linking, moved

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


def test_the_report(site, other_site, mirror, visit):
    embed = f'<img src="{other_site.url}far.png">'
    site.routes = {
        "/docs/": linking("a", "b", "old", "lost", "../shop", text=embed),
        "/docs/a": linking("lost", text="<p>Costs ten</p>"),
        "/docs/b": linking("via"),
        "/docs/via": moved("/docs/lost"),
        "/docs/old": html("old"),
    }
    mirror(site.url + "docs/", external_images=False)
    site.routes["/docs/a"] = linking("lost", text=f"<p>Costs twelve {EVIL}</p>")
    del site.routes["/docs/old"]
    mirror(site.url + "docs/")
    mirror.command("report")
    tab = visit(mirror.folder / "report.html")
    expect(tab.locator("#saved tbody tr").first).to_contain_text("text/html4")
    expect(tab.locator("#run svg")).to_have_count(2)
    lost = tab.locator("#broken tr", has_text="docs/lost")
    expect(lost).to_contain_text("HTTP 404")
    holders = lost.locator("td:last-child a").all_text_contents()
    assert sorted(holders) == [f"{site.authority}/docs/{name}" for name in ("", "a", "b")]
    expect(tab.locator("#skipped details", has_text="/shop").locator("code")).to_have_text(
        "fetch_level: site"
    )
    expect(tab.locator("#online")).to_contain_text("far.png")
    expect(tab.locator("#changes pre .gone")).to_have_text("-Costs ten")
    expect(tab.locator("#changes pre .added")).to_have_text(
        "+Costs twelve </script><img src=x onerror=alert(1)>"
    )
    expect(tab.locator("#changes .row")).to_have_text(f"gone{site.authority}/docs/old")


def test_a_report_that_was_short_of_time_says_so(site, mirror, visit, monkeypatch):
    site.routes = {"/": linking("a", "lost"), "/a": linking("lost")}
    monkeypatch.setattr(pages, "_SHARE", -1)
    monkeypatch.setattr(pages, "_LEAST_SECONDS", -1)
    mirror(site.url)
    tab = visit(mirror.folder / "report.html")
    expect(tab.locator("#broken td:last-child a")).to_have_count(1)
    expect(tab.locator("#broken")).to_contain_text("harvest report mirror")


def pictures(*names):
    return "".join(f'<img src="{name}.png">' for name in names)


def test_the_gallery_and_its_slideshow(site, mirror, visit, tab):
    site.routes = {
        "/": linking("second", text=pictures("red", "copy", "dot", "favicon", "torn", "tick")),
        "/second": f"<title>Second {EVIL}</title><link rel=stylesheet href=look.css>",
        "/look.css": Reply("body { background: url(blue.png) }", "text/css"),
        "/red.png": image(200, 100, "red"),
        "/copy.png": image(200, 100, "red"),
        "/blue.png": image(200, 100, "blue"),
        "/dot.png": image(16, 16),
        "/favicon.png": image(200, 200),
        "/tick.png": Reply('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"/>', "image/svg+xml"),
        "/torn.png": Reply("no picture", "image/png"),
    }
    mirror(site.url)
    mirror.command("gallery")
    tab.clock.install()
    visit(mirror.folder / "gallery.html")
    expect(tab.locator("#count")).to_have_text("2 pictures")
    tab.get_by_role("button", name="Slideshow").press("Enter")
    expect(tab.locator("#place")).to_contain_text("1 of 2")
    tab.clock.run_for(4000)
    expect(tab.locator("#place")).to_contain_text("2 of 2 · blue.png")
    tab.get_by_role("button", name="Pause").press("Enter")
    tab.keyboard.press("ArrowLeft")
    tab.clock.run_for(4000)
    expect(tab.locator("#place")).to_contain_text("1 of 2")
    tab.keyboard.press("Escape")
    tab.get_by_role("link", name="Second </script>").click()
    assert tab.url.endswith("/second.html")


def test_the_gallery_grows_during_a_run(site, mirror, visit):
    asked, gates = threading.Event(), [threading.Event(), threading.Event()]

    def gated(gate, reply):
        return lambda request: asked.set() or (gate.wait(60) and reply)

    site.routes = {
        "/": html(pictures("first", "second", "last")),
        "/first.png": image(100, 100, "red"),
        "/second.png": gated(gates[0], image(100, 100, "blue")),
        "/last.png": gated(gates[1], image(100, 100, "green")),
    }
    child = mirror.start(site.url, connections={"per_host": 4})
    assert asked.wait(60)
    assert mirror.command("gallery").status == 0
    expect(visit(mirror.projects / "index.html").locator(".pill")).to_have_text("running")
    tab = visit(mirror.folder / "gallery.html")
    for number, gate in enumerate(gates, 1):
        expect(tab.locator("#collage img")).to_have_count(number, timeout=30_000)
        gate.set()
    assert mirror.wait(child).status == 0
    expect(tab.locator('#collage a[href^="site/"]')).to_have_count(3, timeout=30_000)
