"""python -m benchmarks [--rounds N] [NAME...]"""

import argparse
import os
import socket
import sys

from benchmarks import cluster, peers, politeness, scale, search

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        peers.distant,
        peers.http2,
        peers.near,
        peers.older,
        politeness.small_server,
        politeness.jitter,
        cluster.cluster,
        search.search_quality,
        search.search_time,
        scale.felt,
        scale.pages_cost,
        scale.big_file,
        scale.hundred_thousand,
        scale.many_links,
        scale.million,
    )
}


def isolate() -> None:
    """The manuals embed other hosts, so start again in a network that has only loopback."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, "-m", "benchmarks"]
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.execvp("unshare", ["unshare", *as_root, "--net", *inside, *sys.argv[1:]])


parser = argparse.ArgumentParser(prog="python -m benchmarks", epilog=f"names: {', '.join(BENCHMARKS)}")
parser.add_argument("names", nargs="*", metavar="NAME", help="default: all but million")
parser.add_argument("--rounds", type=int, default=3, help="of each race; the median counts")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(BENCHMARKS):
    parser.error(f"no such benchmark: {', '.join(unknown)}")
isolate()
for name in arguments.names or [name for name in BENCHMARKS if name != "million"]:
    BENCHMARKS[name](arguments.rounds)
