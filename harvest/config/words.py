"""The language of the word filter: words and "phrases", with and, or, not and brackets."""

import re
import unicodedata
from collections.abc import Callable

Test = Callable[[str], bool]

MOST_TOKENS = 400

_TOKEN = re.compile(r'"[^"]*"|[()"]|[^\s()"]+')
_UNSPACED_SCRIPTS = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7ff]"


def read_words(text: str) -> str:
    compile_words(text)
    return text


def compile_words(expression: str) -> Test:
    """A test of a text. Raises ValueError with what it expected."""
    tokens = _TOKEN.findall(_folded(re.sub("[“”„]", '"', expression)))[::-1]
    if len(tokens) > MOST_TOKENS:
        raise ValueError(f"at most {MOST_TOKENS} words and brackets")
    test = _any_of(tokens)
    if tokens:
        raise ValueError("a ( for each )")
    return lambda text: test(_folded(text))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _any_of(tokens: list[str]) -> Test:
    tests = [_all_of(tokens)]
    while _take(tokens, "or"):
        tests.append(_all_of(tokens))
    return lambda text: any(test(text) for test in tests)


def _all_of(tokens: list[str]) -> Test:
    tests = [_term(tokens)]
    while tokens and tokens[-1] not in ("or", ")"):
        _take(tokens, "and")
        tests.append(_term(tokens))
    return lambda text: all(test(text) for test in tests)


def _term(tokens: list[str]) -> Test:
    if _take(tokens, "not"):
        test = _term(tokens)
        return lambda text: not test(text)
    if _take(tokens, "("):
        test = _any_of(tokens)
        if not _take(tokens, ")"):
            raise ValueError("a ) for each (")
        return test
    if not tokens:
        raise ValueError("a word at the end")
    token = tokens.pop()
    if token in ("and", "or", ")") or not token.strip('"*, \t\n'):
        raise ValueError(f"a word, or a phrase in quotes, where it has {token}")
    return _phrase(token.strip('"').strip())


def _phrase(phrase: str) -> Test:
    pattern = r"\s+".join(
        re.escape(word).replace(r"\*", r"\w*") for word in re.sub(r"\*+", "*", phrase).split()
    )
    # Chinese, Japanese, Korean and Thai put no space around a word, and may stand right beside another.
    letter = rf"(?!{_UNSPACED_SCRIPTS})\w"
    found = re.compile(
        pattern if re.search(_UNSPACED_SCRIPTS, phrase) else f"(?<!{letter}){pattern}(?!{letter})"
    )
    return lambda text: bool(found.search(text))


def _take(tokens: list[str], token: str) -> bool:
    return tokens[-1:] == [token] and bool(tokens.pop())
