"""The rules module: puts a URL before each rule in turn, and keeps the last opinion."""

from harvest import registry, urls
from harvest.data.records import Verdict
from harvest.parse.model import Kind
from harvest.rules.acting import Acting
from harvest.rules.filters import Filters
from harvest.rules.reach import Depth, Reach
from harvest.rules.rule import Candidate, Rule

MAX_URL_LENGTH = 16_000

_UNDECIDED = Verdict("", "")
_OTHER_SCHEME = Verdict("scheme", "not an address that harvest can fetch")
_LOCAL_FILE = Verdict("scheme", "a page from the network may not lead to a local file")
_TOO_LONG = Verdict("ceiling", f"the URL is longer than {MAX_URL_LENGTH} characters")


class Rules:
    def __init__(self) -> None:
        depth = Depth()
        self.depth_matters = depth.limited
        self._rules: list[Rule] = [Reach(), Filters(), depth, *registry.extensions(Rule), Acting()]

    def judge(self, candidate: Candidate) -> Verdict:
        if refusal := _refusal(candidate):
            return refusal
        verdict = _UNDECIDED
        for rule in self._rules:
            verdict = rule.judge(candidate, verdict) or verdict
        return verdict


def _refusal(candidate: Candidate) -> Verdict | None:
    """What no rule may overturn."""
    if not candidate.url.startswith(urls.FETCHABLE_SCHEMES):
        return _OTHER_SCHEME
    if len(candidate.url) > MAX_URL_LENGTH:
        return _TOO_LONG
    typed = candidate.kind == Kind.START and not candidate.page
    if candidate.url.startswith("file:") and not (typed or candidate.page.startswith("file:")):
        return _LOCAL_FILE
    return None
