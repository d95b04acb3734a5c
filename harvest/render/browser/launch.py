"""Finds and starts the Chrome, Edge or Chromium that is on this machine."""

import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from harvest.errors import BrowserError

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext

VARIABLE = "HARVEST_BROWSER"

_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
# The same engine without a window's machinery. A visit takes a third less CPU time.
_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_MACOS = ("Google Chrome", "Chromium", "Microsoft Edge")
_WINDOWS = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings"]
# No name or address resolves, so whatever is not answered by harvest goes nowhere.
_CUT_OFF = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-quic"]
# This replaces playwright's own list. The address bar's popups take more time than most pages.
_LEAN = [
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,"
    "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,Translate"
]


def program(for_a_person: bool = False) -> str:
    """Raises BrowserError, with the cure, where none can be driven."""
    if find_spec("playwright") is None:
        raise BrowserError("the browser extra is not installed: pip install 'harvest-mirror[browser]'")
    if chosen := os.environ.get(VARIABLE):
        if found := shutil.which(chosen):
            return found
        raise BrowserError(f"{VARIABLE} is {chosen!r}, which is not a program")
    roots = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")))
    places = [
        *(() if for_a_person else _SHELLS),
        *_COMMANDS,
        *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in _MACOS),
        *(str(Path(root, path)) for root in roots for path in _WINDOWS),
    ]
    if found := next(filter(None, map(shutil.which, places)), None):
        return found
    raise BrowserError(f"no Chrome, Edge or Chromium was found: install one, or name it in {VARIABLE}")


@asynccontextmanager
async def launched(for_a_person: bool = False, online: bool = False) -> AsyncIterator[Browser]:
    """It has a window only for a person, and a network of its own only if `online`."""
    executable = program(for_a_person)
    from playwright.async_api import async_playwright

    async with AsyncExitStack() as stack:
        try:
            playwright = await stack.enter_async_context(async_playwright())
            browser = await playwright.chromium.launch(
                executable_path=executable,
                headless=not for_a_person,
                args=_QUIET if online else _QUIET + _CUT_OFF + _LEAN,
                # Chromium refuses to sandbox itself as root.
                chromium_sandbox=sys.platform == "win32" or os.geteuid() != 0,
                handle_sigint=False,
            )
        except Exception as error:  # playwright raises a bare one when its own process dies, as on Ctrl-C
            reason = str(error).partition("\n")[0]
            raise BrowserError(f"{executable} did not start: {reason}") from error
        stack.push_async_callback(browser.close)
        yield browser


async def open_window(context: BrowserContext, url: str) -> None:
    """Whatever goes wrong with the site, the window shows it. Back has no blank page to lead to."""
    page = await context.new_page()
    await page.evaluate("url => void setTimeout(() => location.replace(url))", url)
