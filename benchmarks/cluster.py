"""Eight sites that each ask for a delay, on one Dask worker and on two."""

import statistics
import tempfile
from contextlib import ExitStack

from benchmarks.measure import HARVEST, timed
from benchmarks.scale import generated
from benchmarks.servers import scripted

SITES, PAGES, DELAY = 8, 50, "100ms"


def cluster(rounds: int) -> None:
    with ExitStack() as servers:
        urls = [servers.enter_context(scripted(generated(PAGES, 20))).url for _ in range(SITES)]
        seconds: dict[int, list[float]] = {1: [], 2: []}
        for _ in range(rounds):
            for workers, taken in seconds.items():
                with tempfile.TemporaryDirectory() as out:
                    where = ["--projects", out, "--cluster", "local", "--jobs", str(workers)]
                    taken.append(timed([*HARVEST, "run", *urls, *where, "--set", f"delay={DELAY}"]).seconds)
    one, two = map(statistics.median, seconds.values())
    print(
        f"{SITES} sites of {PAGES} pages, {DELAY} apart, with the cluster's start: "
        f"{one:.1f} s on one worker, {two:.1f} s on two ({one / two:.2f}x)"
    )
