import errno
import os
import random
import re
import shlex
import shutil
from urllib.parse import urlencode

import filelock
import office_oxide
import pytest
from playwright.sync_api import expect

from harvest import TextExtractor, plugins
from harvest.data import files
from harvest.search import batch, index, segment
from harvest.search.extractors import READERS
from harvest.search.pieces import Pieces
from harvest.search.searcher import Searcher
from tests.support.mirror import Mirror
from tests.support.searching import found, page, pdf, zipped
from tests.support.server import Reply, Site, linking

EVIL = "</script><img src=x onerror=alert(1)>\x1b[31m"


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
    "/long.pdf": pdf("First things", "A horti-\nculturist is well-\nknown"),
    "/code/python": page(
        "Classes", "<p>Define <code>__init__</code>, use x := 1, os.path and --force. A thread."
    ),
    "/code/cpp": page("Languages", "<p>C++ is compiled. A thread is no asyncio task. See the dictionary."),
    "/news": page("News", "<p>Sorrel v2.0.1 follows 1.9."),
    "/vitamin": page(
        "Vitamin C", "<p>C is in fruit, init? The os path. <a href=/>left</a><a href=/>right</a>"
    ),
    "/ru": page("Полка", "<p>Старые книги", "ru"),
    "/de": page("Städte", "<p>Die Häuser in München. Kinder", "de-AT"),
    "/fr": page("Amour", "<p>Le cœur des chevaux. ｶﾞｲﾄﾞ", "fr"),
    "/a.odt": zipped(
        {"content.xml": '<d xmlns:t="t"><t:p>Mul<t:span>berry</t:span><t:s/>jam</t:p><t:p>tart</t:p></d>'}
    ),
    "/a.epub": zipped({"one.xhtml": page("One", "<p>Persimmon")}),
    "/torn.docx": zipped({}),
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
    "thread -asyncio": ["/code/python"],
    'thread -"asyncio task"': ["/code/python"],
    "medlar OR asyncio": ["/paper.pdf", "/code/cpp"],
    "thread compiled OR medlar": ["/code/cpp"],
    "thread AND asyncio": ["/code/cpp"],
    "medl*": ["/paper.pdf"],
    "__init__": ["/code/python"],
    "init": ["/code/python", "/vitamin"],
    "C++": ["/code/cpp"],
    ":=": ["/code/python"],
    "os.path": ["/code/python"],
    '"os path"': ["/code/python", "/vitamin"],
    '"--force"': ["/code/python"],
    "2.0.1": ["/news"],
    "V1.9": ["/news"],
    "2.0.2": [],
    '"2.0.1"': [],
    "red_apple": ["/fruit"],
    "(medlar),": ["/paper.pdf"],
    "quince type:pdf": ["/paper.pdf"],
    "quince -type:pdf": ["/notes.txt"],
    "init in:code": ["/code/python"],
    "init in:cod": [],
    "книга": ["/ru"],
    "dictionaries": ["/code/cpp"],
    "ripening": ["/pears"],
    "muenchen munchen haus kindern": ["/de"],
    "coeur cheval": ["/fr"],
    "ガイド": ["/fr"],
    "ﾀﾜｰ": ["/ja"],
    "horticulturist well-known": ["/long.pdf"],
    "right": ["/vitamin"],
    "leftright": [],
    '"mulberry jam" tart': ["/a.odt"],
    "persimmon": ["/a.epub"],
    "damson": ["/a.docx"],
    "greengage": ["/a.pptx"],
    "bullace": ["/a.xlsx"],
    "dictionry": [],
}


def office_files(folder):
    routes = {}
    for kind, word in {"docx": "Damson", "pptx": "Greengage", "xlsx": "Bullace"}.items():
        office_oxide.create_from_markdown(f"# Plums\n\n{word}\n", kind, str(path := folder / f"a.{kind}"))
        routes[f"/a.{kind}"] = Reply(path.read_bytes(), "application/octet-stream")
    return routes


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
        patch.setattr(segment, "_PLACES_PER_PIECE", 100)
        patch.setattr(segment, "_TEXT_PER_PIECE", 1500)
        patch.setattr(index, "LEAST_BATCH", 60_000)
        routes = PAGES | filler | office_files(mirror.projects)
        site.routes = {"/": linking(*routes), **routes}
        mirror.first_run = mirror(site.url)
    mirror.vocabulary = vocabulary
    return mirror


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
    assert (first["title"], first["matches"]) == ("Pears", 2)
    assert first["snippet"] == "A pear ripens from the inside, so pick it while it is hard."
    assert "ripens" in (orchard.folder / first["file"]).read_text()


