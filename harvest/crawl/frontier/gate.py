"""What may keep a queued URL out of the frontier until other URLs have been answered."""

from collections.abc import Iterable

from harvest.data.records import Entry


class Gate:
    """The walk calls it under the data manager's lock."""

    def holds(self, entry: Entry) -> bool:
        """True keeps `entry` out: parked and still marked as queued, or skipped for good."""
        raise NotImplementedError

    def answered(self, entry: Entry) -> Iterable[Entry]:
        """Those that are parked no longer. Each comes before the gates again."""
        return ()
