"""Reads examples out of the manual, so that the tests run what a reader would copy."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"

_BLOCK_OR_HEADING = re.compile(r"^```\w*\n(.*?)^```$|^#+ ([^\n]*)", re.MULTILINE | re.DOTALL)


def example(page, heading, replace=None, index=0):
    """A fenced block under `heading` in docs/`page`, with the keys of `replace` swapped for its values."""
    blocks, current = [], None
    for block, title in _BLOCK_OR_HEADING.findall((DOCS / page).read_text("utf-8")):
        current = title or current
        if block and current == heading:
            blocks.append(block)
    assert index < len(blocks), f"docs/{page} has no such example under {heading!r}"
    text = blocks[index]
    for old, new in (replace or {}).items():
        assert old in text, f"the example under {heading!r} no longer has {old!r}"
        text = text.replace(old, str(new))
    return text


def example_file(path, page, heading, replace=None, index=0):
    """Write an example to `path`, and return that."""
    path.write_text(example(page, heading, replace, index), "utf-8")
    return path
