"""python -m benchmarks.pages_share ARGS: runs `harvest ARGS`, and ends with the share of the pages in it.

Two runs, with and without the pages, differ by more than the pages cost. So this times all their ways in.
"""

import importlib
import sys
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

began, spent = time.perf_counter(), []


def timing(function: Callable[..., Any], clock: Callable[[], float]) -> Callable[..., Any]:
    @wraps(function)
    def timed(*arguments: Any) -> Any:
        before = clock()
        try:
            return function(*arguments)
        finally:
            spent.append(clock() - before)

    return timed


if __name__ == "__main__":
    # A run needs these in any case.
    for name in ("run.invocation", "search.indexing", "history.prune"):
        importlib.import_module(f"harvest.{name}")
    pages = timing(importlib.import_module, time.perf_counter)("harvest.views.pages")
    # The run waits for the first two. The others share the interpreter with its threads.
    for owner, name, clock in (
        (pages.Views, "__enter__", time.perf_counter),
        (pages.Views, "conclude", time.perf_counter),
        (pages.gallery.Feed, "add", time.thread_time),
        (pages.State, "tell", time.thread_time),
    ):
        setattr(owner, name, timing(getattr(owner, name), clock))
    status = importlib.import_module("harvest.cli").main(sys.argv[1:])
    print(sum(spent), time.perf_counter() - began)
    sys.exit(status)
