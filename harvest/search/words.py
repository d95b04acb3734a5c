"""Text as words. query.js is handed these patterns, so they keep to what Python and JavaScript read alike."""

import re
import unicodedata
from functools import cache

# Scripts written without spaces: Thai, Lao, Burmese, Khmer, kana and Han. Each character counts as a word,
# and what is typed without a space counts as a phrase, so no dictionary is needed.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uf900-\ufaff\U00020000-\U0003ffff"
)
# Letters, digits and marks, without the punctuation among them. \w would split Hindi at its vowels.
_SPACED = (
    "0-9A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u0386\u0388-\u0559\u0560-\u0588\u0591-\u05bd\u05bf-\u05f2"
    "\u0610-\u061a\u0620-\u0669\u066e-\u06d3\u06d5-\u0963\u0966-\u0dff\u0f20-\u0fbc\u10a0-\u135f\u1369-\u167f"
    "\u1800-\u1fff\u2c00-\u2dff\ua000-\ud7ff\ufb00-\ufdff\ufe70-\ufefc\uff10-\uff19\uff21-\uff3a\uff41-\uff5a"
    "\U00010000-\U0001efff"
)
WORD = f"([{_SPACED}]+|[{_UNSPACED}])"
# What a searcher does not type: accents, and the vowel points of Hebrew and Arabic.
MARKS = "[\u0300-\u036f\u0591-\u05c7\u064b-\u0652]"
UNSEEN = "[\xad\u200b\u2060\ufeff]"
HALF_WIDTH = "[\uff61-\uff9f]+"
# Letters that Unicode does not take apart, and those that have a second spelling without their accent.
PLAIN_LETTERS = {"ς": "σ", "ß": "ss", "œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}
SPELLED_OUT = {"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"}

BLANK = "\x01"

Tokens = tuple[list[str], list[str]]  # the words, and the gaps from the one before the first word on

_ASCII = bytes(range(128))
_BYTES = [bytes([value]) for value in range(256)]
_ONLY_WORDS = b"".join(byte.lower() if byte.isalnum() else b" " for byte in _BYTES)
_ONLY_GAPS = b"".join(b" " if byte.isalnum() else BLANK.encode() if byte <= b" " else byte for byte in _BYTES)
_SIGNS = frozenset("\xa0§©«®°±¶·»×‐–—‘’“”•…→")  # most of what is not ASCII in English
_PLAIN_LETTERS, _SPELLED_OUT = str.maketrans(PLAIN_LETTERS), str.maketrans(SPELLED_OUT)
_NEEDS_CARE = re.compile(f"{UNSEEN}|{HALF_WIDTH}|[\ud800-\udfff]")


def tidy(text: str) -> str:
    if _is_plain(text):
        return text
    if _NEEDS_CARE.search(text):
        text = re.sub(HALF_WIDTH, lambda kana: unicodedata.normalize("NFKC", kana[0]), text)
        text = re.sub(UNSEEN, "", text).encode(errors="replace").decode()  # a PDF can give half a pair
    return unicodedata.normalize("NFC", text)


def tokens(text: str) -> Tokens:
    """Of tidy text, in lower case. In a gap, `BLANK` may stand for white space."""
    if not _is_plain(text):
        found = _word().split(text.lower())
        return found[1::2], found[::2]
    plain = text.replace("\xa0", " ").encode()
    gaps = plain.translate(_ONLY_GAPS).decode().split()
    return plain.translate(_ONLY_WORDS).decode().split(), ["", *gaps] if plain[:1].isalnum() else gaps


def fold(word: str) -> str:
    """One spelling for all that differ in case, accents or width."""
    if word.isascii():
        return word
    bare = re.sub(MARKS, "", unicodedata.normalize("NFKD", word).lower())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def spellings(word: str) -> list[str]:
    """`münchen` is typed as `munchen` or as `muenchen`."""
    return [word] if word.isascii() else list(dict.fromkeys((fold(word), fold(word.translate(_SPELLED_OUT)))))


def _is_plain(text: str) -> bool:
    """Whether all its words are ASCII, for which there are quicker ways."""
    if text.isascii():
        return True
    others = text.encode(errors="surrogatepass").translate(None, _ASCII)
    return _SIGNS.issuperset(others.decode(errors="replace"))


@cache
def _word() -> re.Pattern[str]:
    return re.compile(WORD)
