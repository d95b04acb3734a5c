"""Generated sites, and a way to compare two mirrors of one."""

import random

from harvest.data.snapshot import Snapshot
from tests.support.server import Reply, html, image, linking, moved


def words(seed, count=40):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("aeioubdfglmnrst", k=5)) for _ in range(count))


def tangle(pages, seed=0, edition=0):
    """Pages that link to each other at random, with some of everything. Each edition changes a third."""
    chance = random.Random(seed)
    routes = {
        "/style.css": Reply("body { background: url(/pictures/0.png) }", "text/css"),
        "/old": moved("/p1"),
        "/": html(
            '<a href="/p0">in</a><a href="/old">old</a><a href="/no">no</a>',
            "<link rel=stylesheet href=/style.css>",
        ),
    }
    for n in range(pages):
        targets = [f"/p{min(n + 1, pages - 1)}", *(f"/p{chance.randrange(pages)}" for _ in range(3))]
        text = words(f"{n} {edition if n % 3 == 0 else 0}") + f'<img src="/pictures/{n % 3}.png">'
        routes[f"/p{n}"] = linking(*targets, *[f"/new{edition}"] * (n == 0), text=text)
    routes[f"/new{edition}"] = html(words(f"new {edition}"))
    return routes | {f"/pictures/{n}.png": image(n + 1) for n in range(3)}


def contents(result):
    """Each saved URL with its stored body and its file; and, under None, the names of all files."""
    with result.data() as data:
        saved = {
            entry.url: (data.bodies.read(version.body), (result.site / entry.name).read_bytes())
            for entry, version in Snapshot(data).copies()
        }
    return saved | {None: result.files}


def paths(result, site):
    """The targets on `site` that have a copy."""
    return {"/" + url.removeprefix(site.url) for url in result.urls if url.startswith(site.url)}
