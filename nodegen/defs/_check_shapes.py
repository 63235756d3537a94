"""Checks the `shape` of each input, whose names all the node's expressions may read."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace

from .._spec import MEMBER_ROWS
from ._check_expressions import Scope, check_expression, node_scope
from ._drafts import Given, Options
from ._model_nodes import Expression, Input, Member, Node, ShapeItem
from ._model_notation import Builtin, MemberOrImplied, OwnDim, OwnField, Resolved
from ._names import is_identifier
from ._source import Position, Report, Text, fail

_DOTS = "..."
_NUMBER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
# References and derivatives give these a meaning.
_RESERVED = ("numpy", "grad", "self", "Mode", "Any")


def with_shapes(
    node: Node, own: Sequence[Options], members: Sequence[Options], outer: Scope
) -> Node:
    """Adds `shape` to the node's last inputs, which `own` defines.

    `members` are the options of its own members, whose `implied` is not checked yet.
    """
    if not any("shape" in options.given for options in own):
        return node
    first = len(node.inputs) - len(own)
    names = node_scope(node)
    implied = {options.name for options in members if "implied" in options.given}
    names |= {
        m.python_name: MemberOrImplied(m) for m in node.members if m.name in implied
    }
    # An expression may read a name that a later dim binds.
    written = [_written_items(options) for options in own]
    refused = set()
    for options, items in zip(own, written, strict=True):
        for (text, at), is_many in items:
            if text != "_" and is_identifier(text):
                refused.add(at)
                with options.report.collecting():
                    _bind(text, is_many, at, names, outer)
                    refused.remove(at)
    for result in node.results:
        names.pop(result.python_name, None)
    scope = ChainMap(names, dict(outer))
    inputs = list(node.inputs)
    for index, (options, items) in enumerate(zip(own, written, strict=True), first):
        shape = []
        for given, is_many in items:
            if given.position not in refused:
                with options.report.collecting():
                    shape.append(ShapeItem(_size(given, is_many, scope), is_many))
        if "shape" in options.given:
            inputs[index] = replace(inputs[index], shape=tuple(shape))
    return replace(node, inputs=tuple(inputs))


def check_inherited_dims(node: Node, report: Report) -> None:
    """Refuses a field with the name of a dim that a base binds."""
    if node.base is None:
        return
    for field in node.fields:
        if field.python_name in node.base.dims:
            clash = f"'{field.python_name}' names a dim of '{node.base.name}'"
            report.error(field.position, f"{clash}; give the field a 'python_name'")


def _written_items(options: Options) -> list[tuple[Given, bool]]:
    """Returns the text of each item without its dots, and whether it had them."""
    items: list[tuple[Given, bool]] = []
    for value, at in options.listed("shape"):
        if getattr(value, "was_split", False):
            continue
        if not (value is ... or type(value) is int or isinstance(value, str)):
            message = f"a dim is a name, a number or an expression, not {value!r:.60}"
            options.report.error(at, message)
            continue
        text = _DOTS if value is ... else str(value).strip()
        is_many = text.endswith(_DOTS)
        if is_many and any(earlier for _, earlier in items):
            options.report.error(at, "a shape may have only one '...'")
            continue
        text = text.removesuffix(_DOTS).rstrip()
        if isinstance(value, Text):
            text = Text(text, at)
        items.append((Given(text, at), is_many))
    return items


def _bind(
    name: str, is_many: bool, at: Position, names: dict[str, Resolved], outer: Scope
) -> None:
    """Adds a new name to `names`, and refuses one that cannot stand for these dims."""
    meaning = names.get(name) or outer.get(name)
    match meaning:
        case OwnDim() if meaning.is_many != is_many:
            raise fail(at, f"'{name}' is written both with '...' and without")
        case OwnDim():
            return
        case OwnField(Member() as member):
            row = MEMBER_ROWS.get(member.type) if isinstance(member.type, str) else None
            if row is None or row.item != "int":
                message = f"the member '{name}' is of type {member.type_name}"
                raise fail(at, f"{message}, so it is no size")
            if row.is_list != is_many:
                form = name + _DOTS if row.is_list else name
                message = f"the member '{name}' is of type {member.type_name}"
                raise fail(at, f"{message}; write '{form}'")
            return
        case OwnField(field):
            kind = "input" if isinstance(field, Input) else "result"
            owner = f"the {kind} '{field.name}'"
        case Builtin():
            owner = "a builtin of Python's"
        case _ if name in _RESERVED or name.startswith("_"):
            owner = "reserved"
        case None:
            names[name] = OwnDim(name, is_many)
            return
        case _:
            owner = "a helper, an import or an enum"
    raise fail(at, f"'{name}' cannot name a dim: it is {owner}")


def _size(given: Given, is_many: bool, scope: Scope) -> int | str | Expression | None:
    text = str(given.value)
    if text == "_" or (is_many and not text):
        return None
    if isinstance(scope.get(text), OwnDim):
        return text
    if not _NUMBER.fullmatch(text):
        return check_expression(given, scope)
    if is_many or int(text) < 0:
        message = "a number is one size from 0 up; write '_' for a dim of any size"
        raise fail(given.position, message)
    return int(text)
