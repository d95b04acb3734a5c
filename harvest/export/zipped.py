"""The browsable folder, zipped."""

import shutil
import stat
import zipfile
from pathlib import Path

from harvest.export.source import Source, names_in
from harvest.parse import media

_COMPRESSED = ("image/", "audio/", "video/", "font/woff", "application/zip", "application/gzip")


def write(source: Source, path: Path) -> None:
    root = source.browsable(searchable=True).root
    with zipfile.ZipFile(path, "w") as archive:
        for name in source.each("zipping", names_in(root)):
            add_file(archive, root / name, f"{source.name}/{name}")


def add_file(archive: zipfile.ZipFile, path: Path, name: str) -> None:
    """What is compressed already is stored as it is."""
    media_type = media.BY_EXTENSION.get(path.suffix[1:].lower(), "")
    member = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
    member.external_attr = (stat.S_IFREG | 0o644) << 16  # a file shared with the store is read-only
    if media.is_text(media_type) or not media_type.startswith(_COMPRESSED):
        member.compress_type = zipfile.ZIP_DEFLATED
    with open(path, "rb") as original, archive.open(member, "w") as copy:
        shutil.copyfileobj(original, copy)
