"""Keeps one browser open for a run, on a thread of its own, so that callers need no event loop."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, suppress
from typing import Any

from playwright.async_api import Browser, Error

from harvest.render.browser import launch
from harvest.render.browser.messages import Job, Observation
from harvest.render.browser.tab import Tab

TABS = min(8, max(2, os.cpu_count() or 1))
_REQUESTS_AT_ONCE = 32


class Driver:
    def __init__(self, check: Callable[[], None], storage: dict[str, dict[str, str]]) -> None:
        """`check` is called often while the browser works, and raises to stop it."""
        self._check, self._storage = check, storage
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="browser", daemon=True)
        self._thread.start()
        self._waiters = ThreadPoolExecutor(_REQUESTS_AT_ONCE, "browser-request")
        self._loop.set_default_executor(self._waiters)
        self._stack = AsyncExitStack()
        self._browser: Browser | None = None
        self._spare: deque[asyncio.Future[Tab | None]] = deque()  # being opened, or cleared after a visit
        self._starting = asyncio.Lock()
        self._submit(self._running())  # if this fails, the first visit tries again and says why

    def close(self) -> None:
        self._submit(self._close()).result()
        self._waiters.shutdown(cancel_futures=True)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def visit_each[Key](
        self, choose: Callable[[], tuple[Key, Job] | None]
    ) -> Iterator[tuple[Key, Observation]]:
        """`choose` is asked again after each visit, until it has nothing and no tab is open."""
        running: dict[Future[Observation], Key] = {}
        while True:
            while len(running) < TABS and (visit := choose()):
                running[self._submit(self._visit(visit[1]))] = visit[0]
            if not running:
                return
            done = wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done
            self._check()
            for future in done:
                yield running.pop(future), future.result()

    def _submit[Result](self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _running(self) -> Browser:
        async with self._starting:
            if self._browser is None or not self._browser.is_connected():
                self._browser = browser = await self._stack.enter_async_context(launch.launched())
                self._spare = deque(asyncio.ensure_future(Tab.open(browser, self._storage)) for _ in range(2))
            return self._browser

    async def _visit(self, job: Job) -> Observation:
        browser, tab = await self._running(), None
        try:
            tab = await self._clean_tab(browser)
            seen = await tab.visit(job)
        except Error as error:
            seen = Observation(fault=str(error).partition("\n")[0])
        if tab and seen.fault:
            await tab.close()
        elif tab:
            self._spare.append(asyncio.ensure_future(tab.cleared()))
        return seen

    async def _clean_tab(self, browser: Browser) -> Tab:
        while self._spare:
            if tab := await self._spare.popleft():
                return tab
        return await Tab.open(browser, self._storage)

    async def _close(self) -> None:
        async with self._starting:
            with suppress(Error):
                await self._stack.aclose()
        others = {*asyncio.all_tasks(), *self._spare} - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
