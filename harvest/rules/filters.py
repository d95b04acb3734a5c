"""The config's ordered includes and excludes."""

import re

from harvest import registry
from harvest.config.schema import Config
from harvest.data.records import Verdict
from harvest.parse.model import Kind
from harvest.rules.rule import Candidate, Rule

_NAMES_A_HOST = re.compile(r"\w+://[^*/]+/")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Only `*` is special in a glob, because `?` and brackets are common in URLs."""
    if pattern.startswith("re:"):
        return re.compile(pattern.removeprefix("re:"))
    first, *others = (re.escape(_as_in_url(piece)) for piece in pattern.split("*"))
    # Atomic groups keep many stars from backtracking on a long URL.
    middle = "".join(f"(?>.*?{piece})" for piece in others[:-1])
    origin = r"\w+://[^/]*" if pattern.startswith("/") else r"(?:\w+://)?"
    return re.compile(f"^{origin}{first}{middle}{'.*' + others[-1] if others else ''}$")


def names_a_host(pattern: str) -> bool:
    return bool(_NAMES_A_HOST.match(pattern))


def _as_in_url(text: str) -> str:
    return re.sub(r"[^!-~]+", lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), text)


class Filters(Rule):
    """An include undoes any earlier rejection but one for reach.

    Otherwise `*/docs/*` would take in the whole web. An include that spells out its host does
    widen the fetch level.
    """

    def __init__(self) -> None:
        self._starts = registry.get(Config).url
        self._last_first = []
        for item in reversed(registry.get(Config).filters):
            pattern = item.include or item.exclude or ""
            if item.include:
                verdict = Verdict("filters", f"included by {pattern}", accepted=True)
            else:
                verdict = Verdict("filters", f"excluded by {pattern}", f"filters: [{{include: {pattern!r}}}]")
            self._last_first.append((compile_pattern(pattern), verdict, names_a_host(pattern)))

    def judge(self, candidate: Candidate, so_far: Verdict) -> Verdict | None:
        if candidate.kind == Kind.START:
            return None
        for pattern, verdict, widens in self._last_first:
            if pattern.search(candidate.url):
                out_of_reach = not so_far.accepted and so_far.rule == "fetch_level"
                return None if out_of_reach and not widens else verdict
        return None

    def singles_out(self, url: str) -> bool:
        """Whether an include overrides the built-in lists. One that fits a start URL is about scope."""
        for pattern, verdict, _ in self._last_first:
            if pattern.search(url):
                return verdict.accepted and not any(map(pattern.search, self._starts))
        return False
