import os
import random
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from harvest import plugins
from harvest.search import index, segment
from harvest.search.extractors import VisibleText
from tests.support.docs import example
from tests.support.mirror import Mirror
from tests.support.server import Reply, Site, linking

EVIL = "</script><img src=x onerror=alert(1)>\x1b[31m"


def page(title, body):
    return f'<!doctype html><meta charset="utf-8"><title>{title}</title><body>{body}'


def pdf(text):
    stream = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    content, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{body}\nendobj\n"
    return Reply(
        f"{content}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(content)}\n%%EOF",
        "application/pdf",
    )


PAGES = {
    "/pears": page(
        "Pears", "<nav>Home pear Shop</nav><p>A pear ripens from the inside, so pick it while it is hard."
    ),
    "/fruit": page("Fruit", "<p>pear pear pear pear, red apple<script>secretword</script><p>pick</p><p>axe"),
    "/pearls": page("Jewels", "<p>A pearl, and an apple that is red. Crème brûlée, Straße, ΟΔΟΣ."),
    "/zh": page("中文", "<p>我们在北京大学学习。𠮷野家"),
    "/ja": Reply(
        "<title>日本語</title><p>東京タワーとPythonの本、京大".encode("shift_jis"),
        "text/html; charset=shift_jis",
    ),
    "/others": page("Others", "<p>हिन्दी भाषा। ภาษาไทยง่าย 한국어를 배워요 Привет كَتَبَ"),
    "/evil": page(EVIL.replace("<", "&lt;"), f"<p>mischief {EVIL.replace('<', '&lt;')} constructor"),
    "/notes.txt": Reply("the quince is\nnot a pear", "text/plain"),
    "/paper.pdf": pdf("Medlar and quince"),
    "/torn.pdf": Reply(b"%PDF-1.4 and no more", "application/pdf"),
}
QUERIES = {
    "pear": ["/pears", "/fruit", "/notes.txt", "/pearls"],
    "red apple": ["/fruit", "/pearls"],
    '"red apple"': ["/fruit"],
    "“apple red”": [],
    "secretword": [],
    "pickaxe": [],
    "creme BRULEE strasse οδος": ["/pearls"],
    "北京": ["/zh"],
    "京": ["/ja", "/zh"],
    "京北": [],
    "𠮷野": ["/zh"],
    "タワー python": ["/ja"],
    "हिन्दी भाषा": ["/others"],
    "ไทย 한국어 привет كتب": ["/others"],
    "medlar": ["/paper.pdf"],
    "mischief constructor": ["/evil"],
}


@pytest.fixture(scope="module")
def orchard(tmp_path_factory):
    """Large enough to have several segments, of several pieces each."""
    rng = random.Random(1)
    vocabulary = ["".join(rng.choices("bcdé漢字", k=rng.randint(1, 4))) for _ in range(150)]
    filler = {
        f"/n{n}": page(
            f"No. {n}", "<p>".join(" ".join(rng.choices(vocabulary, k=rng.randint(1, 40))) for _ in range(5))
        )
        for n in range(45)
    }
    mirror = Mirror(tmp_path_factory.mktemp("search"))
    with Site() as site, pytest.MonkeyPatch.context() as patch:
        patch.setattr(segment, "_PIECE", 1500)
        patch.setattr(index, "FULL", 25_000)
        site.routes = {"/": linking(*PAGES, *filler), **PAGES, **filler}
        mirror(site.url)
        mirror.first_search = mirror.command("search", "pear")
    mirror.vocabulary = vocabulary
    return mirror


def found(mirror, *words):
    result = mirror.command("search", "--json", "--limit", "0", *words)
    assert result.status == 0
    return ["/" + hit["url"].split("/", 3)[3] for hit in result.json]


@pytest.mark.parametrize("query", QUERIES)
def test_words_phrases_and_scripts(orchard, query):
    assert sorted(found(orchard, *query.split())) == sorted(QUERIES[query])


def test_a_title_outranks_repetition_and_a_longer_word_comes_last(orchard):
    ranked = found(orchard, "pear")
    assert (ranked[0], ranked[-1]) == ("/pears", "/pearls")


def test_one_argument_with_a_space_is_a_phrase(orchard):
    assert found(orchard, "red apple") == ["/fruit"]


def test_exact_and_type(orchard):
    assert sorted(found(orchard, "pear", "--exact")) == ["/fruit", "/notes.txt", "/pears"]
    assert found(orchard, "quince", "--type", "pdf") == ["/paper.pdf"]
    assert found(orchard, "quince", "--type", "text/plain,html") == ["/notes.txt"]


def test_a_result_counts_its_matches_and_quotes_prose_and_not_the_menu(orchard):
    first = orchard.command("search", "pear", "--json").json[0]
    assert (first["title"], first["matches"]) == ("Pears", 3)
    assert first["snippet"] == "A pear ripens from the inside, so pick it while it is hard."
    assert "ripens" in (orchard.folder / first["file"]).read_text()


def test_an_unreadable_file_is_named(orchard):
    assert "torn.pdf" in orchard.first_search.stderr


def test_punctuation_alone_is_refused(orchard):
    assert orchard.command("search", "++").status == 2


def test_control_codes_do_not_reach_the_terminal(orchard):
    output = orchard.command("search", "mischief").stdout
    assert "mischief" in output and "\x1b" not in output


