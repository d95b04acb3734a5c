import json

import pytest

from harvest.localize.scripts.edits import rewritten
from harvest.parse.document import Source, parse
from harvest.parse.model import EMPTY_SHELL, Kind
from harvest.parse.scripts import analyse
from tests.support.server import html, linking

URL = "https://example.org/assets/main.js"


def references(code):
    return [(reference.text, reference.kind) for reference in analyse(code.encode()).references]


def page(text):
    return parse(text.encode(), Source("https://example.org/a/", "text/html", ""))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import a from './a.js'; export * from \"b\"", [("./a.js", Kind.MODULE), ("b", Kind.MODULE)]),
        ("import(`./a.js`); import(`./${x}.js`); import(name)", [("./a.js", Kind.MODULE)]),
        (r'fetch("\/a"); window.fetch("b", {method: "get"})', [("/a", Kind.DATA), ("b", Kind.DATA)]),
        ("x.open('GET', 'a'); x.open('POST', 'b'); window.open('c')", [("a", Kind.DATA)]),
        ("fetch('a', {method: 'DELETE'}); fetch('b', options); model.fetch('c')", []),
        ("new Worker('w.js'); importScripts('a', 'b')", [(name, Kind.WORKER) for name in ("w.js", "a", "b")]),
        ("new Worker(new URL('./w.js', import.meta.url))", [("./w.js", Kind.WORKER)]),
        ("new URL('a.wasm', import.meta.url); new URL('..', import.meta.url)", [("a.wasm", Kind.DATA)]),
        ("location = '/a'; top.location.href = 'b.html'", [("/a", Kind.LINK), ("b.html", Kind.LINK)]),
        ("location.replace('/a'); window.open('/b')", [("/a", Kind.LINK), ("/b", Kind.LINK)]),
        ("location = '/a?do=1'; event.location = '/b'; location.hash = '/c'; location == '/d'", []),
        ("if (confirm('Sure?')) location = '/remove/1'", []),
        ("a.src = 'a.png'; b.src = 'b.js'; c.src = 'c'", [("a.png", Kind.IMAGE), ("b.js", Kind.SCRIPT)]),
        ("// fetch('a')\n'x import(\"b\")'; / fetch('c')/", []),
    ],
)
def test_literal_references_are_found(code, expected):
    assert references(code) == expected


@pytest.mark.parametrize(
    "code",
    [
        "var a = {location: 1, location() {}}, b = 'the location', c = / location/ // location",
        "function f(location, ...[x = 1]) {}; try {} catch (location) {}; for (location of a); location => 1",
        "new a.location.B(); class C extends D { m() { super.location } }",
    ],
)
def test_what_reads_no_location_is_not_edited(code):
    assert analyse(code.encode()).edits == []


def test_a_directive_stays_first():
    code = b"/* licence */ 'use strict'; location.href"
    assert rewritten(code, analyse(code), URL).startswith(b"/* licence */ 'use strict'; ;globalThis")


def test_a_search_index_is_not_taken_for_code():
    index = json.dumps([{"text": "call fetch('x') at this location. createElement"}] * 5000)
    assert not analyse(f"Search.setIndex({index})".encode()).needs_runtime
    assert analyse(f"var index = {index}; go(location.hash)".encode()).edits


def test_a_bundle_names_files_in_its_own_folder():
    code = b"export const a = ['assets/lazy.css', '/assets/logo.svg', 'src/other.css', 'plain.png']"
    found = parse(code, Source(URL, "text/javascript", "")).urls
    assert found == ["https://example.org/assets/lazy.css", "https://example.org/assets/logo.svg"]


def test_pages_share_a_template_while_only_their_data_differs():
    def template(script):
        return page(
            linking("b", text=f"<script src=/s.js></script><script>{script}</script>")
        ).scripting.template

    assert template("show('one(', 1)") == template("show({two: [2]})") != template("load('one')")


def test_handlers_count_only_inside_a_tag():
    code = """ onclick="location = &#39;/b&#39;" """
    assert page(f"<p{code}><a href='javascript:window.open(\"/c\")'>").urls == [
        "https://example.org/b",
        "https://example.org/c",
    ]
    assert page(f"<pre>&lt;p{code}&gt;</pre><p onclick='toggle()'>").scripting is None


def test_only_code_counts_as_a_script():
    assert page(html('<script type="application/ld+json">{"a": "location.href"}</script>')).scripting is None
    assert page(html("<div id=app></div><script src=s.js></script>")).scripting.template == EMPTY_SHELL


@pytest.mark.parametrize(
    "code",
    [
        b"a" + b".location" * 20_000,
        b"location+(" * 5000 + b"1" + b")" * 5000,
        b'"\\' * 100_000,
        rb'fetch("\ud800")',
    ],
    ids=["chain", "nested", "open string", "surrogate"],
)
def test_odd_code_is_parsed_like_any_other(code):
    assert parse(code, Source(URL, "text/javascript", "")).urls == []
    assert parse(b"<script>%b</script>" % code, Source(URL, "text/html", "")).scripting
