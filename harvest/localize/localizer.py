"""Makes a folder match a snapshot: one file for each saved URL, with links that work from disk."""

import html
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import lru_cache
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import replace

from harvest import __version__
from harvest.config.schema import Config
from harvest.data import files
from harvest.data.bodies import LARGE
from harvest.data.records import Entry
from harvest.data.snapshot import Snapshot
from harvest.errors import DamagedBodyError
from harvest.localize import notices
from harvest.localize.addresses import Addresses, quoted
from harvest.localize.deadline import MOST_NAMED, SECONDS, Deadline, placeholder
from harvest.localize.file_names import FileNames
from harvest.localize.forecast import Forecast
from harvest.localize.overlay import Overlay
from harvest.localize.privacy import Privacy
from harvest.localize.recipes import VERSION, Recipes
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.wording import count


class Localizer:
    def __init__(self, snapshot: Snapshot, config: Config, folder: Path) -> None:
        """Any folder but the project's own site/ is made to be carried away, so its links are relative."""
        self._snapshot, self._data, self._folder = snapshot, snapshot.data, folder.absolute()
        self._names = FileNames(snapshot, self._folder, config.limits.free_space)
        self._files = self._names.files
        if self._names.recorded:
            self._data.take_over_files()
        else:
            config = replace(config, localize=replace(config.localize, links="relative"))
        self._config, self._overlay = config, Overlay(config.localize)
        self._forecast = Forecast(self._data, self._names)
        self._early_addresses = self._addresses(self._forecast, self._forecast.name)
        self._swept = False
        # On record, since the pages that have the script may all be written before the last pass.
        self._deadline = Deadline()
        self._first: set[Entry] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._files.close_journal()

    def write_early(self, entries: list[Entry]) -> None:
        """Write new files while the crawl goes on. `write_all` corrects those whose forecast was wrong."""
        recipes = Recipes(self._snapshot, self._config, self._names, self._early_addresses, self._overlay)
        named = self._names.name_early(entries)
        self._write_each((entry for entry in named if self._files.has_room_for(entry.size)), recipes)
        if not (self._folder / notices.SCRIPT).exists():
            recipes.scripts.write_notices(self._folder)

    def write_all(self, deadline: Deadline | None = None, starts: Sequence[Entry] = ()) -> list[Entry]:
        """Returns the entries whose bodies proved damaged. `starts` and what they need come first."""
        deadline, catalog = deadline or Deadline(), self._data.catalog
        self._deadline, self._first = deadline, self._with_needs(starts)
        self._early_addresses.forget()
        self._names.settle(catalog, MOST_NAMED if deadline.is_set else None)
        addresses = self._addresses(self._snapshot, self._name_to_link)
        recipes = Recipes(self._snapshot, self._config, self._names, addresses, self._overlay)
        recipes.scripts.notices.recorded = self._names.recorded
        others, sheets, pages = self._in_order(self._to_look_at(recipes))
        if self._names.recorded:
            self._data.site_written(None)
        damaged = self._write_each(deadline.in_time(others, spare=SECONDS / 2), recipes)
        damaged += self._write_each(sheets, recipes)
        damaged += self._write_each(deadline.in_time(pages), recipes)
        if deadline.is_set:
            self._close_early(recipes)
            return damaged
        damaged += recipes.scripts.write_shared(self._names.name, self._folder)
        if self._names.recorded:
            self._data.site_written(None if damaged else (self._inputs(), recipes.scripts.used))
            self._data.commit()
            self._files.clear_journal()
        return damaged

    def altered(self) -> Iterator[Entry]:
        """Those whose files do not hold what was written."""
        return (entry for entry in self._data.catalog if entry.written and self._files.is_altered(entry))

    def remark_on_edits(self) -> str:
        if not (moved := self._files.set_aside):
            return ""
        what = count(len(moved), "file of site/ was", "files of site/ were")
        return f"{what} not as harvest left it, and had to be replaced. Your version is kept: {moved[0]}"

    def file_of(self, entry: Entry) -> str:
        """The file that a link to `entry` leads to, relative to the folder; empty if there is none."""
        found = self._snapshot.destination(entry)
        return self._names.name(found[0]) if found else ""

    def _addresses(self, snapshot: Snapshot, name_of: Callable[[Entry], str]) -> Addresses:
        return Addresses(
            snapshot, name_of, self._folder if self._config.localize.links == "absolute" else None
        )

    def _to_look_at(self, recipes: Recipes) -> list[Entry]:
        """Where nothing has changed since the last whole pass, those are only the missing files."""
        named = list(filter(self._names.name, self._data.catalog))
        last = self._data.note("site", tuple[int, bool]) if self._names.recorded else None
        if last is None or last[0] != self._inputs():
            return named
        recipes.scripts.used = last[1]
        return [entry for entry in named if not (entry.written and self._name_if_there(entry))]

    def _inputs(self) -> int:
        """A checksum of the settings, and of all in the catalog that any file depends on."""
        private = Privacy(self._data).is_private
        settings = (
            __version__,
            VERSION,
            self._config.localize,
            self._overlay.signature,
            private,
            str(self._folder),
        )
        checksum = zlib.crc32(msgspec.msgpack.encode(settings))
        for entry in filter(_may_be_linked, self._data.catalog):
            roles = entry.offered & ~Kind.GUESS  # a refresh does not guess again
            fate = entry.stored_name, entry.changed, entry.outcome, entry.rule, entry.redirect, roles
            checksum = zlib.crc32(msgspec.msgpack.encode(fate), checksum)
        return checksum

    def _in_order(self, entries: list[Entry]) -> tuple[list[Entry], list[Entry], list[Entry]]:
        """Other files, style sheets and pages. In each, the missing come first, then the last changed."""
        entries.sort(key=lambda entry: (entry not in self._first, bool(entry.written), -entry.changed))
        return (
            [e for e in entries if e.media_type != media.CSS and not media.is_page(e.media_type)],
            [entry for entry in entries if entry.media_type == media.CSS],
            [entry for entry in entries if media.is_page(entry.media_type)],
        )

    def _with_needs(self, pages: Sequence[Entry]) -> set[Entry]:
        found = {place[0] for page in pages if (place := self._snapshot.destination(page))}
        for page in list(found):
            version = self._snapshot.copy(page)
            if links := version and self._snapshot.links(version):
                pairs = zip(self._data.catalog.many(links.ids), links.kinds, strict=True)
                found.update(entry for entry, kind in pairs if kind & (Kind.STYLE | Kind.SCRIPT | Kind.IMAGE))
        return found

    def _name_to_link(self, entry: Entry) -> str:
        name, deadline = self._names.name(entry), self._deadline
        if name and media.is_page(entry.media_type):
            return name if deadline.promise(entry) else self._name_if_there(entry)
        return self._name_if_there(entry) if deadline.is_set and entry.media_type != media.CSS else name

    def _name_if_there(self, entry: Entry) -> str:
        name = self._names.name(entry)
        return name if name and os.path.exists(self._files.path(name)) else ""

    def _close_early(self, recipes: Recipes) -> None:
        """Every page that a written file links to, and that there was no time for, gets a placeholder."""
        catalog, deadline = self._data.catalog, self._deadline
        deadline.passed_over += sum(1 for entry in catalog if entry.media_type and not entry.name)
        forecast = self._forecast.pages() if deadline.passed_over else []
        self._names.settle_forecast(forecast)
        for page in (*catalog.many(list(deadline.owed())), *(page for page, _ in forecast)):
            if page.name and not self._name_if_there(page):
                self._record(page, 0, self._files.write(page, page.name, placeholder(page), None))
        recipes.scripts.write_notices(self._folder)
        if recipes.scripts.used:
            recipes.scripts.write_shared(lambda entry: entry.name if entry.written else "", self._folder)

    def _write_each(self, entries: Iterable[Entry], recipes: Recipes) -> list[Entry]:
        damaged = []
        for entry in entries:
            try:
                self._write(entry, recipes)
            except DamagedBodyError:
                damaged.append(entry)
        return damaged

    def _write(self, entry: Entry, recipes: Recipes) -> None:
        if not (recipe := recipes.of(entry)):
            return
        if self._names.recorded and entry.written == recipe.signature and self._name_if_there(entry):
            return
        is_essential = entry in self._first and recipe.body.size < LARGE
        if not (self._files.has_room_for(recipe.body.size) or is_essential):
            self._deadline.run_out_of_room()
            return
        self._sweep_drafts()
        content = recipes.content(recipe)
        modified = _timestamp(recipe.version.header("last-modified"))
        name = self._names.name(entry)
        checksum = self._files.write(entry, name, recipe.body if content is None else content, modified)
        needs = recipes.scripts.notices.needs.get(self._names.owner(entry), 0)
        self._record(entry, recipe.signature, checksum, needs)

    def _record(self, entry: Entry, signature: int, checksum: int, needs: int = 0) -> None:
        if self._names.recorded:
            self._data.file_written(entry, signature, checksum, needs)
            self._data.keep_up()

    def _sweep_drafts(self) -> None:
        """A kill leaves a draft only beside a file that is still to be written."""
        if not self._swept:
            self._swept = True
            for name in self._names.files_on_disk():
                if name.rpartition("/")[2].startswith(files.DRAFT_PREFIX):
                    files.remove(self._files.path(name))


def write_index(path: Path, start_file: str) -> None:
    """Write the page beside site/ that forwards to `start_file` in it."""
    address = html.escape(f"site/{quoted(start_file)}")
    page = (
        '<!doctype html>\n<meta charset="utf-8">\n<title>Opening the saved site</title>\n'
        f'<meta http-equiv="refresh" content="0; url={address}">\n'
        f'<p><a href="{address}">Open the saved site</a></p>\n'
    ).encode()
    if not path.is_file() or path.read_bytes() != page:
        files.write(path, page)


def _may_be_linked(entry: Entry) -> bool:
    """One that a guess only looked up is not."""
    return bool(entry.walk or entry.stored_name)


@lru_cache(maxsize=256)
def _timestamp(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
    except ValueError, OverflowError:
        return None
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return seconds if 0 < seconds < 2**32 else None
