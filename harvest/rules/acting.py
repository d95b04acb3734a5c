"""Keeps the crawl, and the browser with it, from following links that do something.

The evidence is the link's markup, then a verb's place in its address. A family of links that has neither
is put on trial; see `crawl/frontier/trials.py`.
"""

from collections.abc import Callable

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.records import Verdict
from harvest.net.identity import Identity
from harvest.parse.controls import Control
from harvest.parse.model import NEEDED, Kind
from harvest.rules.filters import compile_pattern
from harvest.rules.rule import Candidate, Rule
from harvest.rules.verbs import Weight, is_file, verb_of

ACTING = "auth.follow"

_EMBEDDED = NEEDED & ~Kind.FRAME & ~Kind.DATA
_BY_MARKUP = {
    Control.CONFIRMED: "the page asks for a confirmation first",
    Control.METHOD: "the page sends it as a POST or a DELETE",
    Control.ROW: "it is one of several with a label such as Delete",
}


class Acting(Rule):
    """It comes last, so that a broad include cannot let a logout in; only `auth.follow` can."""

    def __init__(self, is_archived: Callable[[str], bool] = lambda url: False) -> None:
        """Reading a capture does nothing to the site. A saved page must still not load the rest."""
        self._is_archived = is_archived
        self._identity = registry.get(Identity)
        self._followed = [compile_pattern(pattern) for pattern in registry.get(Config).auth.follow]

    def judge(self, candidate: Candidate, so_far: Verdict) -> Verdict | None:
        url = candidate.url
        if not so_far.accepted or not url.startswith(urls.WEB_SCHEMES):
            return None
        if candidate.kind == Kind.START and not candidate.page:
            return None
        if candidate.control in _BY_MARKUP and not is_file(url):
            evidence = _BY_MARKUP[Control(candidate.control)]
        else:
            evidence = self._by_address(candidate)
        return acts(url, evidence) if evidence and not self.is_allowed(url) else None

    def is_allowed(self, url: str) -> bool:
        return self._is_archived(url) or any(pattern.search(url) for pattern in self._followed)

    def _by_address(self, candidate: Candidate) -> str:
        url = candidate.url
        signed_in = self._identity.is_anyone and self._identity.is_signed_in(url)
        if not signed_in and "?" not in url and url.endswith(".html"):
            return ""  # the commonest case by far, and no verb in it weighs enough
        verb = verb_of(url, bool(candidate.kind & _EMBEDDED))
        if verb is None:
            return ""
        if verb.weight == Weight.CERTAIN or (verb.weight == Weight.LIKELY and candidate.is_marked()):
            return f"its address says `{verb.word[:40]}`"
        return f"its address says `{verb.word[:40]}`, and you are signed in" if signed_in else ""


def acts(url: str, evidence: str) -> Verdict:
    return Verdict(ACTING, f"it looks as if it acts: {evidence}", f"auth: {{follow: [{urls.target(url)!r}]}}")
