"""The mirror at one moment: which URLs have a copy, and where a link to any URL ends up."""

from collections.abc import Iterator

from harvest.data.manager import DataManager
from harvest.data.records import Entry, Rendering, Version

MAX_REDIRECTS = 20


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

    def rendering(self, entry: Entry) -> Rendering | None:
        """What the browser saw of its copy."""
        version = self.copy(entry) if entry.rendered else None
        links = self.data.links(version) if version else None
        return links.rendering if links else None

    def has_copy(self, entry: Entry) -> bool:
        return bool(entry.media_type) and (self.run is None or self.copy(entry) is not None)

    def redirect(self, entry: Entry) -> tuple[int, str] | None:
        if self.run is None:
            return entry.redirect
        answers = [v for v in self.data.versions(entry) if v.run <= self.run and not v.held]
        return next((v.redirect for v in reversed(answers) if v.body or v.redirect), None)

    def destination(self, entry: Entry) -> tuple[Entry, str] | None:
        """The last copy along the redirects from `entry`, and the fragment that they add."""
        found, fragment = None, ""
        for _ in range(MAX_REDIRECTS + 1):
            if self.has_copy(entry):
                found = entry, fragment
            redirect = self.redirect(entry)
            if redirect is None:
                break
            entry, fragment = self._catalog[redirect[0]], redirect[1] or fragment
        return found
