"""Lets a person sign in to a site in a real window, and takes the cookies that come of it."""

import asyncio
from contextlib import suppress

from harvest.net.cookies import Cookie
from harvest.render.browser import launched

_SECONDS_BETWEEN_LOOKS = 0.2


async def sign_in(url: str) -> list[Cookie]:
    """Returns when the window is closed."""
    async with launched(for_a_person=True) as browser:
        from playwright.async_api import Error

        context = await browser.new_context(no_viewport=True)
        page = await context.new_page()
        # Whatever goes wrong with the site, the window shows it. Back has no blank page to lead to.
        await page.evaluate("url => void setTimeout(() => location.replace(url))", url)
        # Closing the last window may end the browser, cookies and all, so they are read all along.
        held = []
        with suppress(Error):
            while True:
                is_open = bool(context.pages)
                held = await context.cookies()
                if not is_open:
                    break
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
    return [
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
