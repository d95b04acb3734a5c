"""harvest.log, errors.log and stats.json."""

import re
import threading
import time
from contextlib import suppress
from typing import Self

import msgspec

from harvest import registry
from harvest.data import files
from harvest.data.project import Project
from harvest.data.records import Run
from harvest.events import Events, FetchFailed, FileSaved, LogLine

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class Logs:
    """Both logs grow from run to run. A log that cannot be written does not stop the crawl."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._events = registry.get(Events)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._everything = files.create(self._project.folder / "harvest.log", append=True)
        self._errors = files.create(self._project.folder / "errors.log", append=True)
        self._events.listen(LogLine, self._line)
        self._events.listen(FileSaved, self._saved)
        self._events.listen(FetchFailed, self._failed)
        return self

    def __exit__(self, *error: object) -> None:
        self._events.forget(LogLine, self._line)
        self._events.forget(FileSaved, self._saved)
        self._events.forget(FetchFailed, self._failed)
        for log in (self._everything, self._errors):
            with self._lock, suppress(OSError):
                log.close()

    def conclude(self, run: Run) -> None:
        self._write(" ".join([f"run {run.number} {run.state} with status {run.status}.", *run.messages]))
        stats = msgspec.json.format(msgspec.json.encode(run)) + b"\n"
        files.write(self._project.folder / "stats.json", stats)

    def _line(self, event: LogLine) -> None:
        self._write(f"{event.level}: {event.text}", is_error=event.level == "error")

    def _saved(self, event: FileSaved) -> None:
        self._write(f"saved {event.url} ({event.media_type}, {event.size} bytes)")

    def _failed(self, event: FetchFailed) -> None:
        source = f", linked from {event.page}" if event.page else ""
        self._write(f"failed {event.url}: {event.reason}{source}", is_error=True)

    def _write(self, text: str, is_error: bool = False) -> None:
        plain = _CONTROL.sub("\ufffd", text).replace("\n", "\n    ")
        line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {plain}\n".encode(errors="replace")
        with self._lock, suppress(OSError):
            self._everything.write(line)
            if is_error:
                self._errors.write(line)
                self._errors.flush()
