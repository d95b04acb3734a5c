"""A run as a link checker: it asks for every link, and keeps only what it must read to find more."""

from harvest import registry
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import NOWHERE, Entry, Verdict
from harvest.errors import RefusedError
from harvest.net.messages import Response
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.rules.filters import Filters
from harvest.rules.rule import Candidate, Rule
from harvest.rules.rules import Rules

_ONLY_CHECKED = Verdict("scan", "to be checked, but not followed", accepted=True)
_OUT_OF_SCOPE = ("fetch_level", "depth", "external_depth")


class CheckBeyondScope(Rule):
    """Takes in a link that is only too far away. The user's filters still hold."""

    def __init__(self) -> None:
        self._filters = Filters()

    def judge(self, candidate: Candidate, so_far: Verdict) -> Verdict | None:
        if so_far.accepted or so_far.rule not in _OUT_OF_SCOPE:
            return None
        filtered = self._filters.judge(candidate, _ONLY_CHECKED)
        return filtered if filtered and not filtered.accepted else _ONLY_CHECKED


class Scan:
    def __init__(self) -> None:
        self._scanning = registry.get(Config).scan
        self._catalog = registry.get(DataManager).catalog
        self._rules = registry.get(Rules)

    def check_body_needed(self, entry: Entry, response: Response) -> None:
        """Call it on a good reply. It raises where that is all that there is to know."""
        if self._scanning and not entry.accepted & Kind.START:
            media_type, _ = media.media_type(response.header("content-type"), entry.url, b"")
            if not media.is_text(media_type) or self._is_only_checked(entry):
                raise RefusedError("scan", f"HTTP {response.status}; checked, not saved")

    def _is_only_checked(self, entry: Entry) -> bool:
        page = "" if entry.parent == NOWHERE else self._catalog[entry.parent].url
        roles = (kind for kind in Kind if entry.accepted & kind)
        candidates = (Candidate(entry.url, kind, page, entry.depth, entry.external_depth) for kind in roles)
        return all(self._rules.judge(candidate) == _ONLY_CHECKED for candidate in candidates)
