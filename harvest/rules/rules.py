"""The rules module: puts a URL before each rule in turn, and keeps the last opinion."""

from collections.abc import Callable

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.ads import ad_hosts
from harvest.data.records import Verdict
from harvest.errors import HarvestError, StoppedError
from harvest.parse.model import Kind
from harvest.rules.acting import Acting
from harvest.rules.choices import choices
from harvest.rules.filters import Filters
from harvest.rules.reach import Depth, Reach
from harvest.rules.rule import Candidate, Rule

MAX_URL_LENGTH = 16_000

_AD = Verdict("ads", "a known ad or analytics host", "skip_ads: false")
_UNDECIDED = Verdict("", "")
_OTHER_SCHEME = Verdict("scheme", "not an address that harvest can fetch")
_LOCAL_FILE = Verdict("scheme", "a page from the network may not lead to a local file")
_TOO_LONG = Verdict("ceiling", f"the URL is longer than {MAX_URL_LENGTH} characters")


class Rules:
    def __init__(self) -> None:
        self.depth_matters = Depth().limited
        self.singles_out = Filters().singles_out
        self._ad_hosts = ad_hosts(registry.get(Config))
        self._by_config = config_rules()
        self._extensions = [*registry.extensions(Rule), registry.get(Acting)]

    def judge(self, candidate: Candidate) -> Verdict:
        if refusal := _refusal(candidate):
            return refusal
        verdict = self._by_config(candidate)
        if candidate.kind != Kind.START:
            verdict = self.as_ad(candidate.url) or verdict
        for rule in self._extensions:
            verdict = _opinion(rule, candidate, verdict) or verdict
        return verdict

    def as_ad(self, url: str) -> Verdict | None:
        """It goes before any other reason, since it is what keeps a saved page from calling the host."""
        return _AD if self._ad_hosts.has(url) and not self.singles_out(url) else None


def config_rules() -> Callable[[Candidate], Verdict]:
    """The chain of those by which a config chooses among URLs."""
    rules = [Reach(), Filters(), *choices(registry.get(Config)), Depth()]

    def judge(candidate: Candidate) -> Verdict:
        verdict = _UNDECIDED
        for rule in rules:
            verdict = rule.judge(candidate, verdict) or verdict
        return verdict

    return judge


def _opinion(rule: Rule, candidate: Candidate, so_far: Verdict) -> Verdict | None:
    try:
        verdict = rule.judge(candidate, so_far)
        if not isinstance(verdict, Verdict | None):
            raise TypeError(f"expected a Verdict or None, not {verdict!r}")
    except HarvestError:
        raise
    except Exception as error:
        name = type(rule).__qualname__
        raise StoppedError(f"The rule {name} raised {error!r} at {candidate.url}.") from error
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
