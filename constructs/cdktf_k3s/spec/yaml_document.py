"""Reads YAML as plain data, with the line of each value, and without YAML's guesses about unquoted text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from cdktf_k3s.spec.errors import Location, Problem
from cdktf_k3s.spec.tokens import is_collection_token, is_token

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 40
MAX_VALUES = 250_000
_CHARACTERS_IN_A_VALUE = 256  # long text counts as many values, so that aliases cannot multiply it

_WORDS: dict[str, object] = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_WHOLE = re.compile("0|-?[1-9][0-9]{0,14}")
_FRACTION = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+")
_YES_OR_NO = re.compile("yes|no|on|off", re.IGNORECASE)
_NUMBER_TO_SOME = re.compile(
    r"[-+]?(?:(?:[0-9][0-9_]*(?::[0-5]?[0-9])*(?:\.[0-9_]*)?|\.[0-9][0-9_]*)(?:e[-+]?[0-9]+)?"
    r"|0x[0-9a-f_]+|0o[0-7_]+|0b[01_]+|\.inf|\.nan)",
    re.IGNORECASE,
)
_HARD_TO_SEE = {
    rb"^ *\t": "the line is indented with a tab; use spaces",
    rb"(^ *|:)\xc2\xa0": "the line has a non-breaking space; type an ordinary one",
    rb"^```": "remove the ``` lines around it",
}
_HARMLESS_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "map", "seq"))}


class Unreadable(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message


@dataclass(frozen=True)
class Doubt:
    """Unquoted text that YAML would change. It is in the data as it was written."""

    path: Location
    text: str

    @property
    def problem(self) -> Problem:
        if _YES_OR_NO.fullmatch(self.text):
            cause = "may mean a word or a boolean in YAML; write true or false"
        else:
            cause = "is a number to YAML, which would not keep it as written; write the number in its plainest form"
        return Problem(self.path, f'{self.text[:80]} {cause}, or "{self.text[:80]}" in quotes for text')


@dataclass(slots=True)
class _Node:
    line: int
    content: str | list[_Node] | dict[str, _Node]
    unquoted: bool = False
    size: int = 1
    depth: int = 0


class Document:
    def __init__(self, source: bytes | str) -> None:
        source = source.encode() if isinstance(source, str) else source
        if len(source) > MAX_BYTES:
            raise Unreadable(1, f"is larger than the limit of {MAX_BYTES // 2**20} MiB")
        try:
            self._root = _Composer(yaml.parse(source, Loader=yaml.CSafeLoader)).only_document()
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, source) from None
        except yaml.reader.ReaderError as error:
            line = source.count(b"\n", 0, error.position) + 1
            raise Unreadable(line, f"must be saved as UTF-8 text: {error.reason}") from None
        self.doubts: list[Doubt] = []
        self.data = self._plain(self._root, ())

    def line_of(self, path: Location) -> int:
        """Where the value is, or else the nearest thing that should hold it."""
        node = self._root
        for part in path:
            if isinstance(node.content, dict) and part in node.content:
                node = node.content[str(part)]
            elif isinstance(node.content, list) and isinstance(part, int) and part < len(node.content):
                node = node.content[part]
            else:
                break
        return node.line

    def _plain(self, node: _Node, path: Location) -> object:
        text = node.content
        if isinstance(text, dict):
            return {key: self._plain(item, (*path, key)) for key, item in text.items()}
        if isinstance(text, list):
            return [self._plain(item, (*path, index)) for index, item in enumerate(text)]
        if not node.unquoted:
            return text
        if text in _WORDS:
            return _WORDS[text]
        if _WHOLE.fullmatch(text):
            return int(text)
        if _FRACTION.fullmatch(text) and not text.endswith("0") and repr(float(text)) == text:
            return float(text)
        if _YES_OR_NO.fullmatch(text) or _NUMBER_TO_SOME.fullmatch(text):
            self.doubts.append(Doubt(path, text))
        return text


def _syntax_error(error: yaml.MarkedYAMLError, source: bytes) -> Unreadable:
    """Never quotes the text, which may hold a secret."""
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    # The parser may only notice at the next line that has a value.
    filled = [pair for pair in enumerate(source.splitlines()[:line], 1) if pair[1].strip()[:1] not in b"#"]
    for number, text in reversed(filled[-2:]):
        for pattern, remedy in _HARD_TO_SEE.items():
            if re.search(pattern, text):
                return Unreadable(number, f"is not valid YAML: {remedy}")
    start = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
    return Unreadable(line, f"is not valid YAML: {error.problem}{start}")


class _Composer:
    """Builds the tree from the parser's events, which lets it stop as soon as a limit is passed."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str | None, _Node] = {}
        self._size = 0

    def only_document(self) -> _Node:
        roots = (self._node(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent))
        filled = (root for root in roots if root.content != "")
        first = next(filled, _Node(1, {}))
        if second := next(filled, None):
            raise Unreadable(second.line, "holds a second YAML document; remove the --- above this line")
        return first

    def _node(self, event: yaml.NodeEvent, depth: int) -> _Node:
        line = event.start_mark.line + 1 if event.start_mark else 1
        size_before = self._size
        if isinstance(event, yaml.AliasEvent):
            if (node := self._anchors.get(event.anchor)) is None:
                raise Unreadable(line, "has an alias whose anchor does not end above it; quote text that starts with *")
            self._count(line, node.size, depth + node.depth)
            return node
        if getattr(event, "tag", None) not in _HARMLESS_TAGS:
            raise Unreadable(line, "has a YAML tag, which is not supported; quote text that starts with !")
        if isinstance(event, yaml.ScalarEvent):
            if is_token(event.value) or is_collection_token(event.value):
                raise Unreadable(line, "has text that CDKTF would take for one of its tokens")
            self._count(line, 1 + len(event.value) // _CHARACTERS_IN_A_VALUE, depth)
            node = _Node(line, event.value, unquoted=event.implicit[0])
        else:
            self._count(line, 1, depth)
            children = list(self._children(depth + 1))
            content = _mapping(children) if isinstance(event, yaml.MappingStartEvent) else children
            node = _Node(line, content, depth=1 + max((child.depth for child in children), default=0))
        node.size = self._size - size_before
        self._anchors[event.anchor] = node
        return node

    def _children(self, depth: int) -> Iterator[_Node]:
        while isinstance(event := next(self._events), yaml.NodeEvent):
            yield self._node(event, depth)

    def _count(self, line: int, size: int, depth: int) -> None:
        self._size += size
        if depth > MAX_DEPTH:
            raise Unreadable(line, f"is nested deeper than the limit of {MAX_DEPTH} levels")
        if self._size > MAX_VALUES:
            raise Unreadable(line, f"passes the limit of {MAX_VALUES:,} values, counting what its aliases repeat")


def _mapping(children: list[_Node]) -> dict[str, _Node]:
    """Keys are always text. A value takes its key's line, which is where a reader looks for it."""
    own: dict[str, _Node] = {}
    merged: dict[str, _Node] = {}
    lines: dict[str, int] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.content, str):
            raise Unreadable(key.line, "has a list or mapping as a key; quote text that starts with { or [")
        if key.content in lines:
            raise Unreadable(key.line, f"repeats the key {key.content[:80]!r} of line {lines[key.content]}; keep one")
        lines[key.content] = key.line
        if key.content == "<<" and key.unquoted:
            for source in value.content if isinstance(value.content, list) else [value]:
                if not isinstance(source.content, dict):
                    raise Unreadable(key.line, "can only merge mappings with <<")
                merged = source.content | merged
        else:
            own[key.content] = _Node(key.line, value.content, value.unquoted)
    return merged | own
