"""Asks tree-sitter what each telling word in a script is: a read of `location`, an import, a request.

Only the nodes around those words are visited, so a large library costs little more than its parse.
The edits call the runtime, in localize/runtime/.
"""

import json
import re

import msgspec
import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from harvest.parse import media
from harvest.parse.model import Kind
from harvest.parse.scripts_model import OWN_URL, Reference, Script

_LANGUAGE = Language(tree_sitter_javascript.language())
_CHAIN = {"member_expression": "object", "subscript_expression": "object", "call_expression": "function"}
_ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression")
# Where a name is declared or written to, and so cannot be wrapped in a call.
_BINDING_PARENTS = {
    "array_pattern",
    "export_specifier",
    "formal_parameters",
    "import_clause",
    "import_specifier",
    "namespace_export",
    "namespace_import",
    "rest_pattern",
    "update_expression",
}
_BINDING_FIELDS = {
    "arrow_function": "parameter",
    "assignment_pattern": "left",
    "catch_clause": "parameter",
    "for_in_statement": "left",
    "pair_pattern": "value",
}
_LONGEST_CHAIN = 50  # of properties and calls; looking further would take quadratic time
_GLOBALS = (b"window", b"self", b"globalThis")
_WINDOWS = (*_GLOBALS, b"document", b"top", b"parent")
_PAGE = re.compile(r"(?:https?:)?[^\s?:]*[/.][^\s?]*")
_OTHER_METHOD = re.compile(rb"""\bmethod\b(?!["']?\s*:\s*["'`](?i:get)["'`])|\.\.\.""")
_READ_BY_SCRIPTS = (".wasm", ".json", ".txt", ".bin")


def syntax_tree(content: bytes) -> Node:
    return Parser(_LANGUAGE).parse(content).root_node


def examine(content: bytes, words: list[tuple[int, int]]) -> Script:
    root = syntax_tree(content)
    found = _Findings()
    cursor = root.walk()
    path = [root]
    # One cursor goes through the words in order, since tree-sitter finds a parent by searching from the root.
    for start, end in words:
        while path[-1].end_byte < end and cursor.goto_parent():
            path.pop()
        while cursor.goto_first_child_for_byte(start) is not None and (child := cursor.node):
            found.parents[child.id] = path[-1]
            path.append(child)
        if len(path) > 1 and path[-1].byte_range == (start, end) and not path[-2].is_error:
            found.look_at(path[-1], path[-2])
    first = next((node.start_byte for node in root.children if not _is_prologue(node)), 0)
    # Where two edits meet, what closes comes before what opens, and the outer call opens first.
    edits = [edit for _, edit in sorted(found.edits, key=lambda pair: (pair[1][0], pair[0]))]
    return Script(list(dict.fromkeys(found.references)), edits, first, found.module)


