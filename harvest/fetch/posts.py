"""POST requests that the config allows scripts to make. Each is crawled under a URL of its own."""

import zlib

from msgspec import Struct

from harvest import registry
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.errors import RefusedError
from harvest.net.messages import Request
from harvest.rules.filters import compile_pattern

_MARK = "harvest-post="  # the runtime makes the same URLs, in network.js


class _Post(Struct):
    url: str
    content_type: str
    body: bytes


class Posts:
    def __init__(self) -> None:
        self._allowed = list(map(compile_pattern, registry.get(Config).allow_post))
        self._data = registry.get(DataManager)

    def url_for(self, url: str, content_type: str, body: bytes) -> str | None:
        """None unless the config allows the request."""
        if not self._allows(url):
            return None
        key = f"{zlib.crc32(f'{url} '.encode() + body)}-{len(body)}"
        self._data.put_note(f"post/{key}", _Post(url, content_type, body))
        return f"{url}{'&' if '?' in url else '?'}{_MARK}{key}"

    def as_sent(self, request: Request) -> Request:
        """The POST that `request` stands for; for any other URL, `request` itself."""
        if _MARK not in request.url:
            return request
        post = self._data.note(f"post/{request.url.rpartition(_MARK)[2]}", _Post)
        # A link with a known key must not bring that answer in under another site's name.
        if post is None or post.url.partition("?")[0] != request.url.partition("?")[0]:
            return request
        if not self._allows(post.url):
            raise RefusedError("allow_post", "it needs a POST request", f"allow_post: [{post.url!r}]")
        headers = {"Content-Type": post.content_type} if post.content_type else {}
        return Request(post.url, request.referer, headers, "POST", post.body, request.accept)

    def _allows(self, url: str) -> bool:
        return any(pattern.search(url) for pattern in self._allowed)
