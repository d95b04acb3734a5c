"""The skip lists and the list of ad hosts."""

import pytest

from harvest.config.hosts import read_host
from harvest.config.schema import Config
from harvest.data.ads import ad_hosts
from tests.support.docs import example_file
from tests.support.server import Reply, html, linking

# For each software: what gives it away, the address of a page, its views, and look-alikes that are real.
SOFTWARE = {
    "dokuwiki": (
        '<link rel="stylesheet" href="lib/exe/css.php?t=dokuwiki">',
        "doku.php?id=p{n}",
        "{page}&do=edit {page}&do=revisions {page}&do=backlink {page}&do=login&sectok= {page}&do=index "
        "{page}&rev=1700000000 {page}&do=media&ns= doku.php?do=export_raw&id=p{n} _export/xhtml/p{n}",
        "doku.php?id=edit doku.php?id=start&do=index doku.php?do=export_code&id=p1&codeblock=0",
    ),
    "mediawiki": (
        '<meta name="generator" content="MediaWiki 1.39.17">',
        "index.php/P{n}",
        "index.php?title=P{n}&action=edit&section=1 index.php?title=P{n}&action=history {page}?oldid=7 "
        "index.php?title=P{n}&printable=yes index.php/Special:WhatLinksHere/P{n} index.php/Spezial:P{n}",
        "index.php/Talk:P1 index.php/Special_relativity index.php?title=Category:C&pagefrom=P2",
    ),
    "phpbb": (
        '<link rel="stylesheet" href="styles/prosilver/theme/stylesheet.css?assets_version=2">',
        "viewtopic.php?t={n}",
        "posting.php?mode=quote&p={n} {page}&view=print {page}&view=next {page}&sk=a viewtopic.php?p={n} "
        "ucp.php?i=pm&p={n} search.php?author_id={n} {page}&watch=topic&hash=12ab",
        "viewtopic.php?t=1&st=0&sk=t&sd=a&start=10 viewforum.php?f=2 download/file.php?id=3",
    ),
    "wordpress": (
        '<link rel="stylesheet" href="wp-content/themes/a/style.css">',
        "post-{n}/",
        "{page}?replytocom=4 {page}?share=email {page}?print=1 {page}trackback/ wp-login.php?redirect_to={n}",
        "?p=12 ?page_id=2 page/2/ animals/feed/ post-1/comment-page-2/",
    ),
}


def install(site, software, recognisable=True):
    """Serve twenty pages of this software under /docs/, and return the targets of all that is real."""
    mark, page, views, others = SOFTWARE[software]
    head = '<base href="/docs/">' + mark * recognisable
    pages = [page.format(n=n) for n in range(20)]
    site.fallback = lambda request: html(request.target)
    site.routes["/docs/"] = head + linking(*pages, *others.split())
    for n, name in enumerate(pages):
        site.routes[f"/docs/{name}"] = head + linking(*views.format(page=name, n=n).split(), text=name)
    return {f"/docs/{name}" for name in ("", *pages, *others.split())}


@pytest.mark.parametrize("software", SOFTWARE)
def test_only_real_pages_are_asked_for(site, mirror, software):
    real = install(site, software)
    result = mirror(site.url + "docs/")
    assert {target for target in site.asked("/docs/") if "css" not in target} == real
    assert "skip_lists: []" in result.output


@pytest.mark.parametrize("software", SOFTWARE)
def test_a_list_needs_its_software(site, mirror, software):
    install(site, software, recognisable=False)
    assert "skip_lists" not in mirror(site.url + "docs/").run.totals.skipped


def test_a_list_can_be_overridden(site, mirror, tmp_path):
    install(site, "dokuwiki")
    view = site.url + "docs/doku.php?id=p1&do="
    mirror(site.url + "docs/")
    result = mirror.command("resume", filters=[{"exclude": "*"}, {"include": "*/docs/*"}])
    assert view + "revisions" not in result.urls
    assert result.entry(view + "edit").verdict.reason == "DokuWiki's editor"
    result = mirror(
        example_file(tmp_path / "a.yaml", "choosing.md", "Skip lists", {"https://example.org/": site.url})
    )
    assert view + "revisions" in result.urls and view + "edit" not in result.urls
    assert view + "edit" in mirror.command("resume", skip_lists=[]).urls


@pytest.mark.parametrize("order", [("wiki", "plain"), ("plain", "wiki")])
def test_a_link_from_a_page_of_other_software_counts_in_any_order(site, mirror, order):
    site.routes = {
        "/": linking(*order),
        "/wiki": SOFTWARE["mediawiki"][0] + linking("?oldid=7"),
        "/plain": linking("wiki?oldid=7"),
        "/wiki?oldid=7": html("as it was"),
    }
    assert site.url + "wiki?oldid=7" in mirror(site.url, threads=1).urls


