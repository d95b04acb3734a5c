from pathlib import Path

import pytest

from tests.support.server import Reply, html, image, linking


@pytest.fixture
def saved(site, mirror):
    site.routes = {
        "/": linking("/caf%C3%A9?x=1#top", "lost", text="<link rel=stylesheet href=/look.css>"),
        "/caf%C3%A9?x=1": linking("/", text="first"),
        "/look.css": Reply("body { background: url(/p.png) }", "text/css"),
        "/p.png": image(),
    }
    return mirror(site.url)


def faults(mirror, *flags):
    result = mirror.command("check", "--json", *flags)
    return result.status, sorted((line["what"], line["url"].split("/", 3)[-1]) for line in result.json[:-1])


def stored(result, url):
    with result.data() as data:
        return Path(data.bodies.path(data.copy(data.catalog.find(url)).body))


def test_a_fresh_mirror_is_sound(saved, mirror):
    result = mirror.command("check", "--json")
    assert result.status == 0
    assert [result.json[0][key] for key in ("bodies", "files", "links", "faults")] == [4, 4, 5, 0]


def test_files_that_were_deleted_or_edited_are_mended_offline(saved, site, mirror):
    before = {name: (saved.site / name).read_bytes() for name in saved.files}
    saved.file(site.url + "p.png").unlink()
    saved.file(site.url).write_text(linking("../../report.html"))
    (saved.folder / "index.html").unlink()
    site.seen.clear()
    expected = [
        ("altered", ""),
        ("dead_link", ""),
        ("dead_link", "look.css"),
        ("missing", ""),
        ("missing", "p.png"),
    ]
    assert faults(mirror) == (1, expected)
    assert faults(mirror, "--repair") == (0, expected)
    assert {name: (saved.site / name).read_bytes() for name in saved.files} == before
    assert not site.seen


def test_a_damaged_original_is_taken_back_from_site_if_it_is_there_unchanged(saved, site, mirror):
    stored(saved, site.url + "p.png").write_bytes(b"rot")
    assert faults(mirror) == (1, [("damaged", "p.png")])
    assert faults(mirror, "--repair")[0] == 0


def test_else_it_is_marked_to_be_fetched(saved, site, mirror):
    stored(saved, site.url).write_bytes(b"rot")
    result = mirror.command("check", "--repair")
    assert result.status == 1 and "harvest resume" in result.stdout
    site.seen.clear()
    mirror.command("resume")
    assert site.asked() == ["/"]
    assert faults(mirror) == (0, [])


def test_a_damaged_old_version_is_reported_and_then_dropped(saved, site, mirror):
    url = site.url + "caf%C3%A9?x=1"
    old = stored(saved, url)
    site.routes["/caf%C3%A9?x=1"] = html("second")
    mirror(site.url)
    old.unlink()
    assert faults(mirror) == (1, [("damaged_history", "caf%C3%A9?x=1")])
    assert faults(mirror, "--repair")[0] == 0
    assert "second" in saved.text(url)


def test_a_large_file_that_shares_its_damage_with_the_original_is_written_again(site, mirror):
    film = bytes(range(256)) * 5000
    site.routes = {"/": linking("film.mp4"), "/film.mp4": Reply(film, "video/mp4")}
    result = mirror(site.url)
    for path in (result.file(site.url + "film.mp4"), stored(result, site.url + "film.mp4")):
        path.chmod(0o644)
        path.write_bytes(film[::-1])
    assert faults(mirror, "--repair")[0] == 1
    mirror.command("resume")
    assert result.file(site.url + "film.mp4").read_bytes() == film
