"""The data manager: every change to a project's records, each as a method that takes the lock itself."""

import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from harvest.data import migration
from harvest.data.project import FORMAT, Project
from harvest.data.reading import ProjectReader, last_copy
from harvest.data.records import (
    CONDITIONS,
    DAMAGED,
    DOUBT,
    NOWHERE,
    Entry,
    Links,
    Outcome,
    Rendered,
    Rendering,
    Run,
    Verdict,
    Version,
    validators,
)
from harvest.data.store import Journal

_MOST_WAITING = 300  # rows


class DataManager(ProjectReader):
    """Nothing reaches the disk until `commit`, whose caller holds the project's lock."""

    def __init__(self, project: Project, journal: Journal | None = None) -> None:
        super().__init__(project, journal)
        # Whoever holds it across several changes has them reach the disk together.
        self.lock = threading.RLock()
        self._committing = threading.Lock()
        self._last_serial = self._store.get("serial", int) or 0
        self.run = self._store.get("runs", int) or 0  # the number of the run that changes belong to

    def put_run(self, run: Run) -> None:
        self.run = run.number
        self._store.put("runs", run.number)
        self._store.put(f"run/{run.number}", run)

    def put_note(self, key: str, value: Any) -> None:
        self._store.put(f"note/{key}", value)

    def keep_up(self) -> None:
        """Commit if much is waiting. A loop that changes many records calls it, outside `lock`."""
        if self._store.waiting + self.catalog.waiting > _MOST_WAITING:
            self.commit()

    def commit(self) -> None:
        """Write all changes in one transaction. Never call it while holding `lock`."""
        with self._committing:
            if self._format != FORMAT:
                self.project.stamp_format()  # first, so that no older harvest opens newer records
                self._format = FORMAT
            with self.lock:
                if "catalog" in vars(self):
                    self.catalog.save()
                self._store.seal()
            self._store.commit()

    def versions_in_turn(self, entry: Entry) -> list[Version]:
        """For a caller that mostly goes on to the next ids, as a refresh does."""
        if entry.checked:
            self._store.read_ahead("versions", entry.id)
        if versions := self.versions(entry):
            self._store.read_ahead("links", versions[-1].serial)
        return versions

    def take_over_files(self) -> None:
        """Call it before site/ is first changed. Format 1 did not note what it wrote there."""
        for entry, checksum in migration.unedited_files(self):
            self.file_written(entry, entry.written, checksum)

    # A URL's place in the walk over the links

    def entry(self, url: str) -> Entry:
        """New if there was none."""
        with self.lock:
            return self.catalog.add(url)

    def ids(self, urls: Iterable[str], canonical: Callable[[str], str], respelled: str) -> list[int]:
        """A known URL that does not hold `respelled` is canonical as it is."""
        find, add = self.catalog.find, self.catalog.add
        with self.lock:
            return [((respelled not in url and find(url)) or add(canonical(url))).id for url in urls]

    def enter(self, entries: Iterable[Entry], walk: int, page: Entry | None) -> None:
        """Those that `walk` meets for the first time forget what earlier walks made of them."""
        with self.lock:
            for entry in entries:
                if entry.walk != walk:
                    entry.walk, entry.offered, entry.accepted = walk, 0, 0
                    entry.parent = page.id if page else NOWHERE
                    self.catalog.touch(entry)

    def accept(
        self, entry: Entry, kind: int, page: Entry | None, depth: int, external_depth: int, verdict: Verdict
    ) -> None:
        with self.lock:
            if not entry.accepted or depth < entry.depth:
                entry.parent, entry.depth = page.id if page else NOWHERE, depth
            if not entry.accepted or external_depth < entry.external_depth:
                entry.external_depth = external_depth
            if not entry.accepted and entry.outcome in (Outcome.WAITING, Outcome.SKIPPED):
                entry.outcome, entry.verdict = Outcome.WAITING, verdict
            entry.offered |= kind
            entry.accepted |= kind
            self.catalog.touch(entry)

    def reject(self, entry: Entry, kind: int) -> None:
        """The rules have judged it as a link of this kind, and need not again."""
        with self.lock:
            entry.offered |= kind
            self.catalog.touch(entry)

    def postpone(self, entry: Entry, page: Entry, verdict: Verdict) -> None:
        """Skip it for now, and remember from which page to offer it again."""
        with self.lock:
            entry.parent = page.id
            self.catalog.touch(entry)
            self.skip(entry, verdict)

    def set_queued(self, entry: Entry, queued: bool) -> None:
        with self.lock:
            entry.queued = queued
            self.catalog.touch(entry)

    def ask_again(self, entry: Entry) -> None:
        """Its answer in this run no longer counts."""
        self._conclude(entry, Outcome.WAITING, entry.verdict)

    def take_back(self, entry: Entry) -> None:
        """Forget its last answer, which never became its copy, so that the next one takes that place."""
        with self.lock:
            *earlier, last = self.versions(entry)
            entry.changed = earlier[-1].run
            self._conclude(entry, Outcome.WAITING, None)
            self.drop_versions(entry, [last])

    # What the server answered. No answer removes a copy: it only adds a version.

    def skip(self, entry: Entry, verdict: Verdict, relative: Entry | None = None) -> None:
        """Links to a URL that never had an answer of its own lead to `relative`."""
        with self.lock:
            # Each link to it may bring the same verdict, and only the first needs a write.
            before = entry.outcome, entry.verdict, entry.checked, entry.redirect
            self._stand_for(entry, relative)
            if before != (Outcome.SKIPPED, verdict, entry.checked, entry.redirect):
                self._conclude(entry, Outcome.SKIPPED, verdict)

    def fail(self, entry: Entry, verdict: Verdict) -> None:
        with self.lock:
            self._stand_for(entry, None)
            self._conclude(entry, Outcome.FAILED, verdict)

    def add_version(
        self, entry: Entry, version: Version, outcome: Outcome, verdict: Verdict, links: Links | None = None
    ) -> None:
        """A body, a redirect or word that it is gone. It becomes current unless `outcome` is HELD."""
        with self.lock:
            versions = self.versions(entry)
            version.held = outcome == Outcome.HELD
            if version.body or version.held or _is_news(version, versions):
                self._last_serial = version.serial = self._last_serial + 1
                self._store.put("serial", version.serial)
                versions.append(version)
                entry.changed = self.run
                self._put_versions(entry, versions)
            if links:
                links.run = self.run
                self._store.put(f"links/{version.serial}", links)
            self._conclude(entry, outcome, verdict)
            self._derive(entry, versions, links)

    def confirm(self, entry: Entry, verdict: Verdict, headers: list[tuple[str, str]] | None) -> None:
        """The last version is still current. `headers` may bring new validators for it."""
        with self.lock:
            if headers is not None and (versions := self.versions(entry))[-1].conditions != validators(
                headers
            ):
                versions[-1].new_validators = [pair for pair in headers if pair[0].lower() in CONDITIONS]
                self._put_versions(entry, versions)
            self._conclude(entry, Outcome.SAVED, verdict)

    def revise(self, entry: Entry, outcome: Outcome, verdict: Verdict) -> None:
        """A second finding on the last answer, from the evidence of other URLs.

        With SAVED or REDIRECTED it becomes current, with GONE it stays on record as just that, and with
        anything else it is history only.
        """
        with self.lock:
            versions = self.versions(entry)
            if versions and (versions[-1].run == self.run or versions[-1].held):
                last = versions[-1]
                last.held = outcome not in (Outcome.SAVED, Outcome.REDIRECTED, Outcome.GONE)
                last.redirect = None if outcome == Outcome.GONE else last.redirect
                self._put_versions(entry, versions)
            entry.outcome, entry.verdict = outcome, verdict
            self._derive(entry, versions, None)

    def mark_damaged(self, entry: Entry) -> None:
        """Its stored body is bad, so the next request asks for the whole of it."""
        with self.lock:
            entry.checked, entry.written = DAMAGED, 0
            self.catalog.touch(entry)

    def drop_versions(self, entry: Entry, dropped: list[Version]) -> None:
        with self.lock:
            for version in dropped:
                self._drop(f"links/{version.serial}", Links)
                self._drop(f"rendering/{version.serial}", Rendering)
            versions = [version for version in self.versions(entry) if version not in dropped]
            self._put_versions(entry, versions)
            self._derive(entry, versions, None)

    # What was read from a version, and what the browser saw of it. Earlier runs keep their own records.

    def put_links(self, version: Version, links: Links) -> None:
        self._replace(f"links/{version.serial}", links)

    def put_rendering(self, version: Version, rendering: Rendering) -> None:
        self._replace(f"rendering/{version.serial}", rendering)

    def mark_rendered(self, page: Entry, rendered: Rendered) -> None:
        with self.lock:
            page.rendered = rendered
            self.catalog.touch(page)

    # Its file in site/

    def name_file(self, entry: Entry, name: str) -> None:
        """An empty name says that it has no file any more."""
        with self.lock:
            entry.stored_name, entry.written, entry.file_checksum = entry.abbreviated(name), 0, 0
            self.catalog.touch(entry)

    def file_written(self, entry: Entry, signature: int, checksum: int, needs: int = 0) -> None:
        with self.lock:
            entry.written, entry.file_checksum, entry.file_needs = signature, checksum, needs
            self.catalog.touch(entry)

    def site_written(self, inputs: tuple[int, bool] | None) -> None:
        """What a whole pass over site/ was made from. New links or a new rendering void that."""
        self.put_note("site", inputs)

    def file_outdated(self, entry: Entry) -> None:
        self.file_written(entry, 0, entry.file_checksum, entry.file_needs)

    def _stand_for(self, entry: Entry, relative: Entry | None) -> None:
        if not entry.checked or (relative and not self.versions(entry)):
            entry.checked, entry.redirect = 0, (relative.id, "") if relative else None

    def _conclude(self, entry: Entry, outcome: Outcome, verdict: Verdict | None) -> None:
        with self.lock:
            entry.outcome, entry.verdict = outcome, verdict
            if outcome not in (Outcome.WAITING, Outcome.SKIPPED, Outcome.FAILED):
                entry.checked = self.run
            self.catalog.touch(entry)

    def _derive(self, entry: Entry, versions: list[Version], links: Links | None) -> None:
        """Update the fields that repeat the versions. `links` are the last version's, if at hand."""
        copy = last_copy(versions)
        entry.media_type = sys.intern(copy.media_type) if copy else ""
        entry.size = self.catalog.shared(copy.body.size) if copy and copy.body else 0
        # A redirect that is in doubt is followed, since where it leads is the evidence.
        standing = [v for v in versions if (v.body or v.redirect) and not v.held]
        in_doubt = entry.rule == DOUBT and versions[-1].redirect
        entry.redirect = in_doubt or (standing[-1].redirect if standing else None)
        if copy and copy.body and copy.body.packed and not (links and copy is versions[-1]):
            links = self.links(copy)
        entry.template = links.scripting.template if copy and links and links.scripting else 0
        self.catalog.touch(entry)

    def _put_versions(self, entry: Entry, versions: list[Version]) -> None:
        self._store.put(f"versions/{entry.id}", versions)

    def _replace(self, key: str, record: Links | Rendering) -> None:
        with self.lock:
            earlier = self._store.get(key, type(record))
            if isinstance(record, Links) and earlier == replace(record, run=earlier and earlier.run):
                return
            if earlier and earlier.run != self.run:
                self._store.put(f"{key}/{self.run}", earlier)
            record.run = self.run
            self.site_written(None)
            self._store.put(key, record)

    def _drop(self, key: str, kind: type[Links | Rendering]) -> None:
        place = key
        while record := self._store.get(place, kind):
            self._store.put(place, None)
            place = f"{key}/{record.run}"


def _is_news(version: Version, versions: list[Version]) -> bool:
    """For an answer without a body. That a URL is gone is worth a record only if it once was there."""
    if not versions:
        return bool(version.redirect)
    last = versions[-1]
    return last.held or bool(last.body) or last.redirect != version.redirect
