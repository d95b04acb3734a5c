import base64
import gzip
import json
import random
import subprocess
import zipfile

import pytest

from tests.support import programs
from tests.support.server import Reply, Site, html, image, linking, moved

HOME = "http://old.invalid/"


def record(path, body=b"", kind="response", status=200, headers="", date="2015-03-01", **fields):
    body = body.encode() if isinstance(body, str) else body
    if kind in ("response", "revisit"):
        headers = headers if "Content-Type" in headers else f"Content-Type: text/html\r\n{headers}"
        body = f"HTTP/1.1 {status} X\r\n{headers}\r\n".encode() + body
    named = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {path if '://' in path else HOME + path}\r\n"
        f"WARC-Date: {date}T12:00:00Z\r\nWARC-Record-ID: <urn:{kind}:{date}:{path}>\r\n{named}"
    )
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body + b"\r\n\r\n"


def test_a_wget_warc_gives_the_site_and_so_does_its_export(mirror, tmp_path):
    with Site() as site:
        site.routes = {
            "/": linking("old", "list?a=1", text='<img src="a.png">'),
            "/old": moved("/new/"),
            "/new/": linking("/", text="Quince"),
            "/list?a=1": html("Pears"),
            "/a.png": image(),
        }
        wget = [programs.program("wget"), "-qr", "--no-proxy", "--warc-file=a", site.url]
        subprocess.run(wget, cwd=tmp_path, check=True)
        site.seen.clear()
        live = mirror.cli("run", site.url, "--projects", tmp_path, "--name", "live")
        site.seen.clear()
        result = mirror(tmp_path / "a.warc.gz")
        assert (live.status, result.status, mirror.command("refresh").status) == (0, 0, 0), result.output
        assert not site.seen

    def pages(project):
        return {p.relative_to(project): p.read_bytes() for p in project.glob("site/127*/**/*.*")}

    assert len(pages(mirror.folder)) == 4
    assert pages(mirror.folder) == pages(tmp_path / "live")
    for name in ("out.warc", "packed.wacz"):
        mirror.command("export", "--output", tmp_path / name)
        assert mirror.cli("run", tmp_path / name, "--projects", tmp_path).status == 0
        assert pages(tmp_path / name.partition(".")[0]) == pages(mirror.folder)


def test_a_warc_out_then_in_gives_the_same_site_with_its_scripts_and_search(site, mirror, tmp_path):
    box = '<form action="/find"><input name="q"></form><script src="app.js"></script>'
    site.routes = {f"/{name}": html(f"About {name}{box}") for name in "zebra"} | {
        "/": linking(*"zebra", "torn.pdf", text=box),
        "/app.js": Reply('fetch("z.json"); fetch("a.json")', "text/javascript"),
        "/z.json": Reply("[1]", "application/json"),
        "/a.json": Reply("[2]", "application/json"),
        "/torn.pdf": Reply("%PDF-1.4", "application/pdf"),
    }
    assert mirror(site.url, render="never").status == 0
    mirror.command("export", "--output", tmp_path / "a.warc")
    words = "--projects", tmp_path / "again", "--name", mirror.folder.name, "--set", "render=never"
    assert mirror.cli("run", tmp_path / "a.warc", *words).status == 0
    first, second = (
        {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for path in folder.rglob("*")
            if path.is_file()
        }
        for folder in (mirror.folder / "site", tmp_path / "again" / mirror.folder.name / "site")
    )
    assert {"_harvest/runtime.js", "_harvest/search/manifest.js"} < first.keys()
    assert first == second


