"""The links for which `limits.queue` left no room. They wait for a resume."""

from harvest import registry
from harvest.config.schema import Config
from harvest.crawl.frontier.queues import Frontier
from harvest.crawl.frontier.walk import QUEUE_FULL, Walk
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.errors import StoppedError
from harvest.parse.model import Kind
from harvest.run.phase import Phase


class Backlog(Phase):
    """It must be the last phase, since it ends the run."""

    def __init__(self) -> None:
        self._cap = registry.get(Config).limits.queue or 0
        self._data = registry.get(DataManager)
        self._frontier = registry.get(Frontier)
        self._walk = registry.get(Walk)
        self._from_before = self._left()[::-1]

    def advance(self) -> bool:
        with self._data.lock:
            offered = False
            while self._from_before and self._frontier.unfinished < self._cap:
                entry = self._from_before.pop()
                if entry.rule == QUEUE_FULL.rule and entry.walk == self._walk.number:
                    self._walk.offer(entry, Kind.LINK, self._data.catalog[entry.parent])
                    offered = True
            if offered or self._from_before:
                return True
            if left := sum(entry.walk == self._walk.number for entry in self._left()):
                raise StoppedError(f"`limits.queue` left no room for {left:,} links. Resume to take them.")
        return False

    def _left(self) -> list[Entry]:
        return [entry for entry in self._data.catalog if entry.rule == QUEUE_FULL.rule] if self._cap else []
