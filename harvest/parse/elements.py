"""The links in HTML, XHTML and SVG."""

import html
import re
from collections.abc import Iterable

from harvest import urls
from harvest.errors import RefusedError
from harvest.parse import attributes, marks, markup
from harvest.parse.css import find_in_css
from harvest.parse.layout import Cut, Layout, Nest, Script, Spot, value_span
from harvest.parse.model import Kind
from harvest.parse.references import References, fragment_of

MAX_SRCDOC_NESTING = 8

_REST_OF_TAG = re.compile(rb"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))*+>?""")
_SELF_CLOSING = re.compile(rb"""["'\s]/>|(?<=<styl)e/>|(?<=<scrip)t/>""", re.IGNORECASE)
_END_TAGS = {tag: re.compile(rb"</%b[\s/>]" % tag.encode(), re.IGNORECASE) for tag in ("script", "style")}
_SCRIPT_LANDMARK = re.compile(rb"<!(?=--)|-->|</?script[\s/>]", re.IGNORECASE)
_FILLER = rb"(?:\s++|<!--.*?-->|<\?[^>]*+>)*+"
_OPENING = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:%b<!doctype[^>]*+>)?(?:%b<html(?=[\s>])%b)?(?:%b<head(?=[\s>])%b)?"
    % (_FILLER, _FILLER, _REST_OF_TAG.pattern, _FILLER, _REST_OF_TAG.pattern),
    re.IGNORECASE | re.DOTALL,
)
_PARAMETERS = ("movie", "src", "url", "filename")


