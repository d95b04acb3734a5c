"""Forms and cookies, from a config to a mirror."""

import sys

import pytest

from harvest.errors import UsageError
from harvest.net import cookie_file, sessions
from harvest.net.cookies import Cookie
from tests.net.conftest import assert_nowhere, get
from tests.net.forum import ACTING, PASSWORD, Forum
from tests.support.docs import example_file
from tests.support.server import linking, moved

WAYS = ["redirect", "form", "403", "public"]
RARER_WAYS = ["404", "440", "meta", "script", "notice"]


def assert_whole(result, forum):
    assert result.status == 0, result.output
    for topic in forum.topics:
        assert forum.text(topic) in result.text(forum.site.url + topic[1:])


def export(folder, session):
    lines = ["# Netscape HTTP Cookie File", f"#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{session}"]
    (folder / "cookies.txt").write_text("\n".join(lines))
    return str(folder / "cookies.txt")


def test_the_form_recipe_mirrors_all_and_does_nothing(mirror, site, tmp_path, monkeypatch):
    forum = Forum(site, pages=80)
    forum.delay = 0.01
    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)
    config = example_file(
        tmp_path / "c.yaml", "logins.md", "A login form", {"https://example.org/": site.url}
    )
    result = mirror(config, filters=[{"include": "*"}])
    assert_whole(result, forum)
    assert not any(site.asked(target) for target in ACTING)
    assert result.entry(site.url + "logout?via=short").verdict.rule == "auth.follow"
    assert result.entry(site.url + "login").verdict.rule == "auth.follow"
    assert (forum.logins, site.peak <= 4) == (1, True)
    assert sys.platform == "win32" or result.folder.stat().st_mode & 0o077 == 0
    for secret in ("hunter2", *(session for session, left in forum.sessions.items() if left > 0)):
        assert_nowhere(secret, result)


@pytest.mark.parametrize(
    ("shut_out", "public"), [*((way, "") for way in (*WAYS, *RARER_WAYS)), *((way, "/") for way in WAYS)]
)
def test_a_lost_session_signs_in_again(mirror, site, shut_out, public):
    forum = Forum(site, shut_out, pages=25)
    forum.lifetime, forum.public = 10, {public}
    assert_whole(mirror(site.url, auth=forum.config()), forum)
    assert forum.logins > 2


@pytest.mark.parametrize("shut_out", [*WAYS, *RARER_WAYS])
def test_lost_cookies_stop_a_refresh_and_replace_nothing(mirror, site, tmp_path, shut_out):
    forum = Forum(site, shut_out)
    auth = {"cookies": export(tmp_path, forum.open_session())}
    assert_whole(mirror(site.url, auth=auth), forum)
    for forum.lifetime in (0, 5):
        export(tmp_path, forum.open_session())
        result = mirror(site.url)
        assert result.status == 3 and "Renew" in result.output
        assert all(forum.text(topic) in result.text(site.url + topic[1:]) for topic in forum.topics)
    forum.lifetime = 100
    export(tmp_path, forum.open_session())
    assert_whole(mirror.command("resume"), forum)


def test_lost_cookies_behind_a_public_start_page_leave_the_run_incomplete(mirror, site, tmp_path):
    forum = Forum(site)
    forum.public = {"/"}
    result = mirror(site.url, auth={"cookies": export(tmp_path, "stale")})
    assert result.status == 3 and result.urls == {site.url}


@pytest.mark.parametrize("shut_out", ["redirect", "form"])
def test_a_page_closed_to_this_user_is_skipped_without_another_login(mirror, site, shut_out):
    forum = Forum(site, shut_out)
    forum.closed = {"/t1", "/t2"}
    result = mirror(site.url, auth=forum.config())
    assert (result.status, forum.logins, result.file(site.url + "t1")) == (0, 1, None)
    assert result.entry(site.url + "t2").verdict.rule == "auth"


def test_pages_about_logins_and_bare_pages_are_saved(mirror, site):
    forum = Forum(site)
    forum.topics += ["/manual/sso", "/p7", "/bare"]
    site.routes["/manual/sso"], site.routes["/p7"] = moved("/manual/sso/"), moved("/how-to-sign-in-by-key")
    site.routes["/bare"] = "No links here"
    result = mirror(site.url, auth=forum.config())
    assert (result.status, forum.logins) == (0, 1)
    assert {site.url + path for path in ("manual/sso/", "how-to-sign-in-by-key", "bare")} <= result.urls


def test_a_password_typed_after_the_user_is_refused_and_not_saved(mirror, site):
    result = mirror(site.url, auth={"user": "ann:hunter2"})
    assert result.status == 2 and "name alone" in result.output
    assert "hunter2" not in result.output and not mirror.folder.exists()


def test_a_wrong_password_is_tried_once_and_saves_nothing(mirror, site):
    result = mirror(site.url, auth=Forum(site).config(password="wrong-one"))
    assert (result.status, result.files) == (1, set())
    assert "not accepted" in result.output and len(site.asked("/session")) == 1


