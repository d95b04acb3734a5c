"""Real manuals, mirrored by harvest and by its peers in turn."""

from benchmarks.measure import Cost, harvest, httrack, race, wget
from benchmarks.servers import MANUALS, nginx

ROUND_TRIP = 0.04
SAME_WORK = ("render=never", "search_index=first_use")  # what a peer does not do either


def distant(rounds: int) -> None:
    with nginx(MANUALS["postgres"], ROUND_TRIP) as server:
        costs = race(server, {"harvest": harvest(), "wget2": wget("wget2")}, rounds, passes=2)
        _show("postgres, 40 ms", costs)
        _show("the same, unchanged", costs, which=1)
        eight = {"harvest": harvest("connections.per_host=8"), "wget2": wget("wget2", "--max-threads=8")}
        _show("the same, 8 connections", race(server, eight, rounds))


def http2(rounds: int) -> None:
    with nginx(MANUALS["postgres"], ROUND_TRIP, secure=True) as server:
        costs = race(server, {"harvest": harvest(*SAME_WORK), "wget2": wget("wget2")}, rounds, passes=2)
        _show("postgres, 40 ms, HTTP/2", costs)
        _show("the same, unchanged", costs, which=1)


def near(rounds: int) -> None:
    with nginx(MANUALS["python"]) as server:
        _show("python, no delay", race(server, {"harvest": harvest(), "wget": wget("wget")}, rounds))
    with nginx(MANUALS["jdk"]) as server:
        costs = race(server, {"harvest": harvest(*SAME_WORK), "wget2": wget("wget2")}, rounds, passes=2)
        _show("jdk, no delay", costs)
        _show("the same, unchanged", costs, which=1)


def older(rounds: int) -> None:
    with nginx(MANUALS["postgres"], ROUND_TRIP) as server:
        _show(
            "postgres, 40 ms",
            race(server, {"harvest": harvest(), "wget": wget("wget"), "httrack": httrack}, 1),
        )


def _show(work: str, costs: dict[str, list[Cost]], which: int = 0) -> None:
    ours = costs["harvest"][which]
    for name, passes in costs.items():
        cost = passes[which]
        ratio = "" if cost is ours else f"harvest takes {ours.seconds / cost.seconds:.2f}x"
        sent = f"{cost.files:6} files {cost.body_bytes / 1e6:6.1f} MB"
        print(f"{work:26} {name:8} {cost.seconds:6.2f} s {sent}  {ratio}", flush=True)
