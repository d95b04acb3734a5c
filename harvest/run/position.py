"""Where the last invocation left off, which decides what this one is: a resume, or a new run."""

import time
import zlib

import msgspec

from harvest.config.access import Auth
from harvest.config.schema import Config
from harvest.data.records import Run
from harvest.options import RunOptions

# Editing these keys cannot change which URLs belong in the mirror.
_PACE_KEYS = {
    *("name", "projects", "threads", "connections", "timeout", "retries", "delay", "order", "priorities"),
    *("localize", "history", "search_index", "proxy", "tls"),
}


class Position(msgspec.Struct):
    walk: int = 0
    run: int = 0
    settings: int = 0
    resumable: bool = False


def next_run(last: Run | None, options: RunOptions, settings_changed: bool) -> Run:
    if last is None:
        return Run(1, time.time())
    if last.state != "finished" and not options.refresh:
        return Run(last.number, last.started, start_page=last.start_page, continues=last.continues)
    if options.refresh or not options.resume_only:
        return Run(last.number + 1, time.time(), start_page=last.start_page)
    if not settings_changed:  # it only tries again what failed
        return Run(last.number, last.started, start_page=last.start_page, continues=last.continues)
    # What other settings make of the same answers is a run of its own, so the finished one stays as it was.
    continues = last.continues or last.number
    return Run(last.number + 1, time.time(), start_page=last.start_page, continues=continues)


def signature(config: Config, reading: int) -> int:
    """Of all that decides which URLs are fetched, and what is read from them."""
    settings = {key: value for key, value in msgspec.structs.asdict(config).items() if key not in _PACE_KEYS}
    settings["limits"] = config.limits.file_size, config.limits.links_per_page, config.limits.queue
    # Even a checksum of a password would let it be guessed from the records.
    settings["auth"] = config.auth != Auth(), config.auth.follow
    return zlib.crc32(msgspec.json.encode([settings, reading, config.localize.scripts == "frozen"]))
