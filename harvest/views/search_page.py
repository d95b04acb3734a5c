"""search.html: the project's, and the one in site/ to which the site's own search box leads."""

import secrets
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
from harvest.views.layout import SEARCH, write_project_page
from harvest.views.templating import write_page


def write_search_page(data: DataManager) -> None:
    project, key = data.project, Privacy(data).key
    write_project_page(project, SEARCH, index=FOLDER, site="site/", key=key, engine=engine())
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
        write_page(
            site / f"{notices.SEARCH}.html",
            SEARCH,
            name=name,
            folder="",
            page="",
            tabs={"Mirror": f"../{quoted(start_page)}"} if start_page else {},
            index="search",
            site="../",
            key=key,
            engine=engine(),
        )
