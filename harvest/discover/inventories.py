"""Asks a site's software for the list of what it holds. The answers are read, and not saved."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any
from urllib.parse import urlencode

import msgspec

from harvest import registry, urls
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.errors import FetchError
from harvest.fetch.controls import Controls
from harvest.fetch.robots import Robots
from harvest.parse.listings import Listed
from harvest.parse.model import Kind
from harvest.rules import software
from harvest.rules.software import Inventory

_MOST_BYTES = 20_000_000


class Inventories:
    def __init__(self) -> None:
        self._controls = Controls()
        self._data = registry.get(DataManager)
        self._robots = registry.get(Robots)

    def of(self, page: Entry) -> Iterator[Listed]:
        """If `page` names an API. Raises FetchError if that breaks off; one that is closed lists nothing."""
        copy = self._data.copy(page)
        links = copy and self._data.links(copy)
        home = urls.origin(page.url) + "/"
        own = [
            entry.url
            for entry in self._data.catalog.many(links.ids if links else [])
            if entry.url.startswith(home)
        ]
        for inventory in filter(None, (known.inventory for known in software.known().values())):
            if api := next(filter(None, (re.search(inventory.api, url) for url in own)), None):
                for query in inventory.lists:
                    yield from self._read(inventory, _joined(api[1], query))

    def _read(self, inventory: Inventory, first: str) -> Iterator[Listed]:
        url = first
        for number in count(2):
            if self._robots.objection(Entry(-1, url, accepted=Kind.LINK)):
                return
            answer = self._controls.data(url, _MOST_BYTES)
            try:
                content = (
                    msgspec.json.decode(answer.content) if answer and answer.response.status == 200 else None
                )
            except msgspec.DecodeError:
                content = None
            if answer is None or content is None:
                if url is first:
                    return
                raise FetchError(f"{url} gave no list")
            yield from _items(inventory, content, url)
            pages = answer.response.header(inventory.pages_header)
            further = {"page": number} if pages.isdecimal() and number <= int(pages[:9]) else None
            further = further or _at(content, [inventory.continuation])
            following = f"{first}&{urlencode(further)}" if isinstance(further, dict) else url
            if following == url:
                return
            url = following


def _joined(api: str, query: str) -> str:
    return api + (query.replace("?", "&") if "?" in api else query)


def _items(inventory: Inventory, content: object, base: str) -> Iterator[Listed]:
    items = _at(content, inventory.items)
    for item in items if isinstance(items, list) else ():
        date = _at(item, [inventory.date])
        for reference in (_at(item, [key]) for key in inventory.url):
            if isinstance(reference, str) and (url := urls.resolve(base, reference)):
                yield Listed(url, date if isinstance(date, str) else "")


def _at(content: Any, keys: list[str]) -> Any:
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    return content
