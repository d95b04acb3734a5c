"""Fuzzes the link finders and the rewriter: `python -m tests.fuzz.links -max_total_time=600`."""

import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["harvest"]):
    from harvest.errors import RefusedError
    from harvest.localize.sprites import Sprites
    from harvest.parse.text import visible_text
    from tests.support.documents import parsed, rewritten

from harvest.data.records import Version
from harvest.parse import attributes

TYPES = ("text/html", "text/css", "image/svg+xml", "application/xhtml+xml")
CHARSETS = (
    "",
    "",
    "",
    "utf-8",
    "cp1251",
    "shift_jis",
    "utf-16",
    "iso-2022-jp",
    "iso-2022-kr",
    "x-user-defined",
)
# Each byte from 128 up stands for a piece of syntax, which chance would be slow to spell.
PIECES = [
    *(f"<{tag} " for tag in ("a", "img", "link", "meta", "base", "use", "iframe", "script", "style", "body")),
    *(f" {name}=" for name in sorted(attributes.NAMES)),
    *("</script>", "</style>", "<textarea>", "<title>", "</html>", "<!--", "-->", "<![CDATA[", "]]>", "/>"),
    *('<svg xmlns="http://www.w3.org/2000/svg">', "</svg>", '<g id="a">', "</g>", "<?xml-stylesheet ", "?>"),
    *("import(", "import a from ", "fetch(", "new Worker(", "location", "import.meta", " type=module"),
    *("url(", "@import ", "image-set(", "mask:", '@charset "', " http-equiv=refresh content='0;url="),
    *(
        " rel=stylesheet",
        " crossorigin",
        "&quot;",
        "&#35;",
        "http://",
        "file:",
        ".hv7q0",
        "é",
        "表",
        "\ufeff",
    ),
]
BYTES = [bytes([byte]) for byte in range(128)] + [piece.encode() for piece in PIECES]
BYTES += [bytes([byte]) for byte in range(len(BYTES), 256)]


def try_one(data):
    if len(data) < 2:
        return
    media_type, charset = TYPES[data[0] % 4], CHARSETS[data[1] % len(CHARSETS)]
    parser = "html5lib" if data[0] & 4 else "lxml"
    content = b"".join(BYTES[byte] for byte in data[2:])
    with suppress(RefusedError):
        rewritten(content, lambda old: f"new/{old}", media_type, charset, parser=parser)
    with suppress(RefusedError):
        parsed(content, "text/javascript", charset)
    visible_text(content, media_type, charset)
    sprites = Sprites()
    for fragment in ("", "#a"):
        sprites.adopt("http://example.org/", Version(1, 1, 0, 200, [], None, TYPES[2]), content, fragment)
    assert b"<script" not in sprites.markup()


if __name__ == "__main__":
    atheris.Setup(sys.argv, try_one)
    atheris.Fuzz()
