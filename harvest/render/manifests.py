"""Follows the files that list what a page may need: search indexes, and the playlists of streams."""

from collections.abc import Iterator

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry
from harvest.events import Events
from harvest.parse import indexes, streams
from harvest.parse.model import Kind
from harvest.render.findings import Findings
from harvest.run.phase import Phase
from harvest.wording import count


class Manifests(Phase):
    def __init__(self) -> None:
        self._data = registry.get(DataManager)
        self._events = registry.get(Events)
        self._findings = registry.get(Findings)
        self._quality = registry.get(Config).video_quality
        self._done: dict[int, int] = {}  # the roles that each file had when it was looked at
        self._left: dict[str, str] = {}

    def advance(self) -> bool:
        waiting = [
            entry
            for entry in self._data.catalog
            if entry.media_type
            and not entry.template
            and (streams.is_manifest(entry.url, entry.media_type) or indexes.lists_files(entry.url))
            and self._done.get(entry.id) != entry.accepted
            and self._findings.reached(entry)
        ]
        for entry in waiting:
            self._done[entry.id] = entry.accepted
            found = [(urls.resolve(entry.url, name), kind.value) for name, kind in self._files_in(entry)]
            web = [(url, kind) for url, kind in found if url and url.startswith(urls.WEB_SCHEMES)]
            self._findings.attach(self._findings.page_of(entry), web)
        return bool(waiting)

    def remarks(self) -> Iterator[str]:
        for url, why in list(self._left.items())[:1]:
            more = " and others, which harvest.log names" if len(self._left) > 1 else ""
            yield f"Left {count(len(self._left), 'stream')} that cannot be saved: {url} ({why}){more}."

    def _files_in(self, entry: Entry) -> list[tuple[str, Kind]]:
        content = self._findings.content(entry)
        if indexes.lists_files(entry.url):
            return indexes.files_in(entry.url, content)
        stream = streams.read(content, self._quality)
        if stream.refusal and entry.url not in self._left:
            self._left[entry.url] = stream.refusal
            self._events.log("warning", f"the stream {entry.url} is not saved: it is {stream.refusal}")
        # Only a player in a script needs side-cars.
        return [(name, Kind.DATA if entry.accepted & Kind.DATA else Kind.ASSET) for name in stream.files]
