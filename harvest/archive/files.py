"""The transport for WARC, WACZ and HAR files."""

import struct
import tempfile
import threading
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from urllib.request import url2pathname

import msgspec
from msgspec.structs import replace

from harvest import urls
from harvest.archive.capture import Capture, Contents, Replayed
from harvest.archive.har import read_har
from harvest.archive.source import Archive, Held, NotCapturedError
from harvest.archive.warc import Warcs
from harvest.config.schema import Config
from harvest.errors import FetchError, UsageError
from harvest.net.messages import Reply, Request
from harvest.net.pace import Deadline
from harvest.parse import media

_PASSING = (408, 425, 429)


class ArchiveFiles(Archive):
    def __init__(self, config: Config, scratch: Path, stop: threading.Event) -> None:
        """What cannot be read in place is unpacked into a folder in `scratch`."""
        paths = [Path(url2pathname(urls.path(url))) for url in config.url]
        with ExitStack() as closers:

            @cache
            def folder() -> str:
                return closers.enter_context(tempfile.TemporaryDirectory(prefix="unpacked-", dir=scratch))

            found = _read(paths, folder, stop)
            self.is_signed_in = found.is_signed_in
            self.key = found.key if len(paths) == 1 and not found.is_signed_in else ""
            self._best: dict[str, Capture] = {}
            for capture in found.captures:
                self._best[capture.url] = max(capture, self._best.get(capture.url, capture), key=_worth)
            self._damage = [line for url, line in found.damage if not self._has_body(url)]
            if not (start := self._start(found.starts)):
                cause = f" ({self._damage[0]})" if self._damage else ""
                raise UsageError(f"nothing to save is captured in {', '.join(map(str, paths))}{cause}")
            self._closers = closers.pop_all()
        self.config = replace(
            config, url=(start,), robots="false", delay=0, retries=0, trap_budget="unlimited"
        )

    def respell(self, canonical: Callable[[str], str]) -> None:
        for url, capture in list(self._best.items()):
            if (spelling := canonical(url)) != url and not self._has_body(spelling):
                self._best[spelling] = max(self._best.get(spelling, capture), capture, key=_worth)

    def send(self, request: Request, deadline: Deadline) -> Reply:
        deadline.patience()
        capture = self._best.get(request.url) if request.method == "GET" else None
        if capture is None:
            raise NotCapturedError()
        if capture.status >= 500 or capture.status in _PASSING:
            raise NotCapturedError(f"it was captured only as HTTP {capture.status}")
        try:
            return Replayed(capture.status, *capture.open(), capture.time)
        except (OSError, ValueError) as error:
            raise FetchError(f"its record cannot be read: {error}") from error

    def close(self) -> None:
        self._closers.close()

    def contents(self) -> Iterable[Held]:
        return (Held(url, capture.media_type) for url, capture in self._best.items() if capture.status < 400)

    def may_hold(self, url: str) -> bool:
        return url in self._best

    def widens_scope_to(self, url: str) -> bool:
        return self.may_hold(url)

    def gaps(self) -> list[str]:
        return self._damage

    def _has_body(self, url: str) -> bool:
        return url in self._best and self._best[url].status < 300

    def _start(self, named: list[str]) -> str:
        """The one that the files name, or else the topmost page of the host with the most pages."""
        if start := next(filter(self._has_body, named), ""):
            return start
        files = list(filter(self._has_body, self._best))
        pages = [url for url in files if media.is_page(self._best[url].media_type)] or files
        sizes = Counter(map(urls.origin, pages))

        def rank(url: str) -> tuple[int, int, bool, bool]:
            folder, _, name = urls.path(url).rpartition("/")
            return (
                -sizes[urls.origin(url)],
                folder.count("/"),
                "?" in url,
                name.partition(".")[0] not in ("", "index"),
            )

        return min(pages, key=rank, default="")


def _worth(capture: Capture) -> tuple[bool, bool, float]:
    """A body is better than a redirect, and that than an error. Among equals, the latest wins."""
    return capture.status < 300 and capture.status != 204, capture.status < 400, capture.time


def _read(paths: list[Path], scratch: Callable[[], str], stop: threading.Event) -> Contents:
    def check_stop() -> None:
        if stop.is_set():
            raise KeyboardInterrupt

    contents = Contents()
    warcs = Warcs(contents, scratch, check_stop)
    for path in paths:
        ending = path.suffix.lower()
        if not path.is_file():
            raise UsageError(f"there is no file {path}")
        try:
            if ending == ".har":
                read_har(path, contents)
            else:
                (warcs.read_wacz if ending == ".wacz" else warcs.read_warc)(path)
        except PermissionError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from error
        except (msgspec.DecodeError, ValueError, zipfile.BadZipFile, struct.error, RuntimeError) as error:
            raise UsageError(f"{path} is not a whole {ending[1:].upper()} file: {error}") from error
    warcs.conclude()
    return contents
