"""Tells from the start URLs whether a run reads an archive, and opens it."""

import threading
from pathlib import Path

from harvest.archive.source import Archive
from harvest.config import archives
from harvest.config.schema import Config
from harvest.errors import UsageError


def open_archive(config: Config, scratch: Path, stop: threading.Event) -> Archive | None:
    files = list(filter(archives.is_archive_file, config.url))
    if not files:
        return None
    if len(files) < len(config.url):
        raise UsageError("`url` lists both archive files and sites; give each kind a project of its own")
    from harvest.archive.files import ArchiveFiles

    return ArchiveFiles(config, scratch, stop)
