"""Lets files and folders answer as a web server would, so that resume and refresh need no second form."""

import re
from collections.abc import Callable, Iterable
from email.utils import formatdate
from html import escape
from urllib.parse import quote, unquote

from harvest import urls
from harvest.net.messages import Reply, Request

_RANGE = re.compile(r"bytes=(\d+)-")


class _Page(Reply):
    def __init__(self, content: bytes) -> None:
        super().__init__(200, [("Content-Type", "text/html; charset=utf-8")])
        self._content = content

    def read(self) -> bytes:
        content, self._content = self._content, b""
        return content


def moved(location: str) -> Reply:
    return Reply(302, [("Location", location)])


def folder(url: str, names: Iterable[bytes]) -> Reply:
    """A listing. The names of subfolders end in a slash."""
    title = escape(f"Index of {unquote(urls.path(url))}")
    items = "".join(
        f'<li><a href="./{quote(name, safe="/!$()*+,:=@")}">{escape(name.decode(errors="replace"))}</a>\n'
        for name in sorted(names)
    )
    page = f'<!doctype html>\n<meta charset="utf-8">\n<title>{title}</title>\n<h1>{title}</h1>\n'
    return _Page(f"{page}<ul>\n{items}</ul>\n".encode())


def file(
    request: Request, size: int | None, modified: float | None, open_at: Callable[[int], Reply]
) -> Reply:
    """`open_at` gives the body from an offset on. The type is left for the crawl to tell."""
    headers, offset = [], 0
    if size is not None and modified is not None:
        etag = f'"{modified}-{size}"'
        headers = [("ETag", etag), ("Last-Modified", formatdate(modified, usegmt=True))]
        if request.headers.get("If-None-Match") == etag:
            return Reply(304, headers)
        wanted = _RANGE.fullmatch(request.headers.get("Range", ""))
        if wanted and request.headers.get("If-Range") == etag and int(wanted[1]) < size:
            offset = int(wanted[1])
            headers.append(("Content-Range", f"bytes {offset}-{size - 1}/{size}"))
    if size is not None:
        headers.append(("Content-Length", str(size - offset)))
    reply = open_at(offset)
    reply.status, reply.headers = 206 if offset else 200, headers
    return reply
