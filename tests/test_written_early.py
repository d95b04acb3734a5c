import time

from tests.support.server import html, linking


def test_the_notices_are_there_although_no_page_that_needs_them_is_written_last(site, mirror):
    def once_written(request):
        while not list(mirror.folder.glob("site/*/leaves.html")):
            time.sleep(0.02)
        return html("Late")

    site.routes = {
        "/": linking("leaves.html", "z.html"),
        "/leaves.html": linking("http://elsewhere.invalid/"),
        "/z.html": once_written,
    }
    result = mirror(site.url, connections={"per_host": 4})
    assert "notices.js" in result.file(site.url + "leaves.html").read_text()
    assert (result.site / "_harvest/notices.js").exists()


def test_a_file_is_not_taken_for_an_edit_when_a_second_address_comes_to_share_it(site, mirror):
    site.routes = {"/": linking("d/index.html"), "/d/index.html": html("Before")}
    mirror(site.url)
    site.routes = {"/": linking("d/index.html", "d/"), "/d/index.html": html("After"), "/d/": html("After")}
    result = mirror(site.url)
    assert "After" in result.text(site.url + "d/")
    assert not (result.folder / "edited").exists()
