"""Text as words. The page is handed these patterns, so they keep to what Python and JavaScript read alike."""

import re
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache

# Scripts written without spaces: Thai, Lao, Burmese, Khmer, kana and Han. Each character counts as a word,
# and what is typed without a space counts as a phrase, so no dictionary is needed.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
# Letters, digits and marks, without the punctuation among them. \w would split Hindi at its vowels.
_SPACED = (
    "0-9A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u0386\u0388-\u0559\u0560-\u0588\u0591-\u05bd\u05bf-\u05f2"
    "\u0610-\u061a\u0620-\u0669\u066e-\u06d3\u06d5-\u0963\u0966-\u0dff\u0f20-\u0fbc\u10a0-\u135f\u1369-\u167f"
    "\u1800-\u1fff\u2c00-\u2dff\ua000-\ud7ff\ufb00-\ufdff\ufe70-\ufefc\uff10-\uff19\uff21-\uff3a\uff41-\uff5a"
    "\U00010000-\U0001efff"
)
WORD = f"[{_SPACED}]+|[{_UNSPACED}]"
ASCII_WORD = re.compile("[0-9A-Za-z]+")
# What a searcher does not type: accents, and the vowel points of Hebrew and Arabic.
MARKS = "[\u0300-\u036f\u0591-\u05c7\u064b-\u0652]"
PART = '["“”„]([^"“”„]*)["“”„]?|([^\\s"“”„]+)'
LEAST_PREFIX = 3  # bytes; a shorter word would begin half the index


def pattern_for(text: str) -> re.Pattern[str]:
    return ASCII_WORD if text.isascii() else _word()


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\xad", "")


def words(text: str) -> list[str]:
    """Of tidy text, one for each match of WORD."""
    return list(map(fold, pattern_for(text).findall(text)))


def positions_by_word(found: list[str]) -> dict[str, list[int]]:
    places = defaultdict(list)
    for position, word in enumerate(found):
        places[word].append(position)
    return places


@lru_cache(maxsize=100_000)
def fold(word: str) -> str:
    """One spelling for all that differ in case, accents or width."""
    if word.isascii():
        return word.lower()
    bare = re.sub(MARKS, "", unicodedata.normalize("NFKD", word).lower())
    return unicodedata.normalize("NFC", bare).replace("ς", "σ").replace("ß", "ss")


@cache
def _word() -> re.Pattern[str]:
    return re.compile(WORD)
