"""Endless sites end, and real ones are whole."""

import base64
import calendar
import datetime
import itertools
import random
import re
import time

import pytest

from harvest.run.traps import Traps
from tests.support.server import Reply, Wire, html, image, linking, moved
from tests.support.sites import paths, words


def numbered(site, page, last=None, beyond=403):
    """Serve /?n=N with `page(N)`. Only a 404 `beyond` the last tells harvest that the series has an end."""

    def route(request):
        name, _, number = request.target.partition("=")
        if name != "/?n" or (last and int(number) == last + 1):
            return Reply(status=404)
        return Reply(status=beyond) if last and int(number) > last else page(int(number))

    site.routes["/"] = linking("?n=1")
    site.fallback = route


def test_an_endless_calendar_ends_and_names_the_key(mirror, site):
    def month(n):
        year, index = divmod(2000 * 12 + n, 12)
        return linking(f"?n={n + 1}", f"?n={n - 1}", text=f"<pre>{calendar.month(year, index + 1)}</pre>")

    numbered(site, month)
    result = mirror(site.url)
    assert result.status == 0 and "trap_budget" in result.output
    first = len(site.asked())
    assert first < 400
    mirror(site.url)
    assert len(site.asked()) < 2 * first + 30  # nor does it grow with each refresh


def test_growing_paths_end_though_each_has_its_own_picture_url(mirror, site):
    page = linking("x/", "y/", text="<img src=logo.png>")
    site.fallback = lambda request: image() if request.target.endswith(".png") else page
    assert mirror(site.url, trap_budget=20).status == 0
    assert len(site.asked()) < 200


def test_the_budget_can_be_lifted(mirror, site):
    numbered(site, lambda n: linking(f"?n={min(n + 1, 30)}", text=f"Code {n}"))
    assert len(mirror(site.url, trap_budget=5).urls) < 12
    assert len(mirror.command("resume", trap_budget="unlimited").urls) == 31


@pytest.mark.parametrize("has_an_end", [True, False])
def test_pages_that_differ_only_in_a_number_are_whole_if_the_site_has_no_far_one(mirror, site, has_an_end):
    def page(n):
        return linking(
            *(f"?n={m}" for m in (2 * n, 2 * n + 1) if m <= 200 or not has_an_end), text=f"No. {n}"
        )

    numbered(site, page, last=200 if has_an_end else None, beyond=404)
    result = mirror(site.url, trap_budget=5)
    assert result.status == 0 and ("trap" in result.output) != has_an_end
    assert len(result.urls) == 201 if has_an_end else len(result.urls) < 40


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y/%m/%d", "%d-%m-%Y"])
def test_a_calendar_ends_though_it_answers_404_for_what_is_no_date(mirror, site, form):
    def day(request):
        try:
            date = datetime.datetime.strptime(request.target[1:], form)
        except ValueError:
            return Reply(status=404)
        return linking(f"/{date + datetime.timedelta(1):{form}}", text="No events")

    site.routes["/"], site.fallback = linking(f"/{datetime.date(2027, 1, 2):{form}}"), day
    result = mirror(site.url, trap_budget=5, limits={"files": 100})
    assert result.status == 0 and "trap" in result.output


@pytest.mark.parametrize("is_stable", [True, False])
def test_a_single_word_counts_if_the_page_has_it_each_time(mirror, site, is_stable):
    def page(n):
        letters = (random.Random(n) if is_stable else chance).choices("abcdefghijklmnop", k=8)
        return linking(f"?n={min(n + 1, 80)}", text=f"Say {''.join(letters)}")

    chance = random.Random(1)
    numbered(site, page)
    saved = len(mirror(site.url, trap_budget=5).urls)
    assert saved == 81 if is_stable else saved < 25


def test_a_long_list_is_whole(mirror, site):
    numbered(site, lambda n: linking(f"?n={n + 1}", text=words(n)), last=60)
    assert len(mirror(site.url, trap_budget=5).urls) == 61


def test_one_page_that_leads_no_further_does_not_make_a_trap_a_list(mirror, site):
    def page(n):
        return linking(f"?n={n + 1}", f"?n={n + 2}") if n % 2 else html(words(n) if n == 2 else "Empty")

    numbered(site, page)
    assert len(mirror(site.url, trap_budget=10).urls) < 15


def test_a_large_tree_of_pages_takes_few_reviews(mirror, site, monkeypatch):
    reviews, advance = [], Traps.advance
    monkeypatch.setattr(Traps, "advance", lambda traps: reviews.append(1) or advance(traps))
    numbered(
        site, lambda n: linking(*(f"?n={m}" for m in range(5 * n - 3, min(5 * n + 2, 781))), text=words(n, 9))
    )
    assert len(paths(mirror(site.url, trap_budget=10), site)) == 781
    assert len(reviews) < 30


