"""The mirror at one moment: which URLs have a copy, and where a link to any URL ends up."""

from collections.abc import Iterator
from functools import cached_property

from harvest import urls
from harvest.data.catalog import MAX_REDIRECTS
from harvest.data.manager import DataManager
from harvest.data.records import DOUBT, Entry, Links, Outcome, Rendering, Version


class Snapshot:
    """The project as it is now or, given `run`, as that run left it."""

    def __init__(self, data: DataManager, run: int | None = None) -> None:
        self.data = data
        self.run = run
        self._catalog = data.catalog

    def copies(self) -> Iterator[tuple[Entry, Version]]:
        """In the order of discovery."""
        for entry in self._catalog:
            if entry.media_type and (version := self.copy(entry)):
                yield entry, version

    def copy(self, entry: Entry) -> Version | None:
        return self.data.copy(entry, self.run)

    def links(self, version: Version) -> Links | None:
        return self.data.links(version, self.run)

    def rendering(self, entry: Entry) -> Rendering | None:
        """What the browser saw of its copy."""
        version = self.copy(entry) if entry.rendered else None
        return self.data.rendering(version, self.run) if version else None

    def has_copy(self, entry: Entry) -> bool:
        return bool(entry.media_type) and (self._is_as_now(entry) or self.copy(entry) is not None)

    def redirect(self, entry: Entry) -> tuple[int, str] | None:
        if self.run is None or self._is_as_now(entry) or not entry.checked:
            return None if entry.redirect and entry.media_type and entry.rule == DOUBT else entry.redirect
        answers = [v for v in self.data.versions(entry) if v.run <= self.run and not v.held]
        return next((v.redirect for v in reversed(answers) if v.body or v.redirect), None)

    def destination(self, entry: Entry) -> tuple[Entry, str] | None:
        """The last copy along the redirects from `entry`, and the fragment that they add."""
        first, found, fragment = entry, None, ""
        for _ in range(MAX_REDIRECTS + 1):
            if self.has_copy(entry):
                found = entry, fragment
            redirect = self.redirect(entry)
            if redirect is None:
                break
            entry, fragment = self._catalog[redirect[0]], redirect[1] or fragment
        if found and found[0] is first:
            return found
        is_dropped = urls.target(found[0].url) == "/" if found else entry.outcome == Outcome.GONE
        return (former, "") if is_dropped and (former := self._before_the_move(first)) else found

    def _is_as_now(self, entry: Entry) -> bool:
        """Then its versions need not be read, which every link to it would do again."""
        return self.run is None or (entry.changed <= self.run and entry.rule != DOUBT)

    def _before_the_move(self, entry: Entry) -> Entry | None:
        """The copy from the site's former host, of a page that the new host lacks or sends home."""
        if len(self._origins) < 2 or urls.origin(entry.url) not in self._origins:
            return None
        formers = (self._catalog.find(origin + urls.target(entry.url)) for origin in self._origins)
        return next((e for e in formers if e and e is not entry and self._is_left_behind(e)), None)

    def _is_left_behind(self, entry: Entry) -> bool:
        return entry.outcome != Outcome.SAVED and self.has_copy(entry) and urls.target(entry.url) != "/"

    @cached_property
    def _origins(self) -> list[str]:
        """Wherever a start page has been."""
        landings = self.data.landings()
        return sorted({urls.origin(url) for start, pages in landings.items() for url in (start, *pages)})
