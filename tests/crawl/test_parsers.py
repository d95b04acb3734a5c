"""Child processes give what parsing here gives, and losing one loses nothing."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harvest.data.manager import DataManager
from harvest.data.project import Project
from harvest.fetch.parsers import Parsers
from harvest.fetch.service import Job
from harvest.parse.document import Source, parse
from tests.support.sites import words

SOURCE = Source("https://example.org/", "text/html", "")
PAGES = [f'<title>{n}</title><a href="p{n}#x">{words(n, 500 * n)}</a>'.encode() for n in range(40)]


def children():
    return [child for child in psutil.Process().children() if "harvest.fetch.service" in str(child.cmdline())]


@pytest.fixture
def parsers(monkeypatch, tmp_path):
    Project(tmp_path).create()
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    with DataManager(Project(tmp_path)) as data, Parsers(data) as parsers:
        for _ in range(5):
            parsers.work_on(Job(b" " * 500_000, SOURCE))
        while len(parsers._ready) < 2:
            time.sleep(0.01)
        yield parsers
    assert not children()


def test_each_thread_gets_its_own_document(parsers, monkeypatch):
    monkeypatch.setattr("harvest.fetch.parsers.work_on", None)
    with ThreadPoolExecutor(8) as pool:
        documents = list(pool.map(lambda page: parsers.work_on(Job(page, SOURCE)).document, PAGES))
    assert documents == [parse(page, SOURCE) for page in PAGES]


def test_a_ceiling_is_named(parsers):
    assert "nested" in parsers.work_on(Job(b"<style>" + b"a{" * 5000 + b"url(x)", SOURCE)).unparsed


def test_parsing_goes_on_when_the_children_die(parsers):
    for child in children():
        child.kill()
    assert [parsers.work_on(Job(page, SOURCE)).document for page in PAGES[:4]] == [
        parse(page, SOURCE) for page in PAGES[:4]
    ]
