"""Start URLs that name a web archive, and not a site."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

_ENDING = re.compile(r"\.(?:warc(?:\.gz)?|wacz|har)$", re.IGNORECASE)
_HOST_AND_PATH = re.compile(r"[\w-]+(?:[.:][\w-]+)+/")


def is_archive_file(url: str) -> bool:
    return url.startswith("file:///") and bool(_ENDING.search(url))


def archive_url(text: str, folder: Path = Path()) -> str | None:
    """The `file:` URL, if `text` is the path of an archive."""
    if "://" in text or text.startswith("file:") or not _ENDING.search(text):
        return None
    path = Path(os.path.abspath(folder / os.path.expanduser(text)))
    return None if _HOST_AND_PATH.match(text) and not os.path.exists(path) else path.as_uri()


def stem(url: str) -> str:
    """`spring` for `file:///crawls/spring.warc.gz`."""
    return _ENDING.sub("", unquote(url.rpartition("/")[2]))
