"""How well search finds the pages that a manual's own index names, beside Pagefind, and how fast it is."""

import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lxml import html
from playwright.sync_api import Page, sync_playwright

from benchmarks.measure import HARVEST, harvest, timed
from benchmarks.servers import MANUALS, Server, nginx

Questions = dict[str, set[str]]  # a term, and the pages that the index gives for it

_LEFT_OUT = ("bookindex.html", "genindex*.html", "py-modindex.html", "_sources")
_MOST_TERMS = 3000
_TIMED = ("ConcurrentHashMap", "thread pool", '"of the"', "the", "stream -collector", "dictionry", "get")
_OURS = """async (terms) => {
    const index = await opened, best = [];
    for (const term of terms) {
        const { matches } = await findOrSuggest(index, term, false, {});
        best.push(matches.slice(0, 3).map(({ file }) => file.replace(/^[^/]*./, "")));
    }
    return best;
}"""
_PAGEFIND = """async (terms) => {
    const pagefind = await import("/pagefind/pagefind.js"), best = [];
    for (const term of terms) {
        const { results } = await pagefind.search(term);
        const pages = await Promise.all(results.slice(0, 3).map((one) => one.data()));
        best.push(pages.map(({ url }) => url.slice(1).replace(/(^|[/])$/, "$1index.html")));
    }
    return best;
}"""
_TIME = """async (query) => {
    await ready;
    fields.q.value = query;
    const began = performance.now();
    await answer();
    return [began, performance.now() - began];
}"""


def search_quality(rounds: int) -> None:
    """The weights were tuned on the PostgreSQL manual alone."""
    for name in ("postgres", "python"):
        asked = questions(name)
        with tempfile.TemporaryDirectory() as scratch, _tab() as tab:
            folder, pages = Path(scratch), Path(scratch, "pages")
            shutil.copytree(
                MANUALS[name], pages, ignore=shutil.ignore_patterns(*_LEFT_OUT), ignore_dangling_symlinks=True
            )
            folder.chmod(0o755)
            with nginx(pages) as server:
                tab.goto(_mirrored(server, folder).as_uri())
                _show(name, "harvest", asked, tab.evaluate(_OURS, list(asked)))
                subprocess.run([sys.executable, "-m", "pagefind", "--site", pages, "--silent"], check=True)
                tab.goto(f"{server.url}pagefind/pagefind-entry.json")
                _show(name, "Pagefind", asked, tab.evaluate(_PAGEFIND, list(asked)))


def search_time(rounds: int) -> None:
    """Each query is the first in a page that has just opened, and ends when twenty results are shown."""
    with tempfile.TemporaryDirectory() as scratch, nginx(MANUALS["jdk"]) as server:
        page = _mirrored(server, Path(scratch))
        size = sum(piece.stat().st_size for piece in page.parent.glob(".harvest/search/*/*"))
        print(f"jdk: the index takes {size / 1e6:.0f} MB")
        with _tab() as tab:
            for query in _TIMED:
                times = []
                for _ in range(rounds):
                    tab.goto(page.as_uri())
                    times.append(tab.evaluate(_TIME, query))
                opening, answering = map(statistics.median, zip(*times, strict=True))
                command = timed([*HARVEST, "search", str(page.parent), query]).seconds
                in_page = f"page opens in {opening:4.0f} ms, answers in {answering:4.0f} ms"
                print(f"jdk: {query:20} {in_page}; command {command:.2f} s", flush=True)


def questions(name: str) -> Questions:
    """The headwords that lead to a page, themselves or through the lines below them."""
    found: Questions = defaultdict(set)
    if name == "postgres":
        for term in html.parse(MANUALS[name] / "bookindex.html").xpath("//*[@class='indexdiv']/dl/dt"):
            links = term.xpath("(. | following-sibling::*[1][self::dd])//a[@class='indexterm']/@href")
            found[(term.text or "").strip().removesuffix(",")].update(links)
    else:
        for term in html.parse(MANUALS[name] / "genindex-all.html").xpath("//table//td/ul/li"):
            headword = (term.text or "").strip() or term[0].text_content()
            found[re.sub(r"(?<=\w)\(\)| \(.*", "", headword)].update(term.xpath(".//a/@href"))
    terms = sorted(term for term, links in found.items() if term and links)
    chosen = sorted(random.Random(1).sample(terms, min(len(terms), _MOST_TERMS)))
    return {term: {link.partition("#")[0] for link in found[term]} for term in chosen}


def _mirrored(server: Server, folder: Path) -> Path:
    timed(harvest("render=never")(server, folder))
    return folder / "m/search.html"


@contextmanager
def _tab() -> Iterator[Page]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()


def _show(manual: str, tool: str, asked: Questions, answers: list[list[str]]) -> None:
    pairs = list(zip(asked.values(), answers, strict=True))
    first, three = (sum(not right.isdisjoint(best[:most]) for right, best in pairs) for most in (1, 3))
    shares = f"first {first / len(pairs):.1%}, in the top three {three / len(pairs):.1%}"
    print(f"{manual:9} {tool:9} {len(pairs):,} terms: {shares}", flush=True)
