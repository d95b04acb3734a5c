"""A Markdown file for each page, with the pictures and documents that they link to."""

import html
import json
import os
import posixpath
import re
import shutil
from pathlib import Path
from urllib.parse import quote, unquote

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from lxml import etree

from harvest.data import files
from harvest.export.content import Element, hollow, main_content, parse_page
from harvest.export.source import Folder, Source
from harvest.localize.addresses import quoted
from harvest.parse import media
from harvest.parse.text import decode, visible_text

_OPTIONS = ConversionOptions(
    escape_asterisks=True,
    escape_underscores=True,
    escape_misc=True,
    bullets="-",
    br_in_tables=True,
    compact_tables=True,
    extract_metadata=False,
    preprocessing=PreprocessingOptions(enabled=False),
)
_FRAGMENT = re.compile(
    r"""href\s*=\s*(?:"[^"#]*#([^"]+)|'[^'#]*#([^']+)|[^\s"'#>]*#([^\s>]+))""", re.IGNORECASE
)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_KEPT_SCHEMES = ("http:", "https:", "ftp:", "mailto:", "tel:", "data:image/")
# Markdown has no word for an anchor. A number between these marks holds its place during the conversion.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_PLACE = re.compile(f"{_OPEN}(\\d+){_CLOSE}")
_HOLDS_TEXT = ("p", "h1", "h2", "h3", "h4", "h5", "h6", "li", "dt", "dd", "td", "th", "caption")
_VERBATIM = ("pre", "code", "tt", "kbd", "samp", "a")


def write(source: Source, path: Path) -> None:
    folder = source.browsable()
    book = _Book(folder, path)
    for name in source.each("reading links", book.pages):
        book.note_fragments(name)
    for name in source.each("converting", book.pages):
        book.write_page(name)
    start = book.address(".", quoted(folder.start_page))
    files.write(path / "index.md", f"[{_plain(source.title)}]({start})\n".encode())


class _Book:
    def __init__(self, folder: Folder, output: Path) -> None:
        self._folder, self._output = folder, output
        self._fragments: set[str] = set()
        self._copied: set[str] = set()
        self.pages = _markdown_names(folder)

    def note_fragments(self, name: str) -> None:
        """Only an id that some link names gets an anchor."""
        for found in _FRAGMENT.findall(self._text(name)):
            self._fragments.add(unquote(html.unescape("".join(found))))

    def write_page(self, name: str) -> None:
        copy = self._folder.copies[name]
        root = parse_page(self._text(name))
        if root is None:
            lines = visible_text((self._folder.site / name).read_bytes(), copy.media_type, "").splitlines()
            body = "\n\n".join(map(_plain, lines))
        else:
            body = self._converted(root, posixpath.dirname(name))
        heading = f"---\ntitle: {_yaml(copy.title)}\nurl: {_yaml(copy.url)}\n---"
        files.write(self._output / self.pages[name], f"{heading}\n\n{body.strip()}\n".encode())

    def address(self, folder: str, reference: str) -> str:
        """What a reference in a saved page of `folder` becomes; empty if it would lead nowhere."""
        reference = reference.strip()
        if _SCHEME.match(reference):
            return _in_brackets(reference) if reference.lower().startswith(_KEPT_SCHEMES) else ""
        path, _, fragment = reference.partition("#")
        path, fragment = path.partition("?")[0], fragment and f"#{_in_brackets(fragment)}"
        if not path:
            return fragment
        name = posixpath.normpath(f"{folder}/{unquote(path)}")
        if name in self.pages:
            path = f"{path[: path.rfind('/') + 1]}{quoted(posixpath.basename(self.pages[name]))}"
        elif name in self._folder.copies:
            self._copy(name)
        else:
            return ""
        return _in_brackets(path) + fragment

    def _text(self, name: str) -> str:
        return decode((self._folder.site / name).read_bytes(), self._folder.copies[name].media_type, "")

    def _converted(self, root: Element, folder: str) -> str:
        _frames_to_links(root)
        main = main_content(root)
        for element in main.iter("a", "img"):
            attribute = "href" if element.tag == "a" else "src"
            element.attrib.pop("title", "")
            if address := self.address(folder, element.get(attribute, "")):
                element.set(attribute, address)
            else:
                element.tag = "span"
        anchors = self._mark_anchors(main)
        main.tag = "div"
        markup = etree.tostring(main, method="html", encoding="unicode", with_tail=False)
        text = convert(markup, _OPTIONS).content or ""
        return _PLACE.sub(lambda place: anchors.get(place[1], ""), text)

    def _mark_anchors(self, main: Element) -> dict[str, str]:
        anchors: dict[str, str] = {}
        for element in list(main.iter()):
            for name in sorted({element.get("id", ""), element.get("name", "")} & self._fragments):
                number = str(len(anchors))
                anchors[number] = f'<a id="{html.escape(name).replace("|", "&#124;")}"></a>'
                _put_mark(element, f"{_OPEN}{number}{_CLOSE}")
        return anchors

    def _copy(self, name: str) -> None:
        if name not in self._copied:
            self._copied.add(name)
            os.makedirs((self._output / name).parent, exist_ok=True)
            shutil.copyfile(self._folder.site / name, self._output / name)


def _markdown_names(folder: Folder) -> dict[str, str]:
    """By the page's saved name. `a.htm` may stand beside `a.html`, and either beside a saved `a.md`."""
    taken = {name.casefold() for name in folder.copies}
    names = {}
    for name in sorted(folder.copies):
        if media.is_page(folder.copies[name].media_type):
            new = f"{posixpath.splitext(name)[0]}.md"
            while new.casefold() in taken:
                new = f"{new.removesuffix('.md')}_.md"
            taken.add(new.casefold())
            names[name] = new
    return names


def _frames_to_links(root: Element) -> None:
    for frame in list(root.iter("frame", "iframe", "video", "audio", "embed")):
        address = next((inner.get("src", "") for inner in frame.iter() if inner.get("src")), "")
        label = frame.get("title") or frame.get("name") or address
        hollow(frame, "p")
        etree.SubElement(frame, "a", href=address).text = label


def _put_mark(element: Element, mark: str) -> None:
    """At the start of the element's text, but outside anything that Markdown takes word for word."""
    while element.tag not in (*_HOLDS_TEXT, *_VERBATIM) and len(element) and not (element.text or "").strip():
        element = element[0]
    element = [element, *element.iterancestors(*_VERBATIM)][-1]
    if element.tag in _HOLDS_TEXT or element.getparent() is None:
        element.text = mark + (element.text or "").lstrip()
    else:
        holder = etree.Element("span")
        holder.text = mark
        element.addprevious(holder)


def _in_brackets(address: str) -> str:
    return quote(address, "%/:?#@!$&'+,;=~")


def _plain(text: str) -> str:
    return (convert(f"<p>{html.escape(text)}</p>", _OPTIONS).content or "").strip()


def _yaml(text: str) -> str:
    """A viewer that knows no front matter shows it as Markdown, where `<` would open a tag."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")
