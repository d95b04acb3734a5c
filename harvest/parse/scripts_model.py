"""What the analysis of a script gives."""

from msgspec import Struct

from harvest.parse.model import Kind

OWN_URL = "\0"  # in an edit, stands for the script's own URL


class Reference(Struct, array_like=True, frozen=True):
    text: str
    kind: Kind
    from_page: bool = False  # relative to the page that runs the script, and not to the script


class Script(Struct, array_like=True):
    references: list[Reference] = []
    edits: list[tuple[int, int, str]] = []  # in order, by offset in UTF-8
    first_statement: int = 0  # the offset past any "use strict"
    module: bool = False  # only a module can have its syntax
    needs_runtime: bool = False
