"""What a site says that it holds, and its downloads."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.server import Reply, html, linking, moved
from tests.support.sites import paths, words


def as_json(content, **headers):
    return Reply(json.dumps(content), "application/json", headers=headers)


def sitemap(*urls):
    return Reply(f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>", "text/xml")


@pytest.mark.parametrize("place", ["/sitemap.xml", "/docs/sitemap.xml"])
def test_the_sitemap_at_the_usual_place_is_read_and_compared_with_the_copy(mirror, site, place):
    listed = [site.url + name for name in ("docs/", "docs/unlinked", "docs/lost", "elsewhere")]
    site.routes = {"/docs/": html("home"), "/docs/unlinked": html("found"), place: sitemap(*listed)}
    result = mirror(site.url + "docs/")
    assert paths(result, site) == set(site.routes) and result.run.totals.dead_links == 1
    assert f"Saved 2 of the 3 pages that the site lists. Missing: {listed[2]} (HTTP 404)." in result.output


def test_a_site_without_a_sitemap_has_no_dead_link_for_it(mirror, site):
    site.routes["/"] = html("home")
    result = mirror(site.url)
    assert (result.run.totals.dead_links, result.run.totals.skipped, result.run.messages) == (0, {}, [])


def blog(site, second_page):
    def api(request):
        if not request.target.startswith("/wp-json/wp/v2/posts"):
            return Reply(status=404)
        first = as_json([{"link": site.url + "one"}], **{"X-WP-TotalPages": "2"})
        return second_page if "&page=2" in request.target else first

    site.routes = {"/": html("", "<link rel=https://api.w.org/ href=/wp-json/>"), "/one": "1", "/two": "2"}
    site.fallback = api


def test_wordpress_lists_its_posts_page_by_page(mirror, site):
    blog(site, as_json([{"link": site.url + "two"}]))
    assert paths(mirror(site.url), site) == {"/", "/one", "/two"}


def test_an_inventory_that_breaks_off_is_a_gap(mirror, site):
    blog(site, Reply(status=500))
    result = mirror(site.url)
    assert result.status == 3 and "broke off" in result.output


def test_robots_txt_keeps_an_inventory_unasked(mirror, site):
    blog(site, None)
    site.routes["/robots.txt"] = Reply("User-agent: *\nDisallow: /wp-json/", "text/plain")
    assert (mirror(site.url).status, site.asked()) == (0, ["/"])


def test_a_wikis_date_outweighs_its_304_and_a_move_is_shown_as_one(mirror, site):
    touched = {"Old": "2020"}

    def api(request):
        query = parse_qs(urlsplit(request.target).query)
        if query.get("gapnamespace") != ["0"]:
            return as_json({})
        at = int(query.get("at", "0")[0])
        name = list(touched)[at]
        rest = {"continue": {"at": at + 1}} if at + 1 < len(touched) else {}
        return as_json({"query": {"pages": [{"fullurl": site.url + name, "touched": touched[name]}]}} | rest)

    site.routes = {"/": html("", "<link rel=EditURI href=/api.php?action=rsd>"), "/Old": html(words(1))}
    site.fallback = api
    mirror(site.url)
    touched |= {"Old": "2021", "New": "2021"}
    new = html(words(1), "<link rel=canonical href=/New>")
    site.routes |= {"/New": new, "/Old": lambda r: Reply(status=304) if r.headers["If-None-Match"] else new}
    mirror(site.url)
    changes = {
        line["url"].removeprefix(site.url): line["change"] for line in mirror.command("diff", "--json").json
    }
    assert changes == {"Old": "moved", "New": "added"}


def test_a_folder_listing_is_saved_once_and_its_sorted_views_lead_to_it(mirror, site):
    site.routes = {"/": linking(*(f"?C={column};O=D" for column in "NMSD"), "a.txt"), "/a.txt": "a"}
    result = mirror(site.url)
    assert site.asked() == ["/", "/a.txt"] and site.url not in result.text(site.url)


def test_a_document_is_saved_wherever_the_sites_link_redirects(mirror, site, other_site):
    pdf = Reply(b"%PDF-1.4", "application/pdf")
    site.routes = {"/": linking("get?id=1", "plain.pdf", "out"), "/plain.pdf": moved(other_site.url + "x")}
    site.routes["/out"], other_site.fallback = moved(other_site.url + "page"), pdf
    for signature in "ab":
        site.routes["/get?id=1"] = moved(f"{other_site.url}o?X-Amz-Signature={signature}", 302)
        result = mirror(site.url)
        assert result.urls == {site.url, site.url + "get?id=1", other_site.url + "x"}
    assert not other_site.asked("/page")


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        ('attachment; filename="prices 2024.pdf"', "prices 2024.pdf"),
        ("attachment; filename=a.pdf; filename*=UTF-8''K%C3%B6ln.pdf", "Köln.pdf"),
        ('attachment; filename="../../up.pdf"', "up.pdf"),
        ('attachment; filename="run.html"', "run.html.pdf"),
    ],
)
def test_a_download_takes_its_offered_name_made_safe_and_unique(mirror, site, disposition, name):
    site.routes = {"/": linking("get?id=1", "get?id=2")}
    site.routes |= {
        f"/get?id={n}": Reply(
            f"%PDF-1.4 {n}", "application/pdf", headers={"Content-Disposition": disposition}
        )
        for n in (1, 2)
    }
    result = mirror(site.url)
    one, other = (result.file(f"{site.url}get?id={n}") for n in (1, 2))
    assert one.name == name and other.parent == one.parent and other.name != name
