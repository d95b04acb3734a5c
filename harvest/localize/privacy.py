"""What keeps a copy to its owner: whether a project is private, its key, and blanking its tokens."""

import os
import re
import secrets
from contextlib import suppress
from functools import cached_property

import msgspec

from harvest.config.schema import Config
from harvest.config.secrets import WITHHELD, in_query
from harvest.data.manager import DataManager

_NOTE = "private"  # there if the config or an archive makes it so: the secrets in its start URLs
_NAME = (
    rb"(?:[\w.-]{0,40}?(?:csrf|xsrf|(?<!an)nonce|sesskey|sectok|form_?(?:key|hash|token)|(?:authenticity"
    rb"|verification|security|edit|watch|patrol|logout|request|access|refresh|auth|session)[_-]?token)"
    rb"[\w.-]{0,40}|_token)"
)
_VALUE = rb"([\w+/=.:%-]{8,})"
_QUOTE = rb"""(?:\\?["'`]|&quot;|&#0*3[49];)"""
# A name and its value in an assignment, as the first of a group, in a call, or as a header's two arguments.
_GIVES = rb"(?:%b?\s*[:=]\s*(?:\{\s*%b\w+%b\s*:\s*)?|(?<=Middleware)\(\s*)" % (_QUOTE, _QUOTE, _QUOTE)
_ASSIGNED = re.compile(
    rb"(?<![\w.-])(?:%b%b|x-[cx]srf-?token%b,\s*)%b%b" % (_NAME, _GIVES, _QUOTE, _QUOTE, _VALUE),
    re.IGNORECASE,
)
_IN_QUERY = re.compile(rb"(?:[?&]|&amp;|&#0*38;|\\u0026)%b=%b" % (_NAME, _VALUE), re.IGNORECASE)
# A file that an earlier harvest named after its query must still be found.
_NOT_IN_FILE_NAME = rb"(?![\w%=+-]*\.[a-z]\w{1,4}\b)"
_FIELD = re.compile(
    rb"""<(?:input|meta)(?=[^>]*\s(?:name|id)=["']?(?:[\w\[\]]{0,40}\[)?(?:%b|token)["'\s>/\]])"""
    rb"""[^>]*\s(?:value|content)=["']?%b""" % (_NAME, _VALUE),
    re.IGNORECASE,
)
_HINT = re.compile(rb"srf|nonce|sesskey|tok|form_?(?:key|hash)")
# Words such as `csrftoken` and `X-CSRF-Token` name a token, and are none.
_WORDS = re.compile(rb"[A-Za-z_./:-]+")
# In '&nonce='+value+'&', the quote ends a string and code follows.
_CODE = re.compile(rb"\+(?:\D*|.*\..*|.*\+)")
MARKUP = re.compile(rb"<script\b.*?(?:</script|\Z)|<[a-z][^>]*>?", re.IGNORECASE | re.DOTALL)


def close_if_privileged(data: DataManager, config: Config, is_signed_in: bool) -> None:
    """A secret in a start URL or a client certificate lets harvest in as signing in does."""
    found = {secret for url in config.url for secret in in_query(url)}
    if found or config.tls.certificate or is_signed_in:
        data.project.make_private()
        data.put_note(_NOTE, sorted(found.union(data.note(_NOTE, list[str]) or ())))


class Privacy:
    def __init__(self, data: DataManager) -> None:
        self._data = data

    @cached_property
    def is_private(self) -> bool:
        """It was fetched in the user's name."""
        return bool(
            self._data.note("signed_in", dict[str, msgspec.Raw])
            or self._data.note(_NOTE, list[str]) is not None
        )

    @cached_property
    def key(self) -> str:
        """Only this project's pages hold it, and a browser lets no local page read another's markup."""
        return self.settle_key(secrets.token_hex(16))

    def settle_key(self, fresh: str) -> str:
        """The project's key, which becomes `fresh` if it has none."""
        path = self._data.project.private / "key"
        with suppress(OSError):  # on a read-only disk, each export has a key of its own
            if not path.exists() or not path.stat().st_size:
                path.write_text(fresh)
            return bytes.fromhex(path.read_text()).hex()
        return fresh

    def shareable_key(self) -> str:
        """The key, if one was made and site/, which holds it, is fit to be published."""
        return self.key if not self.is_private and (self._data.project.private / "key").exists() else ""

    def gate(self) -> bytes:
        """A statement that ends a script in any page but this project's. Any local page can load one."""
        return b'if((self.__harvestKey||parent.__harvestKey)!=="%b")throw "not for this page";' % (
            self.key.encode()
        )

    def blanked(self, content: bytes, is_page: bool = False) -> bytes:
        """Without the session's tokens. The text that a page shows may well be about tokens, and stays."""
        if not self.is_private:
            return content
        parts = MARKUP.findall(content) if is_page else [content]
        found = {
            value
            for part in parts
            if _HINT.search(part.lower())
            for value in _ASSIGNED.findall(part) + _IN_QUERY.findall(part) + _FIELD.findall(part)
            if not _WORDS.fullmatch(value) or (len(value) >= 20 and value.isalpha())
            if not _CODE.fullmatch(value)
        }
        for value in sorted(found.union(map(str.encode, self._start_secrets)), key=len, reverse=True):
            if not value.startswith((b"/", b"http:", b"https:")):
                content = re.sub(re.escape(value) + _NOT_IN_FILE_NAME, WITHHELD.encode(), content)
        return content

    def restrict(self, path: os.PathLike[str]) -> None:
        """Make a file or folder that was derived from the project as private as the project is."""
        if self.is_private or not self._data.project.folder.stat().st_mode & 0o077:
            os.chmod(path, os.stat(path).st_mode & 0o700)

    @cached_property
    def _start_secrets(self) -> list[str]:
        return self._data.note(_NOTE, list[str]) or []
