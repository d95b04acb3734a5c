"""Copies shapes out of SVG files, since from disk a <use> reaches only into its own document."""

import copy
import hashlib
import re
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from lxml import etree

from harvest.data.records import Version
from harvest.parse.markup import xml_tree
from harvest.parse.text import decode

_SVG = "http://www.w3.org/2000/svg"
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
# Not display:none, under which gradients and filters stop working.
_HIDDEN = "position:absolute;width:0;height:0;overflow:hidden"
# A sprite runs no script online, and must not gain the right to by moving into a page.
_DRAWING = re.compile(
    r"svg|g|defs|symbol|use|path|rect|circle|ellipse|line|polyline|polygon|text|tspan|textPath|image|marker"
    r"|clipPath|mask|pattern|linearGradient|radialGradient|stop|filter|fe[A-Z]\w+|animateTransform|animateMotion"
)
_LOCAL_URL = re.compile(r"""(url\(\s*["']?#)([^"')\s]+)""")
_NAMED_SELECTOR = re.compile(r"([.#])(?=[A-Za-z_-])")


class Sprites:
    """The shapes that one page needs. Ids and classes get a prefix, so that they meet none of the page's."""

    def __init__(self) -> None:
        self._wanted: dict[_Sheet, dict[str, None]] = {}

    def adopt(self, url: str, version: Version, body: bytes, fragment: str) -> str:
        """The fragment by which the page finds the shape; empty if the file has no such shape."""
        sheet = _sheet(url, body, version.media_type, version.charset)
        id = sheet.prefix + unquote(fragment[1:])
        if id not in sheet.shapes:
            return ""
        self._wanted.setdefault(sheet, {})[id] = None
        return f"#{quote(id)}"

    def markup(self) -> bytes:
        if not self._wanted:
            return b""
        holder = etree.Element("svg", {"xmlns": _SVG, "aria-hidden": "true", "style": _HIDDEN})
        shapes = etree.SubElement(holder, "defs")
        for sheet, ids in self._wanted.items():
            if sheet.css:
                etree.SubElement(shapes, "style").text = sheet.css
            shapes.extend(map(copy.deepcopy, sheet.needed_for(list(ids))))
        return etree.tostring(holder)


class _Sheet:
    def __init__(self, url: str, text: str) -> None:
        self.prefix = f"s{hashlib.sha256(url.encode()).hexdigest()[:8]}-"
        self.shapes: dict[str, Any] = {}
        self.css = ""
        root = xml_tree(text.encode())
        if root is None or root.tag != f"{{{_SVG}}}svg":
            return
        self.css = self._own_rules("".join(style.text or "" for style in root.iter(f"{{{_SVG}}}style")))
        root.set("id", root.get("id", ""))
        for element in list(root.iter()):
            name = element.tag.removeprefix(f"{{{_SVG}}}") if isinstance(element.tag, str) else ""
            if _DRAWING.fullmatch(name):
                element.tag, element.tail = name, element.tail if name in ("tspan", "textPath") else None
                self._rename(element)
            else:
                element.getparent().remove(element)
        for element in root.iterfind(".//*[@id]"):
            self.shapes.setdefault(element.get("id"), element)
        self.shapes[root.get("id")] = root
        etree.cleanup_namespaces(root)

    def needed_for(self, ids: list[str]) -> list[Any]:
        """Those shapes and all that they refer to, each once."""
        ids += [id for _, id in _LOCAL_URL.findall(self.css)]
        found: dict[Any, None] = {}
        while ids:
            shape = self.shapes.get(ids.pop())
            if shape is not None and shape not in found:
                found[shape] = None
                ids += [href[1:] for href in shape.xpath(".//@href")]
                ids += [id for _, id in _LOCAL_URL.findall(" ".join(shape.xpath(".//@*")))]
        return [shape for shape in found if found.keys().isdisjoint(shape.iterancestors())]

    def _rename(self, element: Any) -> None:
        attributes = element.items()
        element.attrib.clear()
        for name, value in attributes:
            if name in ("href", _XLINK_HREF):
                if value.startswith(("#", "data:image/")):
                    element.set("href", f"#{self.prefix}{value[1:]}" if value[0] == "#" else value)
            elif name == "id":
                element.set(name, self.prefix + value)
            elif name == "class":
                element.set(name, " ".join(self.prefix + word for word in value.split()))
            elif not name.lower().startswith(("on", "{")):
                element.set(name, self._with_prefixed_urls(value))

    def _own_rules(self, css: str) -> str:
        """A rule that names no class or id would style the page too, and is left out."""
        rules = []
        for rule in css.split("}"):
            selectors, brace, declarations = rule.partition("{")
            named = [one for one in selectors.split(",") if _NAMED_SELECTOR.search(one)]
            if brace and named and "@" not in selectors and "{" not in declarations:
                renamed = _NAMED_SELECTOR.sub(rf"\1{self.prefix}", ",".join(named))
                rules.append(f"{renamed}{{{self._with_prefixed_urls(declarations)}}}")
        return "".join(rules)

    def _with_prefixed_urls(self, value: str) -> str:
        return _LOCAL_URL.sub(rf"\1{self.prefix}\2", value)


@lru_cache(maxsize=8)
def _sheet(url: str, body: bytes, media_type: str, charset: str) -> _Sheet:
    return _Sheet(url, decode(body, media_type, charset))
