"""The served library, used in a browser."""

import re
import shutil
import signal
import sys
from urllib.request import Request, urlopen

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.mirror import Mirror
from tests.support.server import Reply, html, image, linking
from tests.support.sites import words

expect.set_options(timeout=30_000)


def press(place, label):
    place.get_by_role("button", name=label, exact=True).click()


def stands(place, standing):
    expect(place.locator(".pill")).to_have_text(standing)


def fill_in(page, library, url, name="mirror"):
    page.goto(library.url)
    page.get_by_label("Address to mirror").fill(url)
    page.get_by_text("Choices").click()
    page.get_by_label("Name", exact=True).fill(name)


def manage(page, library):
    page.goto(library.url)
    page.get_by_role("link", name="Manage").click()


def test_a_mirror_is_started_watched_stopped_resumed_and_refreshed(page, library, site, gate, mirror):
    fill_in(page, library, site.url)
    press(page, "Start a mirror")
    expect(page.locator(".pace")).to_contain_text(re.compile(r"Crawling\s+2 saved\s+1 waiting"))
    press(page, "Stop")
    stands(page, "interrupted")
    expect(page.locator("main")).to_contain_text("with 1 URL waiting")

    gate.set()
    site.seen.clear()
    press(page, "Resume")
    stands(page, "complete")
    assert site.asked() == ["/slow"]

    gate.clear()
    site.routes["/a"] = html("first and second")
    page.get_by_title("All projects").click()
    press(page, "Refresh")
    expect(page.locator(".cards .pace")).to_contain_text("1 saved")
    gate.set()
    stands(page, "complete")
    expect(page.locator("#summary")).to_contain_text("1 project · 3 pages")
    page.get_by_role("link", name="Mirror", exact=True).click()
    page.locator("a").first.click()
    expect(page.locator("body")).to_have_text("first and second")
    assert yaml.safe_load((mirror.folder / "project.yaml").read_text()).keys() == {"url"}


def test_the_choices_become_an_ordinary_config(page, library, site, mirror):
    site.routes = {"/docs/": linking("/film.mp4"), "/robots.txt": Reply(status=404)}
    fill_in(page, library, site.url + "docs/")
    page.get_by_label("What to take").select_option(label="The whole site")
    page.get_by_label("Links deep").fill("0")
    page.get_by_label("Pause after").fill("5")
    page.get_by_label("Leave out video").check()
    page.get_by_label("one request a second").check()
    press(page, "Start a mirror")
    stands(page, "complete")
    assert yaml.safe_load((mirror.folder / "project.yaml").read_text()) == {
        "url": [site.url + "docs/"],
        "fetch_level": "site",
        "depth": 0,
        "limits": {"size": "5MB"},
        "types": {"exclude": ["video", "audio"]},
        "delay": "1s",
    }
    assert mirror.command("resume").status == 0


def test_a_mistake_is_explained_and_what_was_typed_stays(page, library, site, mirror):
    site.routes["/"] = html("text")
    mirror(site.url)
    site.seen.clear()
    for url, name, told in (
        ('gopher://"><b>', "", "gopher"),
        (site.url, "../up", "name"),
        (site.url, "mirror", "There is a project mirror already"),
    ):
        fill_in(page, library, url, name)
        press(page, "Start a mirror")
        expect(page.locator(".refusal")).to_contain_text(told)
        expect(page.get_by_label("Address to mirror")).to_have_value(url)
    (mirror.folder / "project.yaml").write_text(f"url: {site.url}\ndeth: 1\n")
    press(page, "Refresh")
    expect(page.locator(".refusal")).to_contain_text(re.compile(r"project\.yaml:2.*deth"))
    assert not site.seen and [path.name for path in mirror.projects.parent.iterdir()] == ["projects"]


def test_a_run_that_cannot_begin_says_why(page, library, site, mirror):
    site.routes["/"] = html("text")
    mirror(site.url)
    config = mirror.folder / "project.yaml"
    config.write_text(config.read_text() + "auth.headers: {Authorization: '${NO_SUCH_VARIABLE}'}\n")
    manage(page, library)
    press(page, "Refresh")
    expect(page.locator(".refusal")).to_contain_text("NO_SUCH_VARIABLE, which is not set")


def test_after_a_failed_refresh_the_age_of_the_copy_is_given(page, library, site, mirror):
    site.routes["/"] = html("text")
    mirror(site.url, retries=0)
    manage(page, library)
    expect(page.locator(".lead")).not_to_contain_text("copy of")
    site.routes["/"] = Reply(status=500)
    press(page, "Refresh")
    expect(page.locator(".lead")).to_contain_text(re.compile(r"copy of \d.*last run \d", re.DOTALL))


def test_held_pages_are_accepted(page, library, site, mirror):
    paths = [f"/{number}" for number in range(8)]
    site.routes = {path: html(f"GOOD {words(path, 60)}") for path in paths} | {"/": linking(*paths)}
    mirror(site.url)
    site.routes |= dict.fromkeys(paths, "<title>Sorry</title>Down for maintenance")
    manage(page, library)
    expect(page.locator("#held")).to_have_count(0)
    press(page, "Refresh")
    expect(page.locator("#held .count")).to_have_text("8")
    assert "GOOD" in mirror.command("status").text(site.url + "3")
    press(page, "Accept the new pages")
    stands(page, "complete")
    expect(page.locator("#held")).to_have_count(0)
    assert "maintenance" in mirror.command("status").text(site.url + "3")


