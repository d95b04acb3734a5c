"""Whether a capture with status 200 is an error or parking page. There is no older copy to go by."""

import html
import re

from harvest import urls, vocabulary
from harvest.parse import media
from harvest.parse.text import decode, visible_text

LARGEST = 200_000  # bytes

_MOST_WORDS = 150  # an article about such pages has more
_TITLE = re.compile(r"<title[^<>]*>([^<]*)", re.IGNORECASE)


def objection(url: str, content_type: str, content: bytes) -> str:
    """What it is instead of the page, if anything."""
    media_type, charset = media.media_type(content_type, url, content)
    if not media.is_page(media_type):
        return ""
    named = media.BY_EXTENSION.get(urls.extension(url), "")
    # A wiki has a page about File:A.png, and about Node.js.
    if named == media.CSS and b"<html" in content.lower():
        return "a page in place of the file"
    words = visible_text(content, media_type, charset).split()
    if len(words) > _MOST_WORDS:
        return ""
    markup = decode(content, media_type, charset)
    title = " ".join(html.unescape(found[1]).split()) if (found := _TITLE.search(markup)) else ""
    if vocabulary.pattern("stand_in", "parking").search(" ".join([title, *words])):
        return "a parking page"
    if any(map(vocabulary.pattern("stand_in", "error_titles").fullmatch, re.split(" [-|–—] ", title))):
        return "an error page"
    is_challenge = vocabulary.pattern("challenge", "titles").match(title)
    return (
        "a bot challenge"
        if is_challenge and vocabulary.pattern("challenge", "machinery").search(markup)
        else ""
    )
