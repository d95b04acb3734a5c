"""Tells from the start URLs whether a run reads an archive, and opens it."""

import threading
from pathlib import Path

from harvest.archive.source import Archive
from harvest.config import archives
from harvest.config.schema import Config
from harvest.errors import UsageError
from harvest.events import Events


def open_archive(config: Config, scratch: Path, events: Events, stop: threading.Event) -> Archive | None:
    if replays := list(filter(None, map(archives.replay_of, config.url))):
        if len(replays) < len(config.url) or len({(one.prefix, one.date) for one in replays}) > 1:
            raise UsageError(
                "all of `url` must name the same archive and date; give each a project of its own"
            )
        from harvest.archive.wayback import Wayback

        return Wayback(config, replays, events, stop)
    files = list(filter(archives.is_archive_file, config.url))
    if not files:
        return None
    if len(files) < len(config.url):
        raise UsageError("`url` lists both archive files and sites; give each kind a project of its own")
    from harvest.archive.files import ArchiveFiles

    return ArchiveFiles(config, scratch, stop)
