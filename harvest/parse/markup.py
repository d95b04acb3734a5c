"""Start tags and text, from lxml or html5lib. The two are made to agree."""

import re
import sys
import threading
from collections.abc import Collection, Sequence
from html.entities import name2codepoint
from typing import Any, NamedTuple

from lxml import etree

from harvest.errors import RefusedError
from harvest.parse.model import Outline
from harvest.parse.outline import outline_of

MAX_ATTRIBUTES = 1000  # on one element; both parsers are quadratic in their number
LARGEST_TREE = 4_000_000  # bytes of a page

Attributes = Sequence[tuple[str, str]]
Element = tuple[str, Attributes]

# Elements whose content is not markup, with the state in which html5lib's tokenizer reads it.
_RAW_TEXT = {
    "title": "rcdataState",
    "textarea": "rcdataState",
    "script": "scriptDataState",
    "style": "rawtextState",
    "xmp": "rawtextState",
    "iframe": "rawtextState",
    "noembed": "rawtextState",
    "noframes": "rawtextState",
    "plaintext": "plaintextState",
}
_UNSEEN = ("script", "style", "iframe", "noembed", "noframes")
_PSEUDO_ATTRIBUTE = re.compile(r"""(?<!\S)([\w.]+)\s*=\s*["']([^"']*)""")
_ATTRIBUTE = rb"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
_NO_CROWDED_TAG = re.compile(
    rb"(?:[^<]++|<(?![a-zA-Z])|<[^\s/>]++(?:%b){0,%d}+[\s/]*+(?:>|\Z))*+" % (_ATTRIBUTE, MAX_ATTRIBUTES)
)
_LXML_KNOWS_HTML5 = etree.LIBXML_VERSION >= (2, 14)  # its wheels for Windows have an older libxml2
_NEEDS_HTML5 = re.compile(
    rb"<(?:[a-z][^\s/<>]*+/(?!>)"  # a slash in place of a space
    rb"|(title|textarea|xmp|iframe|noembed|noframes)\b[^>]*+>[^<]*+<(?!/\1)|plaintext"  # markup as text
    rb"|/html>(?:\s|<!--(?s:.*?)(?:-->|\Z))*+\S"  # more after the end
    rb"|script\b[^>]*+>[^<]*+<!--(?:[^<-]++|-(?!->)|<(?!/?script))*+<script|!---?>)",
    re.IGNORECASE,
)
_ENTITY = re.compile(rb"&([a-zA-Z]\w{1,31});")

_per_thread = threading.local()


class Markup(NamedTuple):
    elements: list[Element]
    title: str
    text: bytes  # all that a reader sees, run together
    outline: Outline | None = None  # on request, where lxml reads the page as one tree


def read_html(
    content: bytes, tags: Collection[str] | None = None, parser: str = "lxml", outline: bool = False
) -> Markup:
    """`content` is UTF-8. Given `tags`, other elements may be left out."""
    by_lxml = parser == "lxml" and not _may_be_crowded(content) and (_LXML_KNOWS_HTML5 or _is_html4(content))
    if by_lxml and len(content) > LARGEST_TREE:
        return _read_without_a_tree(content, tags)
    return (by_lxml and _read_with_lxml(content, tags, outline)) or _read_with_html5lib(content)


def read_xml(content: bytes) -> Markup | None:
    """Names come in lower case and without namespace. None unless the document is well formed."""
    root = xml_tree(content)
    if root is None:
        return None
    elements: list[Element] = [
        ("link", [("rel", "stylesheet"), *_PSEUDO_ATTRIBUTE.findall(instruction.text or "")])
        for instruction in root.xpath("/processing-instruction('xml-stylesheet')")
    ]
    for element in root.iter(etree.Element):
        attributes = [(_local(name), value) for name, value in element.items()]
        elements.append((_local(element.tag), attributes))
    title = root.findtext(".//{*}title") or ""
    etree.strip_elements(root, *(f"{{*}}{tag}" for tag in _UNSEEN), with_tail=False)
    return Markup(elements, title, _text(root))


def xml_tree(content: bytes) -> Any:
    """The root of a well-formed UTF-8 document, else None. Nothing outside the document is read."""
    if _may_be_crowded(content):
        return None
    parser = etree.XMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)
    try:
        return etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        return None


def _is_html4(content: bytes) -> bool:
    """Whether it lacks the forms that a parser from before HTML5 is known to misread."""
    names = {name.decode() for name in set(_ENTITY.findall(content))}
    return names <= name2codepoint.keys() and not _NEEDS_HTML5.search(content)


