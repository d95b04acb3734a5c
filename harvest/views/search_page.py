"""search.html: the project's, and the one in site/ to which the site's own search box leads."""

import secrets
import shlex
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from harvest import plugins, registry
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.data.snapshot import Snapshot
from harvest.localize import notices
from harvest.localize.addresses import quoted
from harvest.localize.privacy import Privacy
from harvest.search.extractors import extractors_of
from harvest.search.index import Index
from harvest.search.pieces import FOLDER
from harvest.search.searcher import engine
from harvest.views.frame import SEARCH, brand, write_page, write_project_page
from harvest.views.markup import Content, script, tag


def write_search_page(data: DataManager) -> None:
    project = data.project
    command = tag("code", f"harvest search {shlex.quote(str(project.folder))}")
    key = Privacy(data).key
    content = _content(project.name, [" To index it, run ", command], FOLDER, "site/", key)
    write_project_page(project, SEARCH, content)
    run = data.last_run()
    _write_into_site(project.name, project.site, run.start_page if run else "", key)


def add_search(snapshot: Snapshot, site: Path, file_of: Callable[[Entry], str], start_page: str) -> None:
    """To a copy of site/ that is made to be carried away."""
    if not (site / notices.SEARCHABLE).exists():
        return
    privacy = Privacy(snapshot.data)
    privacy.key = secrets.token_hex(16)  # the project's may not exist yet, and reading must not make it
    with registry.fresh() as known:
        plugins.load(known)
        with closing(Index(snapshot, extractors_of(known), privacy, site / notices.SEARCH)) as index:
            index.update(lambda done, total: None, file_of)
    _write_into_site(snapshot.data.project.name, site, start_page, privacy.key)


def _write_into_site(name: str, site: Path, start_page: str, key: str) -> None:
    """It names nothing outside site/."""
    if (site / notices.SEARCHABLE).exists():
        remedy = [" To index it, run ", tag("code", "harvest search"), " on its project."]
        home = tag("nav", tag("a", "Mirror", href=f"../{quoted(start_page)}")) if start_page else None
        bar = brand(), tag("span", name, class_="project"), home
        content = _content(name, remedy, "search", "../", key)
        write_page(site / f"{notices.SEARCH}.html", f"Search · {name}", bar, content)


def _content(name: str, remedy: Content, index: str, site: str, key: str) -> Content:
    """`index` and `site` are the addresses of those folders."""
    label = f"Search {name}"
    form = tag(
        "form",
        tag("input", type="search", name="q", placeholder=label, aria_label=label, dir="auto"),
        tag("select", tag("option", "Any type", value=""), name="type", aria_label="Type of file"),
        tag("select", tag("option", "Any folder", value=""), name="in", aria_label="Folder"),
        tag("label", tag("input", type="checkbox", name="exact"), "Exact words"),
        id="form",
        role="search",
        autocomplete="off",
    )
    return [
        tag("h1", "Search"),
        form,
        tag("p", tag("span", id="state"), remedy, id="behind", class_="note", hidden=""),
        tag("p", id="count", class_="aside", role="status"),
        tag("ol", id="results"),
        tag("button", "More results", id="more", hidden=""),
        tag("details", tag("summary"), tag("ul"), id="unreadable", class_="aside", hidden=""),
        script("page.js", "search.js", before=engine(), INDEX=index, SITE=site, KEY=key),
    ]
