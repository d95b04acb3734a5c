"""Files that nothing loads while a page is visited: guessed, listed in a manifest, or part of a series."""

import gzip
from itertools import product

import cbor2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvest.parse import choices, guesses, indexes, streams
from harvest.parse.chunks import chunk_names
from tests.scripts.conftest import data, js
from tests.support.server import Reply, html, image

MEDIA = "#EXTM3U\n#EXT-X-TARGETDURATION:6\n{}#EXTINF:6,\n{}\n{}"
MASTER = """#EXTM3U
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="en",URI="sound.m3u8"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="b",NAME="en",URI="surround.m3u8"
#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="en",URI="words.m3u8"
""" + "".join(
    f'#EXT-X-STREAM-INF:BANDWIDTH={high},RESOLUTION=1x{high},AUDIO="{sound}",SUBTITLES="s"\n{high}.m3u8\n'
    for high, sound in ((360, "a"), (1080, "b"), (720, "a"))
)
DASH = """<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" mediaPresentationDuration="PT5S"><BaseURL>../v/</BaseURL>
<Period><AdaptationSet><SegmentTemplate duration="2" initialization="$RepresentationID$.mp4"
  media="$RepresentationID$-$Number%02d$.m4s"/><Representation id="sd" height="480"/>
  <Representation id="hd" height="1080"/></AdaptationSet>
<AdaptationSet><Representation id="a"><SegmentTemplate media="a$Time$.m4s">
  <SegmentTimeline><S t="0" d="4" r="1"/><S d="2"/></SegmentTimeline>
  </SegmentTemplate></Representation></AdaptationSet>
<AdaptationSet><Representation id="t"><BaseURL>en.vtt</BaseURL></Representation></AdaptationSet>
</Period></MPD>"""


def test_guesses_are_saved_and_misses_leave_no_trace(site, other_site, mirror, no_browser):
    site.routes = {f"/{name}.png": image() for name in ("a", "b", "c", "img/d")}
    site.routes["/"] = html(f"""<i data-zoom='{{"url": "\\/a.png"}}' onmouseover="swap('b.png')"></i>
        <script src=/js/s.js></script><script>show('{other_site.url}x.png', 'page.json')</script>""")
    site.routes["/js/s.js"] = js("load('list.json', 'gone.png')")
    site.routes["/list.json"] = data('["c.png", "img/d.png"]')
    site.routes["/page.json"] = html("a page for any address")
    result = mirror(site.url)
    assert result.urls == {site.url + path[1:] for path in site.routes} - {site.url + "page.json"}
    assert not other_site.seen and not result.run.totals.dead_links and not result.run.totals.skipped
    site.seen.clear()
    mirror(site.url)
    assert {seen.status for seen in site.seen if seen.target.endswith((".png", ".json"))} == {304}


def test_guessing_stops_where_it_does_not_pay(site, mirror, no_browser):
    site.routes["/"] = html("".join(f"<script src=/{n}.js></script>" for n in range(10)))
    site.routes |= {f"/{n}.js": js(str([f"d{n}{k}/a.png" for k in range(50)])) for n in range(10)}
    mirror(site.url)
    assert 1 <= len(site.asked("/d")) <= 10


def test_a_bundles_chunks_are_saved(site, mirror, no_browser):
    code = """n.u = e => "static/js/" + (7 === e ? "admin" : e) + "." + {7: "a1", 1e3: "b2"}[e] + ".js";
        n.miniCssF = e => `static/css/${{7: "admin"}[e] || e}.${{7: "c3", 9: "d4"}[e]}.css`"""
    names = [
        "static/js/admin.a1.js",
        "static/js/1000.b2.js",
        "static/css/admin.c3.css",
        "static/css/9.d4.css",
    ]
    assert chunk_names(code.encode()) == names
    site.routes = {
        "/": html("<script src=/app/static/js/main.js></script>"),
        "/app/static/js/main.js": js(code),
    }
    site.routes |= {f"/app/{name}": js("") for name in names}
    assert mirror(site.url).urls == {site.url + path[1:] for path in site.routes}


@pytest.mark.parametrize(
    ("quality", "kept"),
    [(720, "720 sound words"), (100, "360 sound words"), ("best", "1080 surround words")],
)
def test_one_quality_of_a_stream_is_saved(site, mirror, no_browser, quality, kept):
    site.routes = {"/": html("<video src=all.m3u8></video>"), "/all.m3u8": Reply(MASTER, "text/plain")}
    site.fallback = lambda seen: Reply(
        MEDIA.format("", f"{seen.target[1:-5]}.ts", "#EXT-X-ENDLIST"), "video/mp2t"
    )
    mirror(site.url, video_quality=quality)
    assert {target[1:-3] for target in site.asked() if target.endswith(".ts")} == set(kept.split())
    assert streams.read(MASTER.encode(), quality).manifest.count(b"STREAM-INF") == 1


