"""Which attributes hold links, and of what kind."""

import re
from collections.abc import Iterator

from harvest.parse.model import Kind


def _each(tags: str, attributes: str, kind: Kind) -> dict[tuple[str, str], int]:
    return {(tag, attribute): kind.value for tag in tags.split() for attribute in attributes.split()}


# By tag and attribute, where the value is one reference and nothing else has a say in its kind.
PLAIN = {
    **_each("a area", "href xlink:href", Kind.LINK),
    **_each("img frame iframe", "longdesc", Kind.LINK),
    **_each("frame iframe layer ilayer", "src", Kind.FRAME),
    **_each("img image input", "src lowsrc", Kind.IMAGE),
    **_each("image feimage", "href xlink:href", Kind.IMAGE),
    **_each("video", "poster", Kind.IMAGE),
    **_each("audio video source embed bgsound", "src", Kind.ASSET),
    **_each("img", "dynsrc", Kind.ASSET),
    **_each("object", "data", Kind.ASSET),
    **_each(
        "pattern lineargradient radialgradient filter textpath mpath tref", "href xlink:href", Kind.ASSET
    ),
    **_each("blockquote q del ins", "cite", Kind.MENTION),
    **_each("html", "manifest", Kind.MENTION),
    **_each("head", "profile", Kind.MENTION),
}
SRCSETS = frozenset(("srcset", "imagesrcset", "data-srcset", "data-lazy-srcset"))
STYLES = frozenset(("style", "fill", "stroke", "filter", "mask", "clip-path"))
LAZY = frozenset(
    (
        *("data-src", "data-lazy-src", "data-lazy", "data-original", "data-poster"),
        *("data-bg", "data-background", "data-background-image"),
    )
)
# These count on any element. A page without them needs a look at `TAGS` alone.
ANYWHERE = SRCSETS | STYLES | LAZY | {"background", "manifest", "profile"}
TAGS = frozenset(
    {tag for tag, _ in PLAIN}
    | {"applet", "base", "button", "form", "link", "meta", "param", "script", "style", "track", "use"}
)
NAMES = (
    ANYWHERE
    | {attribute.rpartition(":")[2] for _, attribute in PLAIN}
    | {
        "action",
        "archive",
        "code",
        "content",
        "crossorigin",
        "formaction",
        "integrity",
        "ping",
        "srcdoc",
        "value",
    }
)
LAZY_KINDS = {
    "a": Kind.LINK,
    "iframe": Kind.FRAME,
    "link": Kind.STYLE,
    "script": Kind.SCRIPT,
    "audio": Kind.ASSET,
    "video": Kind.ASSET,
    "source": Kind.ASSET,
    "img": Kind.IMAGE,
}

_PRELOADS = {"style": Kind.STYLE, "script": Kind.SCRIPT, "image": Kind.IMAGE, "fetch": Kind.DATA}
_ICONS = {
    "icon",
    "apple-touch-icon",
    "apple-touch-icon-precomposed",
    "apple-touch-startup-image",
    "mask-icon",
}
_NAVIGATION = {
    *("alternate", "next", "prev", "previous", "first", "last", "up", "start", "home", "top", "index"),
    *("contents", "toc", "chapter", "section", "appendix", "glossary", "help", "search", "author"),
    *("license", "copyright", "prefetch", "prerender"),
}
_NAVIGABLE = ("", "text/html", "application/pdf", "application/opensearchdescription+xml")
_FEEDS = ("application/rss+xml", "application/atom+xml", "application/rdf+xml", "application/feed+json")
_ADDRESS = re.compile(r"(?=.*(?:/|\.[a-zA-Z]\w{0,4}(?:[?#]|$)))(?![.#]\w)[^<>{}\[\]\n]+")
_CANDIDATE = re.compile(rb"[\s,]*+(\S*[^\s,])(?:,|(?:[^,(]++|\([^)]*+\)?)*+)")
_WORD = re.compile(rb"([^\s,]+)")
_REFRESH = re.compile(
    rb"""\s*+([\d.]++)(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:"([^"]*)|'([^']*)|(.*))""",
    re.IGNORECASE | re.DOTALL,
)


def kind_of_link_element(attributes: dict[str, str]) -> Kind:
    relations = set(attributes.get("rel", "").lower().split())
    stated_type = attributes.get("type", "").strip().lower()
    if "stylesheet" in relations:
        return Kind.STYLE
    if "modulepreload" in relations:
        return Kind.MODULE
    if relations & _ICONS:
        return Kind.IMAGE
    if relations & {"preload", "manifest"} or ("prefetch" in relations and "as" in attributes):
        return _PRELOADS.get(attributes.get("as", "").lower(), Kind.ASSET)
    if "alternate" in relations and stated_type in _FEEDS:
        return Kind.FEED
    if relations & _NAVIGATION and stated_type in _NAVIGABLE:
        return Kind.LINK
    return Kind.MENTION


def looks_like_address(value: str) -> bool:
    """Pages also keep selectors, colours and captions in the attributes that lazy loaders use."""
    return _ADDRESS.fullmatch(value.strip()) is not None


def srcset_spans(value: bytes) -> Iterator[tuple[int, int]]:
    """An address may hold commas: only one at its end, or after its descriptor, parts two candidates."""
    position = 0
    while found := _CANDIDATE.match(value, position):
        yield found.span(1)
        position = found.end()


def word_spans(value: bytes) -> Iterator[tuple[int, int]]:
    return (found.span() for found in _WORD.finditer(value))


def refresh_parts(value: bytes) -> tuple[str, tuple[int, int]] | None:
    """The delay, and where the address stands."""
    found = _REFRESH.match(value)
    return (found[1].decode(), found.span(found.lastindex or 0)) if found else None
