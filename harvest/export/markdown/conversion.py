"""Markup to Markdown that reads well as plain text, with anchors for links to aim at."""

import html
import re
from typing import Any

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from lxml import etree

from harvest.parse.content import Element

_OPTIONS = ConversionOptions(
    escape_asterisks=True,
    escape_underscores=True,
    escape_misc=True,
    bullets="-",
    br_in_tables=True,
    compact_tables=True,
    extract_metadata=False,
    hidden_content="reachable",  # such as the tabs that are not open
    preprocessing=PreprocessingOptions(enabled=False),
)
_MOST_DEPTH = 60
_HOLDS_TEXT = ("p", "h1", "h2", "h3", "h4", "h5", "h6", "li", "dt", "dd", "td", "th", "caption")
_CODE = ("pre", "code", "kbd", "samp")
_UNBROKEN = (*_CODE, "a")

# These are no characters of any text, so they can hold places during the conversion.
_OPEN, _CLOSE, _BACKSLASH = "\U000ffffe", "\U000fffff", "\U0010fffe"
_ANCHOR = re.compile(f"{_OPEN}(\\d+){_CLOSE}")
# The converter escapes each mark that could mean something anywhere, as in `3\.11` and `built\-in`.
_ESCAPE = re.compile(
    r"(?P<needed>^[ >\d.-]*?(?:\d\\[.)](?!\S)|\\[-+=#])|\\\\)"
    r"|\\(?P<needless>[-+=.)]|#(?=\w)|&(?= )|(?<=[^\W_]\\)_(?=[^\W_]))",
    re.MULTILINE,
)


def to_markdown(main: Element, fragments: set[str]) -> str:
    """An id that is among `fragments` gets an anchor."""
    anchors = _mark_anchors(main, fragments)
    for code in main.iter(*_CODE):
        _hide_backslashes(code)
    main.tag = "div"
    _flatten(main)
    text = _converted(etree.tostring(main, method="html", encoding="unicode", with_tail=False))
    return _ANCHOR.sub(lambda place: anchors.get(place[1], ""), text).replace(_BACKSLASH, "\\")


def escaped(text: str) -> str:
    return _converted(f"<p>{html.escape(text)}</p>")


def _converted(markup: str) -> str:
    text = convert(markup, _OPTIONS).content or ""
    return _ESCAPE.sub(lambda found: found["needed"] or found["needless"], text).strip()


def _flatten(main: Element) -> None:
    """The converter recurses, and on Windows' small stack a deep page would end the process."""
    deepest: Any = main.xpath("/".join(["*"] * _MOST_DEPTH))
    for element in deepest:
        etree.strip_tags(element, "*")


def _hide_backslashes(code: Element) -> None:
    """In code they escape nothing, and must all stay."""
    for element in code.iter():
        if element.text and "\\" in element.text:
            element.text = element.text.replace("\\", _BACKSLASH)
        if element.tail and "\\" in element.tail and element is not code:
            element.tail = element.tail.replace("\\", _BACKSLASH)


def _mark_anchors(main: Element, fragments: set[str]) -> dict[str, str]:
    anchors: dict[str, str] = {}
    for element in list(main.iter()):
        for name in sorted({element.get("id", ""), element.get("name", "")} & fragments):
            number = str(len(anchors))
            anchors[number] = _anchor(name)
            _put_mark(element, f"{_OPEN}{number}{_CLOSE}")
    return anchors


def _anchor(name: str) -> str:
    spelled = re.sub(r"[^\w.,:()-]", lambda found: f"&#{ord(found[0])};", name)
    return f'<a id="{spelled}"></a>'


def _put_mark(element: Element, mark: str) -> None:
    """At the start of the element's text, but outside any code or link."""
    while element.tag not in (*_HOLDS_TEXT, *_UNBROKEN) and len(element) and not (element.text or "").strip():
        element = element[0]
    element = [element, *element.iterancestors(*_UNBROKEN)][-1]
    if element.tag in _HOLDS_TEXT or element.getparent() is None:
        element.text = mark + (element.text or "").lstrip()
    else:
        holder = etree.Element("span")
        holder.text = mark
        element.addprevious(holder)
