"""Generated sites and files, at sizes where memory and growth show."""

import multiprocessing
import os
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from benchmarks.measure import HARVEST, harvest, timed
from benchmarks.servers import Server, nginx, scripted

_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")


def generated(pages: int, links: int) -> Callable[[str], Awaitable[bytes | None]]:
    """A tree of ten children a page; the other links lead all over the site."""

    async def page(target: str) -> bytes | None:
        if target in ("/robots.txt", "/sitemap.xml"):
            return None
        number = int(target.rpartition("/")[2].removesuffix(".html") or 0)
        others = [number * 10 + step for step in range(1, 11) if number * 10 + step < pages]
        others += [(number * 7919 + step * 104_729) % pages for step in range(links - len(others))]
        anchors = "".join(f'<li><a href="/part{n // 1000}/{n}.html">Page {n}</a>' for n in others if n)
        text = f"<p>About {str(number).translate(_AS_LETTERS)}, in some words that take up room.</p>" * 20
        return f"<!doctype html><title>Page {number}</title>{text}<ul>{anchors}</ul>".encode()

    return page


def hundred_thousand(rounds: int) -> None:
    _large_site(100_000, 20)


def many_links(rounds: int) -> None:
    _large_site(100_000, 200)


def million(rounds: int) -> None:
    _large_site(1_000_000, 20)


def pages_cost(rounds: int, sizes: Sequence[int] = (1200, 100_000)) -> None:
    """What the library, the report, the gallery and the search page add to a run, their imports included."""
    for pages in sizes:
        _pages_cost(pages)


def big_file(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as out:
        with open(Path(root, "big.iso"), "wb") as file:
            file.truncate(5_000_000_000)
        Path(root, "index.html").write_text('<a href="big.iso">big</a>')
        with nginx(Path(root)) as server:
            cost = timed(harvest()(server, Path(out)), server, weigh=True)
        print(f"one 5 GB file: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB, {_disk_use(out)} on disk")


def felt(rounds: int) -> None:
    """What users wait for, besides a whole mirror."""
    print(f"harvest --help: {min(timed([*HARVEST, '--help']).seconds for _ in range(10)):.2f} s")
    pages = {
        "a 20 MB page": '<p>Some <b>text</b> with <a href="/#top">a link</a> in it.</p>\n' * 320_000,
        "a page with 100,000 links": "".join(f'<a href="/away/{n}.html">{n}</a>\n' for n in range(100_000)),
    }
    for name, text in pages.items():
        with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as out:
            Path(root, "index.html").write_text(text)
            with nginx(Path(root)) as server:
                cost = timed(harvest("depth=0")(server, Path(out)), server, weigh=True)
        print(f"{name}: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
    with scripted(generated(2000, 20)) as server, tempfile.TemporaryDirectory() as out:
        command = timed(harvest()(server, Path(out))).seconds
        program = f"import harvest; harvest.Mirror({server.url!r}, projects={out!r}, name='api').run()"
        api = timed([sys.executable, "-c", program]).seconds
        print(f"2,000 pages: {command:.1f} s by command, {api:.1f} s by API")
        _time_commands(Path(out))


def _pages_cost(pages: int) -> None:
    """Each page has a dead link and a skipped one, and every tenth a picture."""
    plain = generated(pages, 20)
    edited, nonce = multiprocessing.RawValue("i"), multiprocessing.RawValue("i")  # the server is a process

    async def page(target: str) -> bytes | None:
        if target.endswith(".png"):
            return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 200, 100) + target.encode() * 100
        if target.startswith("/dead") or not (body := await plain(target)):
            return None
        number = int(target.rpartition("/")[2].removesuffix(".html") or 0)
        if edited.value and number == pages - 1:
            return None
        more = f'<a href="/dead{number % 20}.html">dead</a><a href="http://away.invalid/{number}">away</a>'
        more += f'<img src="/{number}.png">' * (number % 10 == 0) + f'<p data-nonce="{nonce.value}">'
        return body + more.encode() + b"Some news." * (edited.value and number % 100 == 0)

    def measure(what: str, in_report: str) -> None:
        words = harvest()(server, Path(out))[len(HARVEST) :]
        command = [sys.executable, "-m", "benchmarks.pages_share", *words, "-q"]
        output = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
        assert in_report in Path(out, "m", "report.html").read_text("utf-8")
        spent, whole = map(float, output.split()[-2:])
        added = spent / (whole - spent)
        print(f"{pages:,} pages, {what}: {whole:.1f} s, to which the pages added {spent:.2f} s, {added:.1%}")

    with scripted(page) as server, tempfile.TemporaryDirectory() as out:
        measure("first run", "This copy is whole")
        measure("unchanged", "Nothing that a reader sees has changed")
        edited.value = 1
        measure("1% edited and one gone", f"{pages // 100:,} changed, 1 gone")
        nonce.value = 1
        measure("a new nonce in each", f"{pages - 1:,} pages changed only in markup")


def _large_site(pages: int, links: int) -> None:
    with scripted(generated(pages, links)) as server, tempfile.TemporaryDirectory() as out:
        cost = timed(harvest()(server, Path(out)), weigh=True)
        saved = sum(len(names) for _, _, names in os.walk(Path(out, "m", "site")))
        assert saved >= pages, f"only {saved:,} of {pages:,} pages were saved"
        status = timed([*HARVEST, "status", f"{out}/m"]).seconds
        if (pages, links) == (100_000, 20):
            _time_commands(Path(out))
        resume = _time_to_resume(server, Path(out))
        print(
            f"{saved:,} pages of {links} links: {cost.seconds:.0f} s, {cost.megabytes:.0f} MB, "
            f"{_disk_use(out)} on disk; status {status:.2f} s; resume {resume:.1f} s",
            flush=True,
        )


def _time_commands(out: Path) -> None:
    """Those that wait for a person are left out: `init`, `login`, `record` and `serve`."""
    project = f"{out}/m"
    for words in (
        ["list", "--projects", str(out)],
        ["why", project, "/part1/1999.html"],
        ["search", project, "room"],
        *(
            [verb, project]
            for verb in ("status", "diff", "links", "prune", "relink", "resume", "refresh", "check")
        ),
        *([verb, project, "--no-open"] for verb in ("open", "report", "gallery")),
        ["checkout", project, "1", f"{out}/checkout"],
        ["export", project, "--output", f"{out}/m.warc.gz"],
    ):
        print(f"  {words[0]}: {timed([*HARVEST, *words]).seconds:.1f} s", flush=True)
    for call in (
        "last_run('m')",
        "skipped('m')",
        "search('m', 'room')",
        "mirror('m').run(harvest.RunOptions(resume_only=True))",
    ):
        program = f"import harvest; harvest.Library({str(out)!r}).{call}"
        print(f"  Library.{call}: {timed([sys.executable, '-c', program]).seconds:.1f} s", flush=True)


def _time_to_resume(server: Server, out: Path) -> float:
    """Kill a refresh, and time how long the next invocation takes to get a reply."""
    for _ in range(2):
        began = time.perf_counter()
        with subprocess.Popen(
            [*harvest()(server, out), "--json"], stdout=subprocess.PIPE, text=True
        ) as process:
            assert process.stdout
            next(line for line in process.stdout if '"requests": ' in line and '"requests": 0' not in line)
            seconds = time.perf_counter() - began
            time.sleep(5)
            process.kill()
    return seconds


def _disk_use(folder: str) -> str:
    return subprocess.check_output(["du", "-s", "--si", folder], text=True).split()[0] + "B"
