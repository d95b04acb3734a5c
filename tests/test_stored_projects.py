"""Each released format opens, whole, and refreshes. The archives in stored/ are never made again.

Their site was at ORIGIN, which a test cannot count on getting, so a proxy of its own answers for it.
"""

import itertools
import shutil
from pathlib import Path

import pytest

from harvest.data import files
from harvest.data.project import FORMAT
from harvest.data.store import Store
from tests.support.server import Reply, html, linking, moved

ORIGIN = "http://127.0.0.1:8642"
STORED = Path(__file__).with_name("stored")


def edition(number):
    """The stored projects hold a run of edition 1 and a run of edition 2."""
    routes = {
        "/": linking("news", "retired", "old", "app", text="<link rel=stylesheet href=s.css><img src=i.png>"),
        "/news": html(f"News of the {['first', 'second', 'third'][number - 1]} day"),
        "/old": moved("/news#top"),
        "/app": html("<p id=said></p><script type=module src=app.js></script>"),
        "/app.js": Reply("said.textContent = await (await fetch('said.txt')).text()", "text/javascript"),
        "/said.txt": Reply("Fetched by a script", "text/plain"),
        "/s.css": Reply("body { background: url(i.png) }", "text/css"),
        "/i.png": Reply(b"\x89PNG\r\n\x1a\n" + bytes(20), "image/png"),
    }
    routes |= {"/retired": html("Only in the first run")} if number == 1 else {}
    return {ORIGIN + path: reply for path, reply in routes.items()}


@pytest.fixture(params=sorted(STORED.glob("format-?.zip")), ids=lambda path: path.stem)
def stored(request, mirror):
    shutil.unpack_archive(request.param, mirror.folder)


def test_the_present_format_is_among_them():
    assert (STORED / f"format-{FORMAT}.zip").is_file()


def test_it_opens_with_its_history(stored, mirror, tmp_path, tab):
    changes = {line["url"]: line["change"] for line in mirror.command("diff", "--json").json}
    assert changes == {f"{ORIGIN}/news": "changed", f"{ORIGIN}/retired": "gone"}
    assert mirror.command("checkout", "1", tmp_path / "then").status == 0
    assert "first day" in next((tmp_path / "then").rglob("news.html")).read_text()
    result = mirror.command("relink")
    assert "second day" in result.text(f"{ORIGIN}/old") and "Only in" in result.text(f"{ORIGIN}/retired")
    assert mirror.command("check").status == 0
    tab.goto(result.file(f"{ORIGIN}/app").as_uri())
    tab.wait_for_selector("text=Fetched by a script")


def test_it_refreshes_only_what_changed(stored, mirror, site):
    site.routes = edition(3)
    result = mirror.command("refresh", proxy=site.url)
    assert (result.status, result.run.number, len(result.urls)) == (0, 3, 8)
    assert [seen.target for seen in site.seen if seen.status == 200] == [f"{ORIGIN}/news"]
    assert "third day" in result.text(f"{ORIGIN}/news") and "Only in" in result.text(f"{ORIGIN}/retired")


def state(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_reading_it_changes_nothing(stored, mirror, tmp_path):
    before = state(mirror.folder / ".harvest" / "records")
    for words in (["status"], ["diff"], ["links"], ["checkout", "2", tmp_path / "copy"]):
        assert mirror.command(*words).status == 0
    assert state(mirror.folder / ".harvest" / "records") == before


def test_only_an_edited_file_is_set_aside(stored, mirror, site):
    news = next(mirror.folder.glob("site/*/news.html"))
    news.write_text(news.read_text() + "<p>My notes")
    site.routes = edition(3)
    result = mirror.command("refresh", proxy=site.url, localize={"links": "absolute"})
    assert [path.name for path in state(result.folder / "edited")] == ["news.html"]
    assert result.files >= {"127.0.0.1_8642/news.html", "127.0.0.1_8642/index.html"}


def test_an_interrupted_run_of_format_1_goes_on(mirror, site):
    shutil.unpack_archive(STORED / "format-1-interrupted.zip", mirror.folder)
    site.routes = edition(1)
    result = mirror.command("resume", proxy=site.url)
    assert (result.status, result.run.number, len(result.urls)) == (0, 1, 8)
    assert f"{ORIGIN}/" not in [seen.target for seen in site.seen]
    assert not (result.folder / "edited").exists()


def test_the_frozen_pages_of_format_1_outlast_a_migration_that_fails_at_any_write(mirror, monkeypatch):
    def failing(real):
        def write(*arguments):
            if next(writes) >= doomed:
                raise OSError("the power is off")
            return real(*arguments)

        return write

    for doomed in itertools.count():
        shutil.rmtree(mirror.folder, ignore_errors=True)
        shutil.unpack_archive(STORED / "format-1-frozen.zip", mirror.folder)
        shutil.rmtree(mirror.folder / "site")
        writes = itertools.count()
        with monkeypatch.context() as patch:
            patch.setattr(files, "rename", failing(files.rename))
            patch.setattr(Store, "_write", failing(Store._write))
            mirror.command("relink")
        result = mirror.command("relink")
        assert result.status == 0 and "Fetched by a script" in result.text(f"{ORIGIN}/app")
        assert (mirror.folder / ".harvest" / "format").read_text() == f"{FORMAT}\n"
        if next(writes) <= doomed:
            break
    assert doomed > 3
