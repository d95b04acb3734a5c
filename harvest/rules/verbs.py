"""Finds the verb in an address, and weighs it by its place there."""

import re
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from harvest import urls, vocabulary
from harvest.parse import media
from harvest.rules.reach import ATTACHMENT_EXTENSIONS


class Weight(IntEnum):
    SIGNED_IN = 1  # it may act in the name of a user
    LIKELY = 2  # it acts for anyone, if the page has more of its kind or shows it as a button
    CERTAIN = 3


class Verb(NamedTuple):
    weight: Weight
    word: str


class _Phrase(NamedTuple):
    """A whole segment or value that is a verb, with nothing beside it but what it acts on."""

    kind: str  # the name of its list in the vocabulary
    has_object: bool
    is_sure: bool = True  # false for a name in code, such as deleteCustomer, whose object is unknown


_KINDS = ("sign_out", "sign_in", "strong", "weak", "after_an_id")
_ID = re.compile(r"(?!(?:19|20)\d\d$)\d+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,}")
_DATED = re.compile(r"/(?:19|20)\d\d(?:/\d\d?){1,2}(?=/)")
# What follows these is a title, whatever it says.
_SUBJECT = re.compile(r"/(?:(?:wiki|index\.php)/(?=[A-Z%])(?!Special)|(?:tags?|category)/)[^/]*/?$")
_SCRIPTS = ("php", "asp", "aspx", "jsp", "cgi", "pl", "cfm", "do", "action", "json")
_DOCUMENTS = ("html", "htm", "md")
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")  # a title's words are joined by hyphens instead
_LONGEST = 60  # characters; more is a title


def is_file(url: str) -> bool:
    extension = urls.extension(url)
    return extension not in _DOCUMENTS and (
        extension in media.BY_EXTENSION or extension in ATTACHMENT_EXTENSIONS
    )


def verb_of(url: str, is_asset: bool = False) -> Verb | None:
    """The weightiest sign that asking for `url` changes something."""
    address, _, query = urls.target(url).partition("?")
    address = address.partition(";")[0]  # a session's id follows
    extension = urls.extension(urls.origin(url) + address) if ";" in url else urls.extension(url)
    parameters = [unquote_plus(part).partition("=")[::2] for part in re.split("[&;]", query) if part]
    file = is_file(url)
    found = [_of_parameter(key, value, len(parameters), file or is_asset) for key, value in parameters]
    if not (file and is_asset):
        names_item = any(_ID.fullmatch(value) for _, value in parameters)
        found.append(_of_path(address, extension, file and extension != "json", names_item, bool(query)))
        routes = (_route(key, value, names_item) for key, value in parameters)
        found += [_of_path(route, "", False, names_item, True) for route in routes if route]
    if known := vocabulary.pattern("acting", "addresses").search(url):
        found.append(Verb(Weight.SIGNED_IN, known[0].rpartition("/")[2]))
    return max(filter(None, found), default=None)


def _route(key: str, value: str, names_item: bool) -> str:
    """The path in a query such as ?r=post/delete or ?task=article.delete."""
    if key.lower() in vocabulary.items("acting", "commands"):
        return value.replace(".", "/") if "." in value or "/" in value else ""
    is_path = "/" in value or (names_item and key != "q")
    return value if is_path and key.lower() in vocabulary.items("acting", "routes") else ""


def _of_path(path: str, extension: str, file: bool, names_item: bool, has_query: bool) -> Verb | None:
    if not has_query:
        path = _SUBJECT.sub("", path)
    segments = [unquote(segment) for segment in _DATED.sub("", path).split("/") if segment]
    is_script = extension in _SCRIPTS
    if file or extension in _DOCUMENTS:
        folder, name = ["", "", *segments][-2:]
        return _of_file(folder, name.rpartition(".")[0], file, names_item)
    if is_script and segments:
        segments[-1] = segments[-1].rpartition(".")[0]
    verbs = []
    for at, segment in enumerate(segments):
        if phrase := _phrase(segment):
            before, after = segments[at - 1] if at else "", segments[at + 1 :]
            id_follows = bool(_ID.fullmatch(after[0])) if after else names_item
            weight = _weigh(phrase, before, id_follows, not after, is_script)
            if len(after) == 1 and _removes(segment) and not _ID.fullmatch(after[0]):
                weight = weight or Weight.SIGNED_IN  # an item may go by its name, or by a year's number
            verbs += [Verb(weight, segment)] if weight else []
    return max(verbs, default=None)


