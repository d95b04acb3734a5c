"""WARC and WACZ, judged by warcio, wacz and pywb."""

import json
import random
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
import urllib3
from warcio.archiveiterator import ArchiveIterator

from harvest.export.wacz import pywb_key, sort_key
from harvest.urls import resolve
from tests.export.conftest import LARGE, SECRET, ZIPPED
from tests.support import programs
from tests.support.server import html, linking, moved


def records(path):
    with open(path, "rb") as file:
        return [(record, record.content_stream().read()) for record in ArchiveIterator(file)]


def by_url(path):
    return {record.rec_headers["WARC-Target-URI"]: (record, body) for record, body in records(path)[1:]}


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_a_warc_holds_every_body_and_redirect(orchard, export, name):
    path = export(orchard, name)
    assert programs.run("warcio", "check", "-v", path).count("digest pass") == len(records(path))
    assert path.read_bytes().startswith(b"\x1f\x8b" if name.endswith(".gz") else b"WARC/1.1\r\n")
    found = by_url(path)
    assert set(found) == orchard.command("status").urls | {orchard.url + "old", orchard.url + "private"}
    assert b'<img src="lost.png">' in found[orchard.url][1]
    assert found[orchard.url + "large.bin"][1] == LARGE
    redirect = found[orchard.url + "old"][0].http_headers
    assert (redirect.get_statuscode(), redirect["Location"]) == ("301", "/zipped")


def test_headers_fit_the_stored_body_and_hold_no_secret(orchard, export):
    path = export(orchard, "a.warc")
    record, body = by_url(path)[orchard.url + "zipped"]
    headers = record.http_headers
    assert (body, headers["Content-Length"]) == (ZIPPED, str(len(ZIPPED)))
    assert (headers["Content-Encoding"], headers["Transfer-Encoding"]) == (None, None)
    assert headers["X-Archive-Orig-Content-Encoding"] == "gzip"
    assert b"\r\nX-Note: caf\xc3\xa9\r\n" in path.read_bytes()
    assert SECRET.encode() not in path.read_bytes()


def test_a_page_that_became_a_redirect_has_both_records(site, mirror, export):
    site.routes = {"/": linking("a", "b"), "/a": html("was here"), "/b": html("is here")}
    mirror(site.url)
    site.routes["/a"] = moved("/b")
    mirror(site.url)

    def statuses(path):
        found = (
            record for record, _ in records(path) if record.rec_headers["WARC-Target-URI"] == site.url + "a"
        )
        return [record.http_headers.get_statuscode() for record in found]

    assert statuses(export(mirror, "1.warc", "--run", 1)) == ["200"]
    assert statuses(export(mirror, "2.warc")) == ["200", "301"]


def test_what_came_without_http_is_a_resource(mirror, export, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/index.html").write_text(html("On disk"))
    url = (tmp_path / "in/index.html").as_uri()
    assert mirror(url).status == 0
    record, body = by_url(export(mirror, "a.warc"))[url]
    assert (record.rec_type, record.content_type, body) == ("resource", "text/html", html("On disk").encode())


def test_a_wacz_is_valid_and_its_index_finds_each_record(orchard, export):
    path = export(orchard, "a.wacz")
    assert "is valid" in programs.run("wacz", "validate", "-f", path)
    with zipfile.ZipFile(path) as archive:
        assert archive.getinfo("archive/data.warc.gz").compress_type == zipfile.ZIP_STORED
        warc, index = archive.read("archive/data.warc.gz"), archive.read("indexes/index.cdx").splitlines()
        pages = [json.loads(line) for line in archive.read("pages/pages.jsonl").splitlines()[1:]]
        assert json.loads(archive.read("datapackage.json"))["mainPageUrl"] == orchard.url
    assert index == sorted(index) and len(index) == len(by_url(export(orchard, "a.warc")))
    for fields in (json.loads(line.split(b" ", 2)[2]) for line in index):
        piece = BytesIO(warc[int(fields["offset"]) :][: int(fields["length"])])
        assert [record.rec_headers["WARC-Target-URI"] for record in ArchiveIterator(piece)] == [fields["url"]]
    assert {page["url"]: page["title"] for page in pages}[orchard.url + "latin"] == "Crêpes"


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.Example.org/", "org,example)/"),
        ("http://docs.example.org:8080/A/b/?z=1&a=2", "org,example,docs:8080)/a/b/?a=2&z=1"),
    ],
)
def test_sort_keys(url, key):
    assert sort_key(url) == key


def test_keys_for_pywb_are_those_that_it_computes():
    chance = random.Random(1)
    parts = [*"/////??&&==aB1-,+;%é", "%2C", "%7E", "%2F", "%20", "%25", "%2541", "%23", "&sid=" + "a1" * 16]
    hosts = ["http://127.0.0.1:8080/", "https://www.example.org/", "http://www2.a.example.org/"]
    samples = [
        resolve(host := chance.choice(hosts), host + "".join(chance.choices(parts, k=chance.randrange(9))))
        for _ in range(2000)
    ]
    python = Path(programs.program("wayback")).with_name("python")
    script = "import sys, surt; print(*map(surt.surt, sys.stdin.read().split()))"
    keys = programs.run(str(python), "-c", script, input=" ".join(samples)).split()
    assert [(url, key) for url, key in zip(samples, keys, strict=True) if pywb_key(url) != key] == []


def test_pywb_finds_folders_and_escaped_addresses_in_a_wacz(mirror, site, tmp_path):
    targets = ["docs/", "docs/a%2Cb.html", "docs/x?q=a%2Fb"]
    site.routes = {"/": linking(*targets)} | {f"/{target}": html(f"at {target}") for target in targets}
    mirror(site.url)
    mirror.command("export", "--output", tmp_path / "a.wacz")
    programs.run("wb-manager", "init", "a", cwd=tmp_path)
    programs.run("wb-manager", "add", "--unpack-wacz", "a", "a.wacz", cwd=tmp_path)
    port = programs.free_port()
    with programs.running("wayback", "--bind", "127.0.0.1", "--port", port, port=port, cwd=tmp_path):
        for target in targets:
            replayed = urllib3.request("GET", f"http://127.0.0.1:{port}/a/mp_/{site.url}{target}")
            assert f"at {target}".encode() in replayed.data


def test_pywb_replays_both(orchard, export, visit, tmp_path):
    for name, path in {"warc": export(orchard, "a.warc.gz"), "wacz": export(orchard, "a.wacz")}.items():
        programs.run("wb-manager", "init", name, cwd=tmp_path)
        programs.run("wb-manager", "add", "--unpack-wacz", name, path, cwd=tmp_path)
    port = programs.free_port()
    with programs.running("wayback", "--bind", "127.0.0.1", "--port", port, port=port, cwd=tmp_path):
        for name in ("warc", "wacz"):
            replay = f"http://127.0.0.1:{port}/{name}"
            for target, body in {"old": b"A quince", "large.bin": LARGE, "list?b=2&a=1": b"Pears"}.items():
                assert body in urllib3.request("GET", f"{replay}/mp_/{orchard.url}{target}").data
            page = visit(f"{replay}/{orchard.url}").frame_locator("#replay_iframe")
            assert page.locator("h1").inner_text() == "Orchard, second edition"
            page.locator("body[data-ran]").wait_for()
            assert page.locator("h1").evaluate("h => getComputedStyle(h).color") == "rgb(0, 128, 0)"