def test_dokuwikis_runner_feed_and_picture_pages(site, mirror):
    head = "<meta name=generator content=DokuWiki><link rel=alternate type=application/rss+xml href=feed.php>"
    details = [f"lib/exe/detail.php?id={page}&media=a.png" for page in ("one", "two")]
    site.routes = {
        "/": head + linking(*details, text='<img src="/lib/exe/taskrunner.php?id=start&17">'),
        "/feed.php": Reply("<rss><item><link>/doku.php?id=a&amp;do=diff</link></item></rss>", "text/xml"),
    }
    result = mirror(site.url, render="always")
    assert site.asked("/lib") == ["/lib/exe/detail.php?media=a.png"] and not site.asked("/doku.php")
    assert "taskrunner" not in result.text(site.url)


def test_the_listed_ad_hosts():
    listed = ad_hosts(Config(("https://example.org/",)))
    assert all(read_host(entry) == entry for entry in listed.entries)
    assert listed.has("https://www.googletagmanager.com/gtag/js?id=G-1")
    assert listed.has("https://www.facebook.com/tr?id=1")
    assert not listed.has("https://www.facebook.com/travel")
    assert not listed.has("https://notdoubleclick.net/")
    assert not ad_hosts(Config(("https://www.doubleclick.net/",))).has("https://www.doubleclick.net/a")


@pytest.fixture
def with_ads(site, other_site, mirror, tmp_path):
    """Runs the recipe, with `other_site` as the ad host."""
    other_site.fallback = Reply("", "text/javascript")
    replace = {"https://example.org/": site.url, "stats.example.net": other_site.authority}
    config = example_file(tmp_path / "site.yaml", "choosing.md", "Ads and analytics", replace)
    return lambda **settings: mirror(config, **settings)


def test_neither_the_crawl_nor_a_saved_page_calls_an_ad_host(site, other_site, with_ads, tab):
    ads = other_site.url
    site.routes["/docs/"] = html(
        f'<script src="{ads}a.js"></script><img src="{ads}p.gif" srcset="{ads}p2.gif 2x">'
        f'<iframe src="{ads}f"></iframe><p style="background: url({ads}b.gif)"><a href="{ads}offer">x</a>',
        f'<link rel="preconnect" href="{ads}"><link rel="stylesheet" href="{ads}a.css">',
    )
    result = with_ads(external_images=False, render="never")
    assert not other_site.seen and result.entry(ads + "a.js").verdict.rule == "ads"
    called = []
    tab.on("request", lambda request: called.append(request.url))
    tab.goto(result.file(site.url + "docs/").as_uri())
    assert not [url for url in called if other_site.authority in url]
    assert result.text(site.url + "docs/").count(ads) == 1  # the link, which waits for a click


LOADERS = [
    "var s = document.createElement('script'); s.src = 'ADS/gtm.js?id=' + 1; document.head.append(s)",
    "document.head.appendChild(document.createElement('script')).setAttribute('src', '//HOST/a.js')",
    "document.write('<scr' + 'ipt src=\"ADS/ga.js\"></scr' + 'ipt>')",
    "new Image().src = 'ADS/hit?' + Math.random()",
    "navigator.sendBeacon('ADS/collect', 'x')",
    "fetch('ADS/collect', {method: 'POST'})",
    "var x = new XMLHttpRequest(); x.open('GET', 'ADS/collect'); x.send()",
]


def test_no_inline_loader_calls_an_ad_host(site, other_site, with_ads, tab):
    site.routes["/docs/"] = linking(*range(len(LOADERS)))
    for number, loader in enumerate(LOADERS):
        code = loader.replace("ADS/", other_site.url).replace("HOST", other_site.authority)
        site.routes[f"/docs/{number}"] = html(f"<script>{code}; window.ran = true</script>")
    result = with_ads(render="never")
    called = []
    tab.on("request", lambda request: called.append(request.url))
    for number in range(len(LOADERS)):
        tab.goto(result.file(f"{site.url}docs/{number}").as_uri())
        tab.wait_for_timeout(50)
        assert tab.evaluate("window.ran")
    assert not other_site.seen and not [url for url in called if f"//{other_site.authority}" in url]


@pytest.mark.parametrize("settings", [{"skip_ads": False}, {"filters": [{"include": "*/a.js"}]}])
def test_the_ad_list_can_be_overridden(site, other_site, with_ads, settings):
    site.routes["/docs/"] = html(f'<script src="{other_site.url}a.js"></script>')
    assert other_site.url + "a.js" in with_ads(render="never", **settings).urls
