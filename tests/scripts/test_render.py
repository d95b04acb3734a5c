"""Mirroring with the browser."""

import shutil
import time
from itertools import count

import pytest

from harvest.data.records import Entry, Rendered
from harvest.render.browser.launch import program
from harvest.render.sampling import Sampler
from tests.scripts.conftest import data, js, shows
from tests.support.server import Reply, html, image, linking, moved

pytestmark = pytest.mark.usefixtures("chromium")

APP = html("""<p id=out></p><div id=list></div><script>
    fetch('/api' + location.pathname).then(reply => reply.json()).then(({say, next}) => {
      out.textContent = say
      list.innerHTML = next ? `<a id=go href=/${next}>on</a>` : '' })</script>""")


def sampled(pages, finds):
    entries = [Entry(number, f"http://a/{number}", template=2) for number in range(pages)]
    sampler, visits = Sampler(entries, False, lambda page: True), 0
    while page := sampler.next():
        page.rendered = Rendered.WITH_FINDS if finds(visits) else Rendered.IN_VAIN
        sampler.done(page)
        visits += 1
    return visits


def test_a_template_is_rendered_for_as_long_as_that_pays():
    assert sampled(1000, lambda visit: False) == 2
    assert sampled(1000, lambda visit: visit == 0) == 3
    assert sampled(1000, lambda visit: visit % 2 == 0) == 1000


@pytest.mark.parametrize("whole_browser", [False, True])
def test_an_app_is_found_kept_and_refreshed(site, mirror, tab, monkeypatch, whole_browser):
    monkeypatch.setenv("HARVEST_BROWSER", program(for_a_person=whole_browser))
    site.routes = {"/": APP, "/two": APP, "/three": APP, "/api/": data('{"say": "one", "next": "two"}')}
    site.routes |= {"/api/two": data('{"say": "two"}'), "/api/three": data('{"say": "three"}')}
    result = mirror(site.url)
    assert result.status == 0 and not result.run.messages

    with monkeypatch.context() as patch:
        patch.setenv("HARVEST_BROWSER", shutil.which("false"))
        site.seen.clear()
        result = mirror(site.url)
        assert "/api/two" in site.asked() and {seen.status for seen in site.seen} <= {304, 404}
        assert "not rendered" not in (result.folder / "harvest.log").read_text()

    site.routes["/api/two"] = data('{"say": "two", "next": "three"}')
    mirror(site.url)
    shutil.rmtree(result.site)
    tab.goto(mirror.command("relink").file(site.url).as_uri())
    for text in ("one", "two"):
        shows(tab, text)
        tab.click("#go")
    shows(tab, "three")


def test_the_browser_keeps_to_the_rules(site, other_site, mirror):
    tries = f"""
        const at = name => '/' + name
        for (const name of ['fine', 'secret', 'excluded']) fetch(at(name))
        fetch(at('posted'), {{method: 'POST'}}); navigator.sendBeacon(at('beacon'))
        new EventSource(at('events'))
        new WebSocket('ws://{other_site.authority}/'); navigator.serviceWorker.register(at('worker'))
        document.body.innerHTML += `<a href=${{at('outside')}}>a</a>`
        document.body.innerHTML += `<link rel=prefetch href=${{at('hinted')}}>`
        window.open('{other_site.url}')"""
    site.routes = {
        "/in/": Reply(html(f"<script>{tries}</script>"), headers={"Set-Cookie": "a=1; Path=/"}),
        "/robots.txt": Reply("User-agent: *\nDisallow: /secret", "text/plain"),
    }
    mirror(site.url + "in/", filters=[{"exclude": "*/excluded"}])
    assert site.asked() == ["/in/", "/fine"] and not other_site.seen
    assert site.seen[-1].headers["Cookie"] == "a=1" and "harvest" in site.seen[-1].headers["User-Agent"]


def test_what_comes_late_or_blocks_is_in_the_copy(site, mirror, tab):
    code = """
        const at = name => '/' + name, x = new XMLHttpRequest; x.open('GET', at('word'), false); x.send()
        new IntersectionObserver(([seen]) => seen.isIntersecting && (low.src = at('low.png'))).observe(low)
        setTimeout(() => new Worker(at('w.js')).onmessage = e => out.textContent = x.response + e.data,
            200)"""
    site.routes = {
        "/": html(f"<p id=out></p><p style=height:90000px></p><img id=low><script>{code}</script>"),
        "/word": Reply("o", "text/plain"),
        "/w.js": js("importScripts('he' + 'lper.js')"),
        "/helper.js": js("postMessage('k')"),
        "/low.png": image(),
    }
    result = mirror(site.url)
    assert site.url + "low.png" in result.urls and not result.run.messages
    tab.goto(result.file(site.url).as_uri())
    shows(tab, "ok")


