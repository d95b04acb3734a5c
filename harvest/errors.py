"""Every error that harvest raises on purpose, and the exit status that goes with it."""

from enum import IntEnum


class ExitStatus(IntEnum):
    COMPLETE = 0
    FAILED = 1
    USAGE = 2
    INCOMPLETE = 3
    INTERRUPTED = 130


class HarvestError(Exception):
    """Its message is written for the user: it names the cause and, where there is one, the cure."""

    status = ExitStatus.FAILED


class UsageError(HarvestError):
    """The command or its config is wrong."""

    status = ExitStatus.USAGE


class PluginError(HarvestError):
    """An installed plugin raised."""


class ProjectError(HarvestError):
    """A project's folder is missing, damaged or of an unknown format."""


class BusyError(ProjectError):
    """Another process is writing to the project."""


class DamagedBodyError(ProjectError):
    """A stored body is missing, or is not what was downloaded."""


class DamagedRecordsError(ProjectError):
    """The database of a project's records is damaged, or has been emptied."""


class LoginError(HarvestError):
    """A site did not let the user in."""


class BrowserError(HarvestError):
    """There is no browser to drive, or it does not start."""


class FetchError(HarvestError):
    """One URL could not be had."""


class PassingError(FetchError):
    """A fault that a later attempt may not meet: a dropped connection, a cut body."""


class OverloadError(PassingError):
    """The server is short of capacity: a time-out, a 429 or a 503."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UnreachableError(PassingError):
    """No connection could be made: no such name, no route, or nothing listening."""


class BannedError(FetchError):
    """The server refuses even what it gave a moment ago."""


class RefusedError(FetchError):
    """harvest itself declines this URL, for a guard or a ceiling."""

    def __init__(self, rule: str, message: str, remedy: str = "") -> None:
        super().__init__(message)
        self.rule = rule
        self.remedy = remedy  # the config line that lifts the refusal, if any does


class StoppedError(HarvestError):
    """The run cannot go on now, but can be resumed."""

    status = ExitStatus.INCOMPLETE
