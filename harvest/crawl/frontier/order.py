"""Which of a host's queued URLs goes first."""

from harvest import registry
from harvest.config.schema import Config
from harvest.data.records import Entry, Outcome
from harvest.parse import media
from harvest.rules.types import TypeList

_DEEPEST = (1 << 20) - 1


class Order:
    def __init__(self) -> None:
        config = registry.get(Config)
        self._leaves_first = config.order == "leaves_first"
        self._types = TypeList(config.priorities.types)
        self._after_all_else = (len(self._types) + 1) * (_DEEPEST + 1)

    def priority(self, entry: Entry) -> int:
        """Lower goes first, and equal ones in the order of discovery, which is breadth first."""
        if entry.outcome == Outcome.FAILED:
            return self._after_all_else  # what hangs must not stand in front of what would answer
        priority = self._types.position(entry.url, _likely_type(entry)) * (_DEEPEST + 1) if self._types else 0
        if self._leaves_first and media.is_page(_likely_type(entry)):
            priority += max(1, _DEEPEST - entry.depth)
        return priority


def _likely_type(entry: Entry) -> str:
    return entry.media_type or media.likely_type(entry.url, entry.accepted)