def test_a_list_of_figures_is_whole(mirror, site):
    def table(n):
        figures = random.Random(n).choices(range(10**6), k=20)
        return linking(f"?n={n + 1}", text="".join(f"<p>{figure}" for figure in figures))

    numbered(site, table, last=60)
    assert len(mirror(site.url, trap_budget=5).urls) == 61


def test_a_list_of_nothing_but_links_elsewhere_is_whole(mirror, site, other_site):
    def page(n):
        links = (f'<li><a href="{other_site.url}{n}/{at}">{words(n * 10 + at, 3)}</a>' for at in range(10))
        return linking(f"?n={n + 1}", text="".join(links))

    numbered(site, page, last=40)
    assert len(mirror(site.url, trap_budget=5).urls) == 41


@pytest.mark.parametrize("is_honest", [True, False])
def test_a_chain_of_opaque_addresses_goes_on_only_while_it_brings_something(mirror, site, is_honest):
    slugs = [base64.urlsafe_b64encode(random.Random(n).randbytes(6)).decode() for n in range(60)]
    for slug, following in itertools.pairwise(["", *slugs]):
        site.routes[f"/{slug}"] = linking(f"/{following}", text=words(slug) if is_honest else "No events")
    saved = len(mirror(site.url, trap_budget=5).urls)
    assert saved == 60 if is_honest else saved < 30


def test_a_photo_sequence_is_whole(mirror, site, other_site):
    other_site.routes = {f"/{n}.png": image(n) for n in range(1, 61)}
    numbered(site, lambda n: linking(f"?n={n + 1}", text=f'Photo {n}<img src="{other_site.url}{n}.png">'), 60)
    assert len(mirror(site.url, trap_budget=2).urls) == 121


def test_a_look_alike_index_of_real_pages_is_whole(mirror, site):
    site.routes = {f"/item{n}": html(words(n)) for n in range(1, 41)}
    numbered(site, lambda n: linking(f"item{n}", f"?n={n + 1}", text=f"Item {n}"), last=40)
    assert len(mirror(site.url, trap_budget=2).urls) == 81


def test_look_alike_pages_and_a_second_edition_are_whole(mirror, site):
    site.routes = {"/": linking("v1/", "v2/")}
    for edition in ("v1", "v2"):
        site.routes[f"/{edition}/"] = linking(*(f"e{n}" for n in range(30)), text="Errors")
        for n in range(30):
            site.routes[f"/{edition}/e{n}"] = linking(f"e{n}-source", text=f"Error {n}")
            site.routes[f"/{edition}/e{n}-source"] = html(f"Source {n}")
    assert paths(mirror(site.url, trap_budget=2), site) == set(site.routes)


def test_redirects_without_end_are_dead_links(mirror, site):
    site.routes = {
        "/": linking("a", "r"),
        "/a": moved("/b"),
        "/b": moved("/a"),
        "/robots.txt": Reply(status=404),
    }
    site.fallback = lambda request: moved(request.target + "r")
    result = mirror(site.url)
    assert (result.status, result.run.totals.dead_links) == (0, 2)
    assert len(site.asked()) < 30


def test_a_way_round_that_sets_a_cookie_is_no_loop(mirror, site):
    site.routes = {
        "/": lambda request: html("home") if request.headers["Cookie"] else moved("/gate", 302),
        "/gate": moved("/", 302, **{"Set-Cookie": "in=1"}),
    }
    result = mirror(site.url)
    assert result.status == 0 and "home" in result.text(site.url)


def test_session_ids_and_trackers_go_and_other_parameters_stay(mirror, site):
    chance = random.Random(1)

    def page(request):
        session = f"{chance.getrandbits(128):032x}"
        return linking(f"a?PHPSESSID={session}", f"b;jsessionid={session}", "a?utm_source=x&id=1", "a?sid=7")

    site.fallback = page
    result = mirror(site.url)
    assert paths(result, site) == {"/", "/a", "/b", "/a?id=1", "/a?sid=7"}
    assert "keep_params" in result.output
    assert "/a?utm_source=x&id=1" in paths(mirror(site.url, keep_params=["utm_source"]), site)


def test_a_calendar_ends_though_each_page_shows_a_request_id(mirror, site):
    chance = random.Random(1)
    numbered(site, lambda n: linking(f"?n={n + 1}", text=f"Day {n}, id {chance.getrandbits(64):016x} "))
    result = mirror(site.url, trap_budget=5, limits={"files": 100})
    assert result.status == 0 and len(result.urls) < 25


