"""Keeps a signed-in crawl from following links that do something in the user's name."""

import re
from itertools import pairwise
from urllib.parse import unquote

from harvest import registry, urls
from harvest.config.schema import Config
from harvest.data.records import Verdict
from harvest.net.identity import Identity
from harvest.parse.model import NEEDED, Kind
from harvest.rules.filters import compile_pattern
from harvest.rules.reach import ATTACHMENT_EXTENSIONS
from harvest.rules.rule import Candidate, Rule

SIGN_OUT = r"(?:log|sign)[-_ ]?(?:me[-_ ]?)?(?:out|off)|abmelden|deconnexion|end[-_]?session"

_SIGNS_OUT = re.compile(rf"(?<![a-z])(?:(?:do|user)?(?:{SIGN_OUT}))(?![a-z])")
_THING = (
    r"(?:all|id|account|user|member|post|topic|thread|forum|comment|message|item|page|order|password"
    r"|subscription)s?"
)
_VERB = re.compile(
    r"(?:(?:un|re)?subscribe|unsub|(?:up|down|un)?vote|(?:un)?delete|destroy|remove|purge|revert|revoke)"
    rf"(?:(?:from)?(?:{_THING}|(?:file|photo|image|entry|record)s?|cart))?"
)
# These are common in titles too, so they count only alone, or with a word for what they act on.
# A login page is among them, because showing it may end the session.
_DEED = re.compile(
    rf"(?:{_THING} ?)?(?:"
    r"(?:un|dis)?(?:watch|follow|like|block|lock|flag|publish|approve|favou?rite|bookmark|ban)|del"
    r"|trash|erase|rollback|restore|reset|(?:de)?activate|disable|enable|cancel|toggle|(?:log|sign) ?[io]n)"
    rf"(?: ?{_THING})?"
    r"|mark ?(?:\w+ ?)?(?:as ?)?(?:read|unread|seen|spam|done|all)|read ?all"
)
# These are as likely to name a section as a deed, so they count only as a parameter's value, or by an id.
_COMMAND = re.compile(
    r"admin|edit|save|add|buy|move|rename|send|accept|reject|confirm|join|leave|clear|empty|hide|close|pay"
)
_COMMAND_KEY = re.compile(
    r"\w*action|act|do|a|op|cmd|command|task|mode|func(?:tion)?|method|sa|controller|route"
)
_CSRF_KEY = re.compile(
    r".*(?:csrf|xsrf|(?<!an)nonce).*|authenticity_token|_token|sectok|sesskey|sesc|form_?(?:key|hash|token)"
    r"|security_?token|my_post_key|logout_?(?:hash|key)|atl_token|_*requestverificationtoken"
)
_ACTING_KEYS = ("mark", "add-to-cart")
_SIGNED_KEY = ("token", "hash")  # on a picture or a download these grant access instead
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FILES = ATTACHMENT_EXTENSIONS | {"css", "js", "mjs", "woff", "woff2", "ttf", "zip", "gz", "mp3", "mp4"}
_DOCUMENTS = ("html", "htm", "md")
_SCRIPTS = ("php", "asp", "aspx", "jsp", "cgi", "pl", "cfm", "do")
_SUBJECT = re.compile(r"/(?:wiki|tags?|category)/(?!\w*subscribe)[a-z]+/?$", re.IGNORECASE)  # /wiki/Vote
_MOST_WORDS = 3  # a longer name is a title, such as how-to-delete-a-file


def deed(url: str, is_asset: bool = False) -> str:
    """The word in `url` which suggests that asking for it changes something; else an empty string."""
    is_file = urls.extension(url) in _FILES
    if not (is_file and is_asset) and (found := _deed_of_path(url)):
        return found
    for parameter in re.split("[&;]", urls.query(url)):
        key, _, value = unquote(parameter).partition("=")
        if found := _deed_of_parameter(key, value, is_file or is_asset):
            return found
    return ""


def _deed_of_path(url: str) -> str:
    extension, query = urls.extension(url), urls.query(url)
    segments = [unquote(segment) for segment in urls.path(url).split("/") if segment]
    folder, name = ["", "", *segments][-2:]
    stem = name.rpartition(".")[0]
    if extension not in _FILES and (found := next(filter(None, map(_signs_out, segments)), "")):
        return found
    if extension in _FILES or extension in _DOCUMENTS:
        # A manual's sql-delete.html does nothing, but /delete/report.pdf and /7/delete.html may.
        names_object = extension in _DOCUMENTS and (query or folder.isdecimal())
        suspects = [] if stem == "index" else [folder, stem] if names_object else [folder]
        return next(filter(_VERB.fullmatch, suspects), "")
    if not query and _SUBJECT.search(url):
        segments.pop()
    if query and extension in _SCRIPTS:  # its name is no title, however long
        segments += filter(_VERB.fullmatch, map(str.lower, _WORD.findall(stem)))
    by_id = (one for pair in pairwise(segments) if any(map(str.isdecimal, pair)) for one in pair)
    return next(filter(None, map(_verb_in, segments)), "") or next(filter(_COMMAND.fullmatch, by_id), "")


def _deed_of_parameter(key: str, value: str, is_file: bool) -> str:
    name = key.lower()
    if _CSRF_KEY.fullmatch(name) or (name in _SIGNED_KEY and not is_file):
        return key
    if name in _ACTING_KEYS or _signs_out(key) or _verb_in(key):
        return key
    if _COMMAND_KEY.fullmatch(name):
        return _signs_out(value) or _verb_in(value) or (value if _COMMAND.fullmatch(value.lower()) else "")
    return _signs_out(value)


def _words(text: str) -> list[str]:
    words = [word.lower() for word in _WORD.findall(re.sub(r"\.\w{2,4}$", "", text))]
    return words if len(words) <= _MOST_WORDS + words.count("as") else []


def _signs_out(text: str) -> str:
    found = _SIGNS_OUT.search(" ".join(_words(text)))
    return found[0] if found else ""


def _verb_in(text: str) -> str:
    words = _words(text)
    phrase = " ".join(words)
    return phrase if _DEED.fullmatch(phrase) else next(filter(_VERB.fullmatch, words), "")


class Acting(Rule):
    """It comes last, so that a broad include cannot let a logout in; only `auth.follow` can."""

    def __init__(self) -> None:
        self._identity = registry.get(Identity)
        self._followed = [compile_pattern(pattern) for pattern in registry.get(Config).auth.follow]

    def judge(self, candidate: Candidate, so_far: Verdict) -> Verdict | None:
        url = candidate.url
        if not so_far.accepted or not self._identity.is_anyone or not url.startswith(urls.WEB_SCHEMES):
            return None
        if candidate.kind == Kind.START and not candidate.page:
            return None
        word = deed(url, bool(candidate.kind & NEEDED & ~Kind.FRAME & ~Kind.DATA))
        if not word or not self._identity.is_signed_in(url) or any(p.search(url) for p in self._followed):
            return None
        remedy = f"auth: {{follow: [{urls.target(url)!r}]}}"
        return Verdict("auth.follow", f"it looks as if it acts ({word[:40]}), and you are signed in", remedy)