def _may_be_crowded(content: bytes) -> bool:
    """Whether a tag seems to have too many attributes. Only html5lib can be stopped in the middle of one."""
    step = 4 * MAX_ATTRIBUTES
    runs_long = any(content.find(b">", at - step, at) < 0 for at in range(step, len(content), step))
    return runs_long and not _NO_CROWDED_TAG.fullmatch(content)


def _read_with_lxml(content: bytes, tags: Collection[str] | None, outline: bool) -> Markup | None:
    """None where libxml2 gives up, as it does past 2,048 open elements.

    It builds a tree without the interpreter's lock. Target mode has no depth limit, but takes the
    lock again for every tag, which costs most where threads compete for it.
    """
    if not hasattr(_per_thread, "parser"):
        _per_thread.parser = etree.HTMLParser(
            encoding="utf-8", huge_tree=True, collect_ids=False, remove_comments=True
        )
    parser = _per_thread.parser
    try:
        first: Any = etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        return None
    if first is None or parser.error_log.filter_from_fatals():
        return None
    elements: list[Element] = []
    titles, texts = [], []
    for root in (first, *first.itersiblings(etree.Element)):  # what follows </html> is another root
        wanted = root.iter(etree.Element) if tags is None else root.iter("title", *tags)
        elements += [(element.tag, element.items()) for element in wanted]
        if (title := next(root.iter("title"), None)) is not None:
            titles.append(title.text or "")
        etree.strip_elements(root, *_UNSEEN, with_tail=False)
        texts.append(_text(root))
    outlined = outline_of(first) if outline and not any(map(bytes.strip, texts[1:])) else None
    return Markup(elements, titles[0] if titles else "", b"".join(texts), outlined)


class _Collector:
    """A parser target for lxml."""

    def __init__(self, tags: Collection[str] | None) -> None:
        self._tags, self._inside = tags, ""
        self._elements: list[Element] = []
        self._titles: list[str] = []
        self._text = bytearray()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._inside = tag
        if self._tags is None or tag in self._tags or tag == "title":
            self._elements.append((sys.intern(tag), tuple(attributes.items())))
        if tag == "title":
            self._titles.append("")

    def end(self, tag: str) -> None:
        self._inside = ""

    def data(self, text: str) -> None:
        if self._inside == "title":
            self._titles[-1] += text
        if self._inside not in _UNSEEN:
            self._text += text.encode()

    def close(self) -> Markup:
        found = Markup(self._elements, self._titles[0] if self._titles else "", bytes(self._text))
        self._elements, self._text = [], bytearray()  # a cycle in lxml keeps this object for long
        return found


def _read_without_a_tree(content: bytes, tags: Collection[str] | None) -> Markup:
    """Slower, but a dense page's tree takes forty times its size."""
    target: Any = _Collector(tags)
    found: Any = etree.fromstring(content, etree.HTMLParser(encoding="utf-8", huge_tree=True, target=target))
    assert isinstance(found, Markup)
    return found


def _read_with_html5lib(content: bytes) -> Markup:
    """Only its tokenizer: the tree builder drops misplaced tags, and is quadratic in the depth."""
    from html5lib.constants import tokenTypes

    tokenizer = _tokenizer(content.decode())
    elements: list[Element] = []
    titles: list[list[str]] = []
    texts: list[str] = []
    inside = ""
    for token in tokenizer:
        if token["type"] == tokenTypes["StartTag"]:
            elements.append((token["name"], list(token["data"].items())))
            inside = token["name"] if token["name"] in _RAW_TEXT and not token["selfClosing"] else ""
            if inside:
                tokenizer.state = getattr(tokenizer, _RAW_TEXT[inside])
            if token["name"] == "title":
                titles.append([])
        elif token["type"] == tokenTypes["EndTag"]:
            inside = ""
        elif token["type"] in (tokenTypes["Characters"], tokenTypes["SpaceCharacters"]):
            if inside == "title":
                titles[-1].append(token["data"])
            if inside not in _UNSEEN:
                texts.append(token["data"])
    return Markup(elements, "".join(titles[0]) if titles else "", "".join(texts).encode())


def _tokenizer(text: str) -> Any:
    from html5lib._tokenizer import HTMLTokenizer

    tokenizer: Any = HTMLTokenizer(text)
    read_name = tokenizer.attributeNameState

    def read_name_within_ceiling() -> Any:
        if len(tokenizer.currentToken["data"]) > MAX_ATTRIBUTES:
            raise RefusedError("ceiling", f"one of its elements has more than {MAX_ATTRIBUTES} attributes")
        return read_name()

    tokenizer.attributeNameState = read_name_within_ceiling
    return tokenizer


def _text(root: Any) -> bytes:
    return etree.tostring(root, method="text", encoding="utf-8", with_tail=False)


def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()
