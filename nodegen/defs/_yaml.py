"""Parses YAML into a tree that keeps every scalar as text, with its position."""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import yaml

from ._source import Position, Report, Source, Text, fail

# PyYAML has the quick one only if it was built with libyaml.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

MAX_DEPTH = 64
_MAX_ALIAS_BYTES = 16 * 2**20  # what the aliases of one file may expand to
_ENTRY_BYTES = 16  # counted for each entry, beside its text

_TAG_PREFIX = "tag:yaml.org,2002:"
_TAGS = ("str", "int", "float", "bool", "null", "binary", "map", "seq", "merge")
_TOO_DEEP = f"nesting is deeper than the limit of {MAX_DEPTH} levels"
_QUOTE_HINT = "quote the expression: inside { } or [ ], YAML splits it at the comma"


class Items(list["Tree"]):
    position: Position


class Entries(dict[Text, "Tree"]):
    position: Position
    is_in_braces = False


Tree: TypeAlias = Text | Items | Entries


def as_items(tree: Tree) -> list[Tree]:
    """Returns a list's items. One item may stand for a list of one."""
    if isinstance(tree, Items):
        return tree
    return [tree]


@dataclass
class _Open:
    """A collection whose end has not been read yet."""

    start: yaml.CollectionStartEvent | None
    position: Position
    children: list[Tree] = field(default_factory=list)
    size: int = _ENTRY_BYTES
    height: int = 1
    unclosed: int = 0  # the brackets that a split expression has left open


class _Composer:
    def __init__(self, source: Source, report: Report) -> None:
        self.source, self.report = source, report
        self.stack = [_Open(None, Position(source))]
        self.anchors: dict[str, tuple[Tree, int, int]] = {}
        self.expanded = 0

    def take(self, event: Any) -> None:
        mark = event.start_mark
        at = Position(self.source, mark.line + 1, mark.column + 1)
        if isinstance(event, yaml.ScalarEvent):
            self._scalar(event, at)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._check_tag(event, at)
            self._check_depth(1, at)
            self.stack.append(_Open(event, at))
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self.stack.pop()
            assert done.start is not None
            self._append(self._close(done), done.size, done.height, done.start.anchor)
        elif isinstance(event, yaml.AliasEvent):
            self._alias(str(event.anchor), at)

    def _check_depth(self, height: int, at: Position) -> None:
        if len(self.stack) - 1 + height > MAX_DEPTH:
            raise fail(at, _TOO_DEEP)

    def _check_tag(
        self, event: yaml.ScalarEvent | yaml.CollectionStartEvent, at: Position
    ) -> None:
        if event.tag and event.tag.removeprefix(_TAG_PREFIX) not in _TAGS:
            self.report.error(at, f"the tag '{event.tag}' is not supported")

    def _scalar(self, event: yaml.ScalarEvent, at: Position) -> None:
        if event.tag:
            self._check_tag(event, at)
            value = event.value
            if event.tag == f"{_TAG_PREFIX}binary":
                value = _binary_as_text(value, at)
            text = Text(value, at)
            text.tag = event.tag.removeprefix(_TAG_PREFIX)
        else:
            text = Text(event.value, at, not event.style)
        parent = self.stack[-1]
        if text.is_plain and parent.start is not None and parent.start.flow_style:
            self._check_split(text, parent)
        self._append(text, _ENTRY_BYTES + len(text), 0, event.anchor)

    def _check_split(self, text: Text, parent: _Open) -> None:
        balance = text.count("(") - text.count(")")
        text.was_split = balance > 0 or parent.unclosed > 0
        if balance > 0 and not parent.unclosed:
            self.report.error(text.position, f"'{text}' is cut short; {_QUOTE_HINT}")
        parent.unclosed = max(0, parent.unclosed + balance)

    def _alias(self, name: str, at: Position) -> None:
        if name not in self.anchors:
            raise fail(
                at, f"the alias '*{name}' does not follow a complete anchor '&{name}'"
            )
        tree, size, height = self.anchors[name]
        self.expanded += size
        if self.expanded > _MAX_ALIAS_BYTES:
            limit = _MAX_ALIAS_BYTES // 2**20
            raise fail(at, f"aliases expand to more than the limit of {limit} MiB")
        self._check_depth(height, at)
        self._append(tree, size, height, None)

    def _append(self, tree: Tree, size: int, height: int, anchor: str | None) -> None:
        parent = self.stack[-1]
        parent.children.append(tree)
        parent.size += size
        if height >= parent.height:
            parent.height = height + 1
        if anchor:
            self.anchors[anchor] = tree, size, height

    def _close(self, done: _Open) -> Tree:
        tree: Items | Entries
        if isinstance(done.start, yaml.SequenceStartEvent):
            tree = Items(done.children)
        else:
            tree = self._entries(done.children)
            tree.is_in_braces = bool(done.start and done.start.flow_style)
        tree.position = done.position
        return tree

    def _entries(self, children: list[Tree]) -> Entries:
        own: dict[Text, tuple[Text, Tree]] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Text):
                self.report.error(
                    key.position, "a key must be text; quote it if it has { }"
                )
            elif key in own:
                self.report.repeated(f"'{key}'", own[key][0].position, key.position)
            else:
                own[key] = key, value
        merged: dict[Text, tuple[Text, Tree]] = {}
        for key, value in list(own.values()):
            if key == "<<" and key.is_plain:
                del own[key]
                merged = self._merged(value)
        return Entries((merged | own).values())

    def _merged(self, value: Tree) -> dict[Text, tuple[Text, Tree]]:
        merged: dict[Text, tuple[Text, Tree]] = {}
        for mapping in as_items(value):
            if not isinstance(mapping, Entries):
                self.report.error(
                    mapping.position, "only mappings can be merged with '<<'"
                )
                continue
            for key, item in mapping.items():
                merged.setdefault(key, (key, item))
        return merged


