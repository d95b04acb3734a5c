"""What one reply is, by its own looks and by what its URL gave before."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from msgspec import Struct

from harvest import vocabulary
from harvest.data.records import DOUBT, Entry, Links, Outcome, Verdict, Version
from harvest.parse import media
from harvest.parse.model import Document, Kind
from harvest.parse.profile import Profile, share_kept

STAND_IN = "stand-in"
ACCEPT = "--accept"
APPEARED = "appeared"
REDRAWN = "redrawn"

# Below these, a page has too little of its own for a change to mean anything by itself.
SOME_WORDS = 12
_SOME_LINKS = 5

_LARGEST_CHALLENGE = 100_000  # bytes
_LARGEST_ERROR = 1_000_000
_MOST_WORDS_OF_A_CHALLENGE = 120
_ABSENT = (204, 205, 404, 410)


class Reply(Struct):
    entry: Entry
    version: Version  # as it would be recorded
    old: Version | None  # the last good copy
    unchanged: bool = False  # the server or the digest says that `old` is still current
    document: Document | None = None
    links: Links | None = None
    content: bytes | None = None


class Finding(NamedTuple):
    outcome: Outcome
    verdict: Verdict


class Evidence(Protocol):
    """What the judge may ask of the store."""

    def profile(self, version: Version, links: Links | None = None, content: bytes | None = None) -> Profile:
        """Empty if the body is damaged."""

    def start(self, version: Version, content: bytes | None = None) -> bytes | None:
        """The body's first bytes. None if it is damaged."""

    def common_words(self) -> frozenset[str]:
        """Those that most pages of the site have: its navigation, its footer, its language's commonest."""


SAVED = Finding(Outcome.SAVED, Verdict("fetched", "saved", accepted=True))
REDIRECTED = Finding(Outcome.REDIRECTED, Verdict("fetched", "redirects", accepted=True))
CHALLENGE = Finding(
    Outcome.FAILED,
    Verdict(
        "error",
        "the server answers with a bot challenge, not the page; pass it in a browser and use its cookies",
        code="challenge",
    ),
)


def judge(reply: Reply, evidence: Evidence, accept: bool) -> Finding:
    """The first finding stands. With `accept`, a reply is taken for what it says it is."""
    for test in _ACCEPTING if accept else _TESTS:
        if finding := test(reply, evidence):
            return finding
    return taken(reply.old if reply.unchanged and reply.old else reply.version)


def taken(version: Version) -> Finding:
    if version.redirect:
        return REDIRECTED
    if version.unparsed:
        reason = f"saved as it came, with its links unread: {version.unparsed}"
        return Finding(Outcome.SAVED, Verdict("ceiling", reason, accepted=True, code="unparsed"))
    return SAVED


def held(code: str, reason: str) -> Finding:
    return Finding(Outcome.HELD, Verdict(STAND_IN, reason, ACCEPT, code=code))


def is_marked_as_challenge(header: Callable[[str], str]) -> bool:
    return header("cf-mitigated") == "challenge" or bool(header("x-amzn-waf-action"))


def _challenge(reply: Reply, evidence: Evidence) -> Finding | None:
    """An article may have such a title and embed a captcha, but it also has a text."""
    version, content = reply.version, reply.content
    if is_marked_as_challenge(version.header):
        return CHALLENGE
    if not (reply.document and content) or len(content) > _LARGEST_CHALLENGE:
        return None
    title = vocabulary.pattern("challenge", "titles").match(version.title)
    if not title or version.title[title.end() : title.end() + 1].isalpha():
        return None
    if not vocabulary.pattern("challenge", "machinery").search(content.decode("latin-1")):
        return None
    is_short = len(evidence.profile(version, None, content).words) < _MOST_WORDS_OF_A_CHALLENGE
    return CHALLENGE if is_short else None


def _refusal(reply: Reply, evidence: Evidence) -> Finding | None:
    version = reply.version
    if reply.unchanged or version.body or version.redirect:
        return None
    code = "absent" if version.status in _ABSENT else "refused"
    return Finding(Outcome.GONE, Verdict("error", f"HTTP {version.status}", code=code))


def _redirect(reply: Reply, evidence: Evidence) -> Finding | None:
    """Whether a saved URL has moved shows only once the redirect has been followed."""
    if reply.version.redirect and reply.old and reply.entry.redirect != reply.version.redirect:
        return _doubt("redirected", "it now redirects")
    return None


def _appeared(reply: Reply, evidence: Evidence) -> Finding | None:
    """A stand-in answers dead links and redirects too."""
    entry = reply.entry
    was_none = not reply.old and entry.outcome in (Outcome.REDIRECTED, Outcome.GONE, Outcome.HELD)
    if was_none and media.is_page(reply.version.media_type) and not entry.accepted & Kind.START:
        return _doubt(APPEARED, "a page now answers here")
    return None


