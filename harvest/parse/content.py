"""Which part of a page is its own content, and which is the site's furniture around it.

Libraries that extract articles guess from the density of text, and on a manual they drop the contents
pages, the tables and most links. So this goes by what the page says of itself, and keeps what is in doubt.
"""

import re
from functools import lru_cache
from typing import cast

from lxml import etree

Element = etree._Element

PERMALINKS = ("¶", "#", "§", "🔗", "\uf0c1")

_BY_ROLE = etree.XPath("descendant::*/@role[. = 'main']/..")
_BY_ID = etree.XPath("descendant::*/@id[. = 'content' or . = 'main' or . = 'main-content']/..")
_IS_AROUND_A_PAGE = etree.XPath(
    "not(ancestor::main | ancestor::article | ancestor::section | ancestor::*[@role='main'] | .//h1)"
)
_HAS_TEXT = etree.XPath("boolean(descendant::text()[normalize-space()][1])")
_BOXES = ("div", "ul", "ol", "table", "td", "form", "section", "aside", "nav", "header", "footer", "dialog")
_ROLES = ("navigation", "banner", "contentinfo", "search", "dialog")
_NAMES = re.compile(
    r"(?:(?:site|page|main|top|bottom|left|right|global|sphinx)[-_]?)?"
    r"(?:nav(?:bar|igation|header|footer)?|menu(?:bar)?|sidebar|footer|masthead|breadcrumbs?)"
    r"|(?:site|global)[-_]?header|cookie[-_]?(?:banner|notice|consent)",
    re.IGNORECASE,
)


def find_main(root: Element) -> Element:
    """`root` itself, unless the page names one part as its content."""
    shown = [main for main in root.iterdescendants("main") if main.get("hidden") is None]
    for search, also in ((_BY_ROLE, shown), (_BY_ID, [])):
        found = {*cast(list[Element], search(root)), *also}
        if len(found) == 1 and _HAS_TEXT(main := found.pop()):
            return main
    return root


def furniture_in(main: Element) -> list[Element]:
    """Menus, banners and footers, in document order. One may lie inside another."""
    boxes = [box for box in main.iterdescendants(*_BOXES) if _is_furniture(box)]
    whole = len(text_of(main).strip()) if boxes else 0
    is_named = main.getparent() is not None
    # A page that has nothing else is about its links.
    return [
        box for box in boxes if len(text_of(box).strip()) < whole and not (is_named and _is_own_contents(box))
    ]


def hollow(element: Element, tag: str) -> None:
    """Make it an empty `tag`, and keep the text that follows it."""
    tail = element.tail
    element.clear()
    element.tag, element.tail = tag, tail


def text_of(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def _is_furniture(box: Element) -> bool:
    tag = box.tag
    if tag in ("nav", "dialog") or (tag in ("header", "footer", "aside") and _IS_AROUND_A_PAGE(box)):
        return True
    if not (attributes := box.items()):
        return False
    by_role, by_name = _said_to_be_furniture(*attributes)
    return by_role or (by_name and tag != "section" and box.find(".//h1") is None)


@lru_cache(maxsize=4096)
def _said_to_be_furniture(*attributes: tuple[str, str]) -> tuple[bool, bool]:
    values = dict(attributes)
    names = f"{values.get('id', '')} {values.get('class', '')}".split()
    # A section of the text takes its id from its heading, which may well be "Navigation".
    return values.get("role") in _ROLES, "section" not in names and any(map(_NAMES.fullmatch, names))


def _is_own_contents(box: Element) -> bool:
    # While links are being found, an attribute's name has a mark on its end.
    links = [value for link in box.iter("a") for name, value in link.items() if name.startswith("href")]  # type: ignore[arg-type]
    return bool(links) and all(link.startswith("#") for link in links)  # type: ignore[arg-type]