def test_a_page_that_fails_from_disk_is_frozen_but_not_one_that_varies(site, mirror, tab, monkeypatch):
    monkeypatch.setattr("harvest.render.browser.visit.LATE_SECONDS", 0)
    hidden = (
        "out.innerHTML = eval('loca' + 'tion').protocol == 'http:' ? '<img src=/a.png>only online' : 'lost'"
    )
    varies = "out.innerHTML = Array.from({length: 30}, () => 'abcdefgh'[Math.random() * 8 | 0]).join('')"
    site.routes = {"/": linking("hidden", "varies"), "/a.png": image(11)}
    site.routes |= {f"/{name}": html(f"<p id=out></p><script>{code}</script>")
                    for name, code in (("hidden", hidden), ("varies", varies))}  # fmt: skip
    result = mirror(site.url)
    assert "<script" in result.text(site.url + "varies")
    assert "1 page is saved as rendered" in result.run.messages[0] and "/hidden" in result.run.messages[0]
    tab.goto(result.file(site.url + "hidden").as_uri())
    assert tab.evaluate("[out.textContent, document.images[0].width, document.scripts.length]") == [
        "only online",
        11,
        0,
    ]


def test_what_only_the_copy_asks_for_is_fetched(site, mirror, tab):
    code = """fetch(eval('loca' + 'tion').protocol == 'http:' ? '/a' : '/b').then(r =>
            r.text()).then(t => out.append(t))"""
    site.routes = {
        "/": html(f"<p id=out></p><script>{code}</script>"),
        "/a": data("same"),
        "/b": data("same"),
    }
    result = mirror(site.url)
    assert site.url + "b" in result.urls and not result.run.messages
    tab.goto(result.file(site.url).as_uri())
    shows(tab, "same")


def test_a_whole_project_can_be_frozen_and_thawed(site, mirror):
    site.routes = {"/": APP, "/api/": data('{"say": "café"}')}
    text = mirror(site.url, localize={"scripts": "frozen"}).text(site.url)
    assert "café" in text and "<script" not in text
    assert "<script" in mirror.command("relink", localize={"scripts": "runtime"}).text(site.url)


def test_a_refresh_loses_no_frozen_page(site, mirror, monkeypatch, tmp_path):
    site.routes = {
        "/": html("""<p id=out></p><script>fetch('/word').then(reply => reply.text()).then(word => {
            while (word == 'hang'); out.textContent = word })</script>"""),
        "/word": data("spring"),
    }
    page = mirror(site.url, localize={"scripts": "frozen"}).file(site.url)
    with monkeypatch.context() as patch:
        patch.setattr("harvest.render.browser.visit.MOST_SECONDS", 1)
        site.routes["/word"] = data("hang")
        assert "spring" in mirror(site.url).text(site.url)
    site.routes["/word"] = data("summer")
    assert "summer" in mirror(site.url).text(site.url)
    mirror.command("checkout", 1, tmp_path / "first")
    assert "spring" in (tmp_path / "first" / page.relative_to(mirror.folder)).read_text()


def test_a_frozen_page_keeps_its_shadow_trees(site, mirror, tab):
    site.routes["/a.png"] = image(11)
    site.routes["/"] = html("""<a-card id=card>slotted</a-card><script>
        customElements.define('a-card', class extends HTMLElement { connectedCallback() {
          const root = this.attachShadow({mode: 'open'}), sheet = new CSSStyleSheet
          root.innerHTML = '<b onclick=alert()>inside</b><img src=/a.png><slot></slot>'
          sheet.replaceSync('b {color: green}'); root.adoptedStyleSheets = [sheet] } })</script>""")
    tab.goto(mirror(site.url, localize={"scripts": "frozen"}).file(site.url).as_uri())
    assert tab.evaluate("""() => { const [b, img] = card.shadowRoot.children
        return [b.outerHTML, getComputedStyle(b).color, img.width, card.textContent] }""") == [
        "<b>inside</b>",
        "rgb(0, 128, 0)",
        11,
        "slotted",
    ]


@pytest.mark.parametrize("query", ["''", "Math.random()"])
def test_a_page_that_polls_is_not_waited_for(site, mirror, monkeypatch, query):
    monkeypatch.setattr("harvest.render.browser.polls.MOST_SECONDS", 0.5)
    site.routes["/"] = html(
        f"<script>(async () => {{ for (;;) await fetch('/news?' + {query}) }})()</script>"
    )
    site.fallback = lambda seen: time.sleep(0.2) or data("[]")
    result = mirror(site.url)
    assert result.status == 0 and f"never stops asking for {site.url}news" in result.run.messages[0]
    assert len(site.asked("/news")) <= 4


def test_the_time_limit_holds_while_rendering(site, mirror):
    slow = "<script>setTimeout(() => location, 900)</script>"
    site.routes["/"] = linking(*(f"p{number}" for number in range(60)))
    site.fallback = linking("/", text=slow)
    result = mirror(site.url, render="always", limits={"time": "2s"})
    assert result.status == 3 and "limits.time" in result.run.messages[0]


def test_a_page_that_hangs_is_given_up(site, mirror, monkeypatch):
    monkeypatch.setattr("harvest.render.browser.visit.MOST_SECONDS", 1)
    site.routes = {"/": html("<script>for (;;) location</script>")}
    result = mirror(site.url)
    assert result.status == 0 and "kept the browser busy" in result.run.messages[0]


