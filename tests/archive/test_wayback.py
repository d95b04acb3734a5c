from urllib.parse import parse_qs

import pytest

from harvest.archive import service, stand_ins
from harvest.config.archives import replay_of
from harvest.config.naming import default_name
from tests.archive.test_files import HOME, guarded, record
from tests.support import programs
from tests.support.server import Reply, html, linking, moved

WWW = "http://www.old.invalid/"
PARKED = "<title>old.invalid</title>This domain is for sale."
CSS = "Content-Type: text/css\r\n"


def test_a_site_comes_back_from_pywb_as_of_a_date(mirror, tmp_path):
    links = "parked", "broken", "sold", "moved", "never", "docs", f"{WWW}twin"
    home = linking(*links, text='Home of 2015<link rel="stylesheet" href="http://cdn.invalid/a.css">')
    records = [
        record("", "Home of 2012", date="2012-01-01"),
        record("", home, date="2015-02-01"),
        record("", "Casino", date="2019-01-01"),
        record("parked", "Real", date="2011-01-01"),
        record("parked", PARKED, date="2015-03-02"),
        record("broken", "Whole", date="2016-01-01"),
        record("broken", "Oops", status=500),
        record("sold", "Ours", date="2013-01-01"),
        record("sold", status=302, headers="Location: http://broker.invalid/\r\n"),
        record("moved", status=301, headers="Location: /new\r\n"),
        record("new", "Arrived", date="2015-06-01"),
        record("never", PARKED),
        record(f"{WWW}twin", "Twin"),
        record("docs/", "Docs"),
        record("orphan", "Orphan", date="2014-01-01"),
        record("casino", "Casino", date="2019-01-01"),
        record("http://cdn.invalid/a.css", "a {}", headers=CSS, date="2014-01-01"),
        record("http://cdn.invalid/a.css", "Gone", status=404),
        *(record(f"http://app.invalid/{path}", page, date="2016-01-01") for path, page in guarded().items()),
    ]
    (tmp_path / "a.warc").write_bytes(b"".join(records))
    programs.run("wb-manager", "init", "old", cwd=tmp_path)
    programs.run("wb-manager", "add", "old", "a.warc", cwd=tmp_path)
    port = programs.free_port()
    with programs.running("wayback", "--bind", "127.0.0.1", "--port", port, port=port, cwd=tmp_path):
        result = mirror(f"http://127.0.0.1:{port}/old/20150301/{HOME}")
        assert (result.status, mirror.command("refresh").status) == (0, 0), result.output
        app = mirror.cli(
            "run", f"http://127.0.0.1:{port}/old/2015/http://app.invalid/", "--projects", tmp_path
        )
    assert app.status == 0
    assert len(list(tmp_path.glob("app.invalid-2015/site/app.invalid/**/*.html"))) == len(guarded())
    expected = {
        "parked": "Real",
        "broken": "Whole",
        "sold": "Ours",
        "new": "Arrived",
        "twin": "Twin",
        "orphan": "Orphan",
        "docs/": "Docs",
    }
    assert result.urls == {HOME, "http://cdn.invalid/a.css", *(HOME + path for path in expected)}
    assert {path: result.text(HOME + path) for path in expected} == expected
    assert result.file(HOME + "moved") == result.file(HOME + "new")
    assert "parking page" in result.entry(HOME + "never").verdict.reason
    with result.data() as data:
        version = data.copy(data.catalog.find(HOME))
        assert (data.bodies.read(version.body), version.time) == (home.encode(), 1422792000)


@pytest.fixture
def machine(site, monkeypatch):
    """What only the Internet Archive does. Paths in `refused` get a 429."""
    for name in ("BETWEEN_CAPTURES", "BETWEEN_QUERIES", "AFTER_A_REFUSAL"):
        monkeypatch.setattr(service, f"SECONDS_{name}", 0.01)
    stamp, memento = "20150201000000", {"Memento-Datetime": "Sun, 01 Feb 2015 00:00:00 GMT"}
    pages = {"": linking("a", "old"), "a": html("Apples"), "b": html("Pears"), "orphan": html("Orphan")}
    rows = [f"key {stamp} http://old.invalid:80/{path} text/html 200 D{path} 1\n" for path in pages]
    rows.append(f"key {stamp} {HOME}old text/html 301 E 1\n")
    site.refused, site.has_index = set(), True

    def answer(request):
        if request.target.startswith("/cdx/search/cdx?") and site.has_index:
            key = parse_qs(request.target).get("resumeKey")
            return Reply(
                "".join(rows[2:] if key == ["a)/ 1"] else [*rows[:2], "\na%29%2F+1\n"]), "text/plain"
            )
        date, found, path = request.target.removeprefix("/web/").partition(f"id_/{HOME}")
        if not found or path not in (*pages, "old"):
            return Reply(status=404)
        if path in site.refused:
            return Reply(status=429)
        if date != stamp:
            return moved(f"/web/{stamp}id_/{HOME}{path}", 302)
        return (
            moved(f"/web/{stamp}id_/{HOME}b", **memento)
            if path == "old"
            else Reply(pages[path], headers=memento)
        )

    site.fallback = answer
    return f"{site.url}web/2015/{HOME}"


def test_it_pages_through_the_index_and_resumes_after_a_refusal(mirror, site, machine):
    site.refused = {"a"}
    assert mirror(machine, retries=0).status == 3
    site.refused = set()
    result = mirror.command("resume")
    assert (result.status, result.urls) == (0, {HOME + path for path in ("", "a", "b", "orphan")})
    assert site.peak <= 2
    assert sum(target.endswith("/orphan") for target in site.asked()) == 1


def test_without_an_index_it_follows_links(mirror, site, machine):
    site.has_index = False
    result = mirror(machine)
    assert (result.status, result.urls) == (0, {HOME, HOME + "a", HOME + "b"})
    assert "Pears" in result.text(HOME + "old")


@pytest.mark.parametrize(
    ("page", "is_stand_in"),
    [
        (PARKED, True),
        ("<title>Page not found - Orchard</title>Sorry", True),
        ("<title>404 Not Found</title>", True),
        (PARKED + " and so on" * 60, False),
        ("<title>Not found in any other orchard</title>Apples for sale", False),
        ("<title>404 - Comic</title>", False),
    ],
)
def test_stand_ins(page, is_stand_in):
    assert bool(stand_ins.objection(HOME, "text/html", page.encode())) == is_stand_in


def test_which_addresses_name_an_archive():
    assert replay_of("https://web.archive.org/web/201502if_/old.invalid")[1:] == ("201502", HOME)
    assert replay_of(f"https://a.invalid/x/201502/{HOME}").until == "20150228235959"
    assert replay_of("https://blog.invalid/2015/old.html") is None
    assert default_name(f"https://web.archive.org/web/20150301/{WWW}") == "old.invalid-20150301"
