"""Which file each saved URL has."""

import os
import re
from collections.abc import Iterable, Iterator
from email import policy
from pathlib import Path

from harvest.data.records import Entry
from harvest.data.snapshot import Snapshot
from harvest.localize import names
from harvest.localize.site_folder import SiteFolder
from harvest.parse import media
from harvest.parse.model import NEEDED

_LEGACY_NAME = re.compile(r""";\s*filename\s*=\s*(?:"[^"]*"|[^;]*)(?=.*filename\*)""", re.IGNORECASE)


class FileNames:
    """For the project's own site/ the names are records. For any other folder, changes stay in here."""

    def __init__(self, snapshot: Snapshot, folder: Path, free_space: int = 0) -> None:
        self._snapshot, self._data, self._folder = snapshot, snapshot.data, folder
        self.recorded = snapshot.run is None and folder == snapshot.data.project.site
        self.files = SiteFolder(self._data, folder, self.recorded, free_space)
        self._unrecorded: dict[int, str] = {}
        self._giver: names.NameGiver | None = None
        self._unrivalled = names.NameGiver()  # it gives no name away, so it tells each URL's first choice
        self._early: list[Entry] = []

    def name(self, entry: Entry) -> str:
        return self._unrecorded.get(entry.id, entry.name)

    def settle(self, entries: Iterable[Entry], most: int | None = None) -> None:
        """Give a fitting name to each of `entries` that has a copy, or to the first `most` that need one."""
        unnamed: list[Entry] = []
        for entry in entries:
            media_type = self._media_type(entry)
            if self.name(entry) and not (media_type and self._may_keep(entry, media_type)):
                self._take_back(entry)
            if media_type and not self.name(entry) and len(unnamed) != most:
                unnamed.append(entry)
        # The order of discovery depends on the threads, and names must not.
        unnamed += self._take_back_contested(unnamed)
        by_claim = sorted(unnamed, key=lambda entry: entry.url)
        by_claim.sort(key=lambda entry: names.precedence(entry.url, self._media_type(entry)))
        by_claim.sort(key=lambda entry: bool(entry.redirect))
        for entry in by_claim:
            self._set(entry, self._shared_name(entry) or self._new_name(entry))
        if unnamed and self.recorded:
            # A file whose name was not yet on record would pass for the user's after a crash.
            self._data.commit()
        self._giver = None  # it takes much memory

    def name_early(self, entries: list[Entry]) -> list[Entry]:
        """Name those whose first choice is free, and return them. The others wait for `settle`."""
        named = []
        for entry in entries:
            if (
                entry.media_type
                and not entry.name
                and (name := self._shared_name(entry) or self._unrivalled_name(entry))
            ):
                self._set(entry, name)
                named.append(entry)
        self._early += named
        self._data.commit()
        return named

    def settle_forecast(self, pages: list[tuple[Entry, str]]) -> None:
        """Pages without a copy hold these names only until the next `settle`."""
        for page, name in pages:
            if self._taken().propose(page.url, media.HTML) == name:
                self._set(page, self._taken().give(page.url, media.HTML))
        self._data.commit()

    def first_choice(self, entry: Entry, media_type: str) -> str:
        return self._unrivalled.propose(entry.url, media_type, self._offered_name(entry, media_type))

    def _unrivalled_name(self, entry: Entry) -> str:
        wanted = self.first_choice(entry, entry.media_type)
        offered = self._offered_name(entry, entry.media_type)
        if self._taken().propose(entry.url, entry.media_type, offered) != wanted:
            return ""
        self._taken().reserve(wanted)
        return wanted

    def _take_back_contested(self, unnamed: list[Entry]) -> list[Entry]:
        """The names given early that another URL wants too, perhaps with a better claim."""
        early, self._early = self._early, []
        wanted = {names.folded(self.first_choice(entry, entry.media_type)) for entry in unnamed if early}
        contested = (
            [entry for entry in early if entry.name and names.folded(entry.name) in wanted] if wanted else []
        )
        for entry in contested:
            self._take_back(entry)
        return contested

    def borrows(self, entry: Entry) -> Entry | None:
        """For `d/`: the entry of `d/index.html`, if the two share its file."""
        twin = self._data.catalog.twin(entry) if entry.url.endswith("/") else None
        return twin if twin and self.name(twin) == self.name(entry) else None

    def owner(self, entry: Entry) -> Entry:
        """Whose copy the file is made from. A script's router knows `d/`, and may not know `d/index.html`."""
        if not entry.template:
            return self.borrows(entry) or entry
        twin = self._data.catalog.twin(entry)
        return twin if twin and self.borrows(twin) else entry

    def files_on_disk(self) -> Iterator[str]:
        """A folder without files comes as its name and a slash."""
        for folder, _, leaves in os.walk(self._folder):
            inside = Path(folder).relative_to(self._folder).as_posix()
            yield from (leaf if inside == "." else f"{inside}/{leaf}" for leaf in leaves or [""])

    def _media_type(self, entry: Entry) -> str:
        """Empty where there is no copy."""
        if self._snapshot.run is None or not entry.media_type:
            return entry.media_type
        version = self._snapshot.copy(entry)
        return version.media_type if version else ""

    def _may_keep(self, entry: Entry, media_type: str) -> bool:
        if self._yields_to_https(entry):
            return False
        twin = self.borrows(entry)
        return names.fits(self.name(entry), media_type) and (twin is None or self._alike(entry, twin))

    def _yields_to_https(self, entry: Entry) -> bool:
        """When a site moves to https, its files keep their names, and the copies from before get others."""
        if not (entry.redirect and self.recorded):
            return False
        heir = self._data.catalog[entry.redirect[0]]
        return bool(heir.media_type) and not heir.name and heir.url == entry.url.replace("http:", "https:", 1)

    def _take_back(self, entry: Entry) -> None:
        self._giver = None  # the name is free again
        twin = self._data.catalog.twin(entry)
        if self.recorded and not (twin and twin.name == entry.name):
            self.files.remove(entry)
        self._set(entry, "")

    def _alike(self, entry: Entry, twin: Entry) -> bool:
        one, other = self._snapshot.copy(entry), self._snapshot.copy(twin)
        return bool(one and other and (one.body, one.media_type) == (other.body, other.media_type))

    def _shared_name(self, entry: Entry) -> str:
        twin = self._data.catalog.twin(entry)
        return self.name(twin) if twin and self.name(twin) and self._alike(entry, twin) else ""

    def _new_name(self, entry: Entry) -> str:
        media_type = self._media_type(entry)
        return self._taken().give(entry.url, media_type, self._offered_name(entry, media_type))

    def _taken(self) -> names.NameGiver:
        if self._giver is None:
            self._giver = names.NameGiver()
            for other in self._data.catalog:
                if name := self.name(other):
                    self._giver.reserve(name)
            for name in self.files_on_disk() if self.recorded else ():
                self._giver.reserve(name)
        return self._giver

    def _offered_name(self, entry: Entry, media_type: str) -> str:
        """For a download. What a page needs keeps the name that its scripts may know it by."""
        if media.holds_links(media_type) or (entry.offered & NEEDED and media_type in media.EXTENSIONS):
            return ""
        version = self._snapshot.copy(entry)
        if not (disposition := version and version.header("content-disposition")):
            return ""
        # A header is read as Latin-1, but browsers take a name in it for UTF-8.
        text = disposition.encode("latin-1", "replace").decode(errors="replace")
        header = policy.HTTP.header_factory("content-disposition", _LEGACY_NAME.sub("", text))
        return str(header.params.get("filename", ""))

    def _set(self, entry: Entry, name: str) -> None:
        if self.recorded:
            self._data.name_file(entry, name)
        else:
            self._unrecorded[entry.id] = name
