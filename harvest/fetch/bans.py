"""Makes the control requests that tell a ban from a closed folder, and takes back what a ban has answered."""

import math
import threading
import time
from collections import defaultdict

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.manager import DataManager
from harvest.data.records import Entry, Outcome, Verdict
from harvest.fetch.controls import Controls
from harvest.fetch.requests import request_for
from harvest.net.connector import Connector
from harvest.options import RunOptions
from harvest.parse import media
from harvest.parse.model import Kind
from harvest.rules.judge import streaks
from harvest.rules.judge.streaks import Answer, Likeness, Streak
from harvest.stop import Stop

_OLD_CONTROLS = 3
_FIRST_PAUSE = 0.5  # seconds; it doubles


class Bans:
    def __init__(self) -> None:
        self._controls = Controls()
        self._data = registry.get(DataManager)
        self._stop = registry.get(Stop)
        self._retries = registry.get(Config).retries
        self._wanted = registry.get(Connector).is_live and not registry.get(RunOptions).accept
        self._lock = threading.Lock()
        self._found: dict[str, tuple[Likeness, float]] = {}  # by origin: a ban's answer, and when it ended
        self._streaks: defaultdict[str, Streak] = defaultdict(Streak)

    def note(self, entry: Entry, sent: float, like: Likeness) -> bool:
        """Return whether its host is now due for `check`. A cache may serve a start page through a ban."""
        if not self._wanted or entry.accepted & Kind.START or not entry.url.startswith(urls.WEB_SCHEMES):
            return False
        with self._lock:
            streak = self._streaks[urls.origin(entry.url)]
            streak.add(Answer(sent, like, entry))
            return streak.calls_for_control(at_the_end=False)

    def takes_back(self, entry: Entry, sent: float, like: Likeness) -> bool:
        """Mark as failed an answer that was still on its way when its ban was found."""
        with self._lock:
            banned, until = self._found.get(urls.origin(entry.url), (None, 0))
        if like != banned or sent > until or like == streaks.FAILURE:
            return False
        self._data.revise(entry, Outcome.FAILED, streaks.banned(like))
        return True

    def due_at_the_end(self) -> list[str]:
        with self._lock:
            return [origin for origin, streak in self._streaks.items() if streak.calls_for_control(True)]

    def check(self, origin: str) -> tuple[list[Entry], Verdict | None]:
        """Returns the URLs that a ban has answered, now marked as failed; and that ban, if it lasts.

        Call it while nothing else is asked of the host.
        """
        with self._lock:
            streak = self._streaks[origin]
            like, recent = streak.likeness, [answer.entry for answer in streak.controls_first()]
            alike = streak.alike(like)
            streak.controlled(time.monotonic())
        controls = self._known_pages(origin, like, recent, alike)
        verdict, lasts = (
            streaks.banned(like),
            bool(controls) and all(self._is_refused(page, like) for page in controls),
        )
        # A short ban may be over by now, and then what it refused is there.
        if not lasts and (like[0] != "refused" or self._is_refused(alike[-1], like)):
            return [], None
        for attempt in range(self._retries if lasts else 0):
            self._stop.sleep(_FIRST_PAUSE * 2**attempt)
            if not (lasts := self._is_refused(controls[0], like)):
                break
        with self._lock:
            victims = [
                entry for entry in dict.fromkeys(streak.alike(like)) if entry.outcome != Outcome.SKIPPED
            ]
            del self._streaks[origin]
            self._found[origin] = like, math.inf if lasts else time.monotonic()
        for entry in victims:
            self._data.revise(entry, Outcome.FAILED, verdict)
        return victims, verdict if lasts else None

    def _known_pages(
        self, origin: str, like: Likeness, recent: list[Entry], alike: list[Entry]
    ) -> list[Entry]:
        """Pages that must all be refused for it to be a ban. Best is one that was good a moment ago."""
        if recent or like[0] == "page":
            return recent[:1]
        own = [e for e in self._data.catalog if media.is_page(e.media_type) and urls.origin(e.url) == origin]
        starts = [page for page in own if page.accepted & Kind.START]
        # Pages of earlier runs may have left the site meanwhile, so it takes several. A redirect may be
        # the site's move.
        earlier = [
            page
            for page in own
            if page not in starts and (page.changed < self._data.run or page in alike)
            if page in alike or page.outcome == Outcome.SAVED
        ]
        if len(earlier) >= _OLD_CONTROLS and like[0] != "redirect":
            return earlier[:: -(len(earlier) // _OLD_CONTROLS)][:_OLD_CONTROLS]
        return [page for page in starts if page.outcome == Outcome.SAVED][:1]

    def _is_refused(self, page: Entry, like: Likeness) -> bool:
        seen = self._controls.ask(request_for(page, self._data.catalog, self._data.copy(page)))
        if seen is None:
            return like == streaks.FAILURE
        title, fingerprint = (seen.document.title, seen.document.fingerprint) if seen.document else ("", 0)
        return streaks.likeness(seen.response.status, seen.response.location, title, fingerprint) == like
