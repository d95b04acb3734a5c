"""The steps that take their turn when the queue is empty."""

from collections.abc import Iterable


class Phase:
    """Work that waits until the queue is empty, and may fill it again."""

    def begin(self) -> None:
        """A new walk has its scope, and is about to follow the links of the start pages."""

    def advance(self) -> bool:
        """Return whether there is, or may be, more to do."""
        return False

    def review(self) -> bool:
        """Look at site/ once it is written. Return whether to crawl and write again."""
        return False

    def remarks(self) -> Iterable[str]:
        """Lines for the run's summary."""
        return ()

    def gaps(self) -> Iterable[str]:
        """Lines for the summary that make the run incomplete."""
        return ()
