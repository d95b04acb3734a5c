"""diff, checkout and prune."""

import pytest

from tests.support.server import Reply, html, linking, moved
from tests.support.sites import contents


@pytest.fixture
def two_runs(mirror, site):
    """Returns the mirror as the first run left it."""
    site.routes = {
        "/": linking("edited", "nonce", "vanishing", "moving", "same"),
        "/edited": html("<p>The price is 10.<p>Unchanged line."),
        "/nonce": html('<script nonce="a"></script><a href="same?token=a"></a>Steady'),
        "/vanishing": html("Soon gone"),
        "/moving": html("Soon moved"),
        "/same": html("Same"),
    }
    first = contents(mirror(site.url))
    site.routes |= {
        "/edited": html('<p>The price is 12.<p>Unchanged line.<a href="added"></a>'),
        "/nonce": html('<script nonce="b"></script><a href="same?token=b"></a>Steady'),
        "/vanishing": Reply(status=404),
        "/moving": moved("/same"),
        "/added": html("New"),
    }
    assert mirror(site.url).status == 0
    return first


def listed(mirror, site, *flags):
    return {
        line["url"].removeprefix(site.url): line["change"]
        for line in mirror.command("diff", "--json", *flags).json
    }


def test_diff_lists_what_a_reader_would_notice(mirror, site, two_runs):
    expected = {"added": "added", "edited": "changed", "vanishing": "gone", "moving": "moved"}
    assert listed(mirror, site) == expected
    assert listed(mirror, site, "--all") == expected | {"nonce": "changed"}
    mirror(site.url)
    assert listed(mirror, site) == {}
    assert listed(mirror, site, "--from", "1") == expected
    assert listed(mirror, site, "--from", "3", "--to", "1")["added"] == "gone"


def test_diff_shows_a_pages_text(mirror, site, two_runs):
    lines = mirror.command("diff", "/edited").stdout.splitlines()
    assert [line for line in lines if line[0] in "+-"] == ["-The price is 10.", "+The price is 12."]
    assert 'nonce="b"' in mirror.command("diff", "/nonce", "--source").stdout
    assert mirror.command("diff", "--to", "9").status == 2


def test_an_earlier_run_is_written_out_as_it_was(mirror, site, two_runs, tmp_path):
    now = contents(mirror.command("status"))
    assert mirror.command("checkout", "1", tmp_path / "then").status == 0
    written = [path.read_bytes() for path in (tmp_path / "then" / "site").glob("127*/**/*.html")]
    assert sorted(written) == sorted(files[1] for url, files in two_runs.items() if url)
    assert (tmp_path / "then" / "index.html").exists()
    assert mirror.command("checkout", "2", tmp_path / "then").status == 2
    assert contents(mirror.command("status")) == now


def bodies(mirror):
    return sum(path.is_file() for path in (mirror.folder / ".harvest" / "bodies").rglob("*"))


def test_prune_says_what_first_and_spares_last_copies(mirror, site, two_runs):
    now, before = contents(mirror.command("status")), bodies(mirror)
    unconfirmed = mirror.command("prune")
    assert unconfirmed.status == 2 and f"{site.url}edited" in unconfirmed.stdout
    assert "Nothing" in mirror.command("prune", "--keep", "1").stdout
    assert "Nothing" in mirror.command("prune", "--older-than", "1d").stdout
    assert bodies(mirror) == before
    assert contents(mirror.command("prune", "--yes")) == now
    assert bodies(mirror) == before - 2
    assert "pruned" in mirror.command("diff").stderr


def test_a_vanished_page_needs_gone(mirror, site, two_runs):
    file = mirror.command("status").file(site.url + "vanishing")
    result = mirror.command("prune", "--gone", "--yes")
    assert not file.exists() and f'href="{site.url}vanishing"' in result.text(site.url)
    site.routes["/vanishing"] = html("Back")
    assert "Back" in mirror(site.url).text(site.url + "vanishing")


def test_a_body_that_another_url_shares_stays(mirror, site):
    site.routes = {"/": linking("a", "b"), "/a": html("twin"), "/b": html("twin")}
    mirror(site.url)
    site.routes["/a"] = html("its own")
    mirror(site.url)
    assert b"twin" in contents(mirror.command("prune", "--yes"))[site.url + "b"][0]


def test_retention_in_the_config(mirror, site):
    for edition in range(4):
        site.routes = {"/": html(f"edition {edition}")}
        result = mirror(site.url, history={"keep_versions": 1})
    with result.data() as data:
        assert [version.run for version in data.versions(data.catalog[0])] == [3, 4]
    assert bodies(mirror) == 2


def test_what_an_unfinished_run_brought_supersedes_nothing(mirror, site):
    site.routes = {"/": linking("a"), "/a": html("a")}
    mirror(site.url)
    site.routes, site.fallback = {}, html("This domain is for sale")
    mirror(site.url, limits={"files": 1})
    assert "Nothing to delete" in mirror.command("prune", "--yes").output
