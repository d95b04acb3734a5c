"""The names of a bundle's chunks, from the expression in which webpack and its kin put them together.

Such as: `id => "js/" + ({7: "admin"}[id] || id) + "." + {7: "a1b2", 9: "c3d4"}[id] + ".js"`.
"""

import re

from tree_sitter import Node

from harvest.parse.scripts_syntax import literal, syntax_tree

_LOOKUP = re.compile(rb"""["']\s*\}\s*\)?\s*\[\s*[\w$]+\s*\]""")
_PARTS = ("binary_expression", "parenthesized_expression", "template_string", "template_substitution")
_DEEPEST = 30


def chunk_names(content: bytes) -> list[str]:
    places = [found.end() for found in _LOOKUP.finditer(content)]
    places = [end for end in places if re.search(rb"""\.(?:m?js|css)["'`?]""", content[end : end + 60])]
    root = syntax_tree(content) if places else None
    names: dict[str, None] = {}
    for end in places:
        node = root.named_descendant_for_byte_range(end - 1, end) if root else None
        while node and node.parent and node.parent.type in _PARTS:
            node = node.parent
        if node:
            tables: dict[int, dict[str, str]] = {}
            _value(node, "", tables)
            names |= dict.fromkeys(
                _value(node, id, tables) or "" for table in list(tables.values()) for id in table
            )
    return [name for name in names if re.search(r"\.(?:m?js|css)(?:\?|$)", name)]


def _value(node: Node, id: str, tables: dict[int, dict[str, str]], depth: int = 0) -> str | None:
    """For the chunk `id`; None for `undefined`. Each object that it meets is entered in `tables`."""
    if depth > _DEEPEST:
        return None
    parts = [child for child in node.named_children if child.type != "comment"]
    if node.type == "subscript_expression":
        if node.id not in tables:
            tables[node.id] = _table(parts[0])
        return tables[node.id].get(id)
    values = [] if node.type == "string" else [_value(part, id, tables, depth + 1) for part in parts]
    operator = getattr(node.child_by_field_name("operator"), "type", "")
    if node.type == "ternary_expression":
        return values[1] if values[0] else values[2]
    if operator in ("||", "??"):
        return values[0] or values[1]
    if operator in ("==", "==="):
        return "true" if values[0] == values[1] else None
    if node.type in _PARTS:
        return None if None in values else "".join(filter(None, values))
    # What is left is a constant, the id, or the public path, which is tried later.
    return id if node.type == "identifier" else _constant(node)


def _table(node: Node) -> dict[str, str]:
    node = node.named_children[0] if node.type == "parenthesized_expression" else node
    pairs = (pair.named_children for pair in node.named_children if pair.type == "pair")
    return {_constant(parts[0]): _constant(parts[-1]) for parts in pairs}


def _constant(node: Node) -> str:
    text = (node.text or b"").decode(errors="replace")
    if node.type == "number" and re.fullmatch(r"\d+e\d", text):  # a minifier writes 1000 as 1e3
        return str(int(float(text)))
    return text if node.type in ("number", "property_identifier", "string_fragment") else literal(node) or ""
