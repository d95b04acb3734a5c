"""What a run needs of an archive, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

from harvest.config.schema import Config
from harvest.errors import RefusedError
from harvest.net.messages import Reply, Request
from harvest.net.pace import Deadline

RULE = "archive"


class Held(NamedTuple):
    url: str
    media_type: str


class Archive(ABC):
    """A transport that also knows what it holds."""

    config: Config  # the user's, with the archived site's own addresses as its start URLs
    is_signed_in = False  # whether it was captured in someone's name
    key = ""  # of the project that it was exported from, if that was not private

    @abstractmethod
    def send(self, request: Request, deadline: Deadline) -> Reply: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def respell(self, canonical: Callable[[str], str]) -> None:
        """The crawl will ask for each capture under the spelling that `canonical` gives it."""

    @abstractmethod
    def contents(self) -> Iterable[Held]:
        """What to save even if nothing links to it. Raises FetchError if that cannot be told now."""

    @abstractmethod
    def may_hold(self, url: str) -> bool:
        """It asks nobody."""

    def widens_scope_to(self, url: str) -> bool:
        return False

    def gaps(self) -> list[str]:
        """What is lost to damage."""
        return []


class NotCapturedError(RefusedError):
    def __init__(self, reason: str = "") -> None:
        super().__init__(RULE, reason or "the archive has no capture of it")
        self.is_unknown = not reason
