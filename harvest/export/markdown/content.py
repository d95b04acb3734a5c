"""The main content of a page, as a tree."""

import re

from lxml import etree

from harvest.parse.content import PERMALINKS, Element, find_main, furniture_in, hollow, text_of

_NEVER_READ = ("script", "style", "template", "noscript", "svg", "button", "select", "input", "textarea")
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
    main = find_main(root)
    for element in furniture_in(main):
        hollow(element, "span")
    for link in list(main.iter("a")):
        if link.get("href", "").startswith("#") and text_of(link).strip() in PERMALINKS:
            hollow(link, "span")
    return main
