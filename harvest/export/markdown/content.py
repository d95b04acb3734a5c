"""The main content of a page.

Libraries that extract articles guess from the density of text, and on a manual they drop the contents
pages, the tables and most links. So this goes by what the page says of itself, and keeps what is in doubt.
"""

import re
from typing import cast

from lxml import etree

Element = etree._Element

_NEVER_READ = ("script", "style", "template", "noscript", "svg", "button", "select", "input", "textarea")
_MAIN = (
    "//main[not(@hidden)] | //*[@role='main']",
    "//*[@id='content' or @id='main' or @id='main-content']",
)
_AROUND_A_PAGE = (
    "(.//header | .//footer | .//aside)[not(ancestor::main | ancestor::article | ancestor::section"
    " | ancestor::*[@role='main'])][not(.//h1)]"
)
_BOXES = ("div", "ul", "ol", "table", "td", "form", "section", "aside", "nav", "header", "footer", "dialog")
_ROLES = ("navigation", "banner", "contentinfo", "search", "dialog")
_NAMES = re.compile(
    r"(?:(?:site|page|main|top|bottom|left|right|global|sphinx)[-_]?)?"
    r"(?:nav(?:bar|igation|header|footer)?|menu(?:bar)?|sidebar|footer|masthead|breadcrumbs?)"
    r"|(?:site|global)[-_]?header|cookie[-_]?(?:banner|notice|consent)",
    re.IGNORECASE,
)
_PERMALINKS = ("¶", "#", "§", "🔗", "\uf0c1")
_TOO_DEEP = "/*" * 500  # the converter, and later libxml2, would drop what lies much deeper
# libxml2 leaves out what follows the end tags, and takes <wbr> for an element that holds the rest.
_MISREAD = re.compile(r"</(?:body|html)\s*>|<wbr\s*/?>", re.IGNORECASE)


def parse_page(text: str) -> Element | None:
    """None where the page is empty, or nested too deeply to be read whole."""
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(_MISREAD.sub("", text).encode(), parser)
    return None if root is None or root.xpath(_TOO_DEEP) else root


def main_content(root: Element) -> Element:
    """This takes the rest of the page apart."""
    etree.strip_elements(root, "head", *_NEVER_READ, with_tail=False)
    candidates = (_find(root, search) for search in _MAIN)
    main = next((found[0] for found in candidates if len(found) == 1 and _weight(found[0])), root)
    whole = _weight(main)
    furniture = [box for box in main.iterdescendants(*_BOXES) if _is_furniture(box)]
    for element in (*furniture, *_find(main, _AROUND_A_PAGE)):
        # A page that has nothing else is about its links.
        if _weight(element) < whole and (main is root or not _is_own_contents(element)):
            hollow(element, "span")
    for link in list(main.iter("a")):
        if link.get("href", "").startswith("#") and _text(link).strip() in _PERMALINKS:
            hollow(link, "span")
    return main


def hollow(element: Element, tag: str) -> None:
    """Make it an empty `tag`, and keep the text that follows it."""
    tail = element.tail
    element.clear()
    element.tag, element.tail = tag, tail


def _text(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def _weight(element: Element) -> int:
    return len(_text(element).strip())


def _is_furniture(box: Element) -> bool:
    if box.tag in ("nav", "dialog") or box.get("role") in _ROLES:
        return True
    names = f"{box.get('id', '')} {box.get('class', '')}".split()
    # A section of the text takes its id from its heading, which may well be "Navigation".
    is_section = box.tag == "section" or "section" in names
    return not is_section and any(map(_NAMES.fullmatch, names)) and box.find(".//h1") is None


def _is_own_contents(box: Element) -> bool:
    links = [link.get("href", "") for link in box.iter("a")]
    return bool(links) and all(link.startswith("#") for link in links)


def _find(element: Element, search: str) -> list[Element]:
    return cast(list[Element], element.xpath(search))
