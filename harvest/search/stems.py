"""Stems, from Snowball. A page cannot run it, so the index holds each word's stem and the endings it cut."""

import re
import tomllib
from functools import cache
from pathlib import Path

from harvest.search.words import fold

# What a word ends in, what its stem has instead, and the fewest letters that were seen before them.
Ending = tuple[str, str, int]

_ALIASES = {"nb": "no", "nn": "no"}
_BY_SCRIPT = {"ru": re.compile("[\u0400-\u04ff]"), "el": re.compile("[\u0370-\u03ff]")}


def language_code(declared: str) -> str:
    """`pt` for `pt-BR`. English, where the document does not say."""
    code = re.split("[-_]", declared.strip().lower())[0]
    return _ALIASES.get(code, code) if re.fullmatch("[a-z]{2,3}", code) else "en"


class Stems:
    def __init__(self) -> None:
        self._endings: dict[str, dict[tuple[str, str], int]] = {}

    def of(self, words: list[str], language: str) -> list[str]:
        """Each begins with its language, as in `en:run`, or is empty where Snowball has no stemmer."""
        stems = self._stem(words, language)
        if language == "en":  # a theme often declares it, whatever the site is written in
            foreign = [at for at, word in enumerate(words) if not word.isascii()]
            for other, script in _BY_SCRIPT.items():
                places = [at for at in foreign if script.match(words[at])]
                for at, stem in zip(places, self._stem([words[at] for at in places], other), strict=True):
                    stems[at] = stem
        return stems

    def endings(self) -> dict[str, list[Ending]]:
        """By these a query finds the stem of a form that no page has."""
        return {
            language: [(*pair, least) for pair, least in endings.items()]
            for language, endings in self._endings.items()
        }

    def _stem(self, words: list[str], language: str) -> list[str]:
        import Stemmer

        if not words:
            return []
        try:
            stemmer = Stemmer.Stemmer(language, 0)
        except KeyError:
            return [""] * len(words)
        taught = [*words, *_samples().get(language, "").split()]
        stems = list(map(fold, stemmer.stemWords(taught)))
        endings = self._endings.setdefault(language, {})
        for word, stem in zip(map(fold, taught), stems, strict=True):
            if word != stem and (found := _ending(word, stem)):
                endings[found[:2]] = min(found[2], endings.get(found[:2], found[2]))
        return [f"{language}:{stem}" for stem in stems[: len(words)]]


def _ending(word: str, stem: str) -> Ending | None:
    kept = len(stem)
    while not word.startswith(stem[:kept]):
        kept -= 1
    if kept and word[kept : kept + 1] == word[kept - 1]:
        kept -= 1  # `running` teaches `nning`, which does not make `warning` a form of `war`
    return (word[kept:], stem[kept:], kept) if kept > 1 and len(stem) - kept < 3 else None


@cache
def _samples() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("inflections.toml").read_text("utf-8"))