def _lost_bytes(reply: Reply, evidence: Evidence) -> Finding | None:
    new, old = reply.version.body, reply.old and reply.old.body
    return held("empty", "the reply is now empty") if new and old and old.size and not new.size else None


def _lost_type(reply: Reply, evidence: Evidence) -> Finding | None:
    old, new = reply.old, reply.version
    if not (old and new.body) or old.body == new.body or not changes_type(old, new):
        return None
    if media.is_text(old.media_type) and media.is_text(new.media_type):
        before = evidence.profile(old).words
        if share_kept(before, evidence.profile(new, reply.links, reply.content).words) >= 0.5 and before:
            return None  # the same text in another form
    return held("type", f"it was {old.media_type}, and is now {new.media_type}")


def _lost_file(reply: Reply, evidence: Evidence) -> Finding | None:
    """A script that hands out files has often sent their type before it fails."""
    old, new = reply.old, reply.version
    if not (old and old.body and new.body) or old.body == new.body or media.is_page(old.media_type):
        return None
    start = evidence.start(new, reply.content) if new.body.size <= _LARGEST_ERROR else None
    now = media.BINARY if start is None else media.looks_like(start)
    # Markup is in its place in SVG and XML, and text in any type of text.
    is_fitting = media.is_text(new.media_type) and (now == media.PLAIN or (now and "xml" in new.media_type))
    if now != media.BINARY and not is_fitting and (before := evidence.start(old)):
        was = media.looks_like(before)
        if was == media.BINARY or (now != was and now != media.PLAIN and not before.startswith(b"<")):
            shown = {media.HTML: "a web page", media.PLAIN: "plain text"}.get(now, "nothing")
            return held("type", f"it was {old.media_type}, and now holds {shown}")
    return _doubt(REDRAWN, "the picture is new") if new.media_type.startswith("image/") else None


def changes_type(old: Version, new: Version) -> bool:
    """A picture in another format is no such change, and neither is one kind of download for another."""
    one, other = old.media_type, new.media_type
    if one == other or (media.is_page(one) and media.is_page(other)):
        return False
    if one.startswith("image/") and other.startswith("image/"):
        return False
    return media.is_page(one) or media.is_text(other)


def has_same_text(version: Version, words: frozenset[str], evidence: Evidence) -> bool | None:
    """Whether a page with these words is `version` over again. None where there are too few to tell."""
    common = evidence.common_words()
    before, now = evidence.profile(version).words - common, words - common
    most = max(len(before), len(now))
    return 2 * len(before & now) >= most if most >= SOME_WORDS else None


def _lost_content(reply: Reply, evidence: Evidence) -> Finding | None:
    old, new = reply.old, reply.version
    if not (old and new.body and media.is_page(old.media_type) and media.is_page(new.media_type)):
        return None
    if new.unparsed or old.unparsed or old.fingerprint == new.fingerprint:
        return None
    before, after = evidence.profile(old), evidence.profile(new, reply.links, reply.content)
    common = evidence.common_words()
    own = before.words - common
    has_content = len(own) >= SOME_WORDS
    telling = own or before.words - before.title
    if telling and share_kept(telling, after.words) >= 0.5:
        return None
    shrank = 2 * len(after.words - common) < len(own)
    if _lost_frame(before, after, common, has_content and shrank):
        titled = f", and is titled {new.title[:80]!r}" if new.title else ""
        return held("page", f"it has lost its text, layout and links{titled}")
    if has_content:
        return (
            _doubt("emptied", "most of its text is gone") if shrank else _doubt("swapped", "its text is new")
        )
    return _doubt("reworded", "its few words have changed") if telling else None


def _lost_frame(before: Profile, after: Profile, common: frozenset[str], emptied: bool) -> bool:
    """An article cut down to a notice keeps some of its title, layout and links. An error keeps none."""
    has_links = len(before.links) >= _SOME_LINKS
    if has_links and share_kept(before.links, after.links) >= 0.2:
        return False
    # A new build renames every script of an app, which has no text to go by.
    if before.layout & after.layout or (after.layout and len(before.words) < SOME_WORDS):
        return False
    if before.title and (before.title == after.title or (before.title - common) & after.title):
        return has_links and bool(before.layout) and not (after.links or after.layout)
    return has_links or bool(before.layout) or emptied


def _doubt(code: str, reason: str) -> Finding:
    return Finding(Outcome.HELD, Verdict(DOUBT, f"{reason}; the rest of the run will tell why", code=code))


_TESTS = (_challenge, _refusal, _redirect, _appeared, _lost_bytes, _lost_type, _lost_file, _lost_content)
# Redirects are still looked at, so that accepting a move to another host loses no page that was dropped.
_ACCEPTING = (_refusal, _redirect)
