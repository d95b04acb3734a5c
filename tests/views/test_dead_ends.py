"""Where the copy ends, a reader gets a notice or a search, and never the browser's error page."""

import shutil
import zipfile
from contextlib import closing
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.mirror import Mirror
from tests.support.searching import page
from tests.support.server import Site

ELSEWHERE = "http://elsewhere.invalid/far"
FORMS = """<form role=search action=/find><input name=words id=box></form>
<form><input name=q id=bare></form>
<form method=post action=/join><input name=name id=name><button>Join</button></form>"""
LINKS = f'<a href="{ELSEWHERE}#part" target=_blank>far</a> <a href=/missing>dead</a> <a href=/plum>plum</a>'
APP = """<button onclick="location = '/never'">go</button><script>
const link = Object.assign(document.createElement('a'), {href: '/pl' + 'um', textContent: 'made'});
document.body.append(link); addEventListener('keyup', () => fetch('/x'));
</script><a href=/missing onclick="document.title = 'handled'; return false">own</a>"""
ROUTES = {
    "/": page("Home", f"{FORMS}{LINKS} <a href=/app>app</a> <a href=/old>old</a>"),
    "/plum": page("Plum", "A damson is a plum."),
    "/app": page("App", FORMS.replace("<form>", "<form action=/>") + APP),
    "/old": page("Old", "Medlars"),
}


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """Refreshed after a page has gone, and then site/ alone is moved."""
    folder = tmp_path_factory.mktemp("ends")
    with Site() as site, closing(Mirror(folder / "projects")) as mirror:
        site.routes = dict(ROUTES)
        mirror(site.url, render="never")
        del site.routes["/old"]
        result = mirror(site.url, render="never")
        mirror.url, moved = site.url, shutil.copytree(result.site, folder / "moved é #1")
        mirror.page = lambda path: moved / result.file(site.url + path).relative_to(result.site)
        yield mirror


@pytest.mark.parametrize(("path", "box"), [("", "#box"), ("", "#bare"), ("app", "#box")])
def test_the_sites_search_box_leads_to_results_in_the_copy(copy, visit, path, box):
    tab = visit(copy.page(path))
    tab.locator(box).fill("damsons")
    tab.keyboard.press("Enter")
    tab.get_by_role("link", name="Plum").click()
    expect(tab).to_have_title("Plum")
    assert "moved" in tab.url


def test_a_link_out_of_the_copy_gives_a_notice_and_keeps_its_address(copy, visit):
    tab = visit(copy.page(""))
    link, notice = tab.get_by_role("link", name="far", exact=True), tab.get_by_role("dialog")
    assert link.get_attribute("href") == f"{ELSEWHERE}#part"
    link.click()
    today = datetime.now(UTC)
    for words in ("not in this copy", "It was left out", f"{today:%B} {today.day}, {today.year}", ELSEWHERE):
        expect(notice).to_contain_text(words)
    notice.get_by_role("button", name="Back").click()
    expect(notice).to_be_hidden()
    tab.get_by_role("link", name="dead").click()
    expect(notice).to_contain_text("no such page")
    tab.keyboard.press("Escape")
    tab.get_by_role("link", name="plum").click()
    expect(tab).to_have_title("Plum")


def test_the_notice_leads_online_on_request(copy, tab):
    tab.goto(copy.page("").as_uri())
    tab.locator("#name").fill("Ada")
    tab.get_by_role("button", name="Join").click()
    expect(tab.get_by_role("dialog")).to_contain_text("needs the site's server")
    with tab.expect_request(f"{copy.url}join") as sent:
        tab.get_by_role("dialog").get_by_role("link").click()
    assert sent.value.post_data == "name=Ada"
    tab = tab.context.new_page()
    tab.goto(copy.page("").as_uri())
    tab.get_by_role("link", name="far").click()
    with tab.expect_request(ELSEWHERE):
        tab.get_by_role("dialog").get_by_role("link").click()


def test_a_script_that_leads_out_gives_a_notice_and_what_scripts_handle_gives_none(copy, visit):
    tab = visit(copy.page("app"))
    tab.get_by_role("link", name="own").click()
    expect(tab).to_have_title("handled")
    expect(tab.get_by_role("dialog")).to_be_hidden()
    tab.get_by_role("button", name="go", exact=True).click()
    expect(tab.get_by_role("dialog")).to_contain_text(f"{copy.url}never")
    tab.keyboard.press("Escape")
    tab.get_by_role("link", name="made").click()
    expect(tab).to_have_title("Plum")


def test_a_removed_page_says_so_in_the_copy_and_in_results(copy, visit):
    expect(visit(copy.page("old")).get_by_role("note")).to_contain_text("since removed")
    expect(visit(copy.page("")).get_by_role("note")).to_be_hidden()
    expect(visit(copy.folder / "search.html", "#q=medlar").locator(".where")).to_contain_text("since removed")


def test_a_zip_and_a_checkout_have_the_search_too(copy, visit, tmp_path):
    assert copy.command("export", "--format", "zip", "-o", tmp_path / "all.zip").status == 0
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        archive.extractall(tmp_path)
    assert copy.command("checkout", "1", tmp_path / "first").status == 0
    for name, removed in (("mirror", 1), ("first", 0)):
        tab = visit(tmp_path / name / "site/_harvest/search.html", "#q=medlar")
        expect(tab.locator("#count")).to_have_text("1 result")
        expect(tab.get_by_text("since removed")).to_have_count(removed)


def test_nothing_is_added_to_untouched_pages_or_to_one_with_no_way_out(site, mirror):
    site.routes = dict(ROUTES)
    result = mirror(site.url, render="never")
    assert result.file(site.url + "plum").read_text() == ROUTES["/plum"]
    result = mirror(site.url, render="never", localize={"scripts": "untouched"})
    assert "<script" not in result.file(site.url).read_text()
    assert not [path for path in result.site.glob("_harvest/**/*") if path.is_file()]
