import shlex

import pytest

from harvest.render.browser.launch import program
from tests.scripts.conftest import shows
from tests.support.server import Reply, html, moved

CLOSES = "<script>close()</script>"


@pytest.fixture
def person(chromium, tmp_path, monkeypatch):
    """The real browser without its window. The site's page closes itself, as a person would close it."""
    wrapper = tmp_path / "browser"
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(program(for_a_person=True))} --headless "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("HARVEST_BROWSER", str(wrapper))


def log_in(mirror, site):
    return mirror.wait(mirror.spawn("login", site.url, "--projects", mirror.projects, "--name", mirror.name))


def test_a_later_run_is_signed_in(site, mirror, person):
    signs_in = Reply(html(CLOSES), headers={"Set-Cookie": "session=s3cret; HttpOnly"})
    site.routes["/"] = lambda seen: (
        html("private") if "s3cret" in seen.headers.get("Cookie", "") else signs_in
    )
    assert log_in(mirror, site).status == 0
    result = mirror(site.url)
    assert "private" in result.text(site.url)
    assert not any(b"s3cret" in path.read_bytes() for path in result.folder.rglob("*") if path.is_file())


def test_a_token_in_local_storage_signs_a_later_run_in(site, mirror, person):
    site.routes["/"] = html("<script>localStorage.token = 'abc123456789'; location.replace('/app')</script>")
    site.routes["/app"] = html("""<script>if (localStorage.token)
        fetch('/m' + 'e', {headers: {Authorization: 'Bearer ' + localStorage.token}}).then(close)</script>""")
    site.routes["/me"] = lambda seen: Reply(
        "mine", "text/plain", 200 if seen.headers["Authorization"] == "Bearer abc123456789" else 401
    )
    assert log_in(mirror, site).status == 0
    site.routes["/"] = site.routes["/app"].replace(".then(close)", "")
    result = mirror(site.url)
    assert result.text(site.url + "me") == "mine"
    assert not any(
        b"abc123456789" in path.read_bytes() for path in result.folder.rglob("*") if path.is_file()
    )


def test_no_cookie_is_an_error(site, mirror, person):
    site.routes["/"] = html(CLOSES)
    result = log_in(mirror, site)
    assert result.status == 1 and "set no cookie" in result.stderr


def test_what_a_person_visits_joins_the_project(site, mirror, person, tab):
    site.routes["/outside"] = moved("/far")
    site.routes["/far"] = html("""<p id=out></p><a href=/unvisited>x</a><script>
        fetch('/write', {method: 'POST'}).catch(() => fetch('/d' + 'ata')).then(reply => reply.text())
          .then(text => { out.textContent = text; if (!self.__harvest) close() })</script>""")
    site.routes["/data"] = Reply("recorded", "text/plain")
    # The person's part is played by the start page, which the window gets from the store.
    site.routes["/in/"] = html("<script>location.replace('/out' + 'side')</script>")
    mirror(site.url + "in/", render="never")
    result = mirror.wait(mirror.spawn("record", mirror.folder, "--set", "render=never"))
    assert result.status == 0 and not site.asked("/write") and not site.asked("/unvisited")
    tab.goto(mirror(site.url + "in/", render="never").file(site.url + "far").as_uri())
    shows(tab, "recorded")
