"""What holds for every format, and the zip."""

import os
import signal
import sys
import zipfile

import pytest

from harvest.data import files
from harvest.export.formats import FORMATS
from tests.support.server import Reply, html, linking


def contents(folder):
    """Without the search index, which is made afresh."""
    paths = set(folder.rglob("*")) - {*folder.glob("_harvest/search*"), *folder.glob("_harvest/search/**/*")}
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


def test_the_zip_is_the_browsable_folder(orchard, export, tab, tmp_path):
    with zipfile.ZipFile(export(orchard, "a.zip")) as archive:
        archive.extractall(tmp_path)
    assert contents(tmp_path / "orchard/site") == contents(orchard.folder / "site")
    tab.goto((tmp_path / "orchard/index.html").as_uri())
    assert tab.inner_text("h1") == "Orchard, second edition"


def test_an_earlier_run_is_as_it_was(orchard, export):
    with zipfile.ZipFile(export(orchard, "a.zip", "--run", 1)) as archive:
        assert any(b"first edition" in archive.read(name) for name in archive.namelist())
    assert b"first edition" in export(orchard, "a.warc", "--run", 1).read_bytes()


def test_the_name_comes_from_the_project(orchard, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = orchard.command("export", "--format", "wacz", "--json")
    assert (result.json[0]["run"], result.json[0]["output"]) == (2, str(tmp_path / "orchard.wacz"))
    assert "writing records" in result.stderr
    assert os.listdir() == ["orchard.wacz"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["-o", "a.tar"], "choose a --format"),
        (["-o", "a.zip", "--run", 3], "no run 3"),
        (["-o", "full", "-f", "zip"], "not a plain file"),
        (["-o", "full", "-f", "markdown"], "in use"),
        (["-o", "PROJECT/.harvest/format", "-f", "warc"], "part of the project"),
    ],
)
def test_mistakes_change_nothing(orchard, tmp_path, monkeypatch, words, complaint):
    monkeypatch.chdir(tmp_path)
    files.write(tmp_path / "full/mine.txt", b"mine")
    result = orchard.command("export", *(str(word).replace("PROJECT", str(orchard.folder)) for word in words))
    assert result.status == 2 and complaint in result.stderr
    assert list(contents(tmp_path).values()) == [b"mine"]


def test_an_unfinished_run_is_exported_only_when_named(site, mirror, tmp_path):
    site.routes = {"/": linking("a", "b"), "/a": html("a"), "/b": html("b")}
    mirror(site.url, limits={"files": 1})
    refused = mirror.command("export", "-o", tmp_path / "a.zip")
    assert refused.status == 2 and "--run 1" in refused.stderr
    named = mirror.command("export", "-o", tmp_path / "a.zip", "--run", 1)
    assert named.status == 0 and "has not finished" in named.stderr


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_body_fails_the_export_and_leaves_the_old_output(site, mirror, tmp_path, format):
    if format == "zim":
        pytest.importorskip("libzim")
    site.routes = {"/": linking("a"), "/a": html("a")}
    with mirror(site.url).data() as data:
        files.write(data.bodies.path(data.copy(data.catalog.find(site.url + "a")).body), b"rot")
    folder = tmp_path / "out"
    files.write(folder / "old", b"old")
    output = folder / ("new" if FORMATS[format].is_folder else "old")
    result = mirror.command("export", "-f", format, "-o", output)
    assert result.status == 1 and site.url + "a" in result.stderr
    assert os.listdir(folder) == ["old"] and (folder / "old").read_bytes() == b"old"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGTERM")
def test_an_interrupted_export_leaves_nothing(site, mirror, tmp_path):
    site.routes = {"/": linking("noise"), "/noise": Reply(os.urandom(40_000_000), "application/pdf")}
    mirror(site.url)
    child = mirror.spawn("export", mirror.folder, "-o", tmp_path / "out/a.wacz")
    assert "writing records" in child.stderr.readline()
    child.send_signal(signal.SIGTERM)
    assert mirror.wait(child).status == 130
    assert os.listdir(tmp_path / "out") == []
