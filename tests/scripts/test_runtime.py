"""One site is mirrored without a browser. Each of its pages must then show "ok" from disk."""

import json
from contextlib import closing

import pytest

from harvest.localize.scripts import shared
from tests.scripts.conftest import data, js, shows
from tests.support.mirror import Mirror
from tests.support.server import Reply, Site, html, image, linking, moved

PRELUDE = """<p id=out>waiting</p><script>
const check = (...facts) => out.textContent = facts.every(Boolean) ? 'ok' : facts.map(Boolean).join()
const loaded = element => new Promise(done => element.onload = done)
</script>"""


def script(code):
    return f"<script>(async () => {{ {code} }})()</script>"


def module(code):
    return f"<script type=module>{code}</script>"


FILES = {
    "/m/a.js": js("import {b} from './b.js'; export let n = 0; export function a() { n++; return b }"),
    "/m/b.js": js("import {a} from './a.js'; export const b = await Promise.resolve(import.meta.url), c = a"),
    "/m/order.js": js("order.push('module')"),
    "/m/deferred.js": js("order.push('deferred')"),
    "/m/bare.js": js("export {default} from 'lib/word.js'"),
    "/m/lib/word.js": js("export default 'word'"),
    "/m/moved.js": moved("/m/lib/relative.js"),
    "/m/lib/relative.js": js("export {default} from './word.js'"),
    "/m/late.js": js("export {}; check(import.meta.url.endsWith('/m/late.js'))"),
    "/s/page-relative.js": js("fetch('beside.json').then(r => r.json()).then(v => check(v == 5))"),
    "/s/where.js": js(
        "'use strict'; var where = location.pathname, strict = (function () { return !this })()"
    ),
    "/s/legacy.js": Reply(
        "var word = location && 'мир'".encode("cp1251"), "text/javascript; charset=windows-1251"
    ),
    "/w/classic.js": js(
        "importScripts('helper.js'); onmessage = async e => postMessage("
        "[e.data, helped, location.pathname, await (await fetch('/d.json')).json()].join())"
    ),
    "/w/helper.js": js("const helped = 'é#%'"),
    "/w/module.js": js("import word from '/m/lib/word.js'; onmessage = e => postMessage(e.data + word)"),
    "/case/beside.json": data("5"),
    "/framed": html(script("parent.postMessage('hello', location.origin)")),
    "/m/marks.js": js("import word from './lib/word.js'; self.marked = word"),
    "/plain": html("no scripts"),
    "/list.html": html("one <form><select name=page><option>1<option>2</select></form>"),
    "/list.html?page=1": html("one"),
    "/list.html?page=2": html("<p id=out>two"),
    **{f"/fit/w_{width}/{name}.png": image(width) for width, name in ((40, "a"), (90, "a"), (70, "b"))},
    "/d.json": data("7"),
    "/d?id=1": data("1"),
    "/bytes": Reply(bytes([255, 0, 128]), "application/octet-stream"),
    "/picture": image(11),
    "/green": Reply("#out {color: green}", "text/css"),
    "/other": html(
        "<p id=out>other</p><a href=/picture>x</a><script>document.title = location.pathname</script>"
    ),
}
CASES = {
    "location": script("""
        const {location: renamed} = window, own = (location => location)({a: 1}), none = null
        let shadow; { let location = 1; location += 1; shadow = {location} }
        check(...[location, window.location, document['location'], self?.window.location, renamed]
                .map(place => place.pathname == '/case/location'),
              own.a == 1, shadow.location == 2, none?.a.location === undefined, location instanceof Location,
              document.URL == `${location}`, new URL('x', document.baseURI).protocol == 'http:')"""),
    "script-file": "<script src=/s/where.js></script><script src=/s/legacy.js></script>"
    + script("check(where == '/case/script-file', strict, word == 'мир')"),
    "module-cycle": module("import {a, n} from '/m/a.js'; check(a().endsWith('/m/b.js'), n == 1)"),
    "module-order": """<script>order = []; addEventListener('DOMContentLoaded', () =>
            check(order == 'module,deferred'))
        </script><script type="module" src=/m/order.js></script><script defer src=/m/deferred.js></script>""",
    "import-map": '<script type=importmap>{"imports": {"lib/": "/m/lib/", "bare": "/m/bare.js"}}</script>'
    + module("import word from 'bare'; check(word == 'word')"),
    "module-redirect": script("check((await import('/m/moved.js')).default == 'word')"),
    "module-added": "<link rel=modulepreload href=/m/late.js>"
    + script(
        """document.head.append(Object.assign(document.createElement('script'), {src: '/m/late.js',
            type: 'module'}))"""
    ),
    "fetch": script("""
        const reply = await fetch('/d.json'), bytes = await (await fetch('/bytes')).arrayBuffer()
        check(await reply.clone().json() == 7, reply.url == location.origin + '/d.json',
              new Uint8Array(bytes) == '255,0,128', (await fetch(new Request('../d.json'))).ok)"""),
    "fetch-variants": script("""
        const status = async query => (await fetch('/d?' + query)).status
        check((await fetch('/d?id=1')).ok, await status('id=1&_=' + Date.now()) == 200,
            await status('id=2') == 404)"""),
    "fetch-beside-page": "<script src=/s/page-relative.js></script>",
    "fetch-page": script("""
        const text = await (await fetch('/oth' + 'er')).text(), page =
            new DOMParser().parseFromString(text, 'text/html')
        check(page.querySelector('#out').textContent == 'other', text.includes('href="/picture"'))"""),
    "post": script("fetch('/d.json', {method: 'POST'}).catch(error => check(error instanceof TypeError))"),
    "xhr": script("""
        const x = new XMLHttpRequest; x.open('GET', '/d.json'); x.responseType = 'json'; x.send();
            await loaded(x)
        check(x.response === 7, x.status == 200, x.responseURL.endsWith('/d.json'))"""),
    "worker": script("""
        const worker = new Worker('/w/classic.js'); worker.postMessage('early')
        worker.onmessage = event => check(event.data == 'early,é#%,/w/classic.js,7')"""),
    "module-worker": script("""
        const worker = new Worker('/w/module.js', {type: 'module'}); worker.postMessage('a ')
        worker.onmessage = event => check(event.data == 'a word')"""),
    "blob-worker": script("""
        const work = () => postMessage(typeof location.href)
        new Worker(URL.createObjectURL(new Blob([`(${work})()`]))).onmessage = e =>
            check(e.data == 'string')"""),
    "setters": script("""
        const picture = Object.assign(new Image, {crossOrigin: '', src: '/picture'}); await loaded(picture)
        const sheet = document.createElement('link'); sheet.rel = 'stylesheet';
            sheet.setAttribute('href', '/green')
        await loaded(document.head.appendChild(sheet))
        check(picture.width == 11, picture.getAttribute('src') == '/picture',
            picture.src == location.origin + '/picture',
              getComputedStyle(out).color == 'rgb(0, 128, 0)')"""),
    "markup": "<div id=box></div>"
    + script("""
        box.innerHTML = '<img src=/picture>'; await loaded(box.firstChild)
        box.style.backgroundImage = 'url(/picture)'; await new Promise(done => setTimeout(done, 50))
        check(box.firstChild.width == 11, box.style.backgroundImage.includes('picture.png'))"""),
    "written": "<script>document.write('<script src=\"/s/where.js\"><\\/script>')</script>"
    + script("check(where == '/case/written')"),
    "static-links": '<a id=a href="/other#x"></a><img id=i data-src=/picture>'
    + script("""
        i.src = i.dataset.src; await loaded(i)
        check(a.getAttribute('href') == '/other#x', a.pathname == '/other',
            a.origin == location.origin, i.width == 11)"""),
    "base": "<base href=/m/lib/>"
    + script("check((await import('./word.js')).default, document.baseURI.endsWith('/lib/'))"),
    "message": "<iframe src=/framed></iframe>"
    + script("onmessage = event => check(event.data == 'hello', event.origin == location.origin)"),
    "service-worker": script("""
        const workers = navigator.serviceWorker, earlier = await workers.getRegistrations()
        const registration = await workers.register('/sw.js'); registration.addEventListener('x', check)
        check(earlier.length == 0, !await workers.getRegistration(), !registration.waiting)"""),
    "polling": script("""
        let rounds = 0; await fetch('/d.json'); setTimeout(() => check(rounds > 0, rounds < 1000), 50)
        while (++rounds < 1000) await fetch('/d.json?_=' + rounds)"""),
    "range": script("""
        const reply = await fetch('/bytes', {headers: {Range: 'bytes=1-'}})
        const x = new XMLHttpRequest; x.open('GET', '/bytes'); x.responseType = 'arraybuffer'
        x.setRequestHeader('Range', 'bytes=0-0'); x.send(); await loaded(x)
        check(reply.status == 206, new Uint8Array(await reply.arrayBuffer()) == '0,128',
              x.getResponseHeader('content-range') == 'bytes 0-0/3', new Uint8Array(x.response) == '255')"""),
    "nearest-page": script("""
        const text = async url => { const reply = await fetch(url); return reply.ok && reply.text() }
        await fetch('/plain'); const list = '/list.html?'
        check(await text('/pl' + 'ain?highlight=a'), !await text('/pl' + 'ain?id=2'),
              (await text(list + 'page=2&highlight=a')).includes('two'), !await text(list + 'page=9'))"""),
    "nearest-picture": "<img src=/fit/w_40/a.png><img src=/fit/w_90/a.png><img src=/fit/w_70/b.png>"
    + script("""
        const picture = new Image; picture.src = `/fit/w_${72}/a.png`; await loaded(picture)
        check(picture.width == 90)"""),
    "delayed": """<script type=a1-text/javascript>here = location.pathname</script>
        <script type=a1-module src=/m/marks.js></script>
        <script type=a1-module>import word from '/m/lib/word.js'; self.inlined = word</script>"""
    + script("""
        for (const old of document.querySelectorAll('[type^=a1-]')) {
          const copy = document.createElement('script'); old.type = old.type.slice(3); copy.text = old.text
          for (const {name, value} of old.attributes) copy.setAttribute(name, value)
          old.replaceWith(copy) }
        setInterval(() => self.marked && self.inlined && check(here == '/case/delayed'), 5)"""),
    "handler-location": "<body onload='check(location.pathname == &quot;/case/handler-location&quot;)'>",
    "module-cache": script("""
        localStorage.setItem('MediaWikiModuleStore:wiki', '{}'); localStorage.other = 1
        check(!localStorage.getItem('MediaWikiModuleStore:wiki'),
              Object.keys(localStorage).includes('other'))"""),
    "cookies": script("""
        document.cookie = 'a=1; path=/'; document.cookie = 'b=2'; document.cookie = 'b=; max-age=0'
        check(document.cookie == 'a=1')"""),
}
ROUTER = html("""<p id=out></p><nav id=nav></nav><script>
    nav.innerHTML = ['/app/one', '/app/unsaved', '/other'].map(to => `<a href=${to}>${to}</a> `).join('')
    const show = async () => out.textContent =
            location.pathname + ' ' + (await fetch(location.pathname + '.json')).status
    nav.onclick = event => {
      if (!event.target.pathname.startsWith('/app/')) return
      event.preventDefault(); history.pushState(null, '', event.target.href); show()
    }
    onpopstate = show; show(); fetch('/app/.json'); fetch('/app/one.json')</script>""")
