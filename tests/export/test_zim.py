"""ZIM, judged by zimcheck and kiwix-serve."""

import json
from contextlib import contextmanager

import pytest
import urllib3

from harvest.export.zim.markup import self_contained
from tests.scripts.conftest import data, js, shows
from tests.support import programs
from tests.support.server import html

reader = pytest.importorskip("libzim.reader")


@contextmanager
def kiwix_serving(path):
    port = programs.free_port()
    with programs.running("kiwix-serve", "--address=127.0.0.1", f"--port={port}", "-n", path, port=port):
        yield f"http://127.0.0.1:{port}"


def test_zimcheck_and_libzim_accept_it(orchard, mirror, tmp_path):
    path = tmp_path / "a.zim"
    result = mirror.wait(mirror.spawn("export", orchard.folder, "--output", path, "--json"))
    assert json.loads(result.stdout)["bytes"] == path.stat().st_size
    archive = reader.Archive(path)
    assert archive.check()
    assert (archive.get_metadata("Title"), archive.get_metadata("Language")) == (b"Orchard", b"deu")
    assert "Pass" in programs.run("zimcheck", path)


def test_kiwix_shows_and_searches_it(orchard, export, visit):
    with kiwix_serving(export(orchard, "orchard.zim")) as kiwix:
        tab = visit(f"{kiwix}/orchard/")
        assert tab.inner_text("h1") == "Orchard, second edition"
        assert tab.inner_text("pre") == '<a href="example.html">'
        assert tab.eval_on_selector("h1", "h => getComputedStyle(h).color") == "rgb(0, 128, 0)"
        assert tab.evaluate("[document.images[0].naturalWidth, document.body.dataset.ran]") == [8, "yes"]
        for link, text in {"latin": "Pâtisserie", "menu": "Cider", "list": "Pears"}.items():
            with tab.expect_navigation():
                tab.click(f"a[href*={link}]")
            assert tab.inner_text("body") == text
            tab.go_back()
        for word, page in {"cooked": "zipped.html", "pâtisserie": "latin.html"}.items():
            found = urllib3.request("GET", f"{kiwix}/search", fields={"content": "orchard", "pattern": word})
            assert page in found.data.decode()


def test_nothing_loads_from_the_network_and_code_stays_as_it_is():
    code = b'<script>if (a<b) { var src = "https://example.org/"; c = a > b; var href = "" }</script>'
    page = b'<script src="https://example.org/a.js"></script><a href="https://example.org/">a</a>'
    assert self_contained(code + page) == code + page.replace(b" src", b" data-online-src")


def test_scripts_find_their_modules_and_data_in_kiwix(site, mirror, export, visit):
    site.routes = {
        "/": html('<p id="out"></p><script type="module" src="/js/main.js"></script>'),
        "/js/main.js": js("import {say} from '/js/say.js'; say(await (await fetch('/api/word?n=1')).json())"),
        "/js/say.js": js("export const say = word => out.textContent = word"),
        "/api/word?n=1": data('"medlar"'),
    }
    mirror(site.url, render="never")
    with kiwix_serving(export(mirror, "app.zim")) as kiwix:
        shows(visit(f"{kiwix}/app/"), "medlar")
