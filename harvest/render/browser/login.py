"""Lets a person sign in to a site in a real window, and takes the session that comes of it."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING

from harvest import urls
from harvest.net.cookies import Cookie
from harvest.net.sessions import Stored
from harvest.render.browser.launch import launched, open_window

if TYPE_CHECKING:
    from playwright.async_api import Request

_SECONDS_BETWEEN_LOOKS = 0.2


async def sign_in(url: str) -> tuple[list[Cookie], dict[str, Stored]]:
    """Returns when the window is closed: the cookies, and what each origin has stored."""
    held, stored = [], {}
    sent: defaultdict[str, dict[str, str]] = defaultdict(dict)

    def note(request: Request) -> None:
        if request.resource_type in ("fetch", "xhr") and request.url.startswith(urls.WEB_SCHEMES):
            sent[urls.origin(request.url)] |= request.headers

    async with launched(for_a_person=True, online=True) as browser:
        from playwright.async_api import Error

        context = await browser.new_context(no_viewport=True)
        context.on("request", note)
        await open_window(context, url)
        # Closing the last window may end the browser, session and all, so that is read all along.
        with suppress(Error):
            while context.pages:
                held = await context.cookies()
                for page in context.pages:
                    with suppress(Error):  # it may be between two pages
                        origin, items = await page.evaluate("[origin, {...localStorage}]")
                        stored[origin] = Stored(items)
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            held = await context.cookies()
            for last in (await context.storage_state())["origins"]:
                stored[last["origin"]] = Stored(
                    {item["name"]: item["value"] for item in last["localStorage"]}
                )
    for origin, own in stored.items():
        own.headers = own.token_headers(sent[origin])
    cookies = [
        Cookie(
            cookie["name"],
            cookie["value"],
            cookie["domain"],
            cookie["path"],
            cookie["secure"],
            cookie["expires"] if cookie["expires"] > 0 else None,
        )
        for cookie in held
    ]
    return cookies, {origin: own for origin, own in stored.items() if own.local_storage}