def test_a_skipped_group_is_taken_in_and_hand_edits_stay(page, library, site, mirror):
    site.routes = {"/docs/": linking("/blog", "a.zip"), "/blog": html("blog")}
    mirror(site.url + "docs/", filters=[{"exclude": "*.zip"}])
    config = mirror.folder / "project.yaml"
    edited = f"# Mine.\nurl: {site.url}docs/\nfilters:\n  - exclude: '*.zip'  # too large\n"
    config.write_text(edited)
    site.seen.clear()
    manage(page, library)
    page.get_by_text("outside the start folder").click()
    expect(page.locator("details[open]")).to_contain_text(f"{site.authority}/blog")
    press(page, "Take in")
    expect(page.locator(".lead")).to_contain_text(re.compile("complete.*2 pages", re.DOTALL))
    expect(page.locator("#skipped .why")).to_have_text(["excluded by *.zip"])
    assert config.read_text() == edited + "fetch_level: site\n"
    assert site.asked() == ["/blog"]


def test_one_mirror_or_all_are_searched(page, library, site, other_site, mirror):
    paths = [f"/{number}" for number in range(7)]
    site.routes = {path: html(f"quince {words(path)}") for path in paths} | {"/": linking(*paths)}
    other_site.routes["/"] = "<title>&lt;i>Jam</title>quince jelly &lt;img src=x>"
    mirror(site.url)
    Mirror(mirror.projects, "kitchen")(other_site.url)
    page.goto(library.url)
    page.locator("header").get_by_role("link", name="Search").click()
    page.get_by_label("Words to find").fill("quinse")
    press(page, "Search")
    page.get_by_role("link", name="quince").click()
    expect(page.locator("#count")).to_have_text("8 results in 2 of 2 mirrors")
    page.get_by_text("More results in mirror").click()
    expect(page.locator("mark")).to_have_text(["quince"] * 7)
    page.get_by_label("Mirror", exact=True).select_option("kitchen")
    press(page, "Search")
    expect(page.locator(".found li")).to_contain_text(["quince jelly <img src=x>"])
    page.get_by_role("link", name="<i>Jam").click()
    expect(page).to_have_title("<i>Jam")
    assert ":~:text=" in page.evaluate("performance.getEntriesByType('navigation')[0].name")


def test_the_pages_of_a_project_work_when_served(page, library, site, mirror):
    site.routes = {
        "/": html("quince <img src=a.png>", "<link rel=icon href=i.png>"),
        "/a.png": image(200, 200),
        "/i.png": image(),
    }
    mirror(site.url)
    page.goto(library.url)
    expect(page.locator(".icon img")).to_have_js_property("naturalWidth", 8)
    page.get_by_role("link", name="Gallery").click()
    expect(page.locator("#collage img")).to_have_js_property("naturalWidth", 200)
    page.get_by_role("link", name="Report").click()
    page.get_by_role("link", name="Search").click()
    page.get_by_role("searchbox").fill("quince")
    page.locator("#results a").click()
    expect(page.locator("img")).to_have_js_property("naturalWidth", 200)
    page.go_back()
    page.get_by_title("All projects").click()
    expect(page.get_by_label("Address to mirror")).to_be_visible()


def test_the_gallery_grows_during_a_run(page, library, site, gate):
    site.routes |= {"/a": html("<img src=a.png>"), "/a.png": image(200, 200)}
    fill_in(page, library, site.url)
    press(page, "Start a mirror")
    page.get_by_role("link", name="Gallery").click()
    expect(page.locator("#collage img")).to_have_js_property("naturalWidth", 200)
    assert library.jobs.working()


def test_an_open_library_follows_what_happens_elsewhere(page, library, site, gate, mirror):
    page.goto(library.url)
    page.get_by_label("Address to mirror").fill("half typed")
    run = mirror.start(site.url)
    expect(page.locator(".cards")).to_contain_text("Another harvest is working on it")
    run.kill()
    stands(page, "crashed")
    gate.set()
    expect(page.get_by_label("Address to mirror")).to_have_value("half typed")
    press(page, "Resume")
    stands(page, "complete")
    library.jobs.by_name["mirror"].wait()
    shutil.rmtree(mirror.folder)
    expect(page.locator("#summary")).to_contain_text("No mirrors yet")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGINT to send")
def test_ctrl_c_stops_the_runs_and_the_page_says_so(page, site, gate, mirror):
    server = mirror.spawn("serve", "--projects", mirror.projects)
    url = re.search(r"(http://127\.0\.0\.1:\d+)/\S+", server.stdout.readline())
    urlopen(Request(f"{url[0]}projects/", f"url={site.url}&name=mirror".encode(), {"Origin": url[1]})).close()
    page.goto(url[0])
    expect(page.locator(".pace")).to_contain_text("2 saved")
    server.send_signal(signal.SIGINT)
    result = mirror.wait(server)
    assert (result.status, result.stderr, result.run.state) == (130, "", "stopped")
    expect(page.locator("#unreachable")).to_be_visible()
