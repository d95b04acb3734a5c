import pytest

from harvest.errors import RefusedError
from harvest.parse import css, document, elements, markup
from harvest.parse.layout import unpack
from harvest.parse.media import media_type
from harvest.parse.model import Kind
from harvest.parse.text import visible_text
from tests.support.documents import parsed

IN = "http://example.org/in/"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink">'


@pytest.fixture(params=["lxml", "html5lib"])
def parser(request):
    return request.param


def links(content, *arguments, **more):
    found = parsed(content, *arguments, **more)
    return [(url.removeprefix(IN), kind) for url, kind in zip(found.urls, found.kinds, strict=True)]


@pytest.mark.parametrize(
    ("page", "kind"),
    [
        ("<A HREF \n = x.y>", Kind.LINK),
        ("<a title='t'href=' x\n.y#part '>", Kind.LINK),
        ("<a/href=x.y>", Kind.LINK),
        ("<a href=x.y href=second>", Kind.LINK),
        ("<map><area href=x.y></map>", Kind.LINK),
        ("<link rel=next href=x.y>", Kind.LINK),
        ("<frameset><frame src=x.y></frameset>", Kind.FRAME),
        ("<iframe data-src=x.y></iframe>", Kind.FRAME),
        ("<meta http-equiv=Refresh content=\"5; URL = 'x.y'\">", Kind.REFRESH),
        ("<meta content=0,x.y http-equiv=refresh>", Kind.REFRESH),
        ("<noscript><img src=x.y></noscript>", Kind.IMAGE),
        ("<template><img src=x.y></template>", Kind.IMAGE),
        ("<select><option><img src=x.y></select>", Kind.IMAGE),
        ("<input type=image src=x.y>", Kind.IMAGE),
        ("<video poster=x.y>", Kind.IMAGE),
        ("<center>late<body background=x.y>", Kind.IMAGE),
        ("<td background=x.y>", Kind.IMAGE),
        ("<div data-bg=x.y>", Kind.IMAGE),
        ("<div data-bg='url(x.y)'>", Kind.IMAGE),
        ("<img data-srcset='x.y 2x'>", Kind.IMAGE),
        ("<p style='background:url&#40;&quot;x.y&quot;)'>", Kind.IMAGE),
        ("<svg><image xlink:href=x.y /></svg>", Kind.IMAGE),
        ("<svg><use href='x.y#a'/></svg>", Kind.IMAGE),
        ("<iframe srcdoc='<style>p{cursor:url(x.y)}</style>'></iframe>", Kind.IMAGE),
        ("</html><img src=x.y>", Kind.IMAGE),
        ("<b>" * 3000 + "<img src=x.y>", Kind.IMAGE),
        ("\0<img src=x.y>", Kind.IMAGE),
        ("<link rel='shortcut ICON' href=x.y>", Kind.IMAGE),
        ("<link rel='alternate stylesheet' href=x.y>", Kind.STYLE),
        ("<style>@import 'x.y';</style>", Kind.STYLE),
        ("<script src=x.y></script>", Kind.SCRIPT),
        ("<script type=module src=x.y></script>", Kind.MODULE),
        ("<link rel=modulepreload href=x.y>", Kind.MODULE),
        ("<link rel=preload as=fetch href=x.y>", Kind.DATA),
        ("<link rel=preload as=font href=x.y>", Kind.ASSET),
        ("<link rel=manifest href=x.y>", Kind.ASSET),
        ("<audio><source src=x.y></audio>", Kind.ASSET),
        ("<object data=x.y></object>", Kind.ASSET),
        ("<object><param name=Movie value=x.y></object>", Kind.ASSET),
        ("<applet archive=x.y code=Main.class></applet>", Kind.ASSET),
        ("<link rel=alternate type=application/rss+xml href=x.y>", Kind.FEED),
        ("<form action=x.y>", Kind.FORM),
        ("<form method=POST action=x.y>", Kind.FORM | Kind.MENTION),
        ("<link rel=canonical href=x.y>", Kind.MENTION),
        ("<link rel=search type=application/opensearchdescription+xml href=x.y>", Kind.LINK),
        ("<q cite=x.y>", Kind.MENTION),
        ("<a ping=x.y>", Kind.MENTION),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_link_is_found_with_its_kind(page, kind, parser):
    assert links(page, parser=parser) == [("x.y", kind)]


@pytest.mark.parametrize(
    "page",
    [
        "<!-- <a href=x> -->",
        "<textarea><a href=x></textarea><title><a href=x></title><xmp><a href=x></xmp>",
        "<script>s = '<a href=x>'; '<style>p{background:url(x)}</style>'</script>",
        "<script><!-- <script></script> <a href=x> --></script>",
        "<p title='<a href=x>'> href=x <a data-href=x href='#top'><a href><a href=''>",
        "<a href='javascript:go()'><img src='data:image/gif;base64,AA'><iframe src=about:blank></iframe>",
        "<a href='http://[oops/'><a href='{{ item.url }}'>",
        "<div data-src='#dialog' data-bg=dark data-original='Two words'><input value=x.png>",
        "<svg><style/><style a='b'/></svg> url(x) <script>a<b" + " c" * 9999 + "</script>",
        "<style>/* url(x) */ @namespace url(x); p:after{content:'url(x)';fill:url(#a)}</style>",
    ],
)
def test_what_only_looks_like_a_link_is_not_one(page, parser):
    assert links(page, parser=parser) == []


def test_a_srcset_address_may_hold_commas():
    found = links('<img srcset=" w_1,h_1/a.png 1x,b.png, c.png (a, b) 3x , data:a,b 4x,d.png">')
    assert [url for url, _ in found] == ["w_1,h_1/a.png", "b.png", "c.png", "d.png"]


def test_the_first_base_counts_for_the_whole_page(parser):
    page = "<a href=a><base target=t><base href=/b/><base href=/c/><iframe srcdoc='<base href=d/><a href=a>'>"
    found = parsed(page + "</iframe><a href=?q>", parser=parser)
    assert found.urls == [f"http://example.org/b/{rest}" for rest in ("a", "d/a", "?q")]


def test_a_query_alone_resolves_against_the_page_and_mail_links_are_listed():
    assert parsed("<a href=?a=1&copy=2&amp;b><a href=mailto:a@example.org>").urls == [
        f"{IN}page?a=1&copy=2&b",
        "mailto:a@example.org",
    ]


def test_a_query_is_sent_in_the_encoding_of_its_page():
    assert links("<a href=é?é&#x416;>".encode("cp1252"), charset="latin1") == [
        ("%C3%A9?%E9%26%231046%3B", Kind.LINK)
    ]


def test_the_config_can_name_more_attributes():
    page = "<tr data-url=a><img data-zoom=b>"
    assert links(page, link_attributes=("data-url", "Data-Zoom")) == [("a", Kind.LINK), ("b", Kind.IMAGE)]


def test_links_in_css():
    sheet = (
        "@import url(a) layer(x);\r\n@import 'b' supports(content: 'no');\f"
        "@font-face{src:local('no'),url( c#iefix ) format('no')}"
        "@media print{p{background:image-set('d' 1x type('no'),U\\52L(\\65) 2x)}}"
    )
    kinds = [Kind.STYLE, Kind.STYLE, Kind.ASSET, Kind.IMAGE, Kind.IMAGE]
    assert links(sheet, "text/css") == list(zip("abcde", kinds, strict=True))


def test_links_in_xml():
    drawing = (
        f"<?xml-stylesheet href='a'?>{SVG}<script xlink:href='b'/><title><a href='c'/></title>"
        "<style><![CDATA[@import 'd';]]></style><style>g{fill:url(&quot;e&amp;f&quot;)}</style></svg>"
    )
    assert [url for url, _ in links(drawing, "image/svg+xml")] == ["a", "b", "c", "d", "e&f"]


def test_xhtml_that_is_not_well_formed_is_read_as_html():
    assert links("<html><p>&nbsp;<a href='a'></html>", "application/xhtml+xml") == [("a", Kind.LINK)]


def test_xml_reads_no_outside_entity(tmp_path):
    (tmp_path / "secret").write_text("hidden")
    doctype = f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    assert "hidden" not in parsed(f"{doctype}{SVG}<title>&e;</title></svg>", "image/svg+xml").title


def test_a_page_is_described(parser):
    page = "<title> A &amp;\n href=b </title><meta name=robots content=noindex>"
    found = parsed(page + "<meta name=ROBOTS content=NoFollow><input type=Password>", parser=parser)
    assert (found.title, found.meta) == ("A & href=b", {"robots": "noindex, NoFollow"})
    assert found.nofollow
    assert found.asks_password
    plain = parsed("<meta name=robots content='max-image-preview:none'><input>", parser=parser)
    assert not plain.nofollow
    assert not plain.asks_password


def test_the_fingerprint_follows_the_words_alone(parser):
    def fingerprint(words, nonce):
        page = (
            f"<p id={nonce}>{words}<!--{nonce}--><script nonce={nonce}>{nonce}</script><style>{nonce}</style>"
        )
        return parsed(page, parser=parser).fingerprint

    assert (
        fingerprint("May 2020", "abc") == fingerprint("May  1999", "xyz") != fingerprint("June 2020", "abc")
    )


def test_the_layout_says_where_scripts_stand(parser):
    page = (
        b"<!doctype html><!-- > --><html lang='>'>\n<head><script id='a>'><!--<script></script>--></script>"
    )
    layout = unpack(parsed(page, parser=parser).layout).layout
    (script,) = layout.scripts
    assert layout.opening == script.start == page.index(b"<script")
    assert script.attributes == {"id": "a>"}
    assert page[script.content_start : script.content_end] == b"<!--<script></script>-->"


def test_input_past_a_ceiling_is_refused():
    nested = "<a href=x>"
    for _ in range(elements.MAX_SRCDOC_NESTING + 1):
        nested = '<iframe srcdoc="{}"></iframe>'.format(nested.replace("&", "&amp;").replace('"', "&quot;"))
    for content, kind in [
        (nested, "text/html"),
        ("<a " + "href=a " * 2 * markup.MAX_ATTRIBUTES + ">", "text/html"),
        (SVG + "<a " + " ".join(f"a{n}=''" for n in range(9999)) + "/></svg>", "image/svg+xml"),
        ("url(a)" + "[" * 1_000_000, "text/css"),
        (bytes(document.MAX_PARSED_SIZE + 1), "text/html"),
        ("{" * (css.MAX_CSS_NESTING + 1) + "url(a)", "text/css"),
        (b"url(a)" + bytes(css.MAX_CSS_SIZE), "text/css"),
    ]:
        with pytest.raises(RefusedError):
            parsed(content, kind)


def test_visible_text_has_a_line_for_each_block():
    page = (
        "<title>Café</title><style>p{}</style><p>one <b>t</b>wo\nthree<br>four<script>no</script>"
        "<table><tr><td>a<td>b</table><pre>x\ny</pre>"
    )
    assert (
        visible_text(page.encode("cp1252"), "text/html", "latin1") == "Café\none two three\nfour\na b\nx\ny"
    )
    assert visible_text(b"<p>a\n", "text/plain", "") == "<p>a\n"


@pytest.mark.parametrize(
    ("header", "leaf", "start", "expected"),
    [
        ('Text/HTML; Charset="KOI8-R"', "a.png", b"", ("text/html", "koi8-r")),
        ("application/x-javascript", "a", b"", ("text/javascript", "")),
        ("", "a.php", b"\n<!DOCTYPE html>", ("text/html", "")),
        ("*/*", "a.css", b"p{}", ("text/css", "")),
        ("", "a", b"words", ("text/plain", "")),
        ("", "a", b"\0\1", ("application/octet-stream", "")),
        ("text/plain", "a.html", b"<html>", ("text/plain", "")),
        ("text/plain", "a.js", b"a()", ("text/javascript", "")),
        ("application/octet-stream", "a.html", b"<html>", ("application/octet-stream", "")),
        ("application/octet-stream", "a", b"\x89PNG\r\n", ("image/png", "")),
    ],
)
def test_the_type_of_a_body(header, leaf, start, expected):
    assert media_type(header, IN + leaf, start) == expected