@pytest.mark.parametrize("separator", ["/", " > "])
def test_growing_paths_end_though_each_page_shows_its_own(mirror, site, separator):
    site.fallback = lambda request: linking("x/", "y/", text=request.target.replace("/", separator) + " ")
    result = mirror(site.url, trap_budget=5, limits={"files": 1000})
    assert result.status == 0 and "trap_budget" in result.output


def test_look_alike_pages_that_each_offer_a_text_are_whole(mirror, site):
    site.routes = {f"/{n}.txt": Reply(words(n), "text/plain") for n in range(1, 41)}
    numbered(site, lambda n: linking(f"{n}.txt", f"?n={n + 1}", text=f"Issue {n}"), last=40)
    assert len(mirror(site.url, trap_budget=2).urls) == 81


@pytest.mark.parametrize("extra", ["sidebar", "code"])
@pytest.mark.parametrize("address", ["/?d={}", "/days/{}/"])
def test_a_calendar_ends_despite_what_varies_around_it(mirror, site, extra, address):
    chance = random.Random(1)

    def day(request):
        if request.target.startswith("/qr"):
            return Reply(b"\x89PNG\r\n" + request.target.encode(), "image/png")
        found = re.search(r"\d+-\d+-\d+", request.target)
        date = datetime.date.fromisoformat(found[0] if found else "2027-01-02")
        popular = " ".join(words(n, 3) for n in chance.sample(range(30), 3))
        text = f"{date:%A %d %B %Y} " + (popular if extra == "sidebar" else f"<img src=/qr?d={date}>")
        return linking(*(address.format(date + datetime.timedelta(step)) for step in (-1, 1)), text=text)

    site.fallback = day
    result = mirror(site.url, trap_budget=40, limits={"files": 600})
    assert result.status == 0 and "trap" in result.output


@pytest.mark.parametrize("address", ["/shop?f={}", "/shop/{}"])
def test_filters_end_with_every_product_found_and_lead_to_a_saved_view(mirror, site, address):
    names = "abcdefghij"

    def shop(request):
        if request.target.startswith("/item"):
            return html(words(request.target))
        chosen = set(re.findall(r"\b[a-j]\b", request.target.replace("f=", "")))
        views = [address.format("+".join(sorted(chosen ^ {name}))) for name in names]
        rare = ["/item-rare"] * (chosen == {"b", "e", "j"})
        return linking(*views, *rare, *(f"/item-{name}" for name in chosen), text=" ".join(chosen))

    site.fallback = shop
    result = mirror(site.url + "shop")
    assert (result.status, len(set(site.asked("/item")))) == (0, 11)
    assert len(site.asked("/shop")) < 500 and "trap" in result.output
    assert not any(site.url in result.text(url) for url in sorted(result.urls)[::20])


def test_a_session_in_the_path_ends_with_each_page_saved(mirror, site):
    chance = random.Random(1)

    def page(request):
        number = int(found[1]) if (found := re.search(r"/p(\d+)$", request.target)) else 0
        session = f"{chance.getrandbits(128):032x}"
        return linking(*(f"/s/{session}/p{n}" for n in (0, 1, min(number + 1, 14))), text=words(number))

    site.fallback = page
    result = mirror(site.url, trap_budget=10, limits={"files": 500})
    assert result.status == 0 and {url.rpartition("/")[2] for url in result.urls} >= {
        f"p{n}" for n in range(15)
    }


@pytest.mark.parametrize("kind", ["puzzle", "json"])
def test_a_chain_whose_content_is_no_prose_is_whole(mirror, site, kind):
    def page(n):
        cells = "".join(f"<td>{digit}" for digit in random.Random(n).choices(range(1, 10), k=81))
        return linking(
            f"?n={n + 1}", text=cells if kind == "puzzle" else f'<script type=x/json>"{words(n)}"</script>'
        )

    numbered(site, page, last=80)
    assert len(mirror(site.url, trap_budget=5).urls) == 81


def test_a_trap_ends_though_each_invocation_is_cut_short(mirror, site):
    numbered(site, lambda n: linking(f"?n={n + 1}", text=f"Day {n}"))
    statuses = [mirror(site.url, trap_budget=20, limits={"files": 8}).status for _ in range(5)]
    assert 0 in statuses