LEAVING = {
    "assign": script("location = '/other'"),
    "href": script("window.location.href = '../other'"),
    "replace": script("document.location.replace(location.origin + '/other')"),
    "unparsed": script("location.hash; eval('loca' + 'tion').href = '../other'"),
    "handler": "<button id=b onclick=\"location = '/other'\"></button>"
    + script("location.hash; onload = () => b.click()"),
    "full-address": "<body onload=\"document.location.href = location.origin + '/other'\">",
    "drop-down": "<select id=s onchange='location = value'><option value=/other></select>"
    + script("s.dispatchEvent(new Event('change'))"),
}


@pytest.fixture(scope="module", params=["one table", "table in pieces"])
def copy(request, tmp_path_factory):
    """Gives the address of a path's file, in a copy that has been moved."""
    folder = tmp_path_factory.mktemp("runtime")
    with Site() as site, closing(Mirror(folder)) as mirror, pytest.MonkeyPatch.context() as patch:
        if request.param == "table in pieces":
            patch.setattr(shared, "ROWS_IN_RUNTIME", 20)
            patch.setattr(shared, "ROWS_PER_PIECE", 5)
        pages = {f"/case/{name}": html(PRELUDE + body) for name, body in (CASES | LEAVING).items()}
        pages |= {"/app/": ROUTER, "/app/one": ROUTER, "/app/.json": data("0"), "/app/one.json": data("1")}
        site.routes = {"/": linking(*pages, "/other", "/picture", "/green", "/list.html"), **pages, **FILES}
        result = mirror(site.url, render="never")
    names = {
        path: result.file(site.url + path[1:]).relative_to(result.site) for path in [*pages, "/list.html"]
    }
    moved_site = result.site.rename(folder / "moved é #1")
    return lambda path: (moved_site / names[path]).as_uri()


