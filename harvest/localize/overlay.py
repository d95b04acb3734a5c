"""What the config adds at the end of each page: elements to remove, and a style sheet."""

import json
import re
import zlib
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from harvest.config.schema import Localize
from harvest.errors import UsageError

BANNERS = re.findall(r"(?m)^[#.]\S+", files(__package__).joinpath("consent_banners.txt").read_text("utf-8"))

_SIGNS_OF_A_BANNER = (b"ookie", b"onsent")
_NEAR = 2000  # bytes
_NOT_IN_STYLE = re.compile(r"[^\0-~]|<(?=/)")
# The style hides an element at once, and this takes it out of the page, also if a script adds it later.
_REMOVE = (
    "<script>(remove=>{remove();new MutationObserver(remove).observe(document,{childList:true,"
    "subtree:true})})(()=>{for(const selector of %s)"
    "try{document.querySelectorAll(selector).forEach(one=>one.remove())}catch{}})</script>"
)


def hiding_rules(selectors: Iterable[str]) -> str:
    """One rule each, since a browser drops a whole list for one selector that it does not know."""
    return "".join(f"{selector}{{display:none!important}}" for selector in selectors)


class Overlay:
    def __init__(self, options: Localize) -> None:
        css = hiding_rules(options.remove) + (_read(options.style_sheet) if options.style_sheet else "")
        self._markup = _style(css) if css else b""
        if options.remove and options.scripts == "runtime":
            self._markup += (_REMOVE % json.dumps(options.remove).replace("<", "\\u003c")).encode()
        self._hides_banners = not options.consent_banners and options.scripts != "untouched"
        self.signature = zlib.crc32(self._markup), self._hides_banners

    def markup_for(self, page: bytes) -> bytes:
        """To append to it. It is ASCII, and so suits any encoding but UTF-16."""
        if page.startswith((b"\xff\xfe", b"\xfe\xff")):
            return self._markup.decode().encode("utf-16-le" if page[0] == 0xFF else "utf-16-be")
        near = _near_signs(page) if self._hides_banners else b""
        present = [name for name in BANNERS if name[1:].encode() in near] if near else []
        return (_style(hiding_rules(present)) if present else b"") + self._markup


def _near_signs(page: bytes) -> bytes:
    """The parts of a page that may hold a banner. Looking for each name in all of it would be slow."""
    parts = []
    for sign in _SIGNS_OF_A_BANNER:
        end = 0
        while (at := page.find(sign, end)) >= 0:
            end = at + _NEAR
            parts.append(page[max(0, at - _NEAR) : end + _NEAR])
    return b" ".join(parts)


def _style(css: str) -> bytes:
    return b"<style>%b</style>" % _NOT_IN_STYLE.sub(lambda found: f"\\{ord(found[0]):06x}", css).encode()


def _read(path: str) -> str:
    try:
        return Path(path).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"localize.style_sheet: cannot read {path}: {error}") from None
