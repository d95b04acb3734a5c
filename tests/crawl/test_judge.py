"""The judge of replies, in both directions: what it holds back, and what it must let through."""

import random
import re
import shutil

import pytest

from harvest.data.records import Outcome
from tests.support.server import Reply, image, moved
from tests.support.sites import paths, words

ARTICLES = [f"/a/{n}" for n in range(30)]
MENU = "".join(f'<a href="/a/{n}">{words(f"menu {n}", 8)}</a> ' for n in range(6))
PDF = Reply(b"%PDF-1.4 good", "application/pdf")


def bare(title, text):
    return f"<!doctype html><title>{title}</title>{text}"


def themed(title, text, theme="one"):
    return bare(title, f"<link rel=stylesheet href=/{theme}.css><nav>{MENU}</nav><main>{text}</main>")


def article(path, page=themed):
    return page(words(f"title {path}", 3), f"GOOD {words(path, 60)}")


@pytest.fixture
def blog(site):
    links = "".join(f'<a href="{path}">read</a> ' for path in (*ARTICLES, "/doc.pdf"))
    site.routes = {path: article(path) for path in ARTICLES}
    site.routes |= {"/": themed("Home", f"GOOD {words('home')} {links}"), "/doc.pdf": PDF}
    site.routes |= {f"/{theme}.css": Reply("p {}", "text/css") for theme in ("one", "two")}
    site.routes["/robots.txt"] = Reply(status=404)
    return site


def good(result):
    return sum(b"GOOD" in (result.site / name).read_bytes() for name in result.files)


def each(make, targets=ARTICLES):
    return {path: make(path) for path in targets}


