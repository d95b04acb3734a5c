"""The gallery, opened from disk."""

import io
import threading

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.server import Reply, html, image, linking
from tests.views.test_pages import EVIL


def pictures(*names):
    return "".join(f'<img src="{name}.png">' for name in names)


def test_the_gallery_and_its_slideshow(site, mirror, visit, tab):
    site.routes = {
        "/": linking("second", text=pictures("red", "copy", "dot", "tick")),
        "/second": f"<title>Second {EVIL}</title><link rel=stylesheet href=look.css>",
        "/look.css": Reply("body { background: url(blue.png) }", "text/css"),
        "/red.png": image(200, 100, "red"),
        "/copy.png": image(200, 100, "red"),
        "/blue.png": image(200, 100, "blue"),
        "/dot.png": image(16, 16),
        "/tick.png": Reply('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"/>', "image/svg+xml"),
    }
    mirror(site.url)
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


def drawn(kind, side, **options):
    buffer = io.BytesIO()
    Image.new("RGBA" if "alpha" in options else "RGB", (side, side), "#0808").save(buffer, kind, **options)
    return Reply(buffer.getvalue(), f"image/{kind.lower()}")


def svg(attributes):
    return Reply(
        f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}><circle r="9"/></svg>', "image/svg+xml"
    )


def test_only_its_size_sets_a_picture_aside_and_none_goes_uncounted(site, mirror, visit):
    def in_each_format(side):
        plain = {f"{side}.{kind}": drawn(kind, side) for kind in ("png", "gif", "jpeg", "webp")}
        return plain | {
            f"{side}-lossless.webp": drawn("webp", side, lossless=True),
            f"{side}-alpha.webp": drawn("webp", side, alpha=True),
        }

    large = in_each_format(90) | {
        "favicon.png": image(300, 200),
        "icons/map.svg": svg('viewBox="0 0 800 600"'),
        "sprite.svg": svg('width="20cm" height="10cm" viewBox="0 0 20 10"'),
        "scan.tiff": drawn("tiff", 200),
        "torn.png": Reply(b"\x89PNG\r\n", "image/png"),
    }
    small = in_each_format(40) | {"tick.svg": svg('viewBox="0 0 24 24"'), "rule.png": image(900, 2)}
    site.routes = {f"/{name}": reply for name, reply in (large | small).items()}
    site.routes["/"] = html("".join(f'<img src="{name}">' for name in large | small))
    mirror(site.url)
    tab = visit(mirror.folder / "gallery.html")
    expect(tab.locator("#count")).to_have_text("11 pictures")
    expect(tab.locator("#collage img")).to_have_count(9)
    expect(tab.locator('#collage img[alt^="40"]')).to_have_count(0)
    expect(tab.locator("#collage .unshown b")).to_have_text(["scan.tiff", "torn.png"])
    assert tab.locator("#collage .unshown").first.get_attribute("href").endswith("/scan.tiff")
    tab.get_by_label("Show 8 icons and tiny pictures").check()
    expect(tab.locator("#count")).to_have_text("19 pictures")
    expect(tab.locator("#collage figure")).to_have_count(19)


@pytest.fixture
def album(site, mirror):
    site.routes = {f"/{n}.png": image(100 + n % 70, 100, (n % 256, n // 256, 0)) for n in range(300)}
    site.routes["/"] = html(pictures(*range(300)))
    mirror(site.url)
    return mirror.folder / "gallery.html"


def test_the_total_is_given_at_once_and_survives_a_resume_and_a_relink(album, mirror, visit):
    for verb in ("resume", "relink"):
        album.unlink()
        assert mirror.command(verb).status == 0
        tab = visit(album)
        expect(tab.locator("#count")).to_have_text("300 pictures")
    tab.get_by_role("button", name="Slideshow").click()
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator("#place")).to_contain_text("300 of 300 · 299.png")


def test_back_returns_to_the_same_place(album, visit):
    tab = visit(album)
    figure = tab.locator("figure", has=tab.locator('img[alt="250.png"]'))
    tab.wait_for_function("(scrollTo(0, 1e6), document.querySelectorAll('figure').length === 300)")
    figure.scroll_into_view_if_needed()
    top = figure.bounding_box()["y"]
    figure.locator("a").click()
    tab.wait_for_url("**/site/**")
    tab.go_back()
    expect(figure).to_be_in_viewport()
    assert abs(figure.bounding_box()["y"] - top) < 2
    figure.locator("button").click()
    tab.locator("#source").click()
    tab.wait_for_url("**/site/**")
    tab.go_back()
    expect(tab.locator("#place")).to_contain_text("251 of 300")


def test_space_pauses_wherever_the_focus_is(site, mirror, visit, tab):
    site.routes = {f"/{name}.png": image(100, 100, name) for name in ("red", "green", "blue")}
    site.routes["/"] = html(pictures("red", "green", "blue"))
    mirror(site.url)
    tab.clock.install()
    visit(mirror.folder / "gallery.html").get_by_role("button", name="Slideshow").click()
    for part in ("#pause", "#next", "#close", "#pace", "#source", "#slide"):
        tab.locator(part).click() if part == "#slide" else tab.locator(part).focus()
        tab.keyboard.press("Space")
        expect(tab.locator("#pause")).to_have_text("Play")
        place = tab.locator("#place").inner_text()
        tab.clock.run_for(5000)
        assert tab.locator("#place").inner_text() == place
        tab.keyboard.press("Space")
        expect(tab.locator("#pause")).to_have_text("Pause")
