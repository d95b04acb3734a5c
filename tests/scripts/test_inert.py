"""A copy changes nothing on the site, and tells nothing to other pages on the same disk."""

import os
import sys
from contextlib import suppress
from urllib.request import urlopen

import pytest

from harvest.data.project import Project
from harvest.server.listener import Listener
from harvest.server.site import Site
from tests.scripts.conftest import data, js
from tests.support.mirror import Mirror
from tests.support.server import Reply, html, image, linking

pytestmark = pytest.mark.usefixtures("no_browser")

FORM = "<form id=f method=post action=/write><input name=a><button id=b>send</button></form>"
POST = "fetch('@SITE@write', {method: 'POST'})"
WRITING = {
    "handler": f'<body onload="{POST}">',
    "disguised": "<script>self['fe' + 'tch']('@SITE@write', {method: 'DELETE'})</script>",
    "borrowed": f"<script>document.body.append(document.createElement('iframe')); frames[0].{POST}</script>",
    "beacon": "<img src=data:, onerror=\"navigator.sendBeacon('@SITE@write')\">",
    "socket": "<script>new WebSocket('@SITE@write'.replace('http', 'ws'))</script>",
    "form": FORM + "<script>f.submit()</script>",
    "form-clicked": FORM + "<script>b.click()</script>",
    "form-borrowed": FORM + "<script>document.body.appendChild(document.createElement('iframe'))"
    ".contentWindow.HTMLFormElement.prototype.submit.call(f)</script>",
    "form-after-click": FORM + "<p id=click onclick=f.submit()>elsewhere</p>",
    "srcdoc": f'<iframe srcdoc="{FORM}<script>f.submit()</script>"></iframe>',
    "svg": "<object data=/drawing.svg></object>",
    "xhtml": "<iframe src=/page.xhtml></iframe>",
    "ping": "<a id=click href=#a ping=/write>here</a>",
    "embeds": "<img src=/a/5/delete><iframe src=/a/6/delete></iframe><link rel=prefetch href=/logout>",
    "refresh": '<meta http-equiv=refresh content="0; url=/logout">',
    "scripted": "<script>new Image().src = '/log' + 'out'; location.href = '/log' + 'out'</script>",
    "markup": "<img src=/items/5/delete><script>document.write('<img src=@SITE@log' + 'out>')</script>",
}
DOCUMENTS = {
    "/drawing.svg": (f'<svg xmlns="http://www.w3.org/2000/svg" onload="{POST}"> </svg>', "image/svg+xml"),
    "/page.xhtml": (
        f'<html xmlns="http://www.w3.org/1999/xhtml"><head></head><body><script>{POST}</script></body></html>',
        "application/xhtml+xml",
    ),
}