EVERY_PAGE = ["/", *ARTICLES]
BAD = {
    "fatal error": {"/": "<br><b>Fatal error</b>: out of memory in /var/www/index.php"},
    "database error": {"/a/9": bare("Database Error", "Error establishing a database connection")},
    "defaced": {"/a/9": bare("Owned", words("slogans", 200))},
    "json": {"/a/9": Reply('{"error": "try later"}', "application/json")},
    "empty": {"/a/9": ""},
    "page for a file": {"/doc.pdf": bare("Not found", "Sorry")},
    "page with the file's type": {"/doc.pdf": Reply(bare("Error", "Sorry"), "application/pdf")},
    "text for a file": {"/doc.pdf": Reply("Access denied", "application/octet-stream")},
    "page for a style sheet": {"/one.css": Reply(bare("Error", "Sorry"), "text/css")},
    "blank style sheet": {"/one.css": Reply("\n", "text/css")},
    "errors in the theme": each(
        lambda path: themed("Error", f"No luck {words(path + '!', 2)}"), ARTICLES[:6]
    ),
    "teasers": each(lambda path: themed(words(f"title {path}", 3), words(path, 10) + " Subscribe")),
    "parked": each(lambda path: bare("For sale", words(path + "ads", 80)), EVERY_PAGE),
    "spam in the theme": each(lambda path: themed("Pills", words(path + "spam", 70)), EVERY_PAGE),
    "sent to a login": each(lambda path: moved(f"/in?next={path}", 302))
    | each(lambda path: bare("In", path), [f"/in?next={path}" for path in ARTICLES]),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_reply_does_not_become_current_until_it_is_accepted(mirror, blog, kind):
    mirror(blog.url, history={"keep_versions": 0})
    blog.routes |= BAD[kind]
    for _ in range(2):
        result = mirror(blog.url)
        assert (result.status, good(result)) == (3, 31) and "--accept" in result.output
        assert result.file(blog.url + "doc.pdf").read_bytes() == PDF.body
        assert "GOOD" in result.text(blog.url + "a/9")
        mirror.command("prune", "--gone", "--yes")
    result = mirror.command("refresh", "--accept")
    assert (result.status, result.entry(blog.url + next(iter(BAD[kind]))[1:]).outcome != Outcome.HELD) == (
        0,
        True,
    )


HONEST = {
    "new theme": each(lambda path: article(path, lambda *parts: themed(*parts, theme="two") + "NEW")),
    "no theme at all": each(lambda path: bare("NEW", f"GOOD {words(path, 60)}")),
    "new figures": each(lambda path: article(path) + f"NEW {random.Random(path).random()}"),
    "a notice": {"/a/9": themed("Withdrawn", "NEW This article was withdrawn.")},
    "some rewritten": each(lambda path: themed("NEW", words(path + "again", 60)), ARTICLES[:12]),
    "a new format": {"/doc.pdf": Reply(b"PK\3\4 NEW", "application/zip")},
    "a new style": {"/one.css": Reply("/* NEW */", "text/css")},
    "a list moves on": {f"/a/{n}": article(f"/a/{n - 1}") + "NEW" for n in range(30)},
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_change_needs_no_accepting(mirror, blog, kind):
    mirror(blog.url)
    blog.routes |= HONEST[kind]
    result = mirror(blog.url)
    assert result.status == 0, result.output
    assert all(b"NEW" in result.file(blog.url + path[1:]).read_bytes() for path in HONEST[kind])


def test_pictures_may_all_change_but_not_into_one_placeholder(mirror, site):
    site.routes["/"] = "".join(f"<img src=/{n}.png>" for n in range(12))
    for first, step, status in [(1, 1, 0), (20, 1, 0), (99, 0, 3)]:
        site.routes |= {f"/{n}.png": image(first + n * step) for n in range(12)}
        result = mirror(site.url)
        assert result.status == status
    assert result.file(site.url + "5.png").read_bytes() == image(25).body


def test_text_without_spaces_is_compared_too(mirror, site):
    def text(seed):
        return "".join(chr(0x4E00 + n) for n in random.Random(seed).choices(range(3000), k=200))

    site.routes = {"/": "".join(f"<a href={path}>x</a>" for path in ARTICLES)}
    site.routes |= each(lambda path: bare("文", text(path)))
    mirror(site.url)
    site.routes |= each(lambda path: bare("文", "新" + text(path)[:-9]))
    assert mirror(site.url).status == 0
    site.routes |= each(lambda path: bare("文", text(path)[:30]))
    assert mirror(site.url).status == 3


def test_a_page_that_redirects_home_stays_reachable_and_one_that_moved_does_not_linger(mirror, blog):
    mirror(blog.url)
    blog.routes |= {"/a/20": moved("/"), "/a/21": moved("/b"), "/b": article("/a/21")}
    result = mirror(blog.url)
    links = re.findall('href="([^"]*)"', result.text(blog.url))
    assert result.status == 0 and {"a/20.html", "b.html"} <= set(links) and "a/21.html" not in links
    assert result.entry(blog.url + "a/20").outcome == Outcome.GONE
    assert mirror(blog.url).file(blog.url + "a/20").name == "20.html"


@pytest.mark.parametrize("dropped", [Reply(status=404), moved("/")])
def test_a_page_that_the_new_host_lacks_stays_reachable(mirror, blog, other_site, dropped):
    mirror(blog.url)
    other_site.routes = blog.routes | {"/a/20": dropped}
    blog.routes, blog.fallback = {}, lambda request: moved(other_site.url + request.target[1:])
    result = mirror.command("refresh", "--accept")
    assert result.status == 0 and words("/a/20", 60) in result.text(other_site.url + "a/20")


def test_pages_that_all_redirect_to_another_site_are_held(mirror, blog, other_site):
    mirror(blog.url)
    blog.routes |= each(lambda path: moved(other_site.url + path[1:]))
    result = mirror(blog.url)
    assert (result.status, good(result)) == (3, 31) and "--accept" in result.output


BANS = {
    "403": Reply("no", status=403),
    "404": Reply("no", status=404),
    "429": Reply("no", status=429),
    "a page": bare("Blocked", "Your address is blocked"),
    "a redirect": moved("/blocked", 302),
}


@pytest.mark.parametrize("kind", BANS)
def test_a_ban_stops_the_asking_and_a_resume_takes_the_rest(mirror, site, kind):
    many, allowed = [f"/a/{n}" for n in range(300)], [8]
    site.routes = {"/": "".join(f"<a href={path}>x</a>" for path in many), "/blocked": BANS["403"]}
    site.fallback = lambda r: article(r.target, bare) if len(site.seen) < allowed[0] else BANS[kind]
    result = mirror(site.url, retries=0)
    assert result.status == 3 and "ban" in result.output and len(site.asked()) < 100
    assert result.run.totals.dead_links <= 1
    allowed[0] = 10**6
    result = mirror.command("resume")
    assert (result.status, good(result)) == (0, 300)


@pytest.mark.parametrize("length", [6, 9])
def test_a_ban_that_passes_is_waited_out(mirror, blog, length):
    pages, asked = dict(blog.routes), blog.seen
    blog.routes = {"/": pages["/"]}
    blog.fallback = lambda r: (
        BANS["403"] if 0 <= len(asked) - 12 < length else pages.get(r.target, BANS["404"])
    )
    result = mirror(blog.url, threads=1)
    assert (result.status, good(result)) == (0, 31)


@pytest.mark.parametrize("status", [204, 403, 404])
def test_a_ban_in_a_refresh_gives_prune_nothing_to_delete(mirror, blog, status):
    mirror(blog.url)
    blog.routes, blog.fallback = {"/": blog.routes["/"]}, Reply(status=status)
    assert mirror(blog.url, retries=0).status == 3
    assert good(mirror.command("prune", "--gone", "--yes")) == 31
    assert mirror.command("refresh", "--accept").status == 0
    assert good(mirror.command("prune", "--gone", "--yes")) == 1


@pytest.mark.parametrize("kind", ["403", "404", "a page", "a redirect"])
@pytest.mark.parametrize("saved_before", [False, True])
def test_a_closed_folder_is_no_ban(mirror, blog, kind, saved_before):
    closed = [f"/closed/{n}" for n in range(20)]
    blog.routes["/a/29"] += "".join(f"<a href={path}>x</a>" for path in closed)
    if saved_before and kind.isdecimal():
        blog.fallback = lambda request: bare(request.target, "for now")
        mirror(blog.url)
    blog.fallback = BANS[kind] if kind != "a redirect" else moved("/")
    result = mirror(blog.url)
    assert (result.status, good(result)) == (0, 31)


FORM = "<form method=post action=/agree><button>Yes</button></form>"
LOGIN = "<form method=post action=/in><input name=u><input type=password name=p></form>"


@pytest.mark.parametrize(
    ("routes", "everywhere"),
    [
        ({"/": moved("/consent?return=/", 302), "/consent?return=/": bare("Cookies", FORM)}, None),
        ({"/": moved("/gate?to=/", 302), "/gate?to=/": bare("Hi", "Are you of age? <button>Yes")}, None),
        ({"/gate": bare("Hi", "Are you of age? <a href=/gate?ok>Yes</a>")}, moved("/gate", 302)),
        ({}, bare("Alter", "Sind Sie volljährig?" + FORM)),
        ({"/tor": bare("Alter", "Sind Sie volljährig?" + FORM)}, moved("/tor", 302)),
        ({"/entrar": bare("Entrar", "Hola" + LOGIN)}, moved("/entrar", 302)),
    ],
)
def test_a_wall_in_place_of_the_start_page_is_no_success(mirror, site, routes, everywhere):
    site.routes, site.fallback = routes | {"/robots.txt": site.fallback}, everywhere or site.fallback
    result = mirror(site.url)
    assert result.status == 1 and "harvest login" in result.output


@pytest.mark.parametrize("form", [FORM, LOGIN])
@pytest.mark.parametrize("folder", ["authors", "lessons"])
def test_a_start_page_with_a_form_is_no_wall(mirror, site, form, folder):
    site.routes = {
        f"/{folder}": moved(f"/{folder}/"),
        f"/{folder}/": f"Hello {form}<a href=one>1</a><a href=/shop>",
    }
    site.routes |= {f"/{folder}/one": "first", "/shop": "the shop"}
    result = mirror(site.url + folder)
    assert (result.status, paths(result, site)) == (0, {f"/{folder}/", f"/{folder}/one"})


@pytest.mark.parametrize("text", ["Welcome to our bakery", "<script src=/app.js></script>"])
def test_a_small_page_that_every_address_leads_to_is_no_wall(mirror, site, text):
    site.routes, site.fallback = {"/home": bare("Hi", text), "/app.js": site.fallback}, moved("/home", 302)
    assert mirror(site.url).status == 0


@pytest.mark.parametrize(("text", "status"), [(words(1, 200), 0), ("Wait a moment", 1)])
def test_a_captcha_makes_no_challenge_of_an_article(mirror, site, text, status):
    site.routes["/"] = bare("Security check", f"{text}<div class=g-recaptcha></div>")
    assert mirror(site.url).status == status


def test_an_unchanged_page_past_a_ceiling_is_named_again(mirror, site):
    site.routes["/"] = "WIDE <p " + " ".join(f"a{n}=1" for n in range(1500)) + ">"
    for _ in range(2):
        result = mirror(site.url)
        assert result.status == 3 and "attributes" in result.output and "WIDE" in result.text(site.url)
    shutil.rmtree(result.site)
    assert mirror.command("relink").text(site.url) == site.routes["/"]
