"""Fuzzes the name mapping: `python -m tests.fuzz.names -max_total_time=600`."""

import sys

import atheris

with atheris.instrument_imports(include=["harvest"]):
    from harvest import urls
    from harvest.localize.names import NameGiver
    from tests.support.documents import check_names

TYPES = ("text/html", "image/png", "text/plain", "application/octet-stream")
PIECES = [
    "con",
    "LPT1",
    ".html",
    ".png",
    "index",
    "%2e",
    "%2F",
    "%20",
    "%00",
    "%ff",
    "//h",
    "ß",
    "İ",
    "é",
    "e\u0301",
]
PIECES += ["a" * 50, "한" * 30, "😀" * 20, "ᾂ" * 30]


def try_one(data):
    giver, given = NameGiver(), []
    for line in data.split(b"\n"):
        reference = "".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in line[1:])
        url = urls.resolve("http://example.org/", reference)
        if line and url and url.startswith(urls.FETCHABLE_SCHEMES):
            media_type = TYPES[line[0] % len(TYPES)]
            given.append((giver.give(url, media_type, reference), media_type))
    check_names(given)


if __name__ == "__main__":
    atheris.Setup(sys.argv, try_one)
    atheris.Fuzz()
