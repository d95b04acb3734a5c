"""The links that a page's markup shows to be controls: they do something, and lead to no page."""

import html
import re
from collections import defaultdict
from enum import IntEnum

from harvest import vocabulary


class Control(IntEnum):
    """The values are stored."""

    BUTTON = 1  # styled or labelled as one; that counts only together with a verb in its address
    ROW = 2  # one of several with the same verb as their label, each for another id
    METHOD = 3  # a script sends it as a POST or a DELETE
    CONFIRMED = 4  # the reader is asked first


_ANCHOR = re.compile(rb"""<a\s((?:[^>"']++|"[^"]*+"|'[^']*+')*+)>([^<]{0,40})""", re.IGNORECASE)
_HREF = re.compile(rb"""(?<![\w-])href\s*=\s*(?:"([^"#]*)|'([^'#]*)|([^\s>#]*))""", re.IGNORECASE)
_CONFIRMS = re.compile(
    rb"""(?:data-[\w-]*|hx-)confirm[\w-]*\s*=|\bon\w+\s*=.*?confirm\w*\s*\(""", re.I | re.S
)
_METHOD = re.compile(
    rb"""data-[\w-]*method\s*=\s*["']?(?:post|put|patch|delete)|hx-(?:post|put|patch|delete)""", re.I
)
_BUTTON = re.compile(rb"""role\s*=\s*["']?button|rel\s*=\s*["']?[\w ]*nofollow""", re.IGNORECASE)
# Apart, since a pattern that begins with one literal is found many times faster.
_SIGNS = [re.compile(sign) for sign in (rb"onfirm[\w-]*+\s*+[=(]", rb"-method\s*+=", rb"hx-(?:p|delete)")]
_NUMBERED = re.compile(rb"[=/;]\d")
_MAY_NAME_AN_ITEM = re.compile(r"[=/]\d+(?:[/&;]|$)", re.MULTILINE)


def find_controls(markup: bytes, written: list[str]) -> dict[int, int]:
    """By their place in `written`, the page's references. Most pages are ruled out at a glance."""
    has_signs = any(sign.search(markup) for sign in _SIGNS)
    if not (has_signs or _MAY_NAME_AN_ITEM.search("\n".join(written))):
        return {}
    found: dict[str, list[int]] = defaultdict(list)  # by reference, for each link to it
    labelled: dict[str, set[str]] = defaultdict(set)
    for attributes, text in _ANCHOR.findall(markup):
        if (has_signs or _NUMBERED.search(attributes)) and (href := _HREF.search(attributes)):
            reference = html.unescape(href[href.lastindex or 0].decode(errors="replace"))
            names_item = bool(_MAY_NAME_AN_ITEM.search(reference))
            label = vocabulary.folded(text.decode(errors="replace")) if names_item else ""
            is_verb = label in vocabulary.phrases("acting", "strong")
            if is_verb:
                labelled[label].add(reference)
            found[reference].append(_kind_of(attributes, is_verb))
    # A plain link to the same address, as to the item that another link deletes, is still a link.
    controls = {reference: max(kinds) for reference, kinds in found.items() if all(kinds)}
    for references in labelled.values():
        for reference in references & controls.keys() if len(references) > 1 else ():
            controls[reference] = max(controls[reference], Control.ROW)
    return {at: int(controls[reference]) for at, reference in enumerate(written) if reference in controls}


def _kind_of(attributes: bytes, is_verb: bool) -> int:
    if _CONFIRMS.search(attributes):
        return Control.CONFIRMED
    if _METHOD.search(attributes):
        return Control.METHOD
    return Control.BUTTON if is_verb or _BUTTON.search(attributes) else 0
