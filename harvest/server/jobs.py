"""The runs that were started from the browser."""

import threading
from contextlib import suppress

from harvest.api import HarvestError, Mirror, RunOptions, Statistics, Working
from harvest.errors import BusyError


class Job:
    def __init__(self, mirror: Mirror, options: RunOptions) -> None:
        self.phase = "starting"
        self.statistics = Statistics()
        self.stopping = False
        self._mirror = mirror.on(Working, self._note_phase).on(Statistics, self._note_statistics)
        mirror.start(options)

    @property
    def working(self) -> bool:
        return self._mirror.working

    @property
    def fault(self) -> str:
        """What kept the run from beginning, or from closing. The project's records do not tell that."""
        try:
            if not self.working:
                self._mirror.wait()
        except Exception as error:
            return str(error) if isinstance(error, HarvestError) else f"The run broke off: {error!r}"
        return ""

    def stop(self) -> None:
        self.stopping = True
        self._mirror.stop()

    def wait(self) -> None:
        with suppress(Exception):  # see `fault`
            self._mirror.wait()

    def _note_phase(self, event: Working) -> None:
        self.phase = event.phase or self.phase

    def _note_statistics(self, event: Statistics) -> None:
        self.statistics = event


class Jobs:
    """The latest of each project."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._closed = False
        self.by_name: dict[str, Job] = {}  # replaced and never changed, so any thread may read it

    def start(self, mirror: Mirror, options: RunOptions) -> None:
        name = mirror.folder.name
        with self._starting:
            if self._closed:
                raise BusyError("harvest serve is ending")
            if name in self.working():
                raise BusyError(f"{name} is running already")
            self.by_name = self.by_name | {name: Job(mirror, options)}

    def working(self) -> dict[str, Job]:
        return {name: job for name, job in self.by_name.items() if job.working}

    def close(self) -> None:
        """Stops each run, in a state that can be resumed."""
        with self._starting:
            self._closed = True
        for job in self.by_name.values():
            job.stop()
        for job in self.by_name.values():
            job.wait()