def test_an_unreadable_file_is_named(orchard, visit):
    assert "torn.pdf" in orchard.first_run.output and "torn.docx" in orchard.first_run.output
    assert "2 unreadable files" in orchard.command("search", "secretword").stderr
    expect(visit(orchard.folder / "search.html").locator("#unreadable")).to_contain_text("torn.docx")


def test_a_slip_gets_a_suggestion(orchard, visit):
    assert "Did you mean: the dictionary" in orchard.command("search", "the", "dictionry").stdout
    assert "Did you mean" not in orchard.command("search", "secretword").output
    tab = visit(orchard.folder / "search.html", "#q=dictoinary")
    expect(tab.locator("#count a")).to_have_text("dictionary")
    expect(tab.locator("mark")).to_have_text("dictionary")


def test_a_match_in_a_pdf_has_its_page(orchard, visit):
    assert orchard.command("search", "horticulturist", "--json").json[0]["page"] == 2
    tab = visit(orchard.folder / "search.html", "#q=horticulturist")
    assert tab.locator("#results a").get_attribute("href").endswith("long.pdf#page=2")


def test_a_code_term_is_marked_with_its_punctuation(orchard, visit):
    for term in ("__init__", "C++", ":="):
        expect(
            visit(orchard.folder / "search.html", "#" + urlencode({"q": term})).locator("mark")
        ).to_have_text(term)


def test_no_query_breaks_the_engine(orchard):
    searcher, rng = Searcher(Pieces(orchard.folder / ".harvest/search").read), random.Random(3)
    bits = [
        '"',
        "-",
        " ",
        " OR ",
        "in:",
        "type:",
        "pear",
        "_",
        ".",
        "(",
        "\\",
        "é",
        "漢",
        "\ud800",
        "\0",
        "constructor",
    ]
    for _ in range(300):
        answer = searcher.search("".join(rng.choices(bits, k=rng.randint(0, 6))), limit=3)
        assert len(answer.results) == min(3, answer.total)


def test_control_codes_do_not_reach_the_terminal(orchard):
    output = orchard.command("search", "mischief").stdout
    assert "mischief" in output and "\x1b" not in output


def test_the_page_finds_each_query_and_quotes_no_menu(orchard, visit):
    tab = visit(orchard.folder / "search.html")
    show = """async (query) => {
        await ready;
        fields.q.value = query;
        await answer();
        const places = $("results").querySelectorAll(".where span");
        return [...places].map((it) => it.textContent.replace(/[^/]*/, ""));
    }"""
    expected = {query: sorted(paths) for query, paths in QUERIES.items() if paths}
    assert {query: sorted(tab.evaluate(show, query)) for query in expected} == expected
    assert tab.evaluate(show, "pear")[0] == "/pears"
    expect(tab.locator(".snippet").first).to_have_text(re.compile("^A pear ripens"))


