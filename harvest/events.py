"""What a run tells its observers: the display, the logs and embedding programs."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct, field

Level = Literal["debug", "info", "warning", "error"]


class Event(Struct, tag_field="event"):
    """Listeners are called on the thread where the event happened."""


class _Internal(Event):
    """A listener for all events does not hear these."""


class FileRead(_Internal):
    """Beside `FileSaved`, for the search index. Pages are outlined only while this has a listener."""

    id: int
    outline: Any


class Working(Event, tag="working"):
    """The run began, entered another phase, or ended."""

    working: bool
    phase: str = ""


class LinkFound(Event, tag="link_found"):
    url: str
    page: str
    kind: str


class PageReceived(Event, tag="page_received"):
    url: str
    status: int
    headers: list[tuple[str, str]]
    media_type: str
    charset: str
    body: bytes


class PageDescribed(Event, tag="page_described"):
    url: str
    title: str
    meta: dict[str, str]


class TextFound(Event, tag="text_found"):
    """A page that arrived holds the words of `--find`."""

    url: str
    matches: int
    snippet: str


class FileSaved(Event, tag="file_saved"):
    """A new or changed body is in the store."""

    url: str
    media_type: str
    size: int


class FetchFailed(Event, tag="error"):
    url: str
    reason: str
    page: str  # where the link was found


class CredentialsNeeded(Event, tag="credentials_needed", dict=True):
    """A site or a proxy wants a password. A listener that has one calls `answer` before it returns."""

    origin: str
    user: str = ""  # if the config names one
    realm: str = ""
    proxy: bool = False

    def answer(self, user: str, password: str) -> None:
        vars(self)["given"] = user, password  # not a field, so it is never printed or logged with the event

    def answered(self) -> tuple[str, str] | None:
        return vars(self).get("given")


class LogLine(Event, tag="log"):
    level: Level
    text: str


class Tally(Struct):
    found: int = 0  # accepted by the rules
    queued: int = 0
    in_flight: int = 0
    saved: int = 0  # new or changed
    unchanged: int = 0
    redirected: int = 0
    retried: int = 0
    failed: int = 0


class Statistics(Event, tag="statistics"):
    """Where this invocation stands. Sent a few times a second."""

    pages: Tally = field(default_factory=Tally)
    images: Tally = field(default_factory=Tally)
    others: Tally = field(default_factory=Tally)
    requests: int = 0
    bytes: int = 0
    elapsed: float = 0
    bytes_per_second: float = 0
    seconds_left: float | None = None


class Events:
    """Hands each event to its listeners. They only observe: one that raises is logged."""

    def __init__(self) -> None:
        self._listeners: dict[type[Event], tuple[Callable[[Any], object], ...]] = {}

    def listen[Heard: Event](self, kind: type[Heard], listener: Callable[[Heard], object]) -> None:
        self._listeners[kind] = (*self._listeners.get(kind, ()), listener)

    def forget[Heard: Event](self, kind: type[Heard], listener: Callable[[Heard], object]) -> None:
        self._listeners[kind] = tuple(other for other in self._listeners.get(kind, ()) if other != listener)

    def wanted(self, kind: type[Event]) -> bool:
        """Lets a hot path leave out events that nobody hears."""
        return bool(self._listeners.get(kind))

    def emit(self, event: Event) -> None:
        for listener in self._listeners.get(type(event), ()):
            try:
                listener(event)
            except Exception as error:
                if not isinstance(event, LogLine):
                    self.log("warning", f"a listener for {type(event).__name__} raised {error!r}")

    def log(self, level: Level, text: str) -> None:
        self.emit(LogLine(level, text))
