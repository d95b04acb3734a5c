"""Makes a folder match a snapshot: one file for each saved URL, with links that work from disk."""

import hashlib
import html
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from harvest import urls
from harvest.config.schema import Config
from harvest.data import files
from harvest.data.bodies import LARGE
from harvest.data.records import Body, Entry, Links, Version
from harvest.data.snapshot import Snapshot
from harvest.errors import DamagedBodyError
from harvest.localize.addresses import Address, Addresses, quoted
from harvest.localize.file_names import FileNames
from harvest.localize.hurry import MOST_NAMED, SECONDS, Hurry, placeholder
from harvest.localize.overlay import Overlay
from harvest.localize.rewrite import Rewriter, inlined_links
from harvest.localize.scripts.support import ScriptSupport
from harvest.parse import layout, media
from harvest.parse.document import MAX_PARSED_SIZE
from harvest.parse.model import Kind
from harvest.wording import count

# Raise it when the same inputs give other output, and every file is made again.
VERSION = 1
MAX_INLINED_SIZE = 4_000_000


class _Recipe(NamedTuple):
    version: Version
    body: Body
    signature: int
    content: Callable[[], bytes | None]  # None where that is the body as it is


class Localizer:
    def __init__(self, snapshot: Snapshot, config: Config, folder: Path) -> None:
        """Any folder but the project's own site/ is made to be carried away, so its links are relative."""
        self._config = config
        self._snapshot, self._data, self._options = snapshot, snapshot.data, config.localize
        self._folder = folder.absolute()
        self._names = FileNames(snapshot, self._folder, config.limits.free_space)
        self._files = self._names.files
        if not self._names.recorded:
            self._options = msgspec.structs.replace(config.localize, links="relative")
        self._inlined = lru_cache(maxsize=16)(self._read_for_inlining)
        self._scripts = self._script_support()
        self._overlay = Overlay(config.localize)
        self._swept = False
        self._hurry = Hurry()
        self._first: set[Entry] = set()
        if self._names.recorded:
            self._data.take_over_files()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._files.close_journal()

    def write_all(self, hurry: Hurry | None = None, starts: Sequence[Entry] = ()) -> list[Entry]:
        """Returns the entries whose bodies proved damaged. `starts` and what they need come first."""
        hurry, catalog = hurry or Hurry(), self._data.catalog
        self._hurry, self._first = hurry, self._with_needs(starts)
        self._names.settle(catalog, MOST_NAMED if hurry.has_begun else None)
        self._names.forget_taken_names()
        others, sheets, pages = self._in_order()
        addresses = self._addresses(partial(self._name_to_link, hurry))
        damaged = self._write_each(hurry.in_time(others, spare=SECONDS / 2), addresses)
        damaged += self._write_each(sheets, addresses)
        damaged += self._write_each(hurry.in_time(pages), addresses)
        if not hurry.has_begun:
            if self._names.recorded:
                self._data.commit()
                self._files.clear_journal()
            return damaged + self._scripts.write_shared(self._names.name, self._folder)
        hurry.passed_over += sum(1 for entry in catalog if entry.media_type and not entry.name)
        for page in catalog.many(list(hurry.owed())):
            if not self._name_if_there(page):
                self._record(page, 0, self._files.write(page, page.name, placeholder(page.url), None))
        self._scripts.write_notices(self._folder)
        if self._scripts.used:
            self._scripts.write_shared(lambda entry: entry.name if entry.written else "", self._folder)
        return damaged

    def write(self, entry: Entry) -> None:
        """Write one file now. Its links to files that are not there yet stay online until `write_all`."""
        self._names.settle([entry])
        self._write_each([entry], self._addresses(self._name_if_there))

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

    def _addresses(self, name_of: Callable[[Entry], str]) -> Addresses:
        self._inlined.cache_clear()
        self._scripts = self._script_support()
        return Addresses(self._snapshot, name_of, self._folder if self._options.links == "absolute" else None)

    def _script_support(self) -> ScriptSupport:
        return ScriptSupport(self._snapshot, self._config)

    def _in_order(self) -> tuple[list[Entry], list[Entry], list[Entry]]:
        """Other files, style sheets and pages. In each, the missing come first, then the last changed."""
        named = sorted(filter(self._names.name, self._data.catalog), key=lambda e: e.changed, reverse=True)
        named.sort(key=lambda entry: (entry not in self._first, bool(entry.written)))
        return (
            [
                entry
                for entry in named
                if entry.media_type != media.CSS and not media.is_page(entry.media_type)
            ],
            [entry for entry in named if entry.media_type == media.CSS],
            [entry for entry in named if media.is_page(entry.media_type)],
        )

    def _with_needs(self, pages: Sequence[Entry]) -> set[Entry]:
        found = {place[0] for page in pages if (place := self._snapshot.destination(page))}
        for page in list(found):
            version = self._snapshot.copy(page)
            if links := version and self._snapshot.links(version):
                pairs = zip(self._data.catalog.many(links.ids), links.kinds, strict=True)
                found.update(entry for entry, kind in pairs if kind & (Kind.STYLE | Kind.SCRIPT | Kind.IMAGE))
        return found

    def _name_to_link(self, hurry: Hurry, entry: Entry) -> str:
        name = self._names.name(entry)
        if name and media.is_page(entry.media_type):
            return name if hurry.promise(entry) else self._name_if_there(entry)
        return self._name_if_there(entry) if hurry.has_begun and entry.media_type != media.CSS else name

    def _name_if_there(self, entry: Entry) -> str:
        name = self._names.name(entry)
        return name if name and os.path.exists(self._files.path(name)) else ""

    def _write_each(self, entries: Iterable[Entry], addresses: Addresses) -> list[Entry]:
        damaged = []
        for entry in entries:
            try:
                self._write(entry, addresses)
            except DamagedBodyError:
                damaged.append(entry)
        return damaged

    def _write(self, entry: Entry, addresses: Addresses) -> None:
        if not (recipe := self._recipe(entry, addresses)):
            return
        name = self._names.name(entry)
        if (
            self._names.recorded
            and entry.written == recipe.signature
            and os.path.exists(self._files.path(name))
        ):
            return
        if not (self._files.has_room_for(recipe.body.size) or self._is_essential(entry, recipe.body)):
            self._hurry.run_out_of_room()
            return
        self._sweep_drafts()
        content = self._finished(recipe)
        modified = _timestamp(recipe.version.header("last-modified"))
        checksum = self._files.write(entry, name, recipe.body if content is None else content, modified)
        self._record(entry, recipe.signature, checksum)

    def _finished(self, recipe: _Recipe) -> bytes | None:
        """With the user's styles, and without a session's tokens."""
        content, media_type = recipe.content(), recipe.version.media_type
        is_page = media.is_page(media_type)
        blanks = self._scripts.privacy.is_private and (
            is_page or media_type in (media.SCRIPT, "application/json")
        )
        if self._options.links == "none" or recipe.body.size > MAX_PARSED_SIZE or not (is_page or blanks):
            return content
        before = self._data.bodies.read(recipe.body) if content is None else content
        after = self._scripts.privacy.blanked(before, is_page)
        after += self._overlay.markup_for(after) if media_type == media.HTML else b""
        return content if after == before else after

    def _is_essential(self, entry: Entry, body: Body) -> bool:
        return entry in self._first and body.size < LARGE

    def _record(self, entry: Entry, signature: int, checksum: int) -> None:
        if self._names.recorded:
            self._data.file_written(entry, signature, checksum)
            self._data.keep_up()

    def _recipe(self, entry: Entry, addresses: Addresses) -> _Recipe | None:
        owner = self._names.owner(entry)
        version = self._snapshot.copy(owner)
        if version is None or version.body is None:
            return None
        links = None if self._options.links == "none" else self._snapshot.links(version)
        frozen = self._scripts.frozen(owner)
        links = frozen.links if frozen else links
        found = addresses.of(links, self._names.name(entry)) if links else []
        scripts = (frozen, self._scripts.removed_on(owner)) if frozen else self._scripts.inputs(owner, links)
        signature = self._signature(version, links, found, scripts)
        if frozen:
            rewriter = Rewriter(owner, frozen.links.written, found, self._inlined)
            plan = layout.unpack(frozen.links.layout)
            more = self._scripts.frozen_edits(owner, self._names.name(entry), frozen.links, found, plan)
            return _Recipe(
                version,
                version.body,
                signature,
                partial(rewriter.rewrite, frozen.content, version, plan, more),
            )
        return _Recipe(
            version,
            version.body,
            signature,
            partial(self._edited, owner, version, version.body, links, found),
        )

    def _signature(self, version: Version, links: Links | None, found: list[Address], scripts: object) -> int:
        inputs: list[object] = [
            VERSION,
            self._options.links,
            version.body,
            version.media_type,
            version.charset,
            scripts,
            self._scripts.privacy.is_private,
            version.media_type == media.HTML and self._overlay.signature,
        ]
        inputs.append([address.reference + address.fragment for address in found])
        if links and layout.needs_edits(links.layout):
            targets = [
                found[link].target for link in inlined_links(layout.unpack(links.layout).layout) if link >= 0
            ]
            copies = [self._snapshot.copy(target) for target in dict.fromkeys(targets) if target]
            inputs += [links.layout, [copy.body for copy in copies if copy]]
        return int.from_bytes(hashlib.sha256(msgspec.msgpack.encode(inputs)).digest()[:7]) or 1

    def _edited(
        self, entry: Entry, version: Version, body: Body, links: Links | None, found: list[Address]
    ) -> bytes | None:
        if version.media_type == media.SCRIPT and links:
            return self._scripts.script_content(entry, version, links)
        if links is None or not links.layout:
            return None
        scripted = self._scripts.may_edit(entry)
        unchanged = [address.reference + address.fragment for address in found] == links.written
        if unchanged and not scripted and not layout.needs_edits(links.layout):
            return None
        plan = layout.unpack(links.layout)
        more = (
            self._scripts.page_edits(entry, self._names.name(entry), links, found, plan) if scripted else None
        )
        rewriter = Rewriter(entry, links.written, found, self._inlined)
        return rewriter.rewrite(self._data.bodies.read(body), version, plan, more)

    def _read_for_inlining(self, entry: Entry) -> tuple[Version, bytes] | None:
        version = self._snapshot.copy(entry)
        is_fit = version and (version.media_type.startswith("image/") or _is_track(entry))
        if version and version.body and is_fit and version.body.size <= MAX_INLINED_SIZE:
            with suppress(DamagedBodyError):  # it is reported when its own file is written
                return version, self._data.bodies.read(version.body)
        return None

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


def _is_track(entry: Entry) -> bool:
    return entry.media_type == "text/vtt" or urls.extension(entry.url) == "vtt"


@lru_cache(maxsize=256)
def _timestamp(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return seconds if 0 < seconds < 2**32 else None