class _Findings:
    def __init__(self) -> None:
        self.references: list[Reference] = []
        self.edits: list[tuple[tuple[int, int], tuple[int, int, str]]] = []
        self.module = False
        self.parents: dict[int, Node] = {}

    def look_at(self, node: Node, parent: Node) -> None:
        if node.text == b"location":
            self._location(node, parent)
            self._destination(parent if node.type == "property_identifier" else node)
        elif node.text == b"src":
            self._source(parent)
        elif node.type in ("import", "export"):
            self._module_syntax(self._up(parent) if parent.type == "import" else parent)
        elif node.type in ("identifier", "property_identifier"):
            self._request(node, parent)

    def _location(self, node: Node, parent: Node) -> None:
        if node.type == "identifier":
            self._variable(node, parent)
        elif node.type == "shorthand_property_identifier":
            self._replace(node, "location:__harvest.value(location)")
        elif parent.type == "member_expression":
            self._property(parent)
        elif (access := self._up(parent)).type == "subscript_expression" and _is(parent, access, "index"):
            self._property(access)
        elif parent.type == "pair_pattern":
            declaration = self._up(self._up(parent))
            if declaration.type == "variable_declarator" and (
                value := declaration.child_by_field_name("value")
            ):
                self._wrap(value, "owner")

    def _variable(self, node: Node, parent: Node) -> None:
        if parent.type in _ASSIGNMENTS and _is(node, parent, "left"):
            self._replace(node, " __harvest.slot(location,$=>location=$).href")
        elif not _is_binding(node, parent) and not self._is_constructor(node):
            self._wrap(node, "value")

    def _property(self, access: Node) -> None:
        owner = access.child_by_field_name("object")
        if owner is None or owner.type == "super" or self._is_constructor(access):
            return
        # A call around part of an optional chain ends it, so the chain must start anew after it.
        resumes = _is_optional(owner) and not access.child_by_field_name("optional_chain")
        self._wrap(owner, "owner")
        if resumes:
            opening = next(child for child in access.children if child.type in (".", "["))
            self._replace(opening, "?." if opening.type == "." else "?.[")

    def _destination(self, place: Node) -> None:
        """`location = "a"`, `location.href = "a"` or `location.assign("a")`."""
        if place.type == "member_expression" and _text(place, "object") not in _WINDOWS:
            return
        user = self._up(place)
        part = _text(user, "property") if _is(place, user, "object") else b""
        if part in (b"assign", b"replace"):
            self._link(_argument(self._up(user), 0))
        elif part in (b"", b"href"):
            self._link(self._assigned(user if part else place))

    def _source(self, place: Node) -> None:
        """`a.src = "b.png"`: the name must tell what it is, since nothing here tells what `a` is."""
        value = self._assigned(place)
        name = (literal(value) or "").partition("?")[0]
        media_type = media.BY_EXTENSION.get(name.rpartition(".")[2], "") if "." in name else ""
        if media_type.startswith("image/") or media_type == media.SCRIPT:
            self._refer(value, Kind.SCRIPT if media_type == media.SCRIPT else Kind.IMAGE, from_page=True)

    def _assigned(self, place: Node) -> Node | None:
        user = self._up(place)
        assigns = user.type == "assignment_expression" and _is(place, user, "left")
        return user.child_by_field_name("right") if assigns else None

    def _link(self, node: Node | None) -> None:
        """One with a query is left: behind a button, it is too often a command."""
        if _PAGE.fullmatch(literal(node) or ""):
            self._refer(node, Kind.LINK, from_page=True)

    def _module_syntax(self, node: Node) -> None:
        if node.type == "meta_property":
            self.module = True
            self._replace(node, f"__harvest.meta({OWN_URL})")
            self._beside_module(node)
        elif node.type == "call_expression" and (arguments := node.child_by_field_name("arguments")):
            self._edit(node.start_byte, arguments.start_byte + 1, f"__harvest.import({OWN_URL},")
            self._refer(_argument(node, 0), Kind.MODULE)
        elif node.type in ("import_statement", "export_statement"):
            self.module = True
            source = node.child_by_field_name("source")
            if source and (specifier := literal(source)) is not None:
                self._replace(source, f" /*harvest:import*/{json.dumps(specifier)}")
                self._refer(source, Kind.MODULE)

    def _beside_module(self, meta: Node) -> None:
        """`new URL("a.wasm", import.meta.url)`, perhaps inside `new Worker(...)` or `fetch(...)`."""
        made = self._call_of(self._up(meta))
        name = literal(_argument(made, 0)) if made and _callee(made) == b"URL" else None
        if made is None or not name or "." not in name.rpartition("/")[2].strip("."):
            return
        user = _callee(outer) if (outer := self._call_of(made)) else b""
        if user == b"Worker":
            kind = Kind.WORKER
        elif user == b"fetch" or name.endswith(_READ_BY_SCRIPTS):
            kind = Kind.DATA
        else:
            kind = Kind.ASSET
        self.references.append(Reference(name, kind))

    def _request(self, name: Node, parent: Node) -> None:
        owner = parent.child_by_field_name("object") if name.type == "property_identifier" else None
        callee = parent if owner else name
        call = self._up(callee)
        if not (_is(callee, call, "function") or _is(callee, call, "constructor")):
            return
        first, second = _argument(call, 0), _argument(call, 1)
        if name.text == b"open":
            if (literal(first) or "").upper() == "GET":
                self._refer(second, Kind.DATA, from_page=True)
            elif owner and owner.text in _GLOBALS:
                self._link(first)
        elif name.text == b"postMessage":
            self._audience(second)
        elif not owner or owner.text in _GLOBALS:
            self._load(name.text, call)

    def _load(self, function: bytes | None, call: Node) -> None:
        first, options = _argument(call, 0), _argument(call, 1)
        if function == b"fetch":
            if options is None or (
                options.type == "object" and not _OTHER_METHOD.search(options.text or b"")
            ):
                self._refer(first, Kind.DATA, from_page=True)
        elif function == b"Worker":
            self._refer(first, Kind.WORKER, from_page=True)
        elif function == b"importScripts":
            for argument in _arguments(call):
                self._refer(argument, Kind.WORKER)

    def _audience(self, target: Node | None) -> None:
        if target and target.type not in ("array", "object", "spread_element") and literal(target) != "*":
            self._wrap(target, "audience")

    def _up(self, node: Node) -> Node:
        """The root is its own parent."""
        return self.parents.get(node.id, node)

    def _call_of(self, argument: Node) -> Node | None:
        arguments = self._up(argument)
        return self._up(arguments) if arguments.type == "arguments" else None

    def _is_constructor(self, node: Node) -> bool:
        """In `new a.location.B()`, a call would take the `new` for itself."""
        for _ in range(_LONGEST_CHAIN):
            if not _is(node, self._up(node), "object"):
                break
            node = self._up(node)
        return _is(node, self._up(node), "constructor")

    def _refer(self, node: Node | None, kind: Kind, from_page: bool = False) -> None:
        if text := literal(node):
            self.references.append(Reference(text, kind, from_page))

    def _wrap(self, node: Node, function: str) -> None:
        start, end = node.byte_range
        self.edits.append(((1, -end), (start, start, f" __harvest.{function}(")))
        self.edits.append(((0, -start), (end, end, ")")))

    def _replace(self, node: Node, text: str) -> None:
        self._edit(node.start_byte, node.end_byte, text)

    def _edit(self, start: int, end: int, text: str) -> None:
        self.edits.append(((2, 0), (start, end, text)))


