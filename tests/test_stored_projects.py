"""Each released format opens, whole, and refreshes. The archives in stored/ are never made again.

Their site was at ORIGIN, which a test cannot count on getting, so a proxy of its own answers for it.
"""

import shutil
from pathlib import Path

import pytest

from harvest.data.project import FORMAT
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


@pytest.fixture(params=sorted(STORED.glob("*.zip")), ids=lambda path: path.stem)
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
