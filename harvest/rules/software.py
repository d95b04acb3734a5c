"""What harvest knows about each piece of site software. It is all in software.toml."""

import re
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from harvest.data.records import Entry
from harvest.parse.model import Kind

_KINDS = {"link": Kind.LINK | Kind.FEED, "feed": Kind.FEED, "beacon": Kind.IMAGE}


class View(Struct, forbid_unknown_fields=True):
    what: str
    pattern: str
    exception: str = field(default="", name="except")
    kind: Literal["link", "feed", "beacon"] = "link"
    from_start: bool = False
    same_page: bool = False

    def fits(self, target: str, kind: int, page: Entry) -> bool:
        return bool(
            kind & _KINDS[self.kind]
            and re.search(self.pattern, target)
            and not (self.exception and re.search(self.exception, target))
            and not (self.from_start and page.accepted & Kind.START)
        )


class Surplus(Struct, forbid_unknown_fields=True):
    at: str
    parameter: str


class Inventory(Struct, forbid_unknown_fields=True):
    api: str
    lists: list[str]
    url: list[str]
    date: str
    items: list[str] = []
    continuation: str = ""
    pages_header: str = ""


class Software(Struct, forbid_unknown_fields=True):
    name: str
    generator: str
    marks: str
    views: list[View]
    surplus: list[Surplus] = []
    inventory: Inventory | None = None


@cache
def known() -> dict[str, Software]:
    return msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, Software])
