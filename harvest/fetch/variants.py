"""Replies that depend on the config's `language` or `user_agent`, as their Vary header says.

A server may give all its variants one date or tag, so those prove nothing once the setting has changed.
"""

from harvest import registry
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Version
from harvest.net.messages import values_of


class Variants:
    def __init__(self) -> None:
        config = registry.get(Config)
        self._data = registry.get(DataManager)
        self._settings = {"accept-language": config.language, "user-agent": config.user_agent}

    def is_as_asked(self, entry: Entry, version: Version) -> bool:
        """Whether `version` was fetched with the settings that now hold."""
        named = self._named_by(version)
        return not named or self._noted(entry) == self._in_use(named)

    def note(self, entry: Entry, version: Version) -> None:
        if (named := self._named_by(version)) and self._noted(entry) != (in_use := self._in_use(named)):
            self._data.put_note(f"variant/{entry.id}", in_use or None)

    def _named_by(self, version: Version) -> list[str]:
        vary = ",".join(values_of(version.headers, "vary")).lower()
        return [name for name in self._settings if name in vary or "*" in vary]

    def _in_use(self, named: list[str]) -> dict[str, str]:
        return {name: value for name in named if (value := self._settings[name])}

    def _noted(self, entry: Entry) -> dict[str, str]:
        return self._data.note(f"variant/{entry.id}", dict[str, str]) or {}
