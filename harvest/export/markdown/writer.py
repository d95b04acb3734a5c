"""A Markdown file for each page, with the pictures and documents that they link to."""

import html
import json
import os
import posixpath
import re
import shutil
from itertools import product
from pathlib import Path
from urllib.parse import quote, unquote

from lxml import etree

from harvest import urls
from harvest.data import files
from harvest.data.snapshot import Snapshot
from harvest.export.markdown.content import main_content, parse_page
from harvest.export.markdown.conversion import escaped, to_markdown
from harvest.export.source import Folder, Source
from harvest.localize.addresses import quoted
from harvest.parse import media
from harvest.parse.content import Element, hollow
from harvest.parse.text import decode, visible_text

_FRAGMENT = re.compile(
    r"""href\s*=\s*(?:"[^"#]*#([^"]+)|'[^'#]*#([^']+)|[^\s"'#>]*#([^\s>]+))""", re.IGNORECASE
)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_KEPT_SCHEMES = ("http:", "https:", "ftp:", "mailto:", "tel:", "data:image/")


def write(source: Source, path: Path) -> None:
    folder = source.browsable()
    book = _Book(source.snapshot, folder, path)
    for name in source.each("reading links", book.pages):
        book.note_fragments(name)
    for name in source.each("converting", book.pages):
        book.write_page(name)
    start = book.address(".", quoted(folder.start_page))
    files.write(path / "index.md", f"[{escaped(source.title)}]({start})\n".encode())


class _Book:
    def __init__(self, snapshot: Snapshot, folder: Folder, output: Path) -> None:
        self._snapshot, self._folder, self._output = snapshot, folder, output
        self._names = {copy.url: name for name, copy in folder.copies.items()}
        self._fragments: set[str] = set()
        self._copied: set[str] = set()
        self.pages = _markdown_names(folder)

    def note_fragments(self, name: str) -> None:
        """Only an id that some link names gets an anchor."""
        for found in _FRAGMENT.findall(self._text(name)):
            self._fragments.add(unquote(html.unescape("".join(found))))

    def write_page(self, name: str) -> None:
        copy = self._folder.copies[name]
        root = self._as_rendered(name)
        root = parse_page(self._text(name)) if root is None else root
        if root is None:
            lines = visible_text((self._folder.site / name).read_bytes(), copy.media_type, "").splitlines()
            body = "\n\n".join(map(escaped, lines))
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

    def _as_rendered(self, name: str) -> Element | None:
        """Where scripts wrote some of its words: the page as the browser showed it, linked as if saved."""
        url, catalog = self._folder.copies[name].url, self._snapshot.data.catalog
        entry = catalog.find(url)
        rendering = self._snapshot.rendering(entry) if entry else None
        root = parse_page(rendering.markup.decode()) if rendering and rendering.markup else None
        if root is None:
            return None
        base = next((urls.resolve(url, tag.get("href", "")) for tag in root.iter("base")), None) or url
        for element, attribute in product(root.iter(etree.Element), ("href", "src")):
            reference, mark, fragment = element.get(attribute, "").partition("#")
            if reference and (target := urls.resolve(base, reference)):
                linked = catalog.find(target)
                found = self._snapshot.destination(linked) if linked else None
                if found and found[0].url in self._names:
                    target = quoted(posixpath.relpath(self._names[found[0].url], posixpath.dirname(name)))
                element.set(attribute, target + mark + quote(fragment, "%/"))
        return root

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
        return to_markdown(main, self._fragments)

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


def _in_brackets(address: str) -> str:
    return quote(address, "%/:?#@!$&'+,;=~")


def _yaml(text: str) -> str:
    """A viewer that knows no front matter shows it as Markdown, where `<` would open a tag."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")