@pytest.mark.parametrize(
    ("key", "end", "why"),
    [('#EXT-X-KEY:METHOD=AES-128,URI="k"\n', "#EXT-X-ENDLIST", "encrypted"), ("", "", "live")],
)
def test_a_stream_that_cannot_be_saved_is_named_and_left(site, mirror, no_browser, key, end, why):
    site.routes = {
        "/": html("<video src=a.m3u8></video>"),
        "/a.m3u8": Reply(MEDIA.format(key, "a.ts", end), "a/b"),
    }
    assert f"a.m3u8 ({why})" in mirror(site.url).run.messages[0] and site.asked() == ["/", "/a.m3u8"]


def test_dash():
    stream = streams.read(DASH.encode(), 720)
    names = "sd.mp4 sd-01.m4s sd-02.m4s sd-03.m4s a0.m4s a4.m4s a8.m4s en.vtt"
    assert stream.files == [f"../v/{name}" for name in names.split()] and b'"hd"' not in stream.manifest
    assert streams.read(DASH.replace("<Period>", "<Period><ContentProtection/>").encode(), 720).refusal
    assert streams.read(DASH.replace("PT5S", "P9999D").encode(), 720).refusal == "too long"


def test_a_search_index_in_pieces_is_saved_whole(site, mirror, no_browser):
    meta = gzip.compress(
        b"pagefind_dcd" + cbor2.dumps(["1", [["p", 1]], [["a", "z", "i"]], [["tag", "f"]], []])
    )
    site.routes = {
        "/": html(
            "<script src=/pagefind/pagefind-ui.js></script><script src=/search/searchdata.js></script>"
        ),
        "/pagefind/pagefind-entry.json": data('{"languages": {"en": {"hash": "h", "wasm": "en"}}}'),
        "/pagefind/pagefind.h.pf_meta": Reply(meta, "application/octet-stream"),
        "/search/searchdata.js": js(
            'var indexSectionsWithContent =\n{\n  0: "abcdefghijk"\n};\n'
            'var indexSectionNames =\n{\n  0: "all"\n};'
        ),
    }
    site.fallback = js("")
    mirror(site.url)
    pieces = ("wasm.en.pagefind", "fragment/p.pf_fragment", "index/i.pf_index", "filter/f.pf_filter")
    assert {f"/pagefind/{name}" for name in pieces} | {"/search/all_a.js"} <= set(site.asked())


@pytest.mark.parametrize("budget", [2000, 10])
def test_a_series_is_extended_on_the_site_alone(site, other_site, mirror, chromium, budget):
    tiles = {f"/t/{z}/{x}/{y}.png" for z in (1, 2, 3) for x, y in product(range(2**z), repeat=2)}
    site.routes = dict.fromkeys(tiles, image()) | {f"/shard-{n:02}.json": data("1") for n in range(9)}
    site.routes["/"] = html(f"""<script>for (const n of [0, 1]) {{ fetch(`/shard-0${{n}}.json`)
        new Image().src = `/photo${{4711 + 9 * n}}.png`
        for (const host of ['/', '{other_site.url}'])
          new Image().src = `${{host}}t/2/1/${{n}}.png` }}</script>""")
    other_site.fallback = image()
    result = mirror(site.url, pattern_budget=budget)
    saved = {url.removeprefix(site.url[:-1]) for url in result.urls}
    assert "/shard-08.json" in saved and len(other_site.asked()) == len(site.asked("/photo")) == 2
    if budget == 10:
        assert len(saved & tiles) == 12 and "pattern_budget" in result.run.messages[0]
    else:
        assert saved >= tiles and not result.run.messages


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<select><option value=/a/>A<option value=Europe/Oslo><option value=b.html></select>", "/a/ b.html"),
        (
            "<form action=/l?x><input type=hidden name=k value=1><select name=n><option value=-1><option>é",
            "/l?k=1&n=%C3%A9",
        ),
        ("<form><input type=radio name=a value=1><input type=radio name=a value=2>", "/p?a=1 /p?a=2"),
        ("<form><input name=q><select name=n><option>1<option>2</select>", ""),
        ("<form method=POST><select name=n><option>1<option>2</select>", ""),
        ("<form onsubmit='return confirm()'><select name=n><option>1<option>2</select>", ""),
    ],
)
def test_choices(markup, expected):
    assert choices.destinations(markup.encode(), "/p?old") == expected.split()


@given(st.sampled_from([MASTER, DASH, '{1:"a"}[e]+".js"', "<form><select name=a><option>"]), st.data())
def test_damaged_input_raises_nothing(text, draw):
    at = draw.draw(st.integers(0, len(text)))
    content = (
        text[:at].encode()
        + draw.draw(st.binary(max_size=8))
        + text[at + draw.draw(st.integers(0, 9)) :].encode()
    )
    found = [*streams.read(content, 720).files, *chunk_names(content), *guesses.in_text(content)]
    found += choices.destinations(content, "/") + [
        name for name, _ in indexes.files_in("/a.pf_meta", content)
    ]
    assert all(isinstance(name, str) for name in found)
