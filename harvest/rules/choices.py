"""The rules that need only a URL: its host, its keywords, and the type that its name suggests."""

import re
from urllib.parse import unquote

from harvest import registry
from harvest.config.hosts import HostList
from harvest.config.schema import Config
from harvest.data.records import Verdict
from harvest.parse.model import NEEDED, Kind
from harvest.rules.filters import compile_pattern
from harvest.rules.rule import Candidate, Rule
from harvest.rules.types import TypeFilter

_EXCLUDED_HOST = Verdict("hosts", "on an excluded host", "hosts: {exclude: []}")
_NO_KEYWORD = Verdict("keywords", "the URL has none of the keywords", "keywords: {include: []}")
_NOT_A_PAGE = NEEDED | Kind.ATTACHMENT | Kind.GUESS | Kind.START | Kind.SITEMAP
_SEPARATORS = re.compile(r"[\s+_-]+")


def choices(config: Config) -> list[Rule]:
    """Those that the config uses."""
    used: dict[type[Rule], object] = {
        ExcludedHosts: config.hosts.exclude,
        Keywords: config.keywords.include or config.keywords.exclude,
        Extensions: config.types.include or config.types.exclude,
    }
    return [rule() for rule, setting in used.items() if setting]


class OnlyPages:
    """Any other page is still read, since it may be the way to one that is wanted."""

    def __init__(self, config: Config) -> None:
        self._patterns = list(map(compile_pattern, config.only))

    def objection(self, url: str, kinds: int) -> Verdict | None:
        if not self._patterns or kinds & _NOT_A_PAGE or any(p.search(url) for p in self._patterns):
            return None
        return Verdict("only", "it matches nothing under `only`", f"only: [{url!r}]")


class _Narrowing(Rule):
    """Only takes away, and never a start page."""

    def __init__(self) -> None:
        self._config = registry.get(Config)

    def judge(self, candidate: Candidate, so_far: Verdict) -> Verdict | None:
        # A scan asks for what is out of reach, too.
        if (so_far.accepted or self._config.scan) and candidate.kind != Kind.START:
            return self.objection(candidate)
        return None

    def objection(self, candidate: Candidate) -> Verdict | None:
        raise NotImplementedError


class ExcludedHosts(_Narrowing):
    def __init__(self) -> None:
        super().__init__()
        self._excluded = HostList(self._config.hosts.exclude)

    def objection(self, candidate: Candidate) -> Verdict | None:
        return _EXCLUDED_HOST if self._excluded.has(candidate.url) else None


class Keywords(_Narrowing):
    def __init__(self) -> None:
        super().__init__()
        keywords = self._config.keywords
        self._wanted = [_plain(word) for word in keywords.include]
        self._unwanted = {
            _plain(word): Verdict("keywords", f"the URL has the keyword {word}", "keywords: {exclude: []}")
            for word in keywords.exclude
        }

    def objection(self, candidate: Candidate) -> Verdict | None:
        if candidate.kind == Kind.SITEMAP:
            return None
        url = _plain(candidate.url)
        if self._wanted and not candidate.kind & NEEDED and not any(word in url for word in self._wanted):
            return _NO_KEYWORD
        return next((verdict for word, verdict in self._unwanted.items() if word in url), None)


class Extensions(_Narrowing):
    def __init__(self) -> None:
        super().__init__()
        self._types = TypeFilter(self._config.types)

    def objection(self, candidate: Candidate) -> Verdict | None:
        return None if candidate.kind == Kind.SITEMAP else self._types.objection_to_name(candidate.url)


def _plain(text: str) -> str:
    return _SEPARATORS.sub(" ", unquote(text).casefold())
