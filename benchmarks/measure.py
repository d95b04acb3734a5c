"""Runs a command, and says what it cost."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.servers import Server

Tool = Callable[[Server, Path], list[str]]

HARVEST = [sys.executable, "-m", "harvest"]
_MIRROR = [
    "-q",
    "--mirror",
    "--convert-links",
    "--backup-converted",
    "--adjust-extension",
    "-p",
    "--no-parent",
]


@dataclass
class Cost:
    seconds: float
    megabytes: float = 0  # the peak of resident memory, child processes included
    files: int = 0  # distinct targets answered with 200 or 304
    body_bytes: int = 0


def harvest(*settings: str) -> Tool:
    options = [word for setting in settings for word in ("--set", setting)]
    return lambda server, out: [*HARVEST, "run", server.url, "--projects", str(out), "--name", "m", *options]


def wget(program: str, *options: str) -> Tool:
    def command(server: Server, out: Path) -> list[str]:
        trust = [f"--ca-certificate={server.authority}"] if server.url.startswith("https") else []
        return [program, *_MIRROR, *options, *trust, "-P", str(out), server.url]

    return command


def httrack(server: Server, out: Path) -> list[str]:
    return ["httrack", server.url, "-O", str(out), "-q", "-c8", "-A0", "-%c0", "--disable-security-limits"]


def timed(command: Sequence[str], server: Server | None = None, weigh: bool = False) -> Cost:
    """With `weigh`, memory is sampled too, which costs a little time."""
    trust = {"SSL_CERT_FILE": str(server.authority)} if server and server.authority else {}
    log = server and server.log
    if log:
        log.write_bytes(b"")
    began, peak = time.perf_counter(), 0.0
    silent = subprocess.DEVNULL
    process = subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, env=os.environ | trust)
    while weigh and process.poll() is None:
        peak = max(peak, _resident(process.pid))
        time.sleep(0.1)
    status = process.wait()
    cost = Cost(time.perf_counter() - began, peak / 1e6)
    if command[0] == sys.executable and status not in (0, 3):
        raise SystemExit(f"{' '.join(command)} ended with status {status}")
    rows = [line.split() for line in log.read_text().splitlines()] if log else []
    cost.files = len({row[2] for row in rows if row[0] in ("200", "304")})
    cost.body_bytes = sum(int(row[1]) for row in rows if row[0] == "200")
    return cost


def race(server: Server, tools: dict[str, Tool], rounds: int, passes: int = 1) -> dict[str, list[Cost]]:
    """The tools take turns. For each: the median cost of each of its passes over one folder."""
    costs: dict[str, list[list[Cost]]] = {name: [] for name in tools}
    for _ in range(rounds):
        for name, tool in tools.items():
            with tempfile.TemporaryDirectory() as out:
                costs[name].append([timed(tool(server, Path(out)), server) for _ in range(passes)])
    return {name: [_median(same) for same in zip(*each, strict=True)] for name, each in costs.items()}


def _median(costs: Sequence[Cost]) -> Cost:
    middle = statistics.median_low(cost.seconds for cost in costs)
    return next(cost for cost in costs if cost.seconds == middle)


def _resident(pid: int) -> float:
    try:
        process = psutil.Process(pid)
        return float(sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
    except psutil.Error:
        return 0
