"""What each file of site/ is made from, and how."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

import msgspec

from harvest import urls
from harvest.config.schema import Config
from harvest.data.records import Body, Entry, Links, Version
from harvest.data.snapshot import Snapshot
from harvest.errors import DamagedBodyError
from harvest.localize.addresses import Address, Addresses
from harvest.localize.file_names import FileNames
from harvest.localize.overlay import Overlay
from harvest.localize.rewrite import Rewriter, inlined_links
from harvest.localize.scripts.support import ScriptSupport
from harvest.parse import layout, media
from harvest.parse.document import MAX_PARSED_SIZE

# Raise it when the same inputs give other output, and every file is made again.
VERSION = 1
MAX_INLINED_SIZE = 4_000_000


class Recipe(NamedTuple):
    version: Version
    body: Body
    signature: int
    content: Callable[[], bytes | None]  # None where that is the body as it is


class Recipes:
    """Made anew for each pass over site/, since it remembers what it has looked up."""

    def __init__(
        self, snapshot: Snapshot, config: Config, names: FileNames, addresses: Addresses, overlay: Overlay
    ) -> None:
        self._snapshot, self._data, self._options = snapshot, snapshot.data, config.localize
        self._names, self._addresses, self._overlay = names, addresses, overlay
        self.scripts = ScriptSupport(snapshot, config)
        self._inlined = lru_cache(maxsize=16)(self._read_for_inlining)

    def of(self, entry: Entry) -> Recipe | None:
        owner = self._names.owner(entry)
        version = self._snapshot.copy(owner)
        if version is None or version.body is None:
            return None
        links = None if self._options.links == "none" else self._snapshot.links(version)
        frozen = self.scripts.frozen(owner)
        links = frozen.links if frozen else links
        found = self._addresses.of(links, self._names.name(entry)) if links else []
        scripts = (frozen, self.scripts.removed_on(owner)) if frozen else self.scripts.inputs(owner, links)
        signature = self._signature(version, links, found, scripts)
        if frozen:
            rewriter = Rewriter(owner, frozen.links.written, found, self._inlined)
            plan = layout.unpack(frozen.links.layout)
            more = self.scripts.frozen_edits(owner, self._names.name(entry), frozen.links, found, plan)
            return Recipe(
                version,
                version.body,
                signature,
                partial(rewriter.rewrite, frozen.content, version, plan, more),
            )
        return Recipe(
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
            self.scripts.privacy.is_private,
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
            return self.scripts.script_content(entry, version, links)
        if links is None or not links.layout:
            return None
        scripted = self.scripts.may_edit(entry)
        unchanged = [address.reference + address.fragment for address in found] == links.written
        if unchanged and not scripted and not layout.needs_edits(links.layout):
            return None
        plan = layout.unpack(links.layout)
        more = (
            self.scripts.page_edits(entry, self._names.name(entry), links, found, plan) if scripted else None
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

    def content(self, recipe: Recipe) -> bytes | None:
        """With the user's styles, and without a session's tokens."""
        content, media_type = recipe.content(), recipe.version.media_type
        is_page = media.is_page(media_type)
        blanks = self.scripts.privacy.is_private and (
            is_page or media_type in (media.SCRIPT, "application/json")
        )
        if self._options.links == "none" or recipe.body.size > MAX_PARSED_SIZE or not (is_page or blanks):
            return content
        before = self._data.bodies.read(recipe.body) if content is None else content
        after = self.scripts.privacy.blanked(before, is_page)
        after += self._overlay.markup_for(after) if media_type == media.HTML else b""
        return content if after == before else after


def _is_track(entry: Entry) -> bool:
    return entry.media_type == "text/vtt" or urls.extension(entry.url) == "vtt"