def _binary_as_text(encoded: str, at: Position) -> str:
    try:
        return base64.b64decode(encoded).decode("utf-8", "surrogateescape")
    except ValueError as error:
        raise fail(at, f"invalid base64: {error}") from None


def _odd_space(source: Source, number: int) -> str | None:
    """Describes a non-ASCII space in this line, or above it, where a key may have one."""
    for what, line in (("the line", number), ("the line above", number - 1)):
        for character in source.line(line):
            if character.isspace() and not character.isascii():
                code = f"U+{ord(character):04X}"
                return f"{what} has the character {code}, which is not a plain space"
    return None


def _syntax_error(source: Source, error: yaml.MarkedYAMLError) -> Exception:
    at = Position(source)
    if mark := error.problem_mark or error.context_mark:
        at = Position(source, mark.line + 1, mark.column + 1)
    message = ", ".join(filter(None, [error.context, error.problem]))
    line = source.line(at.line)
    if odd := _odd_space(source, at.line):
        message += f"; {odd}"
    elif "\t" in line[: at.column + 1]:
        message = "a tab cannot indent YAML; use spaces"
    elif "nesting depth" in message:  # libyaml looks ahead, and has a limit of its own
        message = _TOO_DEEP
    elif "mapping values" not in message and re.search(r"[\[{]", line[: at.column]):
        message += (
            "; inside { } or [ ], quote an expression that has brackets or commas"
        )
    elif "flow" in message and error.context_mark:
        message += f" (it opens on line {error.context_mark.line + 1})"
    elif "mapping values" in message:
        message += "; check the indentation, and quote text that contains ': '"
    return fail(at, message)


def _encoding_error(source: Source, error: yaml.reader.ReaderError) -> Exception:
    before = (source.content or b"")[: error.position]
    at = Position(source, before.count(b"\n") + 1, len(before) - before.rfind(b"\n"))
    return fail(at, f"{error.reason}; save the file as plain UTF-8 text")


def parse(source: Source, report: Report) -> list[Tree]:
    """The file's documents. Raises DefinitionError if they cannot be read at all."""
    composer = _Composer(source, report)
    try:
        for event in yaml.parse(source.content or b"", Loader=_LOADER):
            composer.take(event)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(source, error) from None
    except yaml.reader.ReaderError as error:
        raise _encoding_error(source, error) from None
    except (ValueError, OverflowError) as error:
        # Without libyaml, an escape beyond Unicode is not checked before `chr`.
        raise fail(Position(source), f"invalid YAML: {error}") from None
    return composer.stack[0].children
