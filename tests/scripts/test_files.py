"""What script support adds to site/, and what it leaves alone."""

import re
import shutil

import pytest

from tests.scripts.conftest import data, js
from tests.support.server import html, linking

pytestmark = pytest.mark.usefixtures("no_browser")

SHELL = html("<div id=app></div><script type=module src=main.js></script>")
APP = {"/": SHELL, "/main.js": js("fetch('d.json')"), "/d.json": data('"first"')}


def own_files(result):
    return {name: (result.site / name).read_bytes() for name in result.files if name.startswith("_harvest/")}


def test_scripts_that_need_no_help_get_only_the_guard(site, mirror):
    page = linking("b.html", text="<script src=s.js></script><script>tabs(['/a.html'])</script>")
    site.routes = {"/": page, "/b.html": html("b"), "/s.js": js("function tabs(a) { return a.length }")}
    result = mirror(site.url)
    assert re.sub("<meta http-equiv.*?</script>", "", result.text(site.url), count=1) == page
    assert result.text(site.url + "b.html") == html("b")
    assert result.text(site.url + "s.js") == site.routes["/s.js"].body
    assert not own_files(result) and not result.run.messages


def test_untouched_leaves_scripts_as_they_came(site, mirror):
    site.routes = APP
    assert own_files(mirror(site.url))
    result = mirror(site.url, localize={"scripts": "untouched"})
    assert result.text(site.url) == SHELL and not own_files(result)


def test_only_what_scripts_read_gets_a_sidecar(site, mirror):
    site.routes = APP | {"/": SHELL + "<script src=classic.js></script><a href=e.json>e</a>"}
    site.routes |= {"/classic.js": js("1"), "/e.json": data("2")}
    assert sum("bodies/" in name for name in own_files(mirror(site.url))) == 2


def test_an_empty_page_is_counted_with_its_cure(site, mirror):
    site.routes = APP
    result = mirror(site.url)
    assert result.status == 0
    assert "1 page is empty until scripts run" in result.run.messages[0]
    assert "HARVEST_BROWSER" in result.run.messages[0] and "harvest refresh mirror" in result.run.messages[0]


def test_render_always_is_refused_without_a_browser(site, mirror):
    result = mirror(site.url, render="always")
    assert result.status == 1 and "HARVEST_BROWSER" in result.output and not site.seen


def test_changed_data_replaces_its_sidecar_and_no_page(site, mirror):
    site.routes = dict(APP)
    page = mirror(site.url).file(site.url)
    before = page.stat().st_mtime_ns
    site.routes["/d.json"] = data('"second"')
    held = b"".join(own_files(mirror(site.url)).values())
    assert b"second" in held and b'\\"first' not in held
    assert page.stat().st_mtime_ns == before


def test_the_files_can_be_made_again_offline(site, mirror):
    site.routes = APP
    result = mirror(site.url)
    before = own_files(result)
    shutil.rmtree(result.site)
    assert own_files(mirror.command("relink")) == before


def test_a_url_cannot_break_out_of_the_boot_tag(site, mirror, tab):
    target = "/p?a='><script>window.hurt=1</script>&amp;b"
    site.fallback = html(
        f'<a id=a href="{target}">x</a><script>read = a.getAttribute("href"); location</script>'
    )
    tab.goto(mirror(site.url).file(site.url).as_uri())
    assert tab.evaluate("[window.hurt, read]") == [None, target.replace("&amp;", "&")]


def test_a_saved_page_calls_no_ad_host(site, other_site, mirror, tab):
    site.routes["/"] = html(f"""<script>const at = name => '//{other_site.authority}/' + name
        document.head.append(Object.assign(document.createElement('script'), {{src: at('ads/tag.js')}}))
        navigator.sendBeacon(at('beacon')); fetch(at('ads/count')).finally(() => new Image().src = at('fine'))
        </script>""")
    result = mirror(site.url, ad_hosts=[f"{other_site.authority}/ads/"])
    asked = []
    tab.on("request", lambda request: request.url.startswith("http") and asked.append(request.url))
    with tab.expect_request("**/fine"):
        tab.goto(result.file(site.url).as_uri())
    assert asked == [other_site.url + "fine"]


def test_a_button_in_a_script_file_leads_to_a_saved_page(site, mirror, tab):
    site.routes = {
        "/": html("<button id=b>go</button><script src=/js/s.js></script>"),
        "/next": html("there"),
    }
    site.routes["/js/s.js"] = js("b.onclick = () => location.href = './next'")
    result = mirror(site.url)
    tab.goto(result.file(site.url).as_uri())
    tab.click("#b")
    tab.wait_for_url(result.file(site.url + "next").as_uri())


def test_data_that_is_newly_excluded_can_still_be_read(site, mirror):
    site.routes = APP
    before = own_files(mirror(site.url))
    for _ in range(2):
        assert own_files(mirror(site.url, filters=[{"exclude": "*.json"}])) == before


def test_nothing_is_announced_that_needs_the_browser(site, mirror):
    site.routes = APP
    assert mirror(site.url).stderr.count("crawling") == 1
    result = mirror.command("login")
    assert result.status == 1 and "HARVEST_BROWSER" in result.stderr and not result.stdout
