"""The manual's recipes and its table of other tools' options, tried as a reader would."""

import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import harvest
from harvest.config import nodes
from harvest.config.reader import Reader
from tests.archive.test_files import HOME, record
from tests.support import programs
from tests.support.docs import DOCS, example
from tests.support.server import Reply, html, linking


@pytest.fixture
def follow(site, mirror, tmp_path, monkeypatch):
    """Runs an example's commands in an empty folder, and gives what each printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BROWSER", "none")
    monkeypatch.setattr("webbrowser.open", lambda url: True)
    site.routes = {
        "/": linking("docs/", "blog/", "wiki/Main_Page"),
        "/blog/": html("News"),
        "/docs/": linking("guide/", "/blog/", text="How to install it"),
        "/docs/guide/": linking("start", "old/start"),
        "/docs/guide/start": html("Start"),
        "/docs/guide/old/start": html("Old"),
        "/docs/api/": html("Calls"),
        "/wiki/Main_Page": linking("Plum"),
        "/wiki/Plum": html("Damson"),
    }

    def run(page, heading, replace=None):
        for line in example(
            page, heading, {"https://example.org/": site.url} if replace is None else replace
        ).splitlines():
            result = mirror.cli(*shlex.split(line)[1:])
            assert result.status == 0, (line, result.output)
            yield result.stdout

    return run


def test_the_first_mirror_and_its_cure(follow):
    _, opened, found, report = follow("start.md", "A first mirror in five minutes")
    assert "index.html" in opened and "How to install it" in found and "report.html" in report
    why, _ = follow("incomplete.md", "My copy is incomplete", {})
    assert "(fetch_level)" in why
    assert list(Path().glob("projects/docs/site/*/blog/index.html"))


def test_one_part_of_a_manual(follow):
    preview, *_ = follow("start.md", "Take one part of a manual")
    assert "old/" in preview
    with zipfile.ZipFile("guide.zip") as archive:
        pages = {name.partition("/docs/")[2] for name in archive.namelist() if "/docs/" in name}
    assert pages == {"guide/index.html", "guide/start.html", "api/index.html"}


def test_keeping_a_wiki(follow, site):
    steps = follow("start.md", "Keep a wiki")
    next(steps)
    site.routes["/wiki/Plum"] = html("Greengage")
    _, changes, _ = steps
    assert "wiki/Plum" in changes
    assert "Damson" in next(Path("wiki-as-it-was").rglob("Plum.html")).read_text()


def test_retiring_a_blog(follow):
    list(follow("start.md", "Retire a blog"))
    assert "News" in Path("blog-static/public/blog/index.html").read_text()
    assert Path("blog.warc.gz").stat().st_size


def test_recovering_a_lost_site(follow, tmp_path):
    (tmp_path / "a.warc").write_bytes(record("", linking("a", "lost")) + record("a", html("Found")))
    programs.run("wb-manager", "init", "old")
    programs.run("wb-manager", "add", "old", "a.warc")
    port = programs.free_port()
    swaps = {"https://web.archive.org/web/": f"http://127.0.0.1:{port}/old/", "http://old.example/": HOME}
    with programs.running("wayback", "--bind", "127.0.0.1", "--port", port, port=port):
        list(follow("start.md", "Recover a lost site", swaps))
    assert "old.invalid/lost" in Path("projects/old/report.html").read_text("utf-8")
    assert any("Found" in path.read_text() for path in Path("old-static/public").rglob("*.html"))


def test_the_cures_name_valid_settings(tmp_path):
    table = (DOCS / "incomplete.md").read_text("utf-8").split("\n## ")[0]
    settings = re.findall(r"`([\w.]+: [^`]+)`", table)
    assert len(settings) > 5
    check_settings(settings, tmp_path)


def test_the_manuals_links_lead_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
                assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings], (
                    page.name
                )


def check_settings(settings, tmp_path):
    for setting in settings:
        (tmp_path / "a.yaml").write_text(setting)
        reader = Reader()
        assert reader.read(nodes.from_file(tmp_path / "a.yaml"))
        reader.raise_mistakes()


def harvest_column(heading):
    section = (DOCS / "from-wget-httrack.md").read_text("utf-8").split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = [line.split("|")[-2] for line in section.splitlines() if line.startswith("|")][2:]
    assert rows and all("`" in row for row in rows)
    return re.findall("`([^`]+)`", "".join(rows))


def test_every_setting_named_for_wget_users_is_valid(tmp_path):
    check_settings(harvest_column("Settings"), tmp_path)


def test_every_command_named_for_wget_users_exists(mirror):
    for line in harvest_column("Commands"):
        _, command, *words = shlex.split(line)
        usage = mirror.cli(command, "--help")
        assert usage.status == 0
        assert {word for word in words if word.startswith("-")} <= set(re.findall(r"-[\w-]+", usage.stdout))


@pytest.mark.skipif(sys.platform == "win32", reason="the recipe is for cron")
def test_the_scheduled_refresh_speaks_only_when_there_is_news(site, other_site, tmp_path):
    programs.program("jq")
    (tmp_path / "refresh.sh").write_text(example("many-sites.md", "Scheduled refreshes"))
    (tmp_path / "configs").mkdir()
    for name, server in {"one": site, "two": other_site}.items():
        server.routes = {"/": linking("a"), "/a": html(name)}
        (tmp_path / f"configs/{name}.yaml").write_text(f"url: {server.url}\nname: {name}\nretries: 0")
    path = os.pathsep.join([str(Path(programs.program("harvest")).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(Path(harvest.__file__).parents[1])}

    def tonight():
        done = subprocess.run(
            ["sh", tmp_path / "refresh.sh"], env=environment, capture_output=True, text=True
        )
        return done.returncode, sorted((done.stdout + done.stderr).splitlines())

    assert tonight() == (0, ["one has changed, in run 1", "two has changed, in run 1"])
    assert tonight() == (0, [])
    site.routes["/a"], other_site.routes["/a"] = html("new"), Reply(status=500)
    status, lines = tonight()
    assert (status, lines[0]) == (0, "one has changed, in run 3") and lines[1].startswith("two: status 3.")
    assert sorted(os.listdir(tmp_path / "archive")) == ["one-1.wacz", "one-3.wacz", "two-1.wacz"]
    (tmp_path / "configs/two.yaml").write_text("url: 7")
    assert tonight()[0] == 2
