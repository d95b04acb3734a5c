"""Searches a project, and first brings its index up to date if need be."""

import tempfile
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from harvest import plugins, registry
from harvest.data.project import Project
from harvest.search.extractors import extractors_of, signature
from harvest.search.pieces import FOLDER, DamagedIndexError, Manifest, Pieces
from harvest.search.searcher import Answer, Searcher


class Search:
    def __init__(
        self,
        project: Project,
        progress: Callable[[int, int], None] = lambda done, total: None,
        warn: Callable[[str], None] = lambda text: None,
    ) -> None:
        self._project, self._progress, self._warn = project, progress, warn
        self._pieces = Pieces(project.folder / FOLDER)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            known = stack.enter_context(registry.fresh())
            plugins.load(known)
            self._extractors, self._stack = extractors_of(known), stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def answer(self, query: str, exact: bool, types: Collection[str], limit: int) -> Answer:
        self.catch_up()
        try:
            return Searcher(self._pieces.read).search(query, exact, types, limit)
        except DamagedIndexError:
            self.update(afresh=True)
            return Searcher(self._pieces.read).search(query, exact, types, limit)

    def unreadable(self) -> list[str]:
        """The files that have no text in the index, each with the reason."""
        return [file for segment in self._pieces.manifest().segments for file in segment.unreadable.values()]

    def catch_up(self) -> None:
        manifest = self._pieces.manifest()
        if manifest.behind or manifest.extractors != signature(self._extractors):
            self.update()

    def update(self, afresh: bool = False) -> None:
        """On read-only storage, or while a run is writing the index, this makes a copy for the occasion."""
        import filelock

        from harvest.data.manager import DataManager
        from harvest.data.snapshot import Snapshot
        from harvest.localize.privacy import Privacy
        from harvest.search.index import Index
        from harvest.views.search_page import write_search_page

        data = self._stack.enter_context(DataManager(self._project))
        index, own = Index(Snapshot(data), self._extractors, Privacy(data)), True
        try:
            index.acquire(timeout=0)
        except OSError, filelock.Timeout:
            scratch = Path(
                self._stack.enter_context(tempfile.TemporaryDirectory(prefix="harvest-")), "search"
            )
            if index.pieces.folder.is_dir() and not afresh:
                index.pieces.copy_to(scratch)
            index, own = Index(Snapshot(data), self._extractors, Privacy(data), scratch), False
            index.acquire()
        with closing(index):
            if afresh:
                index.pieces.commit(Manifest())
            for file in index.update(self._progress):
                self._warn(f"cannot read the text of {file}")
            if own:
                index.publish()
                write_search_page(data)
        self._pieces = index.pieces
