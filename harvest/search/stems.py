"""Stems, from Snowball. A page cannot run it, so the index holds each word's stem and the endings it cut."""

import re
import tomllib
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from operator import itemgetter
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

    def of(self, words: Iterable[str], language: str) -> list[str]:
        """Each begins with its language, as in `en:run`, or is empty where Snowball has no stemmer."""
        stemmed = list(map(_stemming(language), words))
        lessons = set(map(itemgetter(1), stemmed))
        languages = {lesson[0] for lesson in lessons if lesson}
        if any(stem.startswith(f"{language}:") for stem, _ in stemmed):
            languages.add(language)
        for taught in sorted(languages):
            self._endings.setdefault(taught, {})
            lessons.update(_stemming(taught)(word)[1] for word in _samples().get(taught, "").split())
        for taught, (ending, instead, kept) in sorted(filter(None, lessons)):
            endings = self._endings[taught]
            endings[ending, instead] = min(kept, endings.get((ending, instead), kept))
        return list(map(itemgetter(0), stemmed))

    def endings(self) -> dict[str, list[Ending]]:
        """By these a query finds the stem of a form that no page has."""
        return {
            language: [(*pair, least) for pair, least in endings.items()]
            for language, endings in self._endings.items()
        }


@lru_cache(maxsize=8)
def _stemming(language: str) -> Callable[[str], tuple[str, tuple[str, Ending] | None]]:
    """Gives a word's stem, and the ending that it teaches. Most words of a segment were in an earlier one."""
    import Stemmer

    try:
        stemmer = Stemmer.Stemmer(language, 0)
    except KeyError:
        return lambda word: ("", None)

    @lru_cache(maxsize=25_000)
    def stemming(word: str) -> tuple[str, tuple[str, Ending] | None]:
        if language == "en" and not word.isascii():  # a theme often declares it, whatever the site's language
            for other, script in _BY_SCRIPT.items():
                if script.match(word):
                    return _stemming(other)(word)
        stem = stemmer.stemWord(word)
        if not word.isascii() or not stem.isascii():
            word, stem = fold(word), fold(stem)
        ending = None if word == stem else _ending(word, stem)
        return f"{language}:{stem}", ending and (language, ending)

    return stemming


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
