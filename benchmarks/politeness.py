"""What a mirror costs the server's other visitors, and what jitter costs the mirror."""

import asyncio
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

from benchmarks.measure import harvest, timed
from benchmarks.scale import generated
from benchmarks.servers import Server, scripted

WORKERS, SERVICE, PAGES = 4, 0.05, 1000


def small_server(rounds: int) -> None:
    page, workers = generated(PAGES, 20), asyncio.Semaphore(WORKERS)

    async def queueing(target: str) -> bytes | None:
        async with workers:
            await asyncio.sleep(SERVICE)
        return await page(target)

    for pause in (0.02, 0.1, 0.5):
        with scripted(queueing) as server, tempfile.TemporaryDirectory() as out:
            idle = statistics.median(_visit(server, 0) for _ in range(10))
            began, waits = time.perf_counter(), []
            with subprocess.Popen([*harvest()(server, Path(out)), "-q"]) as process:
                while process.poll() is None:
                    waits.append(_visit(server, pause))
            share = PAGES * SERVICE / WORKERS / (time.perf_counter() - began - pause / 2)
        wait = statistics.median(waits) / idle
        print(
            f"a visitor every {pause} s waits {wait:.2f}x as long; harvest gets {share:.0%} of the capacity"
        )


def jitter(rounds: int) -> None:
    page, chance = generated(PAGES, 20), random.Random(1)
    for name, delay in {
        "steady at 55 ms": lambda: 0.055,
        "10 to 100 ms": lambda: chance.uniform(0.01, 0.1),
    }.items():

        async def delayed(target: str, delay=delay) -> bytes | None:
            await asyncio.sleep(delay())
            return await page(target)

        with scripted(delayed) as server, tempfile.TemporaryDirectory() as out:
            print(f"{PAGES} pages, {name}: {timed(harvest()(server, Path(out))).seconds:.1f} s")


def _visit(server: Server, pause: float) -> float:
    time.sleep(random.uniform(0.5, 1.5) * pause)
    began = time.perf_counter()
    with urlopen(server.url) as reply:
        reply.read()
    return time.perf_counter() - began
