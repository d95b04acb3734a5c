"""Leaves the views that wiki, forum and blog software offers of each page: edit, quote, print, sort.

A list applies to the links on a page that is recognised as that software's. Nothing is carried
from page to page, so the order of threads decides nothing, and a wiki's list is never applied to
the hand-written pages beside it.
"""

import re
from functools import lru_cache

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Links, Verdict
from harvest.rules.software import Software, View, known

RULE = "skip_lists"
SAME_PAGE = "same page"  # the code for a view that links to it may as well lead to its page


def surplus_parameters(config: Config) -> dict[str, str]:
    """Parameters that only multiply a page, each with a regex for the addresses where that is so."""
    return {item.parameter: item.at for key in config.skip_lists for item in known()[key].surplus}


class SkipLists:
    """Call it under the data manager's lock."""

    def __init__(self) -> None:
        self._catalog = registry.get(DataManager).catalog
        self._lists: dict[str, Software] = {key: known()[key] for key in registry.get(Config).skip_lists}
        self._any_mark = re.compile("|".join(software.marks for software in self._lists.values()))
        self._marks: set[int] = set()  # the ids of URLs that give some software away
        self._examined = 0
        self._shown_by = lru_cache(maxsize=64)(self._lists_shown_by)  # most pages of a site are alike in this

    def recognise(self, page: Entry, links: Links) -> list[str]:
        """The lists for a page's links. Each URL is examined once, so a plain site pays next to nothing."""
        if not self._lists:
            return []
        unseen = range(self._examined, len(self._catalog))
        self._marks.update(id for id in unseen if self._any_mark.search(self._catalog[id].url))
        self._examined = unseen.stop
        if not self._marks and not links.generator:
            return []
        home = urls.origin(page.url) + "/"
        found = (self._catalog[id].url for id in self._marks.intersection(links.ids))
        own = "\n".join(url for url in found if url.startswith(home))
        return self._shown_by(links.generator, own)

    def _lists_shown_by(self, generator: str, marks: str) -> list[str]:
        return [
            key
            for key, software in self._lists.items()
            if re.search(software.generator, generator) or re.search(software.marks, marks, re.MULTILINE)
        ]

    def objection(self, lists: list[str], url: str, kind: int, page: Entry) -> Verdict | None:
        if not url.startswith(urls.origin(page.url) + "/"):
            return None
        target = urls.target(url)
        for key in lists:
            for view in self._lists[key].views:
                if view.fits(target, kind, page):
                    return self._verdict(key, view)
        return None

    def _verdict(self, key: str, view: View) -> Verdict:
        others = ", ".join(other for other in self._lists if other != key)
        rule = "ads" if view.kind == "beacon" else RULE
        return Verdict(
            rule,
            f"{self._lists[key].name}'s {view.what}",
            f"skip_lists: [{others}]",
            code=SAME_PAGE if view.same_page else "",
        )
