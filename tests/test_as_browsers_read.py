"""Places where a page's meaning is not the obvious one. The copy must mean the same."""

import pytest

from harvest.parse import media
from harvest.parse.text import decode
from tests.support.server import Reply, html, image


def test_a_custom_property_is_resolved_by_the_sheet_that_uses_it(mirror, site, tab):
    site.routes = {
        "/": html('<p style="--hero:url(/img/a.png)">x', '<link rel=stylesheet href="/css/site.css">'),
        "/css/site.css": Reply(
            "p{background:var(--hero)} body{--own:url(/img/b.png);background:var(--own)}", "text/css"
        ),
        "/img/a.png": image(),
        "/img/b.png": image(colour="red"),
    }
    result = mirror(site.url)
    tab.goto(result.file(site.url).as_uri())
    widths = tab.evaluate("""() => Promise.all(['p', 'body'].map(async name => {
        const image = new Image()
        image.src = getComputedStyle(document.querySelector(name)).backgroundImage.slice(5, -2)
        await image.decode()
        return image.width
    }))""")
    assert widths == [8, 8] and "../img/b.png" in result.text(site.url + "css/site.css")


@pytest.mark.parametrize(
    ("encoding", "rare"),
    [("euc-jp", b"\xa1\xc1 \xad\xa1"), ("shift_jis", b"\xfa\x5c\xed\x40"), ("euc-jp", b"\xff")],
)
def test_a_legacy_page_keeps_the_encoding_that_its_scripts_inherit(mirror, site, tab, encoding, rare):
    page = b'<meta charset="%b"><p>%b</p><a href="/">top</a><script src="/a.js"></script>'
    site.routes = {
        "/": Reply(page % (encoding.encode(), rare), "text/html"),
        "/a.js": Reply('document.title="日本語"'.encode(encoding), "text/javascript"),
    }
    saved = mirror(site.url, render="never").file(site.url)
    tab.goto(saved.as_uri())
    assert tab.title() == "日本語" and rare in saved.read_bytes()


@pytest.mark.parametrize(
    ("script", "encoding", "header"),
    [
        ("a='<meta charset=\"iso-8859-1\">café'", "utf-8", ""),
        ("export const a='café'", "utf-8", "iso-8859-1"),
        ("a();import{b}from'./b.js';b('café')", "utf-8", "iso-8859-1"),
        ("a='export default café'", "latin-1", "iso-8859-1"),
    ],
)
def test_a_script_has_no_meta_and_a_module_is_utf8(script, encoding, header):
    assert decode(script.encode(encoding), media.SCRIPT, header) == script


@pytest.mark.parametrize("base", ["other", "page"])
def test_a_fragment_under_a_base_leads_to_the_base(mirror, site, tab, base):
    site.routes = {
        "/page": html("<a href=#part>on</a>", f"<base href={base}>"),
        "/other": html("<p id=part>"),
    }
    result = mirror(site.url + "page")
    tab.goto(result.file(site.url + "page").as_uri())
    tab.click("a")
    tab.wait_for_url(result.file(site.url + base).as_uri() + "#part")
