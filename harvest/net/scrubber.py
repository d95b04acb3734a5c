"""Takes the user's secrets out of a reply's headers, before anything can record them."""

import hashlib
import re
from functools import lru_cache
from urllib.parse import quote, unquote

from harvest import urls
from harvest.net.identity import Identity
from harvest.net.messages import Headers, location_in

MASK = "withheld"

_SHORTEST = 8  # a shorter value turns up inside others by chance
_RANDOM = re.compile(r"(?=[a-z]*\d)[a-z\d]{12}|[a-f\d]{8}-[a-f\d]{4}-|[a-z]{20}", re.IGNORECASE)
_SCHEME_OR_NAME = re.compile(r"(?:^|; *)[\w.-]+[ =](?=[^=])|; *")


class Scrubber:
    """It goes by value, as a site may echo a secret under any name.

    Secrets are passwords, the values of `auth.headers`, and cookies while the user is signed in.
    """

    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        self._real_urls: dict[str, str] = {}

    def real_url(self, url: str) -> str:
        """Where a redirect led, if its address had to be masked."""
        return self._real_urls.get(url, url)

    def scrub(self, url: str, sent_cookies: str, headers: Headers) -> Headers:
        accounts = self._identity.accounts()
        given = {form for account in accounts for secret in account.secrets() for form in _forms(secret)}
        places = {url, *(account.origin + "/" for account in accounts)}
        values = {cookie.value for place in places for cookie in self._identity.cookies.of(place)}
        values.update(pair.partition("=")[2] for pair in sent_cookies.split("; "))
        cookies = {form for value in values for form in _forms(value) if len(form) >= _SHORTEST}
        text = "\n".join([url, *(value for _, value in headers)])
        echoed = sorted((secret for secret in given | cookies if secret in text), key=len, reverse=True)
        if not echoed:
            return headers
        return [
            (name, self._location(url, value, echoed, given))
            if name.lower() == "location"
            else (name, _masked(name, value, echoed))
            for name, value in headers
        ]

    def _location(self, url: str, value: str, echoed: list[str], given: set[str]) -> str:
        """A cookie may just name a page or a user, so in an address it counts only if it looks random."""
        reference, mark, fragment = location_in(value).partition("#")
        if not (real := urls.resolve(url, reference)):
            return _masked("", value, echoed)
        target = urls.target(real)
        for secret in echoed:
            if secret in given:
                before = "" if _RANDOM.search(secret) else "="
                target = target.replace(before + secret, before + MASK) if len(secret) > 3 else target
            elif _RANDOM.search(secret):  # the digest keeps different addresses apart
                target = target.replace(secret, f"{MASK}-{hashlib.sha256(secret.encode()).hexdigest()[:8]}")
        if target != urls.target(real):
            reference = urls.origin(real) + target
            self._real_urls[reference] = real
        elif "@" in reference:
            reference = real  # which has no password
        return reference + mark + _masked("", fragment, echoed)


def _masked(name: str, value: str, echoed: list[str]) -> str:
    is_framing = name.lower() in ("content-type", "content-length", "content-range", "content-encoding")
    kept = value.partition(";")[0] if is_framing else ""
    value = value[len(kept) :]
    for secret in echoed:
        if len(secret) >= _SHORTEST:
            value = value.replace(secret, MASK)
        elif value == secret:
            value = MASK
    return kept + value


@lru_cache(maxsize=1024)
def _forms(secret: str) -> frozenset[str]:
    """As it may come back: without `Bearer` or a name before it, without quotes, escaped or unescaped."""
    if unquote(secret).startswith(("/", *urls.WEB_SCHEMES)) and not _RANDOM.search(secret):
        return frozenset()  # the page to return to
    parts = [part for part in _SCHEME_OR_NAME.split(secret) if len(part) >= _SHORTEST]
    bare = {part.strip('"') for part in (secret, *parts)} - {""}
    escaped = {quote(part, safe, "latin-1", "replace") for part in bare for safe in ("", "/")}
    return frozenset(bare | escaped | {unquote(part, "latin-1") for part in bare})