def _is(node: Node, parent: Node, field: str) -> bool:
    return parent.child_by_field_name(field) == node


def _text(node: Node, field: str) -> bytes:
    child = node.child_by_field_name(field)
    return (child.text or b"") if child else b""


def _is_binding(node: Node, parent: Node) -> bool:
    return parent.type in _BINDING_PARENTS or _is(node, parent, _BINDING_FIELDS.get(parent.type, "name"))


def _is_optional(node: Node) -> bool:
    for _ in range(_LONGEST_CHAIN):
        inner = node.child_by_field_name(_CHAIN[node.type]) if node.type in _CHAIN else None
        if inner is None:
            break
        if any(child.type in ("optional_chain", "?.") for child in node.children):
            return True
        node = inner
    return False


def _is_prologue(node: Node) -> bool:
    directive = node.type == "expression_statement" and node.children[0].type == "string"
    return directive or node.type in ("comment", "html_comment", "hash_bang_line")


def _callee(call: Node) -> bytes:
    return _text(call, "function") or _text(call, "constructor")


def _arguments(call: Node) -> list[Node]:
    arguments = call.child_by_field_name("arguments")
    return [node for node in arguments.named_children if node.type != "comment"] if arguments else []


def _argument(call: Node, position: int) -> Node | None:
    return next(iter(_arguments(call)[position:]), None)


def literal(node: Node | None) -> str | None:
    if node is None or node.type not in ("string", "template_string"):
        return None
    if any(child.type == "template_substitution" for child in node.children):
        return None
    text = (node.text or b"").decode(errors="replace")[1:-1]
    try:
        return msgspec.json.decode(f'"{text}"', type=str) if "\\" in text else text
    except msgspec.DecodeError:
        return None
