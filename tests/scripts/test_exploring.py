"""The browser uses a page's controls, and the copy says what it still lacks."""

import pytest

from harvest.render.browser import explorer
from tests.scripts.conftest import data, js, shows
from tests.support.server import Reply, html, image, linking

pytestmark = pytest.mark.usefixtures("chromium")

GET = """<p id=out>some words</p><script>const get = name =>
    fetch('/api/' + name).then(reply => reply.text()).then(text => out.textContent = text)</script>"""


@pytest.fixture
def api(site):
    site.fallback = lambda seen: data(seen.target[5:]) if "/api/" in seen.target else Reply(status=404)
    return lambda: {target[5:] for target in site.asked("/api/")}


def test_what_each_kind_of_control_asks_for_is_saved(site, mirror, tab, api):
    site.routes["/"] = html(f"""{GET}
        <button class=menu-toggle onclick="inner.hidden = false">Menu</button>
        <b id=inner hidden onclick="get('inner')">in</b>
        <select onchange=get(value)><option>first<option>second<option>third</select>
        <input type=range min=1 max=3 value=2 oninput="get('year' + 'xabc'[value])"><u id=card>card</u>
        <i id=tip>tip</i><span id=delegated style=cursor:pointer>more</span><input type=search id=field>
        <script>let pages = 0, slide = 0
          tip.addEventListener('mouseenter', () => get('hover'))
          card.addEventListener('dblclick', () => get('twice'))
          document.onclick = ({{target}}) => target == delegated && pages < 9
            && get('page' + 'abcdefghi'[pages++])
          onkeydown = ({{key}}) => key == 'ArrowRight' && (tip.title = ++slide) == 8 && get('slide')
          addEventListener('mousemove', () => get('stirred'), {{once: true}})
          field.oninput = () => {{ const end = Date.now() + 600, check = () => Date.now() < end
              ? setTimeout(check, end - Date.now()) : (get('index'), get('suggest?q=' + field.value))
            setTimeout(check, 600) }}
        </script>""")
    result = mirror(site.url)
    assert api() >= {"inner", "second", "third", "hover", "pagei", "slide", "stirred", "index"}
    assert api() >= {"yeara", "yearb", "yearc", "twice"}
    assert not site.asked("/api/suggest") and not result.run.messages
    tab.goto(result.file(site.url).as_uri())
    tab.select_option("select", "third")
    shows(tab, "third")


@pytest.mark.parametrize("signed_in", [False, True])
def test_controls_that_may_act_are_left(site, mirror, api, signed_in):
    site.routes["/"] = html(f"""{GET}
        <button onclick="get('a')">Delete</button><button class=icon-remove onclick="get('b')">x</button>
        <button onclick="get('g')">Löschen</button><button onclick="get('h')">Execute</button>
        <a href=# data-confirm=Sure? onclick="get('c')">Go</a>
        <form method=post><button type=button onclick="get('d')">Go</button></form>
        <button onclick="fetch('/api/e', {{method: 'POST'}}); location = '/api/f?id=' + 5">Do</button>
        <button onclick="get('unknown')">Whatever</button>
        <button role=tab onclick="get('tab')">Two</button>""")
    mirror(site.url, **({"auth.headers": {"X-Token": "abc"}} if signed_in else {}))
    assert api() == ({"tab"} if signed_in else {"tab", "unknown"})


def test_the_controls_of_a_route_after_the_hash_are_used(site, mirror, api):
    site.routes["/"] = html(f"""{GET}<a href=#/b>on</a><p id=app></p><script>onhashchange = () =>
        app.innerHTML = location.hash == '#/b' ? '<button onclick=get(this.id) id=deep>Show</button>' : ''
        </script>""")
    mirror(site.url)
    assert api() == {"deep"}


def test_a_control_that_was_taken_away_and_put_back_is_used(site, mirror, api):
    site.routes["/"] = html(f"""{GET}<button id=fold>Fold</button><p id=part></p><script>(fold.onclick = () =>
        part.innerHTML = part.innerHTML ? '' : '<b onclick=get(this.id) id=inner>Show</b>')()</script>""")
    mirror(site.url)
    assert api() == {"inner"}


def test_an_endless_control_ends_and_is_named(site, mirror, api, monkeypatch):
    monkeypatch.setattr("harvest.render.controls.LiveControls.most_uses", explorer.MISSES_PER_KIND + 2)
    site.routes["/"] = html(f"{GET}<button onclick=get(Math.random())>More</button>")
    assert "controls still brought files after 8 uses" in mirror(site.url).run.messages[0]


def test_the_summary_names_what_a_control_asks_for_in_vain(site, mirror, api):
    site.routes["/"] = html(
        f"{GET}<button onclick=\"get('fine'); get('shut'); fetch('/de' + 'ad')\">Show</button>"
    )
    [message] = mirror(site.url, filters=[{"exclude": "*/shut"}]).run.messages
    assert f"1 file that the copy lacks: {site.url}api/shut." in message


