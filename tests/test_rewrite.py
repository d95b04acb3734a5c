"""Only link bytes change, and both parsers see the same ones."""

import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.documents import parsed, rewritten

# "@" stands for a reference. In the decoys it is none.
LINKS = [
    "<a href=@>",
    "<A title='src=no' HREF = '@#a&amp;b' href=second>",
    '<img alt="é > href=" src="@"/>',
    '<img srcset="@ 1x,@ 2x">',
    '<td background="@" style="color:red;background:URL( @ )">',
    "<style>/*é*/\r\n@import '@';p{cursor:url(\"@#c\")}</style>".replace("@import", "\x01"),
    "<meta http-equiv=refresh content='1; url=@'>",
    "<iframe srcdoc=\"<img src='@'>\"></iframe>",
    "<svg><image xlink:href='@'/></svg>",
    "<script src=@></script>",
]
DECOYS = [
    "<!-- <a href=@> -->",
    "<textarea><img src=@></textarea>",
    "<script>w('<a href=\"@\">')</script>",
    "<p title='<img src=@>'>",
    " href=@ ",
    "<style>p{content:'url(@)'}</style>",
]
NOISE = [
    "<p>",
    "</p>",
    "<table>",
    "<b>",
    "</html>",
    "<body>",
    "<select>",
    "<wbr>",
    "\r\n",
    "é",
    "&",
    "< ",
    "'",
]
pieces = st.lists(st.sampled_from(LINKS + DECOYS + NOISE), max_size=15)
references = st.from_regex(r"[a-z/][a-z0-9/.é]{0,8}z", fullmatch=True).filter(lambda text: "//" not in text)


def page_of(chosen, link, decoy):
    text = "".join(piece.replace("@", link if piece in LINKS else decoy) for piece in chosen)
    return text.replace("\x01", "@import")


@given(
    pieces, references, st.sampled_from(["utf-8", "cp1252", "gb18030"]), st.sampled_from(["lxml", "html5lib"])
)
def test_a_rewrite_changes_the_link_bytes_and_no_others(chosen, old, encoding, parser):
    declared = f"<meta charset={encoding}>"
    before = (declared + page_of(chosen, old, old)).encode(encoding)
    after = (declared + page_of(chosen, "new.html", old)).encode(encoding)
    assert rewritten(before, lambda written: "new.html", parser=parser) == after
    assert rewritten(before, lambda written: written, parser=parser) == before


@given(pieces, references)
def test_both_parsers_give_the_same_document(chosen, reference):
    page = "<title>A title</title>" + page_of(chosen, reference, "decoy")
    one, other = parsed(page, parser="lxml"), parsed(page, parser="html5lib")
    one.text_sums = other.text_sums = None  # they count blanks too, and only spare a comparison
    assert one == other


@given(st.sampled_from(LINKS), st.text("'\"<>&;()\\ =`é", max_size=8))
def test_a_new_address_stays_an_address_wherever_it_is_put(piece, query):
    new = f"new?{query}z"
    page = rewritten(
        page_of([piece], "old", "").encode() + b"<a href=last>", lambda old: old.replace("old", new)
    )
    assert set(parsed(page).urls) == set(parsed(f"<a href='{escape(new)}'><a href=last>").urls)


def escape(text):
    return "".join(f"&#{ord(character)};" for character in text)


def test_bad_bytes_stay_as_they_are():
    page = b"<p>\xff<a href=old><style>/*\xfe*/p{cursor:url(old)}</style>"
    declared = b"<meta charset=utf-8>"
    assert rewritten(declared + page, lambda old: "new") == declared + page.replace(b"old", b"new")


def test_a_charset_that_only_the_header_gave_moves_into_the_file():
    page = "<!doctype html><head><meta charset=latin1>мир".encode("koi8-r")
    assert rewritten(page, str, charset="koi8-r") == page.replace(b"<head>", b'<head><meta charset="koi8-r">')
    sheet = "p:after{content:'мир'}"
    assert rewritten(sheet.encode("koi8-r"), str, "text/css", "koi8-r") == codecs.BOM_UTF8 + sheet.encode()
    assert rewritten(b"<p>plain", str, charset="utf-8") == b"<p>plain"


def test_utf_16_becomes_utf_8_when_it_is_edited():
    assert rewritten("é<a href=a>".encode("utf-16"), lambda old: "b") == "é<a href=b>".encode("utf-8-sig")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<base target=t href=/a/>", "<base target=t data-harvest-href=/a/>"),
        ("<img crossorigin src=a>", "<img  src=a>"),
        (
            "<meta http-equiv=content-security-policy content='a'>",
            "<meta http-equiv=content-security-policy >",
        ),
        ("<img src='///%/../etc/a.png'>", "<img src='data:,'>"),
        ("<script src=online integrity=a crossorigin></script>",) * 2,
    ],
)
def test_what_cannot_work_from_disk_is_taken_out(before, after):
    assert rewritten(before.encode(), str) == after.encode()