def test_a_page_that_is_slow_but_responds_keeps_its_scripts(site, mirror, monkeypatch):
    monkeypatch.setattr("harvest.render.browser.visit.MOST_SECONDS", 2)
    site.routes["/"] = html("""<p id=out></p><script>
        const step = () => {
          for (const end = Date.now() + 300; Date.now() < end;) location
          out.textContent += '.'
          if (out.textContent.length < 8) requestAnimationFrame(step) }
        requestAnimationFrame(step)</script>""")
    result = mirror(site.url)
    assert not result.run.messages and "requestAnimationFrame" in result.text(site.url)


def test_a_tracking_pixel_does_not_make_every_page_worth_rendering(site, mirror):
    tracked = "<script>new Image().src = '/pixel?' + Math.random()</script>"
    numbers = count()
    site.routes = {"/": linking(*(f"p{number}" for number in range(30)))}
    site.fallback = lambda seen: (
        image() if "pixel" in seen.target else linking("/", text=f"{next(numbers)}{tracked}")
    )
    mirror(site.url)
    assert 1 <= len(site.asked("/pixel")) <= 4


def test_another_sites_frame_cannot_read_this_one(site, other_site, mirror):
    site.routes = {"/": html(f"<iframe src={other_site.url}></iframe><script>location</script>")}
    site.routes["/secret"] = data("42")
    other_site.routes = {
        "/": html(f"""<script>for (const at of ['{site.url}' + 'secret', '/' + 'bounce'])
            fetch(at).then(r => r.text(), () => 'nothing').then(text => fetch('/report?' + text))
            </script>"""),
        "/bounce": moved(site.url + "secret"),
    }
    mirror(site.url)
    assert other_site.asked("/report") == ["/report?nothing"]


def test_routes_after_the_hash_are_visited(site, mirror, tab):
    site.routes["/"] = html("""<p id=out></p><script>(onhashchange = async () =>
        out.innerHTML = await (await fetch(`/text${location.hash.slice(1) || '/a'}`)).text())()</script>""")
    for name, text in (("a", "<a href=#/b>b</a>"), ("b", "<a href=#/c>c</a>"), ("c", "the end")):
        site.routes[f"/text/{name}"] = Reply(text, "text/plain")
    tab.goto(mirror(site.url).file(site.url).as_uri())
    tab.click("text=b")
    tab.click("text=c")
    shows(tab, "the end")


def test_an_allowed_post_is_no_sign_of_a_fault_when_pages_are_removed(site, mirror):
    old = [f"/old{n}" for n in range(3)]
    posting = "<script>for (const body of 'abc') fetch('/part', {method: 'POST', body})</script>"
    site.routes = {path: html(path) for path in old}
    site.routes["/"] = html("".join(f"<a href={path}>x</a>" for path in old) + posting)
    site.routes["/part"] = lambda seen: html(seen.body.decode())
    mirror(site.url, allow_post=["/part"], render="always")
    site.routes |= dict.fromkeys(old, Reply(status=404))
    assert mirror.command("refresh").status == 0
    assert {seen.method for seen in site.seen if seen.target.startswith("/part")} == {"POST"}


def test_an_allowed_post_is_sent_kept_and_answered_from_disk(site, mirror, tab):
    site.routes["/"] = html("""<p id=out></p><script>
        fetch('/other', {method: 'POST'}).catch(() => fetch('/query', {method: 'POST', body: 'é'}))
          .then(reply => reply.text()).then(first => {
            const x = new XMLHttpRequest; x.open('POST', '/query'); x.send('b')
            x.onload = () => out.textContent = first + x.response })</script>""")
    site.routes["/query"] = lambda seen: Reply(seen.body.decode().upper(), "text/plain; charset=utf-8")
    result = mirror(site.url, allow_post=["/query"])
    assert [(seen.target, seen.body) for seen in site.seen if seen.method == "POST"] == [
        ("/query", "é".encode()),
        ("/query", b"b"),
    ]
    site.seen.clear()
    mirror(site.url, allow_post=[], render="never")
    assert site.asked() == ["/"]
    tab.goto(result.file(site.url).as_uri())
    shows(tab, "ÉB")


def test_what_a_router_loads_for_a_click_is_saved(site, mirror, tab):
    router = """<p id=out></p><a href=/>home</a><a id=go href=/next>next</a><a href=/private>out</a><script>
        document.onclick = async event => {
          event.preventDefault(); history.pushState(null, '', event.target.href)
          out.textContent = await (await fetch('/part' + location.pathname)).text() }</script>"""
    site.routes = {"/": html(router), "/next": html(router), "/part/next": Reply("routed", "text/plain")}
    result = mirror(site.url, filters=[{"exclude": "/private"}])
    assert "/part/private" not in site.asked()
    tab.goto(result.file(site.url).as_uri())
    tab.click("#go")
    shows(tab, "routed")
