"""search.html"""

import shlex

from harvest.data.manager import DataManager
from harvest.localize.privacy import Privacy
from harvest.search.pieces import FOLDER
from harvest.search.searcher import engine
from harvest.views.frame import SEARCH, write_project_page
from harvest.views.markup import Content, script, tag


def write_search_page(data: DataManager) -> None:
    project = data.project
    command = tag("code", f"harvest search {shlex.quote(str(project.folder))}")
    content = _content(project.name, [" To index it, run ", command], FOLDER, "site/", Privacy(data).key)
    write_project_page(project, SEARCH, content)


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
