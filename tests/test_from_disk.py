"""Saved pages, opened in a browser with no network."""

import base64
import hashlib
import io

import pytest
from PIL import Image

from tests.support.server import Reply, html, image

RED = (255, 0, 0)


def svg(inside):
    return Reply(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20">{inside}</svg>', "image/svg+xml"
    )


def sheet(text):
    return Reply(text, "text/css")


SQUARE = '<rect width="20" height="20" fill="red"/>'
RED_SHEET = "#it{background:red}"
DIGEST = base64.b64encode(hashlib.sha256(RED_SHEET.encode()).digest()).decode()
BOX = "<style>#it{width:20px;height:20px;display:block;border:0}</style>"
# In each page, the middle of #it is red only if all that the page needs was loaded.
PAGES = {
    "srcset": "<picture><source srcset='/red,1.png 1x'><img id=it></picture>",
    "lazy": "<img id=it data-src=/red><script>it.src = it.dataset.src</script>",
    "import": "<link rel=stylesheet href=/outer.php><p id=it>",
    "style": '<p id=it style="background:url(&quot;/red&quot;)">',
    "base": "<base href=/deep/er/><img id=it src=../../red>",
    "srcdoc": '<iframe id=it srcdoc="<body background=&quot;/red&quot;>"></iframe>',
    "scripted-srcdoc": '<iframe id=it srcdoc="<body onload=1 background=&quot;/red&quot;>"></iframe>',
    "frame": "<iframe id=it src=/framed></iframe>",
    "object": "<object id=it data=/picture></object>",
    "integrity": f"<link rel=stylesheet href=/red.css crossorigin integrity=sha256-{DIGEST}><p id=it>",
    "policy": '<meta http-equiv=Content-Security-Policy content="img-src http:"><img id=it src=/red>',
    "mask": "<p id=it style='--shape:url(/square);mask:var(--shape);background:red'>",
    "sprite": "<i id=paint></i><svg id=it><use href=/sprites#icon /></svg>",
}
FILES = {
    "/red": image(20, 20, "red"),
    "/red,1.png": image(20, 20, "red"),
    "/outer.php": sheet("@import '/deep/inner';"),
    "/deep/inner": sheet("#it{background:url(/red)}"),
    "/red.css": sheet(RED_SHEET),
    "/framed": "<body background=/red>",
    "/picture": svg('<image href="/red" width="20" height="20"/>'),
    "/square": svg(SQUARE),
    "/sprites": svg(
        "<style>.painted{fill:url(#paint)} svg{display:none}</style>"
        '<linearGradient id="paint"><stop stop-color="red"/></linearGradient>'
        '<rect id="shape" class="painted" width="20" height="20"/>'
        '<symbol id="icon" onclick="run()"><script>run()</script><use href="#shape"/></symbol>'
    ),
}


def middle(tab):
    return Image.open(io.BytesIO(tab.locator("#it").screenshot())).convert("RGB").getpixel((10, 10))


def test_each_kind_of_link_loads_after_the_mirror_is_moved(mirror, site, tab, tmp_path):
    site.routes = FILES | {f"/pages/{name}": html(page, BOX) for name, page in PAGES.items()}
    site.routes["/"] = html("".join(f"<a href=/pages/{name}>{name}</a>" for name in PAGES))
    result = mirror(site.url)
    assert "run()" not in result.text(f"{site.url}pages/sprite")
    moved = mirror.folder.rename(tmp_path / "moved é #1")
    colours = {}
    for name in PAGES:
        tab.goto((moved / "index.html").as_uri())
        tab.click(f"text='{name}'")
        tab.wait_for_url(f"**/{name}.html")
        colours[name] = middle(tab)
    assert colours == dict.fromkeys(PAGES, RED)


@pytest.mark.parametrize("encoding", ["utf-8", "koi8-r", "shift_jis"])
def test_a_charset_from_the_header_holds_for_the_page_and_its_script(mirror, site, tab, encoding):
    site.routes = {
        "/": Reply(
            "<p id=it>мир</p><script src=/s></script><script src=/u></script>".encode(encoding),
            f"text/html; charset={encoding}",
        ),
        "/s": Reply("it.append(' дом')".encode("cp1251"), "text/javascript; charset=windows-1251"),
        "/u": Reply("it.append(' é')", "text/javascript; charset=utf-8"),
    }
    tab.goto(mirror(site.url).file(site.url).as_uri())
    assert tab.inner_text("#it") == "мир дом é"


def test_a_refresh_header_still_forwards(mirror, site, tab):
    site.routes = {"/": Reply(html("wait"), headers={"Refresh": "0; url=/next#part"}), "/next": html("there")}
    tab.goto(mirror(site.url).file(site.url).as_uri(), wait_until="commit")
    tab.wait_for_url("**/next.html#part")
    assert tab.inner_text("body") == "there"


@pytest.mark.parametrize("banners", [False, True])
def test_the_config_removes_elements_and_adds_styles(mirror, site, tab, tmp_path, banners):
    site.routes["/"] = (
        html("""<p id=it>text</p><p class=promo>buy</p><div id=cookie-notice>static</div><script>
        onload = () => document.body.innerHTML +=
          '<p class=promo>late</p><p id=didomi' + '-host>scripted'</script>""")
    )
    (tmp_path / "own.css").write_text("#it::after {content: 'é</style>'}", "utf-8")
    options = {
        "remove": [".promo", ":nonsense"],
        "style_sheet": tmp_path / "own.css",
        "consent_banners": banners,
    }
    tab.goto(mirror(site.url, localize=options, render="never").file(site.url).as_uri())
    assert tab.inner_text("body").split() == (["text", "static", "scripted"] if banners else ["text"])
    assert tab.evaluate("getComputedStyle(it, '::after').content") == '"é</style>"'
    assert not tab.query_selector(".promo")
