"""Tells of a filter that did nothing, or more than was meant."""

from collections.abc import Iterator

from harvest import registry
from harvest.config.schema import Config
from harvest.crawl.frontier.walk import Walk
from harvest.data.manager import DataManager
from harvest.data.records import Outcome
from harvest.parse.model import Kind
from harvest.rules.filters import compile_pattern, names_a_host
from harvest.rules.scope import Scope
from harvest.run.phase import Phase
from harvest.run.result import some

_ASSETS = Kind.STYLE | Kind.SCRIPT | Kind.MODULE | Kind.IMAGE
_ONLY = "To save only certain pages, with all that they need, list them under `only`."


class FilterEffects(Phase):
    def __init__(self) -> None:
        self._config = registry.get(Config)
        self._catalog = registry.get(DataManager).catalog
        self._scope = registry.get(Scope)
        self._walk = registry.get(Walk)

    def remarks(self) -> Iterator[str]:
        config = self._config
        met = (
            [e for e in self._catalog if e.walk == self._walk.number] if config.filters or config.only else []
        )
        if len(met) < 2 or any(entry.queued for entry in met):
            return
        named = [(item.include or item.exclude or "", bool(item.include)) for item in config.filters]
        for at, (pattern, includes) in enumerate([*named, *((pattern, False) for pattern in config.only)]):
            search = compile_pattern(pattern).search
            matched = [entry for entry in met if search(entry.url)]
            undoes_one = names_a_host(pattern) or not all(earlier for _, earlier in named[:at])
            if not matched:
                yield f"The pattern {pattern!r} matched no URL."
            elif (
                includes
                and not undoes_one
                and not any("?" in entry.url for entry in matched)
                and all(self._scope.on_site(entry.url) for entry in matched)
            ):
                yield f"`include: {pattern!r}` changed nothing: an include only undoes an exclude. {_ONLY}"
        stripped = [
            e for e in met if e.outcome == Outcome.SKIPPED and e.rule == "filters" and e.offered & _ASSETS
        ]
        if stripped:
            yield f"Filters left styles, scripts or pictures that saved pages need: {some(stripped)}. {_ONLY}"
