"""What a Dask worker does with one project. All that it takes or gives passes through the scheduler."""

import signal
from pathlib import Path
from typing import get_args

import msgspec
from distributed import get_worker

from harvest import engine
from harvest.batch.jobs import Result, attempt, result_of
from harvest.batch.lease import watching
from harvest.data.plan import plan_for
from harvest.errors import ProjectError
from harvest.events import Event, Events, FetchFailed, FileSaved, LogLine, Statistics, Working
from harvest.options import RunOptions

Relayed = Working | Statistics | FetchFailed | FileSaved | LogLine

# A worker that was given up for dead may take a while to let go of its project.
_OPTIONS = RunOptions(journal="delete", lock_wait=120)


class Order(msgspec.Struct):
    """It names a config and does not hold it, so that the worker reads any secret for itself."""

    target: str
    folder: str
    settings: tuple[str, ...]
    lease: str
    topic: str  # under which the worker sends events
    each_file: bool  # whether FileSaved is among them


def carry_out(packed: bytes) -> bytes:
    order = msgspec.msgpack.decode(packed, type=Order)
    return msgspec.msgpack.encode(attempt(Path(order.folder), lambda: _run(order)))


def dask_setup(worker: object) -> None:
    """Dask calls this in each worker of a local cluster. They share the terminal, and so its Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run(order: Order) -> Result:
    folder = Path(order.folder)
    with watching(Path(order.lease)) as stop:
        plan = plan_for(order.target, folder.parent, folder.name, order.settings)
        if plan.folder != folder:
            raise ProjectError(f"on the worker, {order.target} stands for {plan.folder}")
        return result_of(folder, engine.run(plan, _OPTIONS, _relaying(order), stop))


def _relaying(order: Order) -> Events:
    worker, events = get_worker(), Events()

    def relay(event: Event) -> None:
        worker.log_event(order.topic, [order.folder, msgspec.json.encode(event).decode()])

    for kind in get_args(Relayed):
        if order.each_file or kind is not FileSaved:
            events.listen(kind, relay)
    return events
