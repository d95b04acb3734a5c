"""Changes a config's text only where its values change. Every comment stays."""

import codecs
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import yaml

from harvest.config.reader import Values
from harvest.config.scalars import normal
from harvest.config.writer import to_yaml

_Edit = tuple[int, int, str]  # the text between two places, and what replaces it


class ConfigText:
    def __init__(self, content: bytes) -> None:
        """`content` is valid YAML."""
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._text = text.replace("\r\n", "\n").removesuffix("\n") + "\n"
        tokens: Iterator[Any] = yaml.scan(self._text)
        marks = ((token.start_mark.index, token.end_mark.index) for token in tokens)
        self._tokens = [(start, end) for start, end in marks if start < end]

    def edited(self, before: Values, after: Values, typed: Values) -> bytes:
        """It says `before`, and is to say `after`, which is written as `typed`.

        YAML has layouts that this does not know, so read the result back.
        """
        text = self._text
        for root in yaml.compose_all(text, yaml.BaseLoader):
            if _is_block(root, yaml.MappingNode):
                # The sort is stable, so what is added in one place keeps its order.
                edits = sorted(self._edits(root, before, after, typed), key=lambda edit: edit[:2])
                for start, end, new in reversed(edits):
                    text = text[:start] + new + text[end:]
        return self._encoded(text)

    def rewritten(self, typed: Values) -> bytes:
        """Written anew, below all its comments."""
        return self._encoded(self._comments(0, len(self._text)) + to_yaml(typed))

    def _edits(self, mapping: Any, before: Values, after: Values, typed: Values) -> Iterator[_Edit]:
        indent = mapping.value[0][0].start_mark.column
        for key in before | after:
            if key in before and key in after and before[key] == after[key]:
                continue
            entries = [pair for pair in mapping.value if normal(pair[0].value.partition(".")[0]) == key]
            for label, value in entries[:-1] if key in after else entries:
                yield self._removal(label, value)
            if key in after and not entries:
                yield self._addition(mapping, {key: typed[key]}, indent)
            elif key in after:
                label, value = entries[-1]
                is_whole = len(entries) == 1 and "." not in label.value
                old, new = before.get(key) if is_whole else None, after[key]
                if old and new and isinstance(new, dict) and _is_block(value, yaml.MappingNode):
                    yield from self._edits(value, old, new, typed[key])
                elif old and _is_block(value, yaml.SequenceNode) and (new or [])[: len(old)] == old:
                    dashes = self._text[self._line_start(value.value[0].start_mark.index) :]
                    yield self._addition(value, typed[key][len(old) :], len(dashes) - len(dashes.lstrip()))
                else:
                    yield self._replacement(label, value, _block({key: typed[key]}, indent))

    def _addition(self, collection: Any, items: object, indent: int) -> _Edit:
        place = self._text.index("\n", self._end(collection))
        return place, place, "\n" + _block(items, indent)

    def _replacement(self, label: Any, value: Any, block: str) -> _Edit:
        start, end = self._line_start(label.start_mark.index), self._end(value)
        return start, end, self._comments(start, end) + block

    def _removal(self, label: Any, value: Any) -> _Edit:
        start, end = self._line_start(label.start_mark.index), self._text.index("\n", self._end(value))
        return start, end, self._comments(start, end).removesuffix("\n")

    def _line_start(self, place: int) -> int:
        return self._text.rfind("\n", 0, place) + 1

    def _end(self, node: Any) -> int:
        """By YAML's own marks, a block ends only where the next begins."""
        last = max(end for start, end in self._tokens if start < node.end_mark.index)
        return len(self._text[:last].rstrip())

    def _comments(self, start: int, end: int) -> str:
        """A line for each. Only between two tokens does a # begin one."""
        bounds = [(start, start), *(token for token in self._tokens if start <= token[0] < end), (end, end)]
        gaps = (self._text[left[1] : right[0]] for left, right in pairwise(bounds))
        return "".join(f"{comment}\n" for gap in gaps for comment in re.findall("#.*", gap))

    def _encoded(self, text: str) -> bytes:
        return text.replace("\n", self._newline).encode()


def _is_block(node: Any, kind: type) -> bool:
    return isinstance(node, kind) and not getattr(node, "flow_style", False)


def _block(items: object, indent: int) -> str:
    return textwrap.indent(to_yaml(items), " " * indent).removesuffix("\n")
