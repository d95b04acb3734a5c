"""Hands projects to dask.distributed, which picks the worker, and another if that one dies."""

import logging
import os
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from harvest.batch.jobs import Job, Result, not_begun
from harvest.batch.lease import Lease
from harvest.config import nodes, secrets
from harvest.config.reader import Reader
from harvest.config.shapes import config_shape
from harvest.config.writer import typed
from harvest.errors import ExitStatus, HarvestError, UsageError
from harvest.events import Events, FileSaved, Working
from harvest.net.tls_errors import ForgetfulSocket

try:
    from distributed import Client, KilledWorker, LocalCluster, Security
    from distributed.client import ClosedClientError
    from distributed.comm.addressing import get_address_host_port
except ImportError as error:
    raise UsageError("--cluster needs an extra: pip install 'harvest-mirror[cluster]'") from error

from harvest.batch import worker

LOCAL = "local"

_SECONDS_TO_CONNECT = 10
_SECONDS_TO_STOP = 15


@contextmanager
def connect(address: str, workers: int) -> Iterator[Client]:
    """`workers` counts only for a local cluster."""
    # Each fault is told with the project that it struck, and Dask's own account would break the display.
    for logger in ("distributed", "distributed.client"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    with ExitStack() as closers:
        try:
            place = closers.enter_context(_local_cluster(workers)) if address == LOCAL else _valid(address)
            client = Client(place, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, RuntimeError, TypeError) as error:  # the last, for TLS without a certificate
            raise HarvestError(f"cannot use the Dask cluster {address}: {error}") from error
        yield closers.enter_context(client)


def _valid(address: str) -> str:
    try:
        get_address_host_port(address)
    except ValueError:
        raise UsageError("--cluster needs local, or an address such as tcp://10.0.0.1:8786") from None
    return address


class _Security(Security):
    """The scheduler has all its connections on one thread, so one that broke could cost it a worker."""

    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _forgetful(super().get_connection_args(role))  # type: ignore[no-untyped-call]

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _forgetful(super().get_listen_args(role))  # type: ignore[no-untyped-call]


def _forgetful(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = ForgetfulSocket
    return arguments


def _local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        # Without it, anyone on this machine could run code in the workers.
        security=_Security.temporary(),  # type: ignore[no-untyped-call]
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # where it serves its health, even so
        memory_limit=0,
        preload=[worker.__name__],
        silence_logs=logging.CRITICAL,
    )


def check_settings(settings: tuple[str, ...]) -> None:
    """They reach the workers as they were typed."""
    for setting in settings:
        key, node = setting.partition("=")[0], nodes.from_setting(setting)
        values = Reader().read(node)
        if secrets.WITHHELD in str(typed(values, config_shape())):
            raise _exposed(f"--set {key}")
        if values != Reader().read(node, Path("elsewhere")):
            raise UsageError(f"with --cluster, --set {key} needs an absolute path")


class Cluster:
    def __init__(self, client: Client, settings: tuple[str, ...], stop: threading.Event) -> None:
        self._client, self._settings, self._stop = client, settings, stop
        self._topic = f"harvest-{uuid.uuid4().hex}"
        self._listeners: dict[str, Events] = {}
        self._heard_from: set[str] = set()
        client.subscribe_topic(self._topic, self._hear)

    def run(self, job: Job, events: Events) -> Result:
        """Returns when the project is done with. Each thread may have one under way."""
        folder = job.plan.folder
        self._listeners[str(folder)] = events
        try:
            with Lease(folder) as lease:
                each_file = events.wanted(FileSaved)
                order = worker.Order(
                    _target(job), str(folder), self._settings, str(lease.path), self._topic, each_file
                )
                return self._carry_out(order, lease)
        except KilledWorker:
            raise HarvestError("one worker after another died while running it") from None
        except (CancelledError, ClosedClientError) as error:
            raise HarvestError("the scheduler is gone") from error
        finally:
            del self._listeners[str(folder)]
            events.emit(Working(False))

    def _carry_out(self, order: worker.Order, lease: Lease) -> Result:
        future = self._client.submit(worker.carry_out, msgspec.msgpack.encode(order), pure=False)
        try:
            while not self._stop.is_set():
                if result := _result(future):
                    return result
            lease.release()
            began = time.monotonic()
            while time.monotonic() < began + (_SECONDS_TO_STOP if order.folder in self._heard_from else 1):
                if result := _result(future):
                    return result if result.run else not_begun(Path(order.folder))
            return Result(Path(order.folder).name, ExitStatus.INTERRUPTED, ["Interrupted."])
        finally:
            # Dask would run it again to replace a result that was lost with its worker.
            future.release()

    def _hear(self, event: tuple[float, Any]) -> None:
        folder, packed = event[1]
        self._heard_from.add(folder)
        if events := self._listeners.get(folder):
            events.emit(msgspec.json.decode(packed, type=worker.Relayed))


def _result(future: Any) -> Result | None:
    """A time-out on `result` would also cancel a fetch that is under way, so it is asked only when done."""
    if not future.done():
        time.sleep(0.1)
        return None
    return msgspec.msgpack.decode(future.result(), type=Result)


def _target(job: Job) -> str:
    """In a form that means the same in any working folder."""
    if job.plan.source and os.path.isfile(job.target) and job.plan.source.samefile(job.target):
        return str(job.plan.source)
    if os.path.exists(job.target) or ("://" not in job.target and job.target == job.plan.folder.name):
        if not job.plan.folder.exists():
            raise UsageError(f"a worker cannot read {job.target}; put the config in a shared folder")
        return str(job.plan.folder)
    if secrets.is_withheld(secrets.withhold_in_url(job.target)):
        raise _exposed("the URL")
    return job.target


def _exposed(what: str) -> UsageError:
    return UsageError(
        f"{what} holds a secret, which would pass through the scheduler; "
        "put it in the config file, or write ${VARIABLE} and set that for the workers"
    )
