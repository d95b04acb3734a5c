"""search.html"""

import shlex

from harvest.data.project import Project
from harvest.search import pieces, query, words
from harvest.views.frame import SEARCH, write_project_page
from harvest.views.markup import script, tag

_RULES = {
    "word": words.WORD,
    "marks": words.MARKS,
    "part": words.PART,
    "least_prefix": words.LEAST_PREFIX,
    "folder": pieces.FOLDER,
    "format": pieces.FORMAT,
    "type_mark": pieces.TYPE_MARK,
    "before": query.BEFORE,
    "after": query.AFTER,
    "prose": query.PROSE,
    "tried": query.TRIED,
    "phrase_weight": query.PHRASE_WEIGHT,
}


def write_search_page(project: Project) -> None:
    label = f"Search {project.name}"
    form = tag(
        "form",
        tag("input", type="search", name="q", placeholder=label, aria_label=label, autofocus="", dir="auto"),
        tag("select", tag("option", "Any type", value=""), name="type", aria_label="Type of file"),
        tag("label", tag("input", type="checkbox", name="exact"), "Whole words"),
        id="form",
        role="search",
        autocomplete="off",
    )
    command = tag("code", f"harvest search {shlex.quote(project.name)}")
    write_project_page(
        project,
        SEARCH,
        tag("h1", "Search"),
        form,
        tag(
            "p", tag("span", id="state"), " To index it, run ", command, id="behind", class_="note", hidden=""
        ),
        tag("p", id="count", class_="aside", role="status"),
        tag("ol", id="results"),
        tag("button", "More results", id="more", hidden=""),
        script("page.js", "query.js", "search.js", RULES=_RULES),
    )
