"""The transport for a `file:` start URL, confined to its folder."""

import os
import re
import stat
from pathlib import Path
from urllib.request import url2pathname

from harvest import urls
from harvest.config.schema import Config
from harvest.errors import FetchError, RefusedError
from harvest.net import static
from harvest.net.decoding import PIECE
from harvest.net.messages import Reply, Request
from harvest.net.pace import Deadline

_INDEXES = ("index.html", "index.htm")
_TOP = re.compile(r"file:///(?:[A-Za-z]:/)?")


class _File(Reply):
    def __init__(self, path: Path, offset: int, deadline: Deadline) -> None:
        self._deadline = deadline
        self._file = path.open("rb")
        self._file.seek(offset)

    def read(self) -> bytes:
        self._deadline.patience()
        try:
            return self._file.read(PIECE)
        except OSError as error:
            raise FetchError(f"cannot be read: {error.strerror}") from error

    def close(self) -> None:
        self._file.close()


def start_folders(config: Config) -> list[str]:
    starts = [url.partition("?")[0] for url in config.url if url.startswith("file:///")]
    return [url.rstrip("/") + "/" if os.path.isdir(_path(url)) else urls.folder(url) for url in starts]


def rooted(url: str, folders: list[str]) -> str:
    """A site built for a server writes /style.css, and means the one in its own top folder."""
    top = _TOP.match(url)
    if not top or url.startswith(tuple(folders)):
        return url
    guesses = (folder + url[top.end() :] for folder in folders)
    return next((guess for guess in guesses if os.path.exists(_path(guess))), url)


class Local:
    def __init__(self, config: Config) -> None:
        self._roots = [Path(os.path.realpath(_path(folder))) for folder in start_folders(config)]
        projects = Path(os.path.realpath(config.projects or "projects"))
        is_source = any(root.is_relative_to(projects) for root in self._roots)
        self._output = projects / (config.name or "") if is_source else projects

    def send(self, request: Request, deadline: Deadline) -> Reply:
        if not request.url.startswith("file:///"):
            raise RefusedError("scheme", "a file on another machine")
        try:
            # Links are resolved first, so that one inside the folder cannot lead out of it.
            path = Path(os.path.realpath(_path(request.url)))
            if not any(map(path.is_relative_to, self._roots)):
                raise RefusedError("scheme", "a local file outside the start folder")
            if path.is_relative_to(self._output):
                raise RefusedError("scheme", "harvest's own output")
            return _answer(request, path, deadline)
        except PermissionError:
            return Reply(403, [])
        except OSError, ValueError:
            return Reply(404, [])

    def close(self) -> None:
        pass


def _answer(request: Request, path: Path, deadline: Deadline) -> Reply:
    facts, address = path.stat(), request.url.partition("?")[0]
    if stat.S_ISREG(facts.st_mode):
        return static.file(request, facts.st_size, facts.st_mtime, lambda at: _File(path, at, deadline))
    if not stat.S_ISDIR(facts.st_mode):
        raise RefusedError("scheme", "neither a file nor a folder")
    if not address.endswith("/"):
        return static.moved(address + "/")
    for up, above in enumerate(_path(address).parents, 1):
        if above.samefile(path):  # a symbolic link to a folder above it, which would never end
            return static.moved(address.rsplit("/", up + 1)[0] + "/")
    if index := next((name for name in _INDEXES if (path / name).is_file()), None):
        return static.moved(address + index)
    return static.folder(address, (os.fsencode(one.name) + b"/" * one.is_dir() for one in path.iterdir()))


def _path(url: str) -> Path:
    return Path(url2pathname(urls.path(url)))
