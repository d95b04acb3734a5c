"""Which project a start URL belongs to."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from harvest import urls
from harvest.config import archives, secrets
from harvest.config.forms import MAX_NAME, read_name


def default_name(url: str) -> str:
    """`example.org-docs` for `https://www.example.org/docs/index.html`."""
    home = archives.stem(url) if archives.is_archive_file(url) else unquote(_home(url))
    name = re.sub(r"[^\w.]+", "-", home).strip("-.")
    name = name[-MAX_NAME:] if url.startswith("file:") else name[:MAX_NAME]
    name = name.strip("-.")
    try:
        return read_name(name)
    except ValueError:  # such as con.example.org, a device on Windows
        return f"site-{name}"[:MAX_NAME].strip("-.")


def related(some: Iterable[str], others: Iterable[str]) -> bool:
    """Whether a URL of one list lies in the folder of a URL of the other."""
    homes = [_home(url) for url in others]
    return any(one.startswith(other) or other.startswith(one) for one in map(_home, some) for other in homes)


def same_site(some: Iterable[str], others: Iterable[str]) -> bool:
    """Whether two lists have a host in common, or on disk a folder."""
    some, others = list(some), list(others)
    hosts = [
        {_home(url).partition("/")[0] for url in group if not url.startswith("file:")}
        for group in (some, others)
    ]
    return bool(hosts[0] & hosts[1]) or related(some, others)


def _home(url: str) -> str:
    """`example.org/docs/`, with or without www, a last slash or a page's name."""
    if replay := archives.replay_of(url):  # another date is another site
        return _home(replay.url).replace("/", f"-{replay.date}/", 1)
    url = secrets.split_credentials(url)[0].partition("?")[0]
    folder = urls.folder(url) if urls.extension(url).isalpha() else url.rstrip("/") + "/"
    return folder.partition("://")[2].removeprefix("www.")