@pytest.fixture
def signed_in(tmp_path):
    (tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tabc\n")
    return {"auth.cookies": tmp_path / "cookies.txt"}


@pytest.mark.parametrize("served", [False, True])
def test_no_page_writes_or_loads_what_acts(site, mirror, any_tab, signed_in, served):
    site.routes = {f"/{name}": html(body.replace("@SITE@", site.url)) for name, body in WRITING.items()}
    site.routes |= {
        path: Reply(body.replace("@SITE@", site.url), kind) for path, (body, kind) in DOCUMENTS.items()
    }
    site.routes["/"] = linking("/logout", *WRITING)
    result = mirror(site.url, **signed_in)
    with Listener(Site(Project(result.folder)).app) as server:
        sent = {}
        for name in WRITING:
            site.seen.clear()
            file = result.file(site.url + name)
            any_tab.goto(server.url + file.relative_to(result.site).as_posix() if served else file.as_uri())
            if "id=click" in WRITING[name]:
                any_tab.click("#click")
            any_tab.wait_for_timeout(100)
            sent[name] = site.asked()
            assert name in any_tab.url
    assert {name: asked for name, asked in sent.items() if asked} == {}


def test_the_reader_can_still_send_a_form_and_see_what_stayed_online(site, other_site, mirror, any_tab):
    choice = "<input type=checkbox id=c onchange=form.submit()>"
    site.routes["/"] = html(
        FORM.replace("<input", f"{choice}<input") + f"<img id=i src={other_site.url}a.png>"
    )
    page = mirror(site.url).file(site.url).as_uri()
    other_site.routes["/a.png"] = image(11)
    for control in ("#b", "#c"):
        any_tab.goto(page)
        assert any_tab.evaluate("i.width") == 11
        any_tab.click(control)
        any_tab.wait_for_function("document.querySelector('dialog a') !== null")
        any_tab.click("dialog a")
        any_tab.wait_for_url(site.url + "write")
    assert [seen.method for seen in site.seen if seen.target == "/write"] == ["POST"] * 2


def test_another_copy_reads_nothing_even_given_the_paths(site, other_site, mirror, any_tab, signed_in):
    site.routes = {
        "/": html("""SECRET <script src=/user.js></script><script>localStorage.note = 'SECRET'
            fetch('/SECRET.json').then(r => r.text()).then(text => document.title = text + user)
            onmessage = event => event.source.postMessage('SECRET', event.origin)
            if (parent != window) parent.postMessage('SECRET', location.origin)</script>"""),
        "/SECRET.json": data("SECRET"),
        "/user.js": js("var user = 'SECRET'"),
    }
    private = mirror(site.url, **signed_in)
    any_tab.goto(private.file(site.url).as_uri())
    any_tab.wait_for_function("document.title == 'SECRETSECRET'")

    other_site.routes["/"] = html("<body onload=1>")
    any_tab.goto(Mirror(mirror.projects, "other")(other_site.url).file(other_site.url).as_uri())
    heard = any_tab.evaluate(
        """async ([page, scripts]) => {
          const heard = [JSON.stringify(localStorage)], hear = (...all) => heard.push(JSON.stringify(all))
          const load = (tag, values) => new Promise(done =>
            document.body.append(Object.assign(document.createElement(tag), values, {onload: done})))
          onmessage = event => hear(event.data); self.__harvest = new Proxy({}, {get: () => hear})
          for (const src of scripts) await load('script', {src})
          for (const name of ['', 'harvest-reader', 'harvest-reader undefined'])
            await load('iframe', {src: page, name})
          frames[0].postMessage('ask', '*')
          await new Promise(done => setTimeout(done, 200))
          return [...heard, self.user].join() }""",
        [private.file(site.url).as_uri(), [path.as_uri() for path in private.site.rglob("*.js")]],
    )
    assert "SECRET" not in heard


def test_each_public_copy_keeps_a_storage_of_its_own(site, mirror, any_tab):
    site.routes["/"] = html(
        "<script>localStorage.visits = +(localStorage.getItem('visits') ?? 0) + 1</script>"
    )
    first, second = (
        each(site.url).file(site.url).as_uri() for each in (mirror, Mirror(mirror.projects, "other"))
    )
    seen = []
    for page in (first, first, second):
        any_tab.goto(page)
        seen.append(any_tab.evaluate("JSON.stringify(localStorage)"))
    assert seen == ['{"visits":"1"}', '{"visits":"2"}', '{"visits":"1"}']


@pytest.mark.skipif(os.name == "nt", reason="there, files have the permissions of their folder")
@pytest.mark.parametrize("private", [True, False])
def test_what_is_made_from_a_project_is_as_private_as_it(site, mirror, tmp_path, signed_in, private):
    site.routes["/"] = "<title>Plans</title>text"
    before = os.umask(0o022)
    try:
        mirror(site.url, **(signed_in if private else {}))
        mirror.command("export", "--output", tmp_path / "a.warc")
        mirror.command("export", "--format", "markdown", "--output", tmp_path / "text")
        mirror.command("checkout", 1, tmp_path / "old")
    finally:
        os.umask(before)
    assert [not (tmp_path / name).stat().st_mode & 0o077 for name in ("a.warc", "text", "old")] == [
        private
    ] * 3
    assert ("Plans" not in (mirror.projects / "index.html").read_text()) == private


@pytest.mark.parametrize("private", [True, False])
def test_a_sessions_tokens_are_blanked(site, mirror, signed_in, private):
    site.routes["/"] = (
        html("""<meta content=AAAA1111aaaa name=csrf-token><a href=/do?_wpnonce=bbbb2222bb>x</a>
        <input name=authenticity_token value="CCCC+3333/c=="><p>csrf_token = "example12345"</p>
        <script>var api = {"ajaxNonce": "dddd4444dd", csrfHeader: "X-CSRF-Token", pageToken: "eeee5555ee"}
        f = () => [x.setRequestHeader("X-CSRF-Token", "gggg7777gg"), '?_nonce='+theNonce+'&']
        g = {"nonces": {"save": "hhhh8888hh"}}</script><input name="user[_token]" value=iiii9999ii><script>
        self.nonce=_module2.value; fetch('/d.json')</script>""")
    )
    site.routes["/d.json"] = data('{"xsrf": "ffff6666ff"}')
    result = mirror(site.url, **(signed_in if private else {}))
    held = "".join((result.site / name).read_text() for name in result.files)
    tokens = ("AAAA1111aaaa", "bbbb2222bb", "CCCC+3333/c==", "dddd4444dd", "ffff6666ff")
    tokens += ("gggg7777gg", "hhhh8888hh", "iiii9999ii")
    assert [token in held for token in tokens] == [not private] * len(tokens)
    assert "+theNonce+" in held
    assert all(word in held for word in ("example12345", "X-CSRF-Token", "eeee5555ee", "_module2.value"))


def test_a_secret_in_the_start_url_is_in_no_shared_page(site, mirror):
    site.fallback = html("<a href=?api_key=KEY12345678>again</a><script>location</script>")
    result = mirror(site.url + "?api_key=KEY12345678")
    shared = [mirror.projects / "index.html", result.folder / "index.html", *result.site.rglob("*.*")]
    assert not any("KEY1234" in f"{path} {path.read_bytes()}" for path in shared if path.is_file())
    assert os.name == "nt" or not result.folder.stat().st_mode & 0o077


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has connected")
@pytest.mark.parametrize("private", [True, False])
def test_a_private_project_is_served_to_its_owner_alone(site, mirror, signed_in, monkeypatch, private):
    site.routes["/"] = "text"
    with Listener(Site(Project(mirror(site.url, **(signed_in if private else {})).folder)).app) as server:
        answers = []
        for owner in (os.geteuid(), os.geteuid() + 1):
            monkeypatch.setattr(os, "geteuid", lambda owner=owner: owner)
            with suppress(OSError), urlopen(server.url) as reply:
                answers.append(reply.read())
    assert answers == [b"text"] * (1 if private else 2)
