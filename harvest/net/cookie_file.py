"""Reads cookies.txt as browser extensions export it, and as it looks after a trip through an editor.

The standard library's reader insists on a title line, drops session cookies, and quotes a bad line,
secret and all, in its error.
"""

import re
from pathlib import Path

from w3lib.encoding import read_bom

from harvest.errors import UsageError
from harvest.net.cookies import Cookie

# A browser's whole store holds oddities, such as a space in a name or `undefined` for a date.
_WITH_TABS = re.compile(
    r"(?:#HttpOnly_)?(?P<domain>[^\s#]*?)(?::\d+)?\t(?P<wide>true|false)\t(?P<path>[^\t]*)\t"
    r"(?P<secure>true|false)\t(?:(?P<expires>-?\d{1,18}(?:\.\d+)?)|[^\t]*)\t"
    r"(?P<name>[^\x00-\x1f;=]*)\t(?P<value>[^\x00-\x08\x0a-\x1f]*)",
    re.IGNORECASE,
)
_WITH_SPACES = re.compile(
    r"(?:#HttpOnly_)?(?P<domain>[^\s#]+?)(?::\d+)?\s+(?P<wide>true|false)\s+(?P<path>/\S*)\s+"
    r"(?P<secure>true|false)(?:\s+(?P<expires>-?\d{1,18}(?:\.\d+)?)\s+|\t\t)"
    r"(?P<name>[^\x00-\x20;=]+)(?:\s+(?P<value>[^\x00-\x1f]*))?",
    re.IGNORECASE,
)


def read(path: str) -> list[Cookie]:
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"auth.cookies: cannot read {path}: {error.strerror}") from None
    text = content.decode(read_bom(content)[0] or "utf-8", "replace").lstrip("\ufeff")
    cookies = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if found := _WITH_TABS.fullmatch(line) or _WITH_SPACES.fullmatch(line.strip()):
            if found["domain"] and found["name"]:
                cookies.append(_cookie(found))
        elif line.strip() and not line.lstrip().startswith("#"):
            raise UsageError(
                f"auth.cookies: line {number} of {path} is not a cookie. "
                "Export in the Netscape format (cookies.txt), which has seven fields to a line."
            )
    return cookies


def _cookie(found: re.Match[str]) -> Cookie:
    name, value = ((found[part] or "").strip().encode().decode("latin-1") for part in ("name", "value"))
    domain = ("." if found["wide"].lower() == "true" else "") + found["domain"].lstrip(".")
    secure = found["secure"].lower() == "true"
    return Cookie(name, value, domain, found["path"], secure, float(found["expires"] or 0) or None)
