"""What one invocation is asked to do, beyond its config."""

from msgspec import Struct

from harvest.data.store import Journal


class RunOptions(Struct, frozen=True):
    force: bool = False  # ignore validators
    accept: bool = False  # take replies that look like stand-ins, and a start page that has moved away
    quick: bool = False  # trust the dates in sitemaps and feeds
    dry_run: bool = False
    refresh: bool = False  # begin a new run even if the last was cut short
    resume_only: bool = False  # after a finished run, fetch only what failed or is newly allowed
    record: bool = False  # open a window, and save what a person visits there
    journal: Journal | None = None  # by default the records keep the one that they have
    lock_wait: float = 0  # seconds to wait for another process to leave the project