def test_the_page_gives_what_the_command_gives(orchard, visit):
    rng = random.Random(2)
    chance = [" ".join(rng.sample(orchard.vocabulary, rng.randint(1, 2))) for _ in range(12)]
    tab = visit(orchard.folder / "search.html")
    for query in [*QUERIES, *chance, "bcd", "漢字"]:
        for flags, fields in (
            ([], {}),
            (["--exact", "--type", "text/html"], {"exact": "on", "type": "text/html"}),
        ):
            results = orchard.command("search", *query.split(), "--json", "--limit", "20", *flags).json
            shown = tab.evaluate(
                """async (fragment) => {
                    await manifest;
                    history.replaceState(null, "", fragment);
                    await restore();
                    return [...$("results").children].map((item) =>
                        ["h2", "b", ".snippet"].map((part) => item.querySelector(part).textContent));
                }""",
                "#" + urlencode({"q": query, **fields}),
            )
            told = [(title, int(matches.split()[0]), snippet) for title, matches, snippet in shown]
            assert told == [(hit["title"], hit["matches"], hit["snippet"]) for hit in results], query


def test_the_page_by_keyboard_loads_few_pieces_and_comes_back_to_its_results(orchard, visit, tab):
    loaded = []
    tab.on("request", lambda request: "/words-" in request.url and loaded.append(request.url))
    visit(orchard.folder / "search.html")
    expect(tab.get_by_role("searchbox")).to_be_focused()
    tab.keyboard.insert_text("ripens")
    expect(tab.locator("mark")).to_have_text("ripens")
    assert 0 < len(loaded) < len(list(orchard.folder.rglob("words-*.js"))) / 5
    tab.get_by_role("link", name="Pears").press("Enter")
    expect(tab).to_have_title("Pears")
    tab.go_back()
    expect(tab.locator("mark")).to_have_text("ripens")


def test_more_results_come_on_request(orchard, visit):
    tab = visit(orchard.folder / "search.html", "#q=no")
    expect(tab.locator("#results li")).to_have_count(20)
    tab.get_by_role("button", name="More results").click()
    expect(tab.locator("#results li")).to_have_count(40)


def test_a_damaged_index_is_made_again(orchard, tmp_path):
    copy = Mirror(tmp_path)
    shutil.copytree(orchard.folder, copy.folder)
    for piece in copy.folder.rglob("words-*.js"):
        piece.write_text("piece(")
    assert found(copy, "medlar") == ["/paper.pdf"]


@pytest.fixture
def large(site):
    """Too much text to be indexed in passing."""
    bulk = "<p>" + "lorem ipsum " * 5000
    site.routes = {"/": linking("a", "b", "c")} | {
        f"/{name}": page(name, f"old{name} {bulk}") for name in "abc"
    }
    return site


def test_the_index_is_made_on_first_use_and_then_only_for_what_changed(
    large, mirror, visit, monkeypatch, opened
):
    mirror(large.url)
    expect(visit(mirror.folder / "search.html").locator("#behind")).to_contain_text("no index yet")
    assert mirror.command("search").status == 0
    assert opened == [(mirror.folder / "search.html").as_uri()]

    read, extract = [], VisibleText.extract
    monkeypatch.setattr(VisibleText, "extract", lambda *given: read.append(given[1]) or extract(*given))
    for word in ("newer", "newest"):
        large.routes["/b"] = page("b", word)
        mirror(large.url)
        assert found(mirror, word) == ["/b"]
    assert (found(mirror, "oldb"), found(mirror, "newer"), found(mirror, "olda")) == ([], [], ["/a"])
    assert len(read) == 2


def test_a_file_that_was_damaged_when_indexed_is_found_once_it_is_mended(large, mirror):
    with mirror(large.url).data() as data:
        os.unlink(data.bodies.path(data.copy(data.catalog.find(large.url + "a")).body))
    assert found(mirror, "olda") == []
    mirror(large.url)
    assert found(mirror, "olda") == ["/a"]


@pytest.mark.usefixtures("chromium")
def test_a_frozen_page_is_searched_as_the_browser_showed_it(site, mirror):
    site.routes["/"] = page("App", "<script>document.write('green' + 'gage')</script>")
    assert mirror.wait(mirror.start(site.url, localize={"scripts": "frozen"})).status == 0
    assert found(mirror, "greengage") == ["/"]


def test_the_config_can_ask_for_an_index_after_each_run(large, mirror, visit):
    mirror(large.url, search_index="after_run")
    tab = visit(mirror.folder / "search.html", "#q=oldc")
    expect(tab.locator("#count")).to_have_text("1 result")
    expect(tab.locator("#behind")).to_be_hidden()


def test_the_manuals_plugin_adds_a_type(site, mirror, monkeypatch):
    plugin = {}
    exec(example("search.md", "Other types of file"), plugin)
    site.routes = {
        "/": linking("talk"),
        "/talk": Reply("WEBVTT\n\n00:01.000 --> 00:42.000\nDamsons", "text/vtt"),
    }
    mirror(site.url)
    assert found(mirror, "damson") == []
    monkeypatch.setattr(plugins, "load", plugin["setup"])
    assert (found(mirror, "damson"), found(mirror, "42")) == (["/talk"], [])


def test_find_prints_matches_during_the_run(site, mirror):
    site.routes = {"/": linking("fruit", "pearls", "pears")} | PAGES
    events = mirror(site.url, "--find", '"red apple" pear', "--json").json
    matches = [(event["url"], event["matches"]) for event in events if event["event"] == "text_found"]
    assert matches == [(site.url + "fruit", 5)]
    assert "A pear ripens" in mirror(site.url, "--find", "ripens", "--dry-run", "--name", "other").stdout
