"""Who can give orders to the served library, and who can read what."""

import http.client
from contextlib import closing
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.mirror import Mirror
from tests.support.server import html, image

REFRESH = "<form method=post action='{}'><button name=order value=refresh>Go</button></form>"
# Each way to a neighbour's page or picture that worked.
READ = """async ([page, picture]) => {
  const loaded = (name, src) => new Promise((onload, onerror) =>
    document.body.append(Object.assign(document.createElement(name), { src, onload, onerror })));
  const ways = {
    fetch: async () => (await fetch(page)).text(),
    frame: async () => (await loaded("iframe", page)).target.contentDocument.title,
    picture: () => loaded("img", picture),
  };
  const tried = Object.entries(ways).map(([name, way]) => way().then(() => name, () => null));
  return (await Promise.all(tried)).filter(Boolean);
}"""


@pytest.fixture
def saved(site, mirror):
    site.routes = {"/": html("text <img src=a.png>"), "/a.png": image()}
    result = mirror(site.url)
    site.seen.clear()
    return result


def origin(url):
    return f"http://{urlsplit(url).netloc}"


def ask(url, form=None, **headers):
    headers = {"Host": urlsplit(url).netloc} | headers
    with closing(http.client.HTTPConnection("127.0.0.1", urlsplit(url).port)) as connection:
        method, body = ("POST", urlencode(form)) if form else ("GET", None)
        connection.request(method, url.removeprefix(origin(url)), body, headers)
        response = connection.getresponse()
        response.text = response.read().decode(errors="replace")
    return response


def test_an_order_needs_the_secret_the_host_and_the_origin(library, saved, site):
    own, address, order = origin(library.url), f"{library.url}projects/mirror/", {"order": "refresh"}
    refused = [
        ask(f"{own}/"),
        ask(f"{own}/projects/"),
        ask(f"{own}/%C3%A9/status"),
        ask(address, Host="example.org"),
        ask(f"{own}/projects/mirror/", order, Origin=own),
        ask(f"{library.url[:-2]}/projects/mirror/", order, Origin=own),
        ask(address, order),
        ask(address, order, Origin="null"),
        ask(address, order, Origin=origin(site.url)),
        ask(address, order, Origin="http://example.org", Host="example.org"),
    ]
    assert {reply.status for reply in refused} == {403}
    assert not any(library.url.split("/")[3] in reply.text for reply in refused)
    assert ask(f"{address}?order=refresh").status == 200 and not library.jobs.by_name
    assert ask(address, order, Origin=own).status == 303 and library.jobs.by_name


def test_a_form_can_set_no_key_but_a_remedy_and_name_no_other_folder(library, saved):
    own, config = origin(library.url), (saved.folder / "project.yaml").read_text()
    for name, form in (
        ("mirror", {"order": "take_in", "remedy": "private_addresses: true"}),
        ("mirror", {"order": "delete"}),
        ("..", {"order": "refresh"}),
        ("%00", {"order": "refresh"}),
    ):
        assert ask(f"{library.url}projects/{name}/", form, Origin=own).status in (400, 303)
    assert not library.jobs.by_name and (saved.folder / "project.yaml").read_text() == config


def test_the_address_for_the_browser_works_once(library):
    assert origin(library.url) + ask(library.single_use_url).headers["Location"] == library.url
    assert ask(library.single_use_url).status == 403


def test_the_pages_of_a_project_need_a_secret_of_their_own(library, saved):
    report = ask(f"{library.url}projects/mirror/report.html").headers["Location"]
    assert ask(report).status == 200 and library.url.split("/")[3] not in report
    for path in ("/mirror/report.html", "/index.html"):
        assert ask(origin(report) + path).status == 403
    assert ask(report.replace("report.html", "..%2findex.html")).status == 404


def test_no_saved_file_runs_beside_the_controls_or_the_report(library, saved, site):
    name = saved.file(site.url).relative_to(saved.folder).as_posix()
    report = ask(f"{library.url}projects/mirror/report.html").headers["Location"]
    for address in (f"{library.url}projects/mirror/{name}", report.replace("report.html", name)):
        assert ask(address).headers["Content-Security-Policy"] == "sandbox"
        elsewhere = ask(address, Accept="text/html").headers["Location"]
        assert origin(elsewhere) not in (origin(library.url), origin(report))


def test_no_order_is_taken_from_a_mirrored_page_or_another_site(page, library, site, other_site, mirror):
    """Not even from one that has the secret."""
    address = f"{library.url}projects/mirror/"
    site.routes["/"] = other_site.routes["/"] = html(REFRESH.format(address))
    mirror(site.url, localize={"scripts": "untouched"})
    for start in (f"{address}index.html", other_site.url):
        page.goto(start)
        with page.expect_response(address) as reply:
            page.get_by_role("button", name="Go").click()
        assert reply.value.status == 403
    page.goto(other_site.url)
    page.evaluate(
        "to => fetch(to, {method: 'POST', mode: 'no-cors', body: 'order=refresh'}).catch(() => {})", address
    )
    assert page.evaluate(READ, [address, address]) == []
    assert not library.jobs.by_name


def test_a_mirror_learns_no_secret_and_reads_no_neighbour(page, library, saved, site, mirror):
    Mirror(mirror.projects, "neighbour")(site.url, localize={"scripts": "untouched"})
    addresses = {}
    for name in ("mirror", "neighbour"):
        page.goto(library.url)
        page.locator(f"[data-name={name}]").get_by_role("link", name="Mirror", exact=True).click()
        expect(page.locator("img")).to_have_js_property("naturalWidth", 8)
        assert page.evaluate("[document.referrer, document.cookie, window.name]") == ["", "", ""]
        addresses[name] = [page.url, page.evaluate("document.images[0].src")]
    assert len({origin(library.url), *(origin(each[0]) for each in addresses.values())}) == 3
    assert page.evaluate(READ, addresses["neighbour"]) == ["fetch", "frame", "picture"]
    assert page.evaluate(READ, addresses["mirror"]) == []


def test_a_mirror_keeps_its_cookies_to_itself(page, library, saved, site, mirror):
    Mirror(mirror.projects, "neighbour")(site.url)
    page.goto(f"{library.url}projects/mirror/index.html")
    page.wait_for_selector("img")
    page.evaluate("document.cookie = 'own=1; path=/'; document.cookie = 'wide=1; path=/; domain=localhost'")
    first = page.url
    page.goto(f"{library.url}projects/neighbour/index.html")
    page.wait_for_selector("img")
    assert page.evaluate("document.cookie") == ""
    # Or the neighbour could lead the reader to its own script under the other's name.
    for host in (urlsplit(first).hostname, "127.0.0.1"):
        assert ask(page.url, Host=f"{host}:{urlsplit(page.url).port}").status == 403
    assert ask(page.url).status == 200
    page.goto(first)
    assert page.evaluate("document.cookie") == "own=1"