def test_replies_without_end_are_given_up(mirror, site, monkeypatch):
    monkeypatch.setattr("harvest.fetch.download.MOST_UNSIZED_TEXT", 2_000_000)

    def endless(media_type):
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\n\r\n".encode()
        return Wire(itertools.chain([head], itertools.repeat(b"line\n" * 1000)))

    site.routes = {"/cam": endless("multipart/x-mixed-replace; boundary=f"), "/log": endless("text/html")}
    site.routes |= {"/": linking("cam", "log", "long"), "/long": Reply("line\n" * 500_000, "text/plain")}
    result = mirror(site.url)
    assert paths(result, site) == {"/", "/long"} and "without end" in result.output


@pytest.mark.parametrize("alike", [True, False])
def test_equal_bytes_under_time_stamps_are_one_file_and_others_stay_apart(mirror, site, alike):
    now = int(time.time())
    site.routes = {
        f"/p{n}": html(words(n), f"<link rel=stylesheet href=s.css?t={now + n}>") for n in range(40)
    }
    site.routes["/"] = linking(*site.routes)
    site.fallback = lambda request: Reply("p {}" if alike else f"/* {request.target} */", "text/css")
    for _ in range(2):
        result = mirror(site.url)
        assert sum(name.endswith(".css") for name in result.files) == (1 if alike else 40)
        assert all(result.file(f"{site.url}s.css?t={now + n}").exists() for n in range(40))
    assert len(site.asked("/s.css")) < 20 or not alike


def test_each_time_stamp_of_one_page_is_compared(mirror, site):
    frames = [f"cam?t={int(time.time()) - 60 * n}" for n in range(20)]
    site.routes = {f"/{frame}": image(2 if n == 12 else 1) for n, frame in enumerate(frames)}
    site.routes["/"] = html("".join(f"<img src={frame}>" for frame in frames))
    assert mirror(site.url).file(site.url + frames[12]).read_bytes() == image(2).body


@pytest.mark.parametrize("by_redirect", [True, False])
def test_a_link_that_switches_the_language_changes_no_other_page(mirror, site, by_redirect):
    def page(request):
        number = int(request.target[2:]) if request.target[2:].isdecimal() else 0
        language = "Hola" if "lang=es" in (request.headers["Cookie"] or "") else "Hello"
        return linking("/language?to=es", f"/p{min(number + 1, 9)}", text=f"{language} {words(number)}")

    cookie = {"Set-Cookie": "lang=es; Path=/"}
    site.routes["/language?to=es"] = (
        moved("/", 302, **cookie) if by_redirect else Reply("Hola", headers=cookie)
    )
    site.routes["/"] = linking("/language?to=es", "/p0")
    site.routes["/robots.txt"], site.fallback = site.fallback, page
    result = mirror(site.url)
    assert all("Hello" in result.text(f"{site.url}p{n}") for n in range(1, 10))


def test_a_cookie_that_a_folder_needs_is_kept(mirror, site):
    site.routes = {
        "/": linking("club/"),
        "/club/": lambda request: linking("a") if request.headers["Cookie"] else moved("/gate", 302),
        "/club/a": lambda request: html("inside") if request.headers["Cookie"] else moved("/gate", 302),
        "/gate": moved("/club/", 302, **{"Set-Cookie": "in=1; Path=/"}),
    }
    assert "inside" in mirror(site.url).text(site.url + "club/a")


@pytest.mark.parametrize("links", [["/de"], ["/de", "/fr"], ["/?lang=de", "/?lang=fr"]])
def test_a_switch_among_links_to_numbered_items_changes_none_of_them(mirror, site, links):
    def item(request):
        time.sleep(0.2 if request.target == "/item/1" else 0)
        return html(f"{'Hallo' if request.headers['Cookie'] else 'Hello'} {words(request.target)}")

    items = [f"/item/{n}" for n in range(1, 6)]
    home = linking(*links, *items)
    site.routes = {"/": home} | dict.fromkeys(items, item)
    site.routes |= {link: Reply(home, headers={"Set-Cookie": f"lang={link[-2:]}; Path=/"}) for link in links}
    for run in (lambda: mirror(site.url), lambda: mirror.command("refresh")):
        result = run()
        assert all("Hello" in result.text(site.url + target[1:]) for target in items)


def test_a_cookie_beside_numbered_items_is_kept_and_no_item_is_asked_for_before_its_trial(mirror, site):
    site.routes = {
        "/": linking("/enter", "/item/1", "/item/2", "/item/3"),
        "/enter": Reply(linking("/inside"), headers={"Set-Cookie": "in=1; Path=/"}),
        "/inside": lambda request: html("members") if request.headers["Cookie"] else Reply(status=403),
    } | {f"/item/{n}": moved("/", 302) for n in (1, 2, 3)}
    assert "members" in mirror(site.url).text(site.url + "inside")
    assert site.asked("/item") == ["/item/1"]
