"""The mirror as it will be if each queued URL gives what its name and its use suggest."""

from harvest.data.manager import DataManager
from harvest.data.records import TRAP, Entry, Outcome
from harvest.data.snapshot import Snapshot
from harvest.localize.file_names import FileNames
from harvest.parse import media
from harvest.parse.model import Kind


class Forecast(Snapshot):
    """It lets a page be written before those that it links to have arrived."""

    def __init__(self, data: DataManager, names: FileNames) -> None:
        super().__init__(data)
        self._names = names
        self._linked: dict[Entry, None] = {}  # those whose names were forecast

    def has_copy(self, entry: Entry) -> bool:
        is_held_back = entry.rule == TRAP and not entry.redirect  # if for good, its links change in any case
        return bool(entry.media_type) or (entry.queued and entry.outcome == Outcome.WAITING) or is_held_back

    def name(self, entry: Entry) -> str:
        if entry.name:
            return entry.name
        self._linked[entry] = None
        return self._names.first_choice(entry, _type_of(entry))

    def pages(self) -> list[tuple[Entry, str]]:
        """Those that a file links to by a forecast name, and that have no name yet."""
        unnamed = (entry for entry in self._linked if not entry.name and media.is_page(_type_of(entry)))
        return [(entry, self.name(entry)) for entry in unnamed]


def _type_of(entry: Entry) -> str:
    return entry.media_type or media.likely_type(entry.url, entry.accepted or Kind.LINK)