def test_the_page_gives_what_the_command_gives(orchard, visit):
    rng = random.Random(2)
    chance = [" ".join(rng.sample(orchard.vocabulary, rng.randint(1, 2))) for _ in range(4)]
    tab = visit(orchard.folder / "search.html")
    for query in [*list(QUERIES)[:-1:2], *chance, "bcd", "漢字"]:
        for flags, fields in (
            ([], {}),
            (["--exact", "--type", "text/html"], {"exact": "on", "type": "text/html"}),
        ):
            results = orchard.command("search", *query.split(), "--json", "--limit", "20", *flags).json
            shown = tab.evaluate(
                """async (fragment) => {
                    await ready;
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
    tab.on("request", lambda request: "/places-" in request.url and loaded.append(request.url))
    visit(orchard.folder / "search.html")
    expect(tab.get_by_role("searchbox")).to_be_focused()
    tab.keyboard.insert_text("ripens")
    expect(tab.locator("mark")).to_have_text("ripens")
    assert 0 < len(loaded) < len(list(orchard.folder.glob(".harvest/search/*/places-*.js"))) / 3
    tab.get_by_role("link", name="Pears").press("Enter")
    expect(tab).to_have_title("Pears")
    tab.go_back()
    expect(tab.locator("mark")).to_have_text("ripens")


def test_more_results_come_once_and_back_keeps_them_with_the_scroll_and_the_focus(orchard, visit):
    tab = visit(orchard.folder / "search.html", "#q=no")
    links = tab.locator("#results a")
    expect(links).to_have_count(20)
    tab.get_by_role("button", name="More results").dblclick()
    expect(links).to_have_count(40)
    assert len(set(links.all_text_contents())) == 40
    links.nth(30).scroll_into_view_if_needed()
    top = tab.evaluate("scrollY")
    links.nth(30).click()
    tab.wait_for_url("**/site/**")
    tab.go_back()
    expect(links.nth(30)).to_be_focused()
    assert (links.count(), tab.evaluate("scrollY")) == (40, top)


def test_a_result_leads_to_its_words(site, mirror, visit):
    filler = "<p>Nothing of note." * 150
    body = (
        f"<nav>Sloe</nav>{filler}<h2 id=wild>Wild</h2>{filler}<p id=here>Pick (a sloe-berry), late.{filler}"
    )
    site.routes["/"] = page("Hedges", body)
    mirror(site.url)
    tab = visit(mirror.folder / "search.html", "#q=sloe")
    assert "#wild:~:text=" in tab.locator("#results a").get_attribute("href")
    tab.locator("#results a").click()
    expect(tab.locator("#here")).to_be_in_viewport()


def test_a_page_is_ranked_by_its_own_content_and_by_the_links_to_it(site, mirror):
    menu = "<nav>Cider Contact</nav><main>{}</main><footer>Printed in Kent</footer>"
    bodies = {
        "/heading": "<h2>Cider</h2><p>A drink.",
        "/a": "<p>Some cider here.",
        "/b": "<p>Some cider here.",
        **{f"/n{number}": "<p>Other things, <a href=b>there</a>." for number in range(3)},
    }
    site.routes = {"/": linking(*bodies)} | {
        path: page("Farm", menu.format(body)) for path, body in bodies.items()
    }
    mirror(site.url)
    assert found(mirror, "cider") == ["/heading", "/b", "/a"]
    assert len(found(mirror, "things", "-cider")) == 3
    assert len(found(mirror, "kent")) == 6


def test_a_project_that_cannot_be_written_is_searched(large, mirror, monkeypatch):
    mirror(large.url, search_index="first_use")
    write, acquire = files.create, filelock.FileLock.acquire

    def refuse(path):
        if str(path).startswith(str(mirror.folder)):
            raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(files, "create", lambda path, *more: refuse(path) or write(path, *more))
    monkeypatch.setattr(
        filelock.FileLock, "acquire", lambda lock, **more: refuse(lock.lock_file) or acquire(lock, **more)
    )
    assert found(mirror, "olda") == ["/a"]


def test_a_damaged_index_is_made_again(orchard, tmp_path):
    copy = Mirror(tmp_path)
    shutil.copytree(orchard.folder, copy.folder)
    for piece in copy.folder.glob(".harvest/search/*/places-*.js"):
        piece.unlink()
        piece.write_text("piece(")
    assert found(copy, "medlar") == ["/paper.pdf"]


@pytest.fixture
def large(site):
    bulk = "<p>" + "lorem ipsum " * 5000
    site.routes = {"/": linking("a", "b", "c")} | {
        f"/{name}": page(name, f"old{name} {bulk}") for name in "abc"
    }
    return site


def test_the_index_is_made_on_first_use_and_then_only_for_what_changed(
    large, mirror, visit, monkeypatch, opened
):
    mirror(large.url, search_index="first_use")
    note = visit(mirror.folder / "search.html").locator("#behind")
    expect(note).to_contain_text("no index yet")
    assert mirror.cli(*shlex.split(note.locator("code").inner_text())[1:]).status == 0
    assert opened == [(mirror.folder / "search.html").as_uri()]

    read, outline = [], batch._outline
    monkeypatch.setattr(batch, "_outline", lambda *given: read.append(given[0]) or outline(*given))
    for word in ("newer", "newest"):
        large.routes["/b"] = page("b", word)
        mirror(large.url)
        assert found(mirror, word) == ["/b"]
    assert (found(mirror, "oldb"), found(mirror, "newer"), found(mirror, "olda")) == ([], [], ["/a"])
    assert len(read) == 2


def test_a_file_that_was_damaged_when_indexed_is_found_once_it_is_mended(large, mirror):
    with mirror(large.url, search_index="first_use").data() as data:
        os.unlink(data.bodies.path(data.copy(data.catalog.find(large.url + "a")).body))
    assert found(mirror, "olda") == []
    mirror(large.url)
    assert found(mirror, "olda") == ["/a"]


@pytest.mark.usefixtures("chromium")
@pytest.mark.parametrize("scripts", ["runtime", "frozen"])
def test_what_scripts_wrote_is_searched_and_exported(site, mirror, scripts, tmp_path, visit):
    app = "<script>document.write('green' + 'gage <a href=/more>on</a>')</script>"
    site.routes = {"/": page("App", app), "/more": page("More", "text")}
    assert mirror.wait(mirror.start(site.url, localize={"scripts": scripts})).status == 0
    expect(visit(mirror.folder / "search.html", "#q=greengage").locator("#results a")).to_have_text(["App"])
    assert mirror.command("export", "--format", "markdown", "-o", tmp_path / "book").status == 0
    assert "greengage [on](more.md)" in next(tmp_path.glob("book/*/index.md")).read_text()


def test_the_text_of_a_removed_page_is_found_and_marked_until_it_is_pruned(large, mirror):
    mirror(large.url)
    del large.routes["/a"]
    mirror(large.url)
    assert [hit["removed"] for hit in mirror.command("search", "olda", "OR", "oldb", "--json").json] == [
        True,
        False,
    ]
    assert mirror.command("prune", "--gone", "--yes").status == 0
    pieces = Pieces(mirror.folder / ".harvest/search")
    assert not any(b"olda" in pieces.read(f"{segment.name}/words") for segment in pieces.manifest().segments)
    assert found(mirror, "oldb") == ["/b"]


def test_a_run_takes_the_text_from_its_own_parse_and_gets_what_a_second_would_give(site, mirror, monkeypatch):
    body = "<main><h1>Use href=x</h1><nav><a href=#a>Sloe</a></nav><p>sloe<script>x</script></main>sloe"
    site.routes["/"] = page("Hedge", body)
    with monkeypatch.context() as patch:
        patch.setitem(READERS, "text/html", None)
        mirror(site.url, render="never")
    first = mirror.command("search", "sloe", "--json").json
    shutil.rmtree(mirror.folder / ".harvest/search")
    assert first == mirror.command("search", "sloe", "--json").json
    assert first[0]["matches"] == 2


def test_a_run_leaves_a_current_index(large, mirror, visit):
    mirror(large.url)
    tab = visit(mirror.folder / "search.html", "#q=oldc")
    expect(tab.locator("#count")).to_have_text("1 result")
    expect(tab.locator("#behind")).to_be_hidden()


class Subtitles(TextExtractor):
    media_types = ("text/vtt",)

    def extract(self, content, media_type, charset):
        return "\n".join(line for line in content.decode().splitlines() if "-->" not in line)


def test_a_plugin_adds_a_type(site, mirror, monkeypatch):
    site.routes = {
        "/": linking("talk"),
        "/talk": Reply("WEBVTT\n\n00:01.000 --> 00:42.000\nDamsons", "text/vtt"),
    }
    mirror(site.url)
    assert found(mirror, "damson") == []
    monkeypatch.setattr(plugins, "load", lambda parts: parts.extend(TextExtractor, Subtitles()))
    assert (found(mirror, "damson"), found(mirror, "42")) == (["/talk"], [])


def test_find_prints_matches_during_the_run(site, mirror):
    site.routes = {"/": linking("fruit", "pearls", "pears")} | PAGES
    events = mirror(site.url, "--find", '"red apple" pear', "--json").json
    matches = [(event["url"], event["matches"]) for event in events if event["event"] == "text_found"]
    assert matches == [(site.url + "fruit", 5)]
    assert "A pear ripens" in mirror(site.url, "--find", "ripens", "--dry-run", "--name", "other").stdout