def test_a_rare_widget_gets_its_page_rendered(site, mirror, api):
    page = "{}<a href=/>home</a><script src=/s.js></script>"
    site.routes = {f"/p{n}": html(page.format(f"<p class=unsought{n}>text</p>")) for n in range(30)}
    site.routes["/p17"] = html(page.format("<p class=chart>"))
    site.routes["/p23"] = html(page.format("<p data-widget=map>"))
    site.routes["/p5"] = html(page.format("<p class=language-c title=c>"))
    site.routes["/"] = linking(*site.routes)
    site.routes["/s.js"] = js("""for (const one of document.querySelectorAll(
        '.chart, [data-widget], [class*=language-]'))
        fetch('/api/' + (one.dataset.widget ?? (one.title || 'chart')))""")
    with mirror(site.url).data() as store:
        assert api() == {"c", "chart", "map"} and sum(bool(entry.rendered) for entry in store.catalog) <= 15


def test_a_changed_script_is_sampled_before_all_is_rendered_again(site, mirror, api):
    site.routes = {f"/p{n}": html("<a href=/>home</a><script src=/s.js></script>") for n in range(6)}
    site.routes |= {"/": linking(*site.routes), "/s.js": js("fetch('/api' + location.pathname)")}

    def rendered_in(result):
        with result.data() as store:
            copies = [store.copy(entry) for entry in store.catalog if entry.rendered]
            return sum(store.rendering(copy).run == result.run.number for copy in copies)

    assert rendered_in(mirror(site.url)) == 6
    site.routes["/s.js"].body += "// a comment"
    assert [rendered_in(mirror(site.url)) for _ in range(2)] == [2, 0]
    site.routes["/s.js"] = js("fetch('/api/new' + location.pathname)")
    mirror(site.url)
    assert len(site.asked("/api/new")) == 6


def test_a_slow_worker_is_waited_for(site, mirror, api):
    site.routes["/w.js"] = js("onmessage = () => setTimeout(postMessage, 1500, 'late')")
    site.routes["/"] = html(f"""{GET}<script>const worker = new Worker('/w.js')
        worker.onmessage = event => get(event.data); worker.postMessage(0)</script>""")
    mirror(site.url)
    assert api() == {"late"}


def test_pixels_subtitles_and_plain_pages_can_be_read_from_disk(site, mirror, any_tab):
    site.routes = {"/a.png": image(colour="red"), "/b.png": image(colour="blue"), "/one": "1", "/two": "2"}
    site.routes["/en.vtt"] = Reply("WEBVTT\n\n00:00.000 --> 00:05.000\nhello\n", "text/vtt")
    site.routes["/"] = (
        html("""<p id=out></p><img id=a src=/a.png><video><track id=t default src=/en.vtt></video>
        <a href=/one></a><a href=/two></a><script>
        const pixel = picture => { const pen = new OffscreenCanvas(1, 1).getContext('2d')
          pen.drawImage(picture, 0, 0); return pen.getImageData(0, 0, 1, 1).data.indexOf(255) }
        onload = () => { const b = new Image; b.onload = () => out.textContent = `${pixel(a)} ${pixel(b)}`
          b.src = '/b.png'; fetch('/one') }</script>""")
    )
    any_tab.goto(mirror(site.url).file(site.url).as_uri())
    shows(any_tab, "0 2")
    any_tab.wait_for_function("(t.track.mode = 'showing', t.track.cues?.[0]?.text == 'hello')")
    assert any_tab.evaluate("fetch('/two').then(reply => reply.text())") == "2"


def test_routes_are_saved_where_the_shell_comes_with_404(site, mirror, tab, api):
    shell = html(f"""{GET}<script>get('route' + location.pathname)
        if (location.pathname == '/')
          document.write('<a href=/about>on</a><a href=/dead?search=a>')</script>""")
    site.routes = {"/": shell, "/about": Reply(shell, status=404)}
    result = mirror(site.url)
    tab.goto(result.file(site.url + "about").as_uri())
    shows(tab, "route/about")
    assert result.run.totals.dead_links == 1 and site.asked("/dead") == ["/dead"]


def test_a_frozen_app_keeps_its_routes_after_the_hash(site, mirror, tab):
    site.routes["/"] = html("""<main id=app></main><script>(onhashchange = () => app.innerHTML =
        {'': '<a href=#/b>first</a>', '#/b': '<a href=#/c>second</a>',
         '#/c': 'third'}[location.hash])()</script>""")
    tab.goto(mirror(site.url, localize={"scripts": "frozen"}).file(site.url).as_uri())
    for text in ("first", "second"):
        assert tab.inner_text("body") == text
        tab.click(f"text={text}")
    assert tab.inner_text("body") == "third"