@pytest.mark.parametrize("form", ["plain.warc", "each.warc.gz", "whole.warc.gz", "deflated.wacz"])
def test_every_kind_of_record(mirror, tmp_path, form):
    zipped = gzip.compress(b"Chunked")
    chunks = b"%x\r\n%b\r\n0\r\n\r\n" % (len(zipped), zipped)
    records = [
        record("deep/orphan", "Orphan", WARC_Payload_Digest="sha1:A"),
        record("", linking("missing"), headers="Set-Cookie: id=s3cret\r\n"),
        record("again", kind="revisit", WARC_Payload_Digest="sha1:A"),
        record("note.txt", "Resource", "resource", Content_Type="text/plain"),
        record("chunked", chunks, headers="Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n"),
        record("decoded", "Decoded", headers="Content-Encoding: gzip\r\n"),
        record("tracked?utm_source=x", "Tracked"),
        record("http://other.invalid/", "Other"),
        record("twice", "Later", date="2016-01-01"),
        record("twice", "Earlier"),
        record("twice", "Broken", status=500, date="2017-01-01"),
        record("twice", "Posted", date="2018-01-01"),
        record("twice", "POST /twice", "request", WARC_Concurrent_To="<urn:response:2018-01-01:twice>"),
    ]
    path, plain = tmp_path / form, b"".join(records)
    if form.endswith("wacz"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
            package.writestr("archive/a.warc", plain)
    else:
        forms = {"p": plain, "e": b"".join(map(gzip.compress, records)), "w": gzip.compress(plain)}
        path.write_bytes(forms[form[0]])
    result = mirror(path)
    assert result.status == 0, result.output
    expected = {"deep/orphan": "Orphan", "again": "Orphan", "note.txt": "Resource", "twice": "Later"}
    for target, text in (
        expected | {name: name.title() for name in ("chunked", "decoded", "tracked")}
    ).items():
        assert result.text(HOME + target).endswith(text)
    assert "http://other.invalid/" in result.urls
    assert result.run.start_page == "old.invalid/index.html"
    assert f"the archive lacks: {HOME}missing" in " ".join(result.run.messages)
    with result.data() as data:
        version = data.copy(data.catalog.find(HOME))
    assert version.time == 1425211200
    assert "s3cret" not in str(version.headers)
    assert not list(mirror.folder.glob(".harvest/unpacked-*"))


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_a_damaged_record_is_named_and_the_rest_is_saved(mirror, tmp_path, name):
    pack, noise = gzip.compress if name.endswith("gz") else bytes, random.Random(1).randbytes(90_000)
    home, hurt, after, last = (pack(record(path, noise.hex())) for path in ("", "hurt", "after", "last"))
    (tmp_path / name).write_bytes(home + hurt[:50_000] + hurt[50_900:] + after + last[:-900])
    result = mirror(tmp_path / name)
    assert (result.status, result.urls) == (3, {HOME, HOME + "after"})
    said = " ".join(result.run.messages)
    assert f"{HOME}hurt at byte {len(home):,}" in said
    assert f"{HOME}last at byte" in said


def test_a_har_keeps_its_text_and_no_secret(mirror, tmp_path):
    def entry(path, media_type, status=200, **content):
        secrets = [{"name": name, "value": "id=s3cret"} for name in ("Set-Cookie", "Authorization")]
        return {
            "request": {"method": "GET", "url": HOME + path, "headers": secrets},
            "response": {"status": status, "headers": secrets, "content": content | {"mimeType": media_type}},
        }

    entries = [
        entry("app/", "text/html; charset=cp1252", text='Crêpes <img src="a.png">'),
        entry("app/a.png", "image/png", 304, text=base64.b64encode(image().body).decode(), encoding="base64"),
        entry("lost.css", "text/css", size=9),
        {"request": 5},
    ]
    (tmp_path / "my site.har").write_text(json.dumps({"log": {"entries": entries}}), "utf-8-sig")
    (tmp_path / "a.yaml").write_text("url: [my site.har]")
    result = mirror(tmp_path / "a.yaml")
    assert result.status == 3
    assert "Crêpes" in result.text(HOME + "app/")
    assert result.file(HOME + "app/a.png").read_bytes() == image().body
    assert all(f"entry {number} of" in " ".join(result.run.messages) for number in (3, 4))
    assert not [
        path for path in mirror.folder.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()
    ]
    (mirror.folder / "index.html").unlink()
    mirror.command("relink")
    assert "old.invalid/app/index.html" in (mirror.folder / "index.html").read_text()


def guarded():
    """Captures that a crawl of the live site would keep away from."""
    acting = "items/5/delete", "items/6/delete", "logout", "item?id=1&action=remove"
    pages = {"": linking(*acting, "day?d=1", text='<img src="items/7/delete">')} | dict.fromkeys(
        acting, "Sure?"
    )
    return pages | {f"day?d={day}": linking(f"day?d={day + 1}", text="No events") for day in range(1, 40)}


def test_no_guard_of_a_live_site_leaves_a_capture_out(mirror, tmp_path):
    (tmp_path / "a.warc").write_bytes(b"".join(record(*page) for page in guarded().items()))
    result = mirror(tmp_path / "a.warc")
    assert (result.status, result.urls) == (0, {HOME + path for path in guarded()})
    assert f'src="{HOME}items/7/delete' not in result.text(HOME)


@pytest.mark.parametrize(
    ("name", "sent", "is_private"),
    [
        ("a.har", ("Accept", "cookie"), True),
        ("a.har", ("Authorization",), True),
        ("a.har", ("Accept",), False),
        ("a.warc", ("Cookie",), True),
        ("a.warc", ("Accept", "Authorization"), True),
        ("a.warc", ("Accept", "Cookie"), False),
    ],
)
def test_what_was_captured_while_signed_in_is_private(mirror, tmp_path, name, sent, is_private):
    if name == "a.har":
        response = {"status": 200, "content": {"mimeType": "text/html", "text": "Mine"}}
        requests = [{"method": "GET", "url": HOME, "headers": [{"name": one, "value": "a"}]} for one in sent]
        entries = [{"request": request, "response": response} for request in requests]
        (tmp_path / name).write_text(json.dumps({"log": {"entries": entries}}))
    else:
        requests = [record("", f"GET / HTTP/1.1\r\n{one}: a\r\n\r\n", "request") for one in sent]
        (tmp_path / name).write_bytes(b"".join([*requests, record("", "Mine")]))
    assert mirror(tmp_path / name).status == 0
    result = mirror.command("export", "-f", "publish", "-o", tmp_path / "out")
    assert ("--allow-private" in result.stderr, result.status) == (is_private, 2 * is_private)
    mirror.command("export", "-o", tmp_path / "again.warc")
    key = (mirror.folder / ".harvest/key").read_bytes()
    assert (key in (tmp_path / "again.warc").read_bytes()) != is_private
    assert mirror.cli("run", tmp_path / "again.warc", "--projects", tmp_path).status == 0
    result = mirror.cli("export", tmp_path / "again", "-f", "publish", "-o", tmp_path / "out2")
    assert ("--allow-private" in result.stderr, result.status) == (is_private, 2 * is_private)


@pytest.mark.parametrize("name", ["a.warc", "a.wacz", "a.har", "absent.warc"])
def test_what_is_no_archive_is_refused(mirror, tmp_path, name):
    if name != "absent.warc":
        (tmp_path / name).write_text("<html>Not found")
    result = mirror(tmp_path / name)
    assert result.status == 2
    assert name in result.stderr
