"""Asks a replay service, no faster than it allows."""

import threading
import time

from harvest import urls
from harvest.config.schema import Config
from harvest.errors import OverloadError, UnreachableError
from harvest.events import Events
from harvest.net.connector import user_agent
from harvest.net.messages import Reply, Request, Response, retry_after
from harvest.net.pace import Deadline
from harvest.net.transports import Transports

# The Internet Archive allows 600 captures and 30 index queries a minute, and then refuses connections.
SECONDS_BETWEEN_CAPTURES = 0.25
SECONDS_BETWEEN_QUERIES = 2.5
SECONDS_AFTER_A_REFUSAL = 60.0
_LONGEST_PAUSE = 15 * 60


class Service:
    def __init__(self, config: Config, events: Events, is_limited: bool) -> None:
        self._transports, self._events = Transports(config, events), events
        self._agent = config.user_agent or user_agent(config.contact)
        self._gaps = {
            False: max(config.delay, SECONDS_BETWEEN_CAPTURES * is_limited),
            True: max(config.delay, SECONDS_BETWEEN_QUERIES * is_limited),
        }
        self._is_limited, self._has_answered = is_limited, False
        self._lock = threading.Lock()
        self._next = {False: 0.0, True: 0.0}  # by whether it is a query
        self._paused_until = 0.0

    def get(self, url: str, deadline: Deadline, is_query: bool = False) -> Reply:
        """None of the user's cookies or passwords goes along: they are for the site."""
        self._wait_for_turn(is_query, deadline)
        headers = {
            "Host": urls.authority(url),
            "User-Agent": self._agent,
            "Accept": "*/*",
            "Accept-Encoding": "gzip",
        }
        try:
            reply = self._transports.send(Request(url, headers=headers), deadline)
        except UnreachableError:
            if self._is_limited and self._has_answered:
                self._pause(SECONDS_AFTER_A_REFUSAL)
            raise
        self._has_answered = True
        response = Response(url, reply, deadline, None)
        if reply.status == 429 and not response.header("memento-datetime"):
            reply.close()
            seconds = retry_after(response) or SECONDS_AFTER_A_REFUSAL
            self._pause(min(seconds, _LONGEST_PAUSE))
            raise OverloadError("the archive answers HTTP 429", seconds)
        return reply

    def close(self) -> None:
        self._transports.close()

    def _pause(self, seconds: float) -> None:
        with self._lock:
            is_news = self._paused_until < time.monotonic()
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)
        if is_news:
            self._events.log("warning", f"The archive refuses requests; waiting {seconds:g} s.")

    def _wait_for_turn(self, is_query: bool, deadline: Deadline) -> None:
        while True:
            deadline.restart()
            with self._lock:
                now = time.monotonic()
                if (wait := max(self._paused_until, self._next[is_query]) - now) <= 0:
                    self._next[is_query] = now + self._gaps[is_query]
                    return
            time.sleep(min(wait, deadline.patience()))
