"""The text form of nodes and functions, for people to read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from typing import Any

from .._ir._bodies import operands
from .._ir._function import Function
from .._ir._layout import field_inputs, member_value
from .._ir._node import Node
from .._ir._opaque import OpaqueNode
from .._ir._storage import Constant, SaveNode
from .._ir._value import NodeValue
from .._typesystem._payload import Payload
from .._typesystem._types import Type, UnknownType
from ._text import printable

_PLAIN_NAME = re.compile(r"[\w./:-]+")
_LONGEST_LIST = 16


def _name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else repr(name)


def _reference(value: NodeValue) -> str:
    return "%" + _name(value.name or value.node._default_name)


def _declaration(value: NodeValue | None) -> str:
    if value is None:
        return "_"
    is_known = not isinstance(value.type, UnknownType)
    return _reference(value) + (f": {value.type}" if is_known else "")


def value_text(value: Any) -> str:
    """An operand or a member, on one line."""
    if isinstance(value, NodeValue):
        return _reference(value)
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, Payload):
        return f"<{value.type}>"
    if isinstance(value, Function):
        return f"@{_name(value.name)}"
    if type(value) in (list, tuple):
        more = ["..."] if len(value) > _LONGEST_LIST else []
        return f"[{', '.join([*map(value_text, value[:_LONGEST_LIST]), *more])}]"
    return str(value) if isinstance(value, Type) else repr(value)


def kind_text(node: Node) -> str:
    if isinstance(node, OpaqueNode):
        return _name(f"{node.domain}.{node.op}" if node.domain else node.op)
    return node.definition.name


def member_texts(node: Node) -> list[str]:
    if isinstance(node, OpaqueNode):
        members = node._attributes
    else:
        fields = enumerate(node.definition.members)
        members = {field.name: member_value(node, index) for index, field in fields}
    return [f"{_name(k)}={value_text(v)}" for k, v in members.items() if v is not None]


def node_text(node: Node) -> str:
    """One line, in which the model's own text cannot steer a terminal."""
    return printable(_statement(node))


def _statement(node: Node) -> str:
    if isinstance(node, SaveNode):
        return f"save {_reference(node.input)} as {_name(node.placeholder.name)}"
    inputs = node.inputs if isinstance(node, OpaqueNode) else field_inputs(node)
    arguments = ["_" if value is None else value_text(value) for value in inputs]
    text = f"{kind_text(node)}({', '.join(arguments + member_texts(node))})"
    if node._results:
        text = f"{', '.join(map(_declaration, node._results))} = {text}"
    if node.predicate is not None:
        text += f" if {_reference(node.predicate)}"
    is_implied = (
        node._results and node._results[0] and node._results[0].name == node._name
    )
    return text if is_implied or not node._name else f"{text}  # {_name(node._name)}"


def _lines(function: Function, indent: str) -> Iterator[str]:
    inputs = ", ".join(_declaration(p.result) for p in function.inputs)
    yield printable(f"{indent}function @{_name(function.name)}({inputs}) {{")
    home = function if function.owner else None
    constants = {
        value.node: None
        for node in function
        for value in operands(node)
        if isinstance(value.node, Constant) and value.node._function is home
    }
    for constant in constants:
        yield f"{indent}  {node_text(constant)}"
    for node in function:
        yield f"{indent}  {node_text(node)}"
        for body in node.bodies:
            yield from _lines(body, indent + "    ")
    yield f"{indent}}}"


def function_text(function: Function) -> str:
    return "\n".join(_lines(function, ""))
