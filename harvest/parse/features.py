"""What a page holds that may wake a script: classes, ids, data attributes, custom elements and TeX."""

import re

TEX = "\\"  # among the selectors, it says that a script reads TeX

_NAMED = re.compile(r"[.#][a-zA-Z_][\w-]*|\[data-[\w-]+|^\\$|(?<![\w.#-])(?:video|audio|canvas|iframe)\b")
_PART_OF_CLASS = re.compile(r"""\[class[*^|]=["']?\s*([\w-]{3,})""")
_CLASS = re.compile(rb"""class=(?:"([^"]*)|'([^']*)|([\w-]+))""")
_ID = re.compile(rb""" id=["']?([\w-]+)""")
_DATA = re.compile(rb"""(data-[\w-]+)(?:=["']?([a-zA-Z][a-zA-Z_.-]{0,29})(?=["'\s>]))?""")
_ELEMENT = re.compile(rb"<([a-z]++-[a-z-]+|video|audio|canvas|iframe)")
_COMMAND = re.compile(rb"\\(?:begin\{)?[a-zA-Z]{2,}")


def names_in(selectors: list[str]) -> set[str]:
    """Such as `.gallery`, `#map`, `video`, `[data-widget`, and `*language-` for a part of a class."""
    names = {name for selector in selectors for name in _NAMED.findall(selector)}
    return names | {f"*{part}" for selector in selectors for part in _PART_OF_CLASS.findall(selector)}


def of_page(content: bytes, sought: set[str]) -> set[str]:
    """Those that scripts look for. An attribute counts with its value, if that is a word."""
    classes = {name for value in set(_CLASS.findall(content)) for name in b"".join(value).split()}
    named = {b"." + name for name in classes} | {b"#" + name for name in _ID.findall(content)}
    found = {name.decode(errors="replace") for name in named} & sought
    for name, value in set(_DATA.findall(content)):
        if (attribute := f"[{name.decode()}") in sought:
            found.add(f"{attribute}={value.decode()}")
    parts = [name[1:].encode() for name in sought if name[0] == "*"]
    found |= {f".{name.decode(errors='replace')}" for part in parts for name in classes if part in name}
    found |= {tag for tag in map(bytes.decode, set(_ELEMENT.findall(content))) if "-" in tag or tag in sought}
    return found | set(map(bytes.decode, _COMMAND.findall(content) if TEX in sought else ()))
