"""The text form of nodes and functions, for people to read."""

from __future__ import annotations

from collections.abc import Container, Iterator

from ..._wording import printable
from .._ir._bodies import operands
from .._ir._function import Function
from .._ir._layout import field_inputs
from .._ir._node import Node
from .._ir._opaque import OpaqueNode
from .._ir._storage import Constant, SaveNode
from .._ir._value import NodeValue
from .._typesystem._types import UnknownType
from ._excerpt import MOST_CLIPPED, Excerpt, kinds_text, with_bodies
from ._labels import (
    ambiguous_kinds,
    detail_texts,
    kind_text,
    name_text,
    reference_text,
    value_text,
)

_OMITTED = "_"


def function_text(function: Function) -> str:
    """One line for each node, with each body below the node that holds it."""
    lines = _lines(function, "", ambiguous_kinds(function))
    return "\n".join(map(printable, lines))


def node_text(node: Node) -> str:
    """One line, in which the model's own text cannot steer a terminal.

    It names no dialect: to find out whether that is needed would read the whole function.
    """
    return printable(_statement(node, ambiguous=()))


def excerpt_text(excerpt: Excerpt) -> str:
    """`>` marks the centre, and a line that starts with `...` tells of clipped edges."""
    ambiguous = ambiguous_kinds(excerpt.function)
    lines = [] if excerpt.place is None else [f"{excerpt.place}:"]
    for node in excerpt.nodes:
        lines += _clipped_operand_lines(excerpt, node)
        mark = ">" if node is excerpt.centre else " "
        lines.append(f"{mark} {_statement(node, ambiguous)}")
        for body in node.bodies:
            lines += _lines(body, "    ", ambiguous)
        for value in filter(None, node.results):
            if users := excerpt.clipped_users(value):
                lines.append(
                    f"  ... {reference_text(value)} goes to {kinds_text(users)}"
                )
    return "\n".join(map(printable, lines))


def _clipped_operand_lines(excerpt: Excerpt, node: Node) -> list[str]:
    readers = with_bodies([node])
    values = {v: None for reader in readers for v in excerpt.clipped_operands(reader)}
    if len(values) > MOST_CLIPPED:
        sources = kinds_text(value.node for value in values)
        return [f"  ... {len(values)} operands come from {sources}"]
    return [f"  ... {reference_text(v)} comes from {kind_text(v.node)}" for v in values]


def _lines(function: Function, indent: str, ambiguous: Container[str]) -> Iterator[str]:
    inputs = ", ".join(_declaration(input.result) for input in function.inputs)
    yield f"{indent}function @{name_text(function.name)}({inputs}) {{"
    for node in (*_own_constants(function), *function):
        yield f"{indent}  {_statement(node, ambiguous)}"
        for body in node.bodies:
            yield from _lines(body, indent + "    ", ambiguous)
    yield f"{indent}}}"


def _own_constants(function: Function) -> list[Node]:
    """Those that it reads: a body's own, or else the module's."""
    home = None if function.owner is None else function
    read = {value.node: None for node in function for value in operands(node)}
    return [n for n in read if isinstance(n, Constant) and n._function is home]


def _declaration(value: NodeValue | None) -> str:
    if value is None:
        return _OMITTED
    type = value.type
    if isinstance(type, UnknownType):
        return reference_text(value)
    return f"{reference_text(value)}: {type}"


def _statement(node: Node, ambiguous: Container[str]) -> str:
    if isinstance(node, SaveNode):
        output = name_text(node.placeholder.name)
        return f"save {reference_text(node.input)} as {output}"
    arguments = [*_operand_texts(node), *detail_texts(node)]
    text = f"{kind_text(node, ambiguous)}({', '.join(arguments)})"
    if node.results:
        text = f"{', '.join(map(_declaration, node.results))} = {text}"
    if node.predicate is not None:
        text += f" if {reference_text(node.predicate)}"
    if node.name and not _result_shows_name(node):
        text += f"  # {name_text(node.name)}"
    return text


def _operand_texts(node: Node) -> list[str]:
    inputs = node.inputs if isinstance(node, OpaqueNode) else field_inputs(node)
    return [_OMITTED if value is None else value_text(value) for value in inputs]


def _result_shows_name(node: Node) -> bool:
    first = next(iter(node.results), None)
    return first is not None and first.name == node.name
