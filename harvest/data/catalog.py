"""Every URL that the project has met, by id and by address."""

import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count

from harvest.data.records import NOWHERE, Entry, Verdict
from harvest.data.store import Store

# A row holds many entries, so that a million load in seconds and a new URL costs no write of its own.
_ENTRIES_PER_ROW = 32
_INDEX = "index.html"

MAX_REDIRECTS = 20


class Catalog:
    """It is the frontier on disk too: an entry says whether it is queued."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # Equal numbers as one object, which saves 30 bytes for each of a million entries.
        self.shared: Callable[[int], int] = lru_cache(maxsize=1 << 15)(int)
        self._entries = list(self._load())
        self._by_url = {entry.url: entry for entry in self._entries}
        self._touched: set[int] = set()
        self.find = self._by_url.get

    def __getitem__(self, id: int) -> Entry:
        return self._entries[id]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def many(self, ids: list[int]) -> list[Entry]:
        return list(map(self._entries.__getitem__, ids))

    def twin(self, entry: Entry) -> Entry | None:
        """`d/index.html` for `d/`, and the other way round. The two may share one file."""
        if entry.url.endswith("/"):
            return self.find(entry.url + _INDEX)
        return self.find(entry.url.removesuffix(_INDEX)) if entry.url.endswith(f"/{_INDEX}") else None

    def redirects_from(self, entry: Entry) -> list[Entry]:
        """`entry` and the URLs to which it redirects, each once."""
        chain = [entry]
        while entry.redirect and len(chain) <= MAX_REDIRECTS:
            entry = self._entries[entry.redirect[0]]
            if entry in chain:
                break
            chain.append(entry)
        return chain

    def redirects_to(self, entry: Entry) -> list[Entry]:
        """`entry` and, backwards, the redirects by which the walk came to it."""
        chain = [entry]
        while entry.parent != NOWHERE and len(chain) <= MAX_REDIRECTS:
            parent = self._entries[entry.parent]
            if not parent.redirect or parent.redirect[0] != entry.id:
                break
            chain.append(entry := parent)
        return chain

    def referer(self, entry: Entry) -> str:
        page = self.redirects_to(entry)[-1].parent
        return "" if page == NOWHERE else self._entries[page].url

    def add(self, url: str) -> Entry:
        """The entry for `url`, new if there was none."""
        entry = self._by_url.get(url)
        if entry is None:
            entry = self._by_url[url] = Entry(len(self._entries), url)
            self._entries.append(entry)
            self.touch(entry)
        return entry

    def touch(self, entry: Entry) -> None:
        """Call this after changing an entry, or the change is not stored."""
        self._touched.add(entry.id // _ENTRIES_PER_ROW)

    @property
    def waiting(self) -> int:
        """How many rows `save` would put."""
        return len(self._touched)

    def save(self) -> None:
        while self._touched:
            row = self._touched.pop()
            first = row * _ENTRIES_PER_ROW
            self._store.put(f"catalog/{row}", self._entries[first : first + _ENTRIES_PER_ROW])

    def _load(self) -> Iterator[Entry]:
        verdicts: dict[Verdict | None, Verdict | None] = {}
        for row in count():
            entries = self._store.get(f"catalog/{row}", list[Entry])
            if entries is None:
                return
            for entry in entries:
                entry.size, entry.parent = self.shared(entry.size), self.shared(entry.parent)
                entry.verdict = verdicts.setdefault(entry.verdict, entry.verdict)
                entry.media_type = sys.intern(entry.media_type)
            yield from entries
