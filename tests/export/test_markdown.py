"""Markdown, judged by what a CommonMark renderer makes of it."""

import html as markup
from urllib.parse import unquote

import lxml.html
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harvest.export.markdown.content import main_content, parse_page
from harvest.export.markdown.conversion import to_markdown
from tests.support.server import Reply, html, image, moved


def rendered(text):
    return lxml.html.fromstring(f"<div>{MarkdownIt('commonmark').enable('table').render(text)}</div>")


def converted(body, *fragments):
    return to_markdown(main_content(parse_page(html(body))), set(fragments))


def read(path):
    _, heading, text = path.read_text("utf-8").split("---\n", 2)
    return yaml.safe_load(heading), rendered(text)


def test_links_between_the_files_work(site, mirror, export):
    targets = ["d/a.html#two%20words", "d/a.htm", "d/a.md", "old", "d/f(1)%20é?x=1", "d/a.html#in-code"]
    links = "".join(f'<p><a href="{target}">link</a>' for target in targets)
    others = (
        '<a href="https://example.org/a(b">out</a> <a href="javascript:go()">go</a><img src="p.png" alt="P">'
    )
    site.routes = {
        "/": html(f'<nav><a href="d/a.htm">Menu</a></nav><main>{links}<p>{others}</main>'),
        "/d/a.html": html('<h2 id="two words">A</h2><pre>x <b id="in-code">y</b></pre><p id="unused">z'),
        "/d/a.htm": html('B <a href="../">up</a>'),
        "/d/a.md": Reply("# C", "text/markdown"),
        "/old": moved("/d/a.htm"),
        "/d/f(1)%20%C3%A9?x=1": html("D"),
        "/p.png": image(),
    }
    mirror(site.url)
    folder = export(mirror, "out", "--format", "markdown")
    start = folder / unquote(rendered((folder / "index.md").read_text()).xpath("//a/@href")[0])
    about, page = read(start)
    assert about == {"title": "Page", "url": site.url}
    *local, online = page.xpath("//a/@href")
    assert online == "https://example.org/a%28b"
    paths = [start.parent / unquote(link.partition("#")[0]) for link in local]
    assert paths[2].read_text() == "# C"
    assert [read(path)[1].text_content().split()[0] for path in paths if path != paths[2]] == list("ABBDA")
    assert read(paths[0])[1].xpath("//@id") == ["two words", "in-code"]
    assert read(paths[0])[1].xpath("string(//pre)") == "x y\n"
    assert read(paths[1])[1].xpath("//a/@href") == ["../index.md"]
    assert (start.parent / page.xpath("//img/@src")[0]).read_bytes() == image().body


def test_odd_pages_lose_no_text(site, mirror, export):
    pages = {
        "deep": html("<div>" * 1500 + "kept"),
        "deeper": html("<div>" * 3000 + "kept"),
        "after": html("a</body></html><p>kept"),
        "latin": Reply("<p>é kept".encode("cp1252"), "text/html; charset=cp1252"),
        "frames": '<frameset><frame name="kept" src="after"></frameset>',
        "xhtml": Reply(
            '<html xmlns="http://www.w3.org/1999/xhtml"><head><script src="a.js"/></head>'
            "<body><p>kept</p></body></html>",
            "application/xhtml+xml",
        ),
    }
    site.routes = {f"/{name}": page for name, page in pages.items()} | {"/empty": ""}
    site.routes["/"] = html("".join(f'<a href="{name}">a</a>' for name in site.routes))
    mirror(site.url)
    folder = export(mirror, "out", "--format", "markdown")
    texts = {path.stem: read(path)[1].text_content() for path in folder.glob("*/*.md")}
    assert {name for name, text in texts.items() if "kept" in text} == set(pages)
    assert "é" in texts["latin"] and not texts["empty"]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<header>Site</header><main>Text</main><footer>Legal</footer>", "Text"),
        ('<div>Side</div><div role="main">Text<script>go()</script></div>', "Text"),
        ('<div class="navheader">Up</div><p>Text</p><ul id="site-menu"><li>Home</ul>', "Text"),
        ("<header><h1>Title</h1></header><article>Text<aside>Note</aside></article>", "Title Text Note"),
        ('<div class="has-sidebar">Text</div><section id="navigation">Stars</section>', "Text Stars"),
        ('<main><nav><a href="#a">A</a></nav><nav><a href="b">B</a></nav><p>Text</main>', "A Text"),
        ("<nav>Only links</nav>", "Only links"),
        ('<h2>Title<a href="#title">¶</a></h2><div hidden>Second tab</div>', "Title Second tab"),
    ],
)
def test_only_the_main_content_is_kept(body, text):
    assert " ".join(rendered(converted(body)).text_content().split()) == text


def test_it_reads_as_plain_text():
    text = "Python 3.11 is built-in (as of 2.0). See json_tool, a=b & C++."
    assert converted(f"<p>{text}</p><pre>a\\.b \\- *c*</pre>") == f"{text}\n\n```\na\\.b \\- *c*\n```"


_PIECES = [*"\\`*_[]()<>#+-=.!|&~:1a ", "<script>", "&amp;", "1. ", "- ", "[a](b)", "\n"]


@given(st.lists(st.sampled_from(_PIECES), max_size=8).map("".join), st.sampled_from(["p", "li", "h2"]))
def test_text_stays_text(text, tag):
    page = rendered(converted(f"<{tag}>{markup.escape(text)}</{tag}>"))
    assert page.text_content().split() == text.split()
    assert {element.tag for element in page.iter()} <= {"div", "ul", tag}


@pytest.mark.usefixtures("chromium")
def test_a_frozen_page_gives_what_its_scripts_wrote(site, mirror, export):
    site.routes = {"/": html("<main></main><script>document.querySelector('main').append(6 * 7)</script>")}
    assert (
        mirror.wait(mirror.start(site.url, localize={"scripts": "frozen", "links": "absolute"})).status == 0
    )
    [page] = export(mirror, "out", "--format", "markdown").glob("*/index.md")
    assert read(page)[1].text_content().strip() == "42"