def test_pages_behave_as_they_do_online(copy, any_tab):
    failures = {}
    for name in CASES:
        any_tab.goto(copy(f"/case/{name}"))
        any_tab.evaluate("""() => new Promise(done => {
            setInterval(() => out.textContent != 'waiting' && done(), 5); setTimeout(done, 8000) })""")
        if (shown := any_tab.text_content("#out")) != "ok":
            failures[name] = shown
    assert not failures, json.dumps(failures)


def test_a_script_can_go_to_a_saved_page(copy, any_tab):
    for name in LEAVING:
        any_tab.goto(copy(f"/case/{name}"), wait_until="commit")
        shows(any_tab, "other")
        assert any_tab.url.endswith("/other.html")


def test_a_form_of_choices_leads_to_the_page_for_them_and_to_no_other(copy, any_tab):
    choose = "page => { const [form] = document.forms; form.page.options[0].value = page; form.submit() }"
    any_tab.goto(copy("/list.html"))
    any_tab.evaluate(choose, "9")
    any_tab.wait_for_function("document.forms[0].attributes.action?.value.startsWith('http')")
    any_tab.evaluate(choose, "2")
    shows(any_tab, "two")


def test_a_router_survives_back_and_reload(copy, any_tab):
    any_tab.goto(copy("/app/"))
    shows(any_tab, "/app/ 200")
    any_tab.click("a[href$=one]")
    shows(any_tab, "/app/one 200")
    any_tab.go_back()
    shows(any_tab, "/app/ 200")
    any_tab.go_forward()
    any_tab.reload(wait_until="commit")
    any_tab.wait_for_url(copy("/app/one"))
    shows(any_tab, "/app/one 200")
    any_tab.evaluate("nav.lastElementChild.click()")
    shows(any_tab, "other")


def test_an_unsaved_route_leads_online(copy, tab):
    tab.goto(copy("/app/"))
    tab.click("a[href$=unsaved]", no_wait_after=True)
    with tab.expect_request(lambda request: request.url.startswith("http")) as asked:
        tab.click("dialog a", no_wait_after=True)
    assert asked.value.is_navigation_request() and asked.value.url.endswith("/app/unsaved")