class Page:
    """One pass over a document's elements. It adds to `references`, and leaves the rest in its fields."""

    def __init__(
        self,
        content: bytes,
        references: References,
        parser: str,
        extra: frozenset[str],
        xml: bool = False,
        depth: int = 0,
        outline: bool = False,
    ) -> None:
        if depth > MAX_SRCDOC_NESTING:
            raise RefusedError("ceiling", f"its srcdoc frames are nested more than {MAX_SRCDOC_NESTING} deep")
        self._content, self._references, self._parser, self._extra = content, references, parser, extra
        self._xml, self._depth = xml, depth
        self.layout = Layout(opening=found.end() if (found := _OPENING.match(content)) else 0)
        self.meta: dict[str, str] = {}
        self.asks_password = False
        self.canonical = ""
        self._raw_text_end = 0
        self.markup, self._offsets = self._read(outline)
        self._follow_base()
        self._visit_all()

    def _read(self, outline: bool) -> tuple[markup.Markup, list[int]]:
        names = attributes.NAMES | self._extra if self._extra else attributes.NAMES
        if self._xml:
            marked = marks.Marked(self._content, names, xml=True)
            if found := markup.read_xml(marked.copy):
                return found, marked.offsets
        marked = marks.Marked(self._content, names)
        everywhere = marked.names & attributes.ANYWHERE or marked.names & self._extra
        tags = None if everywhere else attributes.TAGS
        return markup.read_html(marked.copy, tags, self._parser, outline), marked.offsets

    def _follow_base(self) -> None:
        """The first <base> counts for the whole page, also for what comes before it."""
        for pairs in [pairs for tag, pairs in self.markup.elements if tag == "base"]:
            if (reference := self._unmark(pairs)[0].get("href")) is not None:
                base = urls.resolve(self._references.base, reference)
                if base and base.startswith(urls.FETCHABLE_SCHEMES):
                    self._references.rebase(base)
                return

    def _visit_all(self) -> None:
        """Most elements are an <a> with one marked attribute, and get by with the least work."""
        split, add, offsets, values = marks.split, self._references.add, self._offsets, self.layout.values
        mark, link_kind = marks.MARK, Kind.LINK.value
        for tag, pairs in self.markup.elements:
            marked = None
            for pair in pairs:
                if mark in pair[0]:
                    if marked or tag != "a":
                        self._visit(tag, pairs)
                        break
                    marked = pair
            else:
                if marked:
                    name, number = split(marked[0])
                    if name != "href" or mark in marked[1] or not 0 <= number < len(offsets):
                        self._visit(tag, pairs)
                    elif (link := add(marked[1], link_kind)) is not None:
                        values += (offsets[number], link)
                elif tag == "input":
                    self._visit(tag, pairs)

    def _unmark(self, pairs: markup.Attributes) -> tuple[dict[str, str], dict[str, int]]:
        """The values by name, and where the marked names end. Of two equal names the first counts."""
        values: dict[str, str] = {}
        places = {}
        for marked_name, value in pairs:
            name, number = marks.split(marked_name)
            if name not in values:
                values[name] = marks.unmarked(value)
                if 0 <= number < len(self._offsets):
                    places[name] = self._offsets[number]
        return values, places

    def _visit(self, tag: str, pairs: markup.Attributes) -> None:
        tag = tag.partition(marks.MARK)[0]
        values, places = self._unmark(pairs)
        if tag == "meta":
            self._meta(values, places)
        elif tag == "link" and values.get("rel", "").lower() == "canonical":
            self.canonical = urls.resolve(self._references.base, values.get("href", "")) or ""
        elif tag == "input" and values.get("type", "").lower() == "password":
            self.asks_password = True
        source = None
        for name, place in places.items():
            if kind := self._kind(tag, name, values):
                link = self._references.add(values[name], kind)
                if link is not None:
                    self.layout.values += (place, link)
                    source = link if name in ("src", "href") else source
            else:
                self._look_inside(tag, name, values[name], place)
        for name in ("integrity", "crossorigin"):
            if name in places:
                self._cut(name, places[name], source if tag in ("script", "link") else None)
        if tag == "link" and "href" in places:
            self._disarm_hint(values.get("rel", "").lower().split(), places["href"], source)
        if marks.TAG in places and tag in _END_TAGS:
            del values[marks.TAG]
            self._raw_text(tag, places[marks.TAG], values, source)

    def _disarm_hint(self, relations: list[str], place: int, link: int | None) -> None:
        """A hint without an address draws a warning."""
        if "modulepreload" in relations:  # no browser preloads a module from a file
            self._cut("href", place, link, b'href="data:text/javascript,"')
        elif {"prefetch", "prerender"} & set(relations) and "stylesheet" not in relations:
            self._cut("href", place, None, b'href="data:,"')  # it gains nothing on disk, and may act online

    def _kind(self, tag: str, name: str, values: dict[str, str]) -> int:
        """0 unless the attribute's whole value is one reference."""
        if kind := attributes.PLAIN.get((tag, name)):
            return kind
        match tag, name:
            case "link", "href":
                return attributes.kind_of_link_element(values)
            case "script", "src" | "href" | "xlink:href":
                return (
                    Kind.MODULE if values.get("type", "").strip().lower().endswith("module") else Kind.SCRIPT
                )
            case "form", "action":
                return Kind.FORM | Kind.MENTION if values.get("method", "").lower() == "post" else Kind.FORM
            case "button" | "input", "formaction":
                return Kind.FORM | Kind.MENTION
            case "param", "value" if values.get("name", "").lower() in _PARAMETERS:
                return Kind.ASSET
            case "applet", "code" if "codebase" not in values and "archive" not in values:
                return Kind.ASSET if values[name].endswith(".class") else 0
            case _, "background":
                return Kind.IMAGE if tag in ("body", "table", "tr", "td", "th") else self._guess(values[name])
        if name in attributes.LAZY:
            return self._guess(values[name]) and attributes.LAZY_KINDS.get(tag, Kind.IMAGE)
        return attributes.LAZY_KINDS.get(tag, Kind.LINK) if name in self._extra - attributes.SRCSETS else 0

    @staticmethod
    def _guess(value: str) -> int:
        return Kind.IMAGE if "url(" not in value and attributes.looks_like_address(value) else 0

    def _look_inside(self, tag: str, name: str, value: str, place: int) -> None:
        text = value.encode()
        if name in attributes.STYLES or name in attributes.LAZY:
            self._nest(place, text, Layout(spots=find_in_css(text, self._references)))
        elif name in attributes.SRCSETS:
            self._list(place, text, attributes.srcset_spans(text), Kind.IMAGE)
        elif name == "ping":
            self._list(place, text, attributes.word_spans(text), Kind.MENTION)
            self._cut(name, place)  # a click would POST there
        elif name == "archive" and tag in ("applet", "object"):
            self._list(place, text, attributes.word_spans(text), Kind.ASSET)
        elif (tag, name) in (("use", "href"), ("use", "xlink:href"), ("track", "src")):
            self._inlined(place, value, tag == "track")
        elif (tag, name) == ("base", "href"):
            self.layout.cuts.append(Cut(place - len(name), place, instead=b"data-harvest-href"))
        elif (tag, name) == ("iframe", "srcdoc"):
            base = self._references.base
            inner = Page(text, self._references, self._parser, self._extra, depth=self._depth + 1)
            if self._references.base != base:
                self._references.rebase(base)
            self._nest(place, text, inner.layout)

    def _inlined(self, place: int, value: str, is_track: bool) -> None:
        if (link := self._references.add(value, Kind.ASSET if is_track else Kind.IMAGE)) is not None:
            spot = Spot(0, len(value.encode()), link, fragment_of(value), "track" if is_track else "sprite")
            self._nest(place, value.encode(), Layout(spots=[spot]))

    def _meta(self, values: dict[str, str], places: dict[str, int]) -> None:
        if "content" not in places:
            return
        if name := (values.get("name") or values.get("property", "")).strip().lower():
            earlier = self.meta.setdefault(name, values["content"])
            if name == "robots" and values["content"] not in earlier and len(earlier) < 1000:
                self.meta[name] = f"{earlier}, {values['content']}"
        header = values.get("http-equiv", "").strip().lower()
        if header == "content-security-policy":
            self._cut("content", places["content"])
        elif header == "refresh" and (parts := attributes.refresh_parts(text := values["content"].encode())):
            self._list(places["content"], text, [parts[1]], Kind.REFRESH)

    def _raw_text(self, tag: str, name_end: int, values: dict[str, str], source: int | None) -> None:
        content = self._content
        start = found.end() if (found := _REST_OF_TAG.match(content, name_end)) else name_end
        if start < self._raw_text_end:
            return
        closed = _SELF_CLOSING.search(content, max(name_end - 1, start - 3), start)
        end = self._raw_text_end = start if closed else self._end_of(tag, start)
        if tag == "script":
            self.layout.scripts.append(Script(name_end - len("<script"), start, end, values, source))
        elif self._xml and b"<![CDATA[" not in content[start:end]:
            text = html.unescape(content[start:end].decode(errors="replace")).encode()
            if spots := find_in_css(text, self._references):
                self.layout.nests.append(Nest(start, end, text, Layout(spots=spots)))
        else:
            self.layout.spots += find_in_css(content[start:end], self._references, start)

    def _end_of(self, tag: str, start: int) -> int:
        """A script that opens a comment and then a <script> goes on past the next </script>."""
        content = self._content
        end = found.start() if (found := _END_TAGS[tag].search(content, start)) else len(content)
        if tag != "script" or content.find(b"<!--", start, end) < 0:
            return end
        commented = doubled = False
        for found in _SCRIPT_LANDMARK.finditer(content, start):
            if found[0] in (b"<!", b"-->"):
                commented = found[0] == b"<!"
                doubled = doubled and commented
            elif found[0].startswith(b"</") and not doubled:
                return found.start()
            else:
                doubled = commented and not found[0].startswith(b"</")
        return len(content)

    def _list(self, place: int, text: bytes, spans: Iterable[tuple[int, int]], kind: Kind) -> None:
        spots = []
        for start, end in spans:
            reference = text[start:end].decode()
            if (link := self._references.add(reference, kind)) is not None:
                spots.append(Spot(start, end, link, fragment_of(reference)))
        self._nest(place, text, Layout(spots=spots))

    def _nest(self, place: int, text: bytes, inner: Layout) -> None:
        if inner.values or inner.spots or inner.cuts or inner.nests or inner.scripts:
            start, end, _ = value_span(self._content, place)
            self.layout.nests.append(Nest(start, end, text, inner))

    def _cut(self, name: str, place: int, link: int | None = None, instead: bytes = b"") -> None:
        self.layout.cuts.append(Cut(place - len(name), value_span(self._content, place)[2], link, instead))
