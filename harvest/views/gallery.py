"""gallery.html, and the feed through which it grows during a run."""

import threading
from contextlib import suppress

from harvest.data import files
from harvest.data.manager import DataManager
from harvest.events import FileSaved
from harvest.localize.privacy import Privacy
from harvest.views.layout import GALLERY, STATE, write_project_page
from harvest.views.pictures import Pictures
from harvest.views.templating import as_script

_FEED = ".harvest/arriving.js"


class Feed:
    """A script that gains a line for each picture. A page opened from disk can load it, but not fetch it."""

    def __init__(self, data: DataManager) -> None:
        self._data, self._pictures = data, Pictures(data)
        self._lock = threading.Lock()
        self._path = data.project.folder / _FEED
        files.write(self._path, Privacy(data).gate() + b"\n")
        self._file = files.create(self._path, append=True)

    def add(self, event: FileSaved) -> None:
        if event.media_type.startswith("image/") and (entry := self._data.catalog.find(event.url)):
            with self._lock, suppress(OSError):
                if not self._file.closed and (picture := self._pictures.pick(entry)):
                    self._file.write(f"arrived({as_script(picture)});\n".encode())
                    self._file.flush()

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._file.close()
            self._pictures.save()
            files.remove(self._path)


def write_gallery(data: DataManager) -> None:
    pictures = Pictures(data)
    picked = (pictures.pick(entry) for entry in data.catalog if entry.media_type.startswith("image/"))
    saved = list(filter(None, picked))
    pictures.save()
    write_project_page(data.project, GALLERY, saved=saved, feed=_FEED, state=STATE, key=Privacy(data).key)
