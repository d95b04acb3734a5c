"""Strings in scripts, data and attributes that may name a file. Only asking for one can tell."""

import html
import re

from harvest.parse import media
from harvest.parse.model import Kind

MOST_PER_FILE = 2000

KINDS = {
    **{extension: Kind.IMAGE for extension, kind in media.BY_EXTENSION.items() if kind.startswith("image/")},
    **dict.fromkeys(("js", "mjs"), Kind.SCRIPT),
    "css": Kind.STYLE,
    **dict.fromkeys(("woff2", "woff", "ttf", "mp3", "ogg", "wav", "m4a", "mp4", "webm", "pdf"), Kind.ASSET),
    **dict.fromkeys(
        ("json", "geojson", "topojson", "yaml", "yml", "xml", "md", "txt", "csv", "tsv"), Kind.DATA
    ),
    **dict.fromkeys(("wasm", "gltf", "glb", "vtt", "m3u8", "mpd", "sqlite", "ipynb", "lottie"), Kind.DATA),
}

_ENDING = re.compile(
    rb"""\.(?:%b)(?:\?(?:v|ver|version)=[\w.-]+)?(?=["'`)\s,]|\\["']|\Z)""" % "|".join(KINDS).encode()
)
# It is matched backwards from the ending, since few places in a script have one.
_BEGINNING = re.compile(rb"""((?:/\\|[\w./@~%+:\x80-\xff-]){1,300})(?:["'`(]| [:-]|\Z)""")
_ATTRIBUTE = re.compile(rb"""data-[\w-]+=(?:"([^"]*\.[^"]*)|'([^']*\.[^']*)|([^\s"'>]*\.[^\s>]*))""")


def in_text(content: bytes) -> list[str]:
    """Those in quotes or brackets, as scripts, JSON, YAML and Markdown have them."""
    found: dict[str, None] = {}
    for ending in _ENDING.finditer(content):
        start = ending.start()
        before = _BEGINNING.match(content[max(start - 310, 0) : start][::-1])
        if before and not before[1].startswith((b"/", b".")):
            found[(before[1][::-1] + ending[0]).replace(b"\\/", b"/").decode(errors="replace")] = None
            if len(found) == MOST_PER_FILE:
                break
    return list(found)


def in_attributes(content: bytes) -> list[str]:
    values = {b"".join(forms): None for forms in _ATTRIBUTE.findall(content)}
    texts = (html.unescape(value.decode(errors="replace")).encode() for value in values)
    return in_text(b"".join(b'"%b"' % text for text in texts))
