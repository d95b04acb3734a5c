"""The one trap rule: a family of URLs is left once its latest members bring nothing.

A family is made of pages that lead to more of their own kind: days of a calendar, filtered views of a
list, a path that grows. What a page brings is words, figures or files that the family lacked.
"""

import re
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote

from harvest import urls
from harvest.data.records import TRAP, Verdict, Version
from harvest.parse.profile import word_list
from harvest.rules.families import shape, varies

REMEDY = "trap_budget: unlimited"
ANCESTORS = 12

# So many steps into a family are always followed: all that an index lists, and each pair of filters.
_FREE_STEPS = 2
_NEW_WORDS = 2
_NEW_PHRASES = 12  # more than a shuffled sidebar, a date and a hit counter bring
_NEW_TITLES = 5  # of links; a sidebar of popular posts soon has no more
_FIGURE_DIGITS = 6
# Few series are so long. Added to a count of days or seconds, or to 20270102, it still gives a date.
_FAR = 700_000
_LARGEST_GENERATED_PICTURE = 4096  # bytes, as of a QR code

# The words of links are left out, since a list of popular posts is no content. Only whole titles count.
_LINK = re.compile(r"<a\s[^>]*>(.{0,2000}?)</a>", re.IGNORECASE | re.DOTALL)
_MARKUP = re.compile(r"<style\b.*?</style>|<[^<>]*>", re.IGNORECASE | re.DOTALL)
_MOMENT = re.compile(r"\d+:\d\d(?::\d\d)?|\d{4}-\d\d-\d\d|\b(?:1[6-9]|2[0-2])\d\d\b|\w*[^\W\d]\w*")
_NUMBER = re.compile(r"\d+")
_LAST_NUMBER = re.compile(r"(.*?)(\d{1,18})(\D*)")


class Kinship(NamedTuple):
    family: str
    is_free: bool


def kinship(url: str, ancestors: list[str]) -> Kinship | None:
    """`ancestors` are the pages that led to `url`, the nearest first."""
    own = shape(url)
    if steps := sum(shape(ancestor) == own for ancestor in ancestors):
        return Kinship(own, steps <= _FREE_STEPS)
    grown = takewhile(lambda pair: varies(*pair), zip((url, *ancestors), ancestors, strict=False))
    # A long chain whose addresses have no common shape. What hangs on another family speaks for that one.
    is_far = len(set(map(shape, ancestors))) == ANCESTORS
    return Kinship(f"{urls.origin(url)}/...", False) if is_far or len(list(grown)) > _FREE_STEPS else None


@lru_cache(maxsize=256)  # all that wait in a family share one
def trapped(family: str) -> Verdict:
    return Verdict(TRAP, f"the last pages of the form {family} brought nothing new", REMEDY)


def far_member(members: list[str]) -> str | None:
    """For a series in which one number tells the pages apart, an address far beyond its highest."""
    found = [match for url in members if (match := _LAST_NUMBER.fullmatch(urls.target(url)))]
    by_number = {int(match[2]): match for match in found}
    if len(by_number) < len(members) or len({_NUMBER.sub("#", url) for url in members}) > 1:
        return None
    before, number, after = by_number[max(by_number)].groups()
    return f"{urls.origin(members[0])}{before}{int(number) + _FAR}{after}"


def content_words(markup: str) -> list[str]:
    return word_list(_content(markup))


class Novelty:
    """What a family has brought so far."""

    def __init__(self) -> None:
        self._words: set[int] = set()
        self._phrases: set[int] = set()
        self._titles: set[int] = set()
        self._files: set[bytes] = set()
        self.single_words: dict[str, str] = {}  # by URL. So little may be chance, as a captcha's letters are.

    def of_page(self, url: str, markup: str) -> bool:
        """Take a page in, and say whether it was news. What echoes its own address is not."""
        text = _content(markup)
        echoes = set(word_list(unquote(urls.target(url)).replace("_", " ")))
        words = [word for word in word_list(text) if word not in echoes]
        phrases = {*map(hash, zip(words, words[1:], words[2:], strict=False)), *map(hash, _figures(text))}
        new_words, new_phrases = set(map(hash, words)) - self._words, phrases - self._phrases
        if len(new_words) == 1:
            self.single_words[url] = next(word for word in words if hash(word) in new_words)
        self._words |= new_words
        self._phrases |= new_phrases
        titles = (word_list(_MARKUP.sub(" ", title)) for title in _LINK.findall(markup))
        new_titles = {hash(frozenset(title) - echoes) for title in titles} - self._titles
        self._titles |= new_titles
        return (
            len(new_words) >= _NEW_WORDS or len(new_phrases) >= _NEW_PHRASES or len(new_titles) >= _NEW_TITLES
        )

    def of_file(self, url: str, version: Version) -> bool:
        assert version.body
        is_known = version.body.md5 in self._files
        self._files.add(version.body.md5)
        is_small_picture = (
            version.media_type.startswith("image/") and version.body.size < _LARGEST_GENERATED_PICTURE
        )
        return not is_known and not (is_small_picture and "?" in url)


def _content(markup: str) -> str:
    return _MARKUP.sub("\n", _LINK.sub("\n", markup))


def _figures(text: str) -> list[str]:
    """Each number, with as many of the next as make it long enough to be rare."""
    numbers = _NUMBER.findall(_MOMENT.sub(" ", text))
    figures = []
    for at in range(len(numbers)):
        figure = ""
        for number in numbers[at : at + _FIGURE_DIGITS]:
            figure += number
            if len(figure) >= _FIGURE_DIGITS:
                figures.append(figure)
                break
    return figures
