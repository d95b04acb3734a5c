"""Writes public/, each server's rules, and the list of what a server cannot express."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from harvest import urls
from harvest.config.forms import read_url
from harvest.errors import DamagedBodyError, UsageError
from harvest.export.publish.content import Content
from harvest.export.publish.servers import all_rules
from harvest.export.publish.table import Table
from harvest.export.source import Source, damage
from harvest.localize import notices
from harvest.localize.privacy import Privacy
from harvest.localize.scripts import bundle
from harvest.views.search_page import add_search
from harvest.wording import count

LEFT_OUT = "left-out.txt"


def write(source: Source, path: Path) -> None:
    if Privacy(source.data).is_private and not source.options.allow_private:
        raise UsageError(
            f"{source.name} was fetched in your name, and may hold what only you may see; "
            "to publish it all the same, add --allow-private"
        )
    start, base_url = source.start[0].url, _origin(source.options.base_url)
    if start.startswith("file:"):
        raise UsageError(f"{source.name} is a copy of a local folder, and so has no addresses to keep")
    table, public = Table(source.snapshot, start), path / "public"
    _write_files(source, table, Content(source.snapshot, table, base_url), public)

    source.begin("indexing")
    # With no notices to give, their script's one task is to lead the site's search box to the search.
    _put(public / notices.SCRIPT, bundle.script("published.js"))
    _put(public / notices.SEARCHABLE, b"")
    home = unquote(urls.path(start))[1:] or "."
    add_search(source.snapshot, public, lambda entry: table.reference(entry.url), home)

    lines = []
    for rules in all_rules(table.rows):
        for name, text in rules.files.items():
            _put(path / name, text.encode("latin-1"))
        lines += [f"{rules.server}\t{target}\t{reason}\n" for target, reason in rules.left_out]
        if rules.left_out:
            addresses = count(len(rules.left_out), "address", "addresses")
            source.remarks.append(f"The rules for {rules.server} cannot express {addresses}; see {LEFT_OUT}.")
    if lines:
        _put(path / LEFT_OUT, "".join(lines).encode())
    if not base_url:
        source.remarks.append(
            f"It is made to be served at {table.origin}. For another address, give --base-url."
        )


def _write_files(source: Source, table: Table, content: Content, public: Path) -> None:
    for file, (entry, version) in source.each("writing files", table.copies.items()):
        assert version.body
        place = public / file[1:]
        try:
            if (edited := content.of(entry, version)) is None:
                place.parent.mkdir(parents=True, exist_ok=True)
                with source.data.bodies.open(version.body) as body, place.open("wb") as copy:
                    shutil.copyfileobj(body, copy)
            else:
                _put(place, edited)
        except DamagedBodyError:
            raise damage(entry) from None


def _origin(base_url: str) -> str:
    if not base_url:
        return ""
    with suppress(ValueError):
        url = read_url(base_url)
        if re.fullmatch(r"https?://[\w.:\[\]-]+/", url):
            return urls.origin(url)
    raise UsageError(
        "--base-url takes a host alone, such as https://example.org, since pages keep their paths"
    )


def _put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
