import csv
import io

import pytest

from tests.support.server import Reply, html, image, linking, moved


@pytest.fixture
def linked(site, other_site):
    far = other_site.url
    site.routes = {
        "/docs/": linking(
            *("a", "via", "paper.pdf", "../shop", "../nothing", "mailto:ann@example.org", "mailto:x@=1+1;=2"),
            *(far, far + "dead", far + "private"),
            text="<img src=p.png>",
        ),
        "/docs/a": linking("lost"),
        "/docs/via": moved("/docs/lost"),
        "/docs/p.png": image(),
        "/docs/paper.pdf": Reply("%PDF-", "application/pdf"),
        "/shop": linking("basket"),
    }
    other_site.routes = {"/": linking("onward", text="<img src=far.png>"), "/private": html("")}
    return site


def listed(mirror, *options):
    return mirror.command("links", "--format", "jsonl", *options).json


def names(mirror, *options):
    return sorted(link["target"].rpartition("/")[2] for link in listed(mirror, *options))


def test_every_link_has_its_type_host_page_and_outcome(linked, mirror):
    mirror(linked.url + "docs/")
    rows = list(csv.DictReader(io.StringIO(mirror.command("links").stdout)))
    told = {row["target"].rpartition("/")[2]: (row["type"], row["host"], row["outcome"]) for row in rows}
    assert len(rows) == 12
    assert told["p.png"] == ("image", linked.authority, "saved")
    assert told["via"] == ("link", linked.authority, "gone")
    assert told["shop"] == ("link", linked.authority, "skipped")
    assert told["mailto:ann@example.org"] == ("mail", "example.org", "skipped")
    assert [row["page"] for row in rows if row["target"].endswith("lost")] == [linked.url + "docs/a"]
    assert "'=1+1;'=2" in [row["host"] for row in rows]


def test_narrowing(linked, mirror):
    mirror(linked.url + "docs/")
    in_path = ["a", "lost", "p.png", "paper.pdf", "via"]
    assert names(mirror, "--same-path") == in_path
    assert names(mirror, "--same-site") == sorted([*in_path, "nothing", "shop"])
    assert names(mirror, "--type", "PDF,image") == ["p.png", "paper.pdf"]
    assert names(mirror, "--broken") == ["lost", "via"]


def test_a_scan_checks_beyond_the_scope_but_does_not_go_on_there(linked, other_site, mirror):
    result = mirror(linked.url + "docs/", scan=True, filters=[{"exclude": "*/private"}])
    assert result.status == 0 and not result.site.exists()
    assert result.urls == {linked.url + "docs/", linked.url + "docs/a"}
    assert names(mirror, "--broken") == ["dead", "lost", "nothing", "via"]
    assert sorted(other_site.asked()) == ["/", "/dead"]
    assert "/basket" not in linked.asked()
    working = [link["target"].rpartition("/")[2] for link in listed(mirror) if link["outcome"] == "ok"]
    assert sorted(working) == ["", "p.png", "paper.pdf", "shop"]
    assert mirror.command("check").status == 0


def test_a_scanned_project_can_become_a_mirror(linked, mirror):
    mirror(linked.url + "docs/", scan=True)
    result = mirror.command("refresh", scan=False)
    assert {name.rpartition("/")[2] for name in result.files} == {
        "index.html",
        "a.html",
        "p.png",
        "paper.pdf",
    }
