"""What a text says, apart from what a server varies from one request to the next."""

import re
from collections import Counter
from urllib.parse import unquote

from harvest import urls

_REQUEST_ID = re.compile(
    r"\b[\da-f]{8,}(?:-[\da-f]{4,})*\b|\b(?=[a-z]{0,63}\d)[\da-z]{16,}\b", re.IGNORECASE | re.ASCII
)
_WORD = re.compile(r"[^\W\d_]+")


def gist(text: str, url: str) -> int:
    """A hash of the words, without digits, request ids and echoes of `url`. It holds within one process."""
    target = urls.target(url)
    for echo in (target, unquote(target), urls.path(url)):
        text = text.replace(echo, "/")
    # Breadcrumbs echo a growing path piece by piece.
    repeated = {word for word, times in Counter(_WORD.findall(unquote(target))).items() if times > 1}
    return hash(tuple(word for word in _WORD.findall(_REQUEST_ID.sub("", text)) if word not in repeated))