def _weigh(phrase: _Phrase, before: str, id_follows: bool, is_last: bool, is_script: bool) -> Weight | None:
    after_id = bool(_ID.fullmatch(before)) and is_last
    if not phrase.is_sure:
        return Weight.LIKELY if after_id or id_follows else Weight.SIGNED_IN if is_script else None
    if phrase.kind == "sign_out" or (phrase.kind == "sign_in" and is_last):
        return Weight.SIGNED_IN
    if phrase.kind == "strong":
        if after_id or (id_follows and (is_script or phrase.has_object)):
            return Weight.CERTAIN
        return Weight.LIKELY if id_follows else Weight.SIGNED_IN if is_last else None
    has_object = phrase.has_object or (phrase.kind == "weak" and _is_object(before))
    by_id = after_id or (id_follows and phrase.kind == "weak")
    return Weight.SIGNED_IN if by_id or (has_object and (is_last or id_follows)) else None


def _of_file(folder: str, stem: str, file: bool, names_item: bool) -> Verb | None:
    """A manual's sql-delete.html does nothing, but /7/delete.html and /delete/report.pdf may."""
    phrase = None if file else _phrase(stem)
    if phrase and phrase.kind == "strong" and names_item:
        return Verb(Weight.LIKELY, stem)
    if phrase and (phrase.kind == "sign_out" or (phrase.kind == "strong" and _ID.fullmatch(folder))):
        return Verb(Weight.SIGNED_IN, stem)
    return Verb(Weight.SIGNED_IN, folder) if _removes(folder) and stem != "index" else None


def _removes(segment: str) -> bool:
    return vocabulary.folded(segment) in ("delete", "remove", "destroy")


def _of_parameter(key: str, value: str, parameters: int, file: bool) -> Verb | None:
    name = key.lower()
    if vocabulary.pattern("acting", "tokens").fullmatch(name):
        return Verb(Weight.SIGNED_IN if file else Weight.CERTAIN, key)
    if name == "token" and not file:  # on a picture or a download it grants access instead
        return Verb(Weight.SIGNED_IN, key)
    if name == "_method" and value.upper() in ("POST", "PUT", "PATCH", "DELETE"):
        return Verb(Weight.CERTAIN, f"{key}={value}")
    is_command = name.endswith("action") or name in vocabulary.items("acting", "commands")
    by_key = _phrase(key)
    phrase, word = (by_key, key) if by_key and by_key.kind != "after_an_id" else (_phrase(value), value)
    if phrase and (word is key or is_command):
        names_item = parameters > 1 or bool(_ID.fullmatch(value))
        if phrase.kind == "strong" and names_item:
            return Verb(Weight.CERTAIN if phrase.is_sure else Weight.LIKELY, word)
        return (
            None
            if phrase.kind == "after_an_id" and word in ("read", "archive")
            else Verb(Weight.SIGNED_IN, word)
        )
    return Verb(Weight.SIGNED_IN, value) if phrase and phrase.kind == "sign_out" else None


@lru_cache(maxsize=4096)
def _phrase(text: str) -> _Phrase | None:
    if len(text) > _LONGEST or not (letters := vocabulary.folded(text)):
        return None
    for kind in _KINDS:
        if found := _pattern(kind).fullmatch(letters):
            return _Phrase(kind, bool(found["before"] or found["after"]))
    words = [vocabulary.folded(word) for word in _WORD_BREAK.split(text)] if text.isidentifier() else []
    if len(words) > 1 and text.islower() and words[-1] in ("logout", "signout", "logoff"):
        return _Phrase("sign_out", True)
    if 1 < len(words) < 4 and {words[0], words[-1]} & vocabulary.phrases("acting", "in_code"):
        return _Phrase("strong", True, is_sure=False)
    return None


def _is_object(text: str) -> bool:
    return vocabulary.folded(text).removesuffix("s") in vocabulary.phrases("acting", "objects")


@cache
def _pattern(kind: str) -> re.Pattern[str]:
    def any_of(*names: str) -> str:
        return "|".join(sorted(vocabulary.phrases("acting", *names)))

    things = f"(?:(?:{any_of('fillers')})*(?:{any_of('objects')})s?){{0,3}}"
    fillers = f"(?:{any_of('fillers')})*"
    return re.compile(f"(?P<before>{things}){fillers}(?:{any_of(kind)})(?P<after>{things}){fillers}")
