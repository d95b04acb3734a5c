"""The run's browser: started once a page is likely to be visited, and closed with the run."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from harvest import registry
from harvest.config.schema import Config
from harvest.errors import BrowserError
from harvest.events import Events, Working
from harvest.net.identity import Identity
from harvest.render.browser.messages import Job, Observation
from harvest.run.monitor import Monitor
from harvest.stop import Stop

if TYPE_CHECKING:
    from harvest.render.browser.driver import Driver


class BrowserSession:
    def __init__(self) -> None:
        config = registry.get(Config)
        self._events = registry.get(Events)
        self._stop = registry.get(Stop)
        self._monitor = registry.get(Monitor)
        self.storage = {origin: own.local_storage for origin, own in registry.get(Identity).stored.items()}
        self._driver: Driver | None = None
        self._starting, self._closed = threading.Lock(), False
        self._required = config.render == "always" or config.localize.scripts == "frozen"
        # Why no page can be visited, and the cure.
        self.refusal = "rendering is off: set `render: auto`" if config.render == "never" else ""
        if self._required and config.render != "never":
            from harvest.render.browser.launch import program

            program()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._starting:
            self._closed = True
        if self._driver:
            self._driver.close()

    def start_early(self) -> None:
        """From any thread. The browser then starts while the crawl goes on."""
        with suppress(BrowserError):
            if not self.refusal:
                self._start()

    def visit_each[Key](
        self, choose: Callable[[], tuple[Key, Job] | None], phase: str
    ) -> Iterator[tuple[Key, Observation]]:
        """Yields nothing where there is no browser."""
        if self.refusal or not (first := choose()):
            return
        chosen = [first]
        try:
            driver = self._start()
            self._events.emit(Working(True, phase))
            for seen in driver.visit_each(lambda: chosen.pop() if chosen else choose()):
                yield seen
                self._monitor.heed_time()
                self._stop.check()
        except BrowserError as error:
            self.check_stop()
            self.refusal = str(error)
            self._events.log("warning" if self._driver else "info", f"pages are not rendered: {error}")
            if self._required:
                self._stop.request(f"Cannot render pages: {error}")
        if self._driver and not self._stop.reason:
            self._events.emit(Working(True, "crawling"))

    def check_stop(self) -> None:
        """Ctrl-C reaches the browser too, and what that does to a visit is no fault of the page."""
        self._stop.heed_interrupt()
        self._stop.check()

    def _start(self) -> Driver:
        from harvest.render.browser.launch import program

        program()  # says what is missing, before the import can fail
        from harvest.render.browser.driver import Driver

        with self._starting:
            if self._closed:
                raise BrowserError("the run has ended")
            self._driver = self._driver or Driver(self.check_stop, self.storage)
            return self._driver