def test_a_form_cannot_send_the_password_to_another_origin(mirror, site, other_site):
    forum = Forum(site)
    forum.action = other_site.url
    result = mirror(site.url, auth=forum.config())
    assert result.status == 1 and "elsewhere" in result.output and not other_site.seen


def test_a_page_without_a_form_is_named(mirror, site):
    site.routes["/login"] = ""
    result = mirror(site.url, auth=Forum(site).config())
    assert result.status == 1 and "has no form" in result.output


@pytest.mark.parametrize("heading", ["A browser's cookies", "Links that act"])
def test_the_cookie_recipes(mirror, site, other_site, tmp_path, heading):
    forum = Forum(site)
    forum.topics.append("/manual/delete")
    site.routes["/t0"] = linking("/logout", text=f"<img src={other_site.url}i.png>")
    session = forum.open_session()
    export(tmp_path, session)
    result = mirror(
        example_file(tmp_path / "c.yaml", "logins.md", heading, {"https://example.org/": site.url})
    )
    assert forum.text("/t1") in result.text(site.url + "t1")
    assert bool(site.asked("/manual/delete")) == (heading == "Links that act")
    assert other_site.asked() and not any(seen.headers["Cookie"] for seen in other_site.seen)
    assert_nowhere(session, result)


def test_a_kept_session_is_private_and_needed_for_a_refresh(mirror, site):
    forum = Forum(site)
    path = sessions.keep(mirror.folder, [Cookie("sid", forum.open_session(), "127.0.0.1", expires=-1)])
    assert_whole(mirror(site.url), forum)
    assert_whole(mirror(site.url), forum)
    assert not path.is_relative_to(mirror.projects)
    assert sys.platform == "win32" or path.stat().st_mode & 0o077 == 0
    path.unlink()
    site.seen.clear()
    assert (mirror(site.url).status, site.seen) == (2, [])


LINES = [
    "#HttpOnly_.example.org\tTRUE\t/\tTRUE\t0\tsid\ta=b c",
    "example.org:8080\tFALSE\t/a\tFALSE\t4102444800.5\tempty\t",
]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(["# Netscape HTTP Cookie File", "", *LINES]).encode(),
        "\r\n".join(LINES).encode("utf-8-sig"),
        "\r\n".join(LINES).encode("utf-16"),
        "\n".join(LINES).replace("\t", "   ").replace("TRUE", "true").encode(),
        "\n".join(LINES).replace("\t0\t", "\t\t").encode(),
    ],
    ids=["plain", "no title", "utf-16", "spaces", "no expiry"],
)
def test_cookies_txt_as_it_is_really_saved(tmp_path, content):
    (tmp_path / "c.txt").write_bytes(content)
    assert cookie_file.read(tmp_path / "c.txt") == [
        Cookie("sid", "a=b c", ".example.org", "/", True, None),
        Cookie("empty", "", "example.org", "/a", False, 4102444800.5),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"name": "sid", "value": "hunter2"}]', "line 1 .* Netscape"),
        ("#\n127.0.0.1\tFALSE\t/\tsid\thunter2", "line 2"),
        ("other.test\tFALSE\t/\tFALSE\t0\tsid\thunter2", "no unexpired cookie for 127.0.0.1"),
        ("127.0.0.1\tFALSE\t/\tFALSE\t99\tsid\thunter2", "no unexpired cookie"),
    ],
)
def test_a_useless_cookie_file_is_explained_without_quoting_it(connect, site, tmp_path, content, cause):
    (tmp_path / "c.txt").write_text(content)
    with pytest.raises(UsageError, match=cause) as refusal:
        connect(site.url, auth={"cookies": str(tmp_path / "c.txt")})
    assert "hunter2" not in str(refusal.value)


def test_cookies_for_localhost_are_sent(connect, site, tmp_path):
    (tmp_path / "c.txt").write_text("localhost\tFALSE\t/\tFALSE\t0\tsid\t1")
    url = site.url.replace("127.0.0.1", "localhost")
    get(connect(url, auth={"cookies": str(tmp_path / "c.txt")}), url)
    assert site.seen[0].headers["Cookie"] == "sid=1"


def test_odd_cookies_in_a_whole_export_do_not_spoil_it(tmp_path):
    lines = [
        "a.org\tFALSE\t/a b\tFALSE\tundefined\tmy name\tx\u2028y",
        "a.org\tFALSE\t/\tFALSE\t9223372036854775807\tfar\t1",
        "a.org\tFALSE\t/\tFALSE\t0\t\t",
        "\tFALSE\t/C:/page\tFALSE\t0\tof_a_file\t1",
    ]
    (tmp_path / "c.txt").write_text("\n".join(lines), encoding="utf-8")
    assert cookie_file.read(str(tmp_path / "c.txt")) == [
        Cookie("my name", "x\xe2\x80\xa8y", "a.org", "/a b"),
        Cookie("far", "1", "a.org"),
    ]
