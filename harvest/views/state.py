"""The script from which a page on disk learns whether a run is at work, and how far it has come."""

import threading
import time
from contextlib import suppress

from harvest.data import files
from harvest.data.manager import DataManager
from harvest.events import Statistics
from harvest.localize.privacy import Privacy
from harvest.views.layout import STATE
from harvest.views.templating import as_script

_SECONDS_BETWEEN_SIGNS = 1  # page.js takes a long silence for a crash


class State:
    def __init__(self, data: DataManager) -> None:
        self._path, self._privacy = data.project.folder / STATE, Privacy(data)
        self._lock = threading.Lock()
        self._next = 0.0
        self._has_ended = False

    def tell(self, statistics: Statistics) -> None:
        with self._lock, suppress(OSError):
            if statistics.elapsed >= self._next and not self._has_ended:
                self._next = statistics.elapsed + _SECONDS_BETWEEN_SIGNS
                kinds = statistics.pages, statistics.images, statistics.others
                pages, *others = (kind.saved + kind.unchanged for kind in kinds)
                waiting = sum(kind.queued + kind.in_flight for kind in kinds)
                self._write(time.time(), {"pages": pages, "others": sum(others), "waiting": waiting})

    def end(self) -> None:
        with self._lock:
            self._has_ended = True
            self._write(None, None)

    def _write(self, sign: float | None, progress: dict[str, int] | None) -> None:
        """Any local page can load it, so the figures go only to one that has the project's key."""
        figures = f'self.__harvestKey === "{self._privacy.key}" ? {as_script(progress)} : null'
        files.write(self._path, f"document.currentScript.state = [{as_script(sign)}, {figures}];\n".encode())
