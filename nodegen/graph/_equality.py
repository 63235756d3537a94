"""Structural keys: two nodes are equal exactly if their keys are."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from ._bodies import nested_functions
from ._clone import own_slots
from ._function import Function
from ._layout import input_lengths, result_lengths
from ._members import plain_key
from ._node import Node
from ._opaque import OpaqueNode
from ._payload import NumberPayload
from ._storage import Constant, Placeholder
from ._undefined import undefined_attributes
from ._value import NodeValue

# Inside a body, a value is known by its number; outside, by its identity.
Numbering = dict[NodeValue | None, int]


def node_key(
    node: Node,
    numbers: Numbering | None = None,
    operands: Any = None,
    with_types: bool = True,
) -> Hashable:
    """`operands` stand in for the node's inputs."""
    operands = (*(operands or node._inputs), node.predicate)
    if numbers:
        operands = tuple(map(numbers.get, operands, operands))
    members = tuple(
        [
            (
                body_key(value, numbers)
                if isinstance(value, Function)
                else field.key(value)
            )
            for field, value in zip(node.definition.members, node._members, strict=True)
        ]
    )
    types = tuple([result and with_types and result._type for result in node._results])
    lengths = input_lengths(node), result_lengths(node)
    own = _own_key(node, numbers) if node._has_own_state else None
    undefined = undefined_attributes(node)
    return type(node), operands, members, types, lengths, own, undefined


def _own_key(node: Node, numbers: Numbering | None) -> object:
    if isinstance(node, Constant):
        return node._payload.key(), isinstance(node._payload, NumberPayload)
    if isinstance(node, Placeholder):
        return None if numbers else node._name
    if isinstance(node, OpaqueNode):
        return node._own_key()
    state = {slot: getattr(node, slot, None) for slot in own_slots(type(node))}
    return plain_key(state | getattr(node, "__dict__", {}))


def body_key(body: Function, numbers: Numbering | None = None) -> Hashable:
    """Equal for bodies that differ only in their names."""
    if not numbers:
        numbers = {None: -1}
        for function in nested_functions(body):
            for node in _contents(function):
                for value in filter(None, node._results):
                    numbers.setdefault(value, len(numbers))
    return len(body._declared), tuple([node_key(n, numbers) for n in _contents(body)])


def _contents(body: Function) -> list[Node]:
    return [*body._declared, *body._locals.in_order(), *body.outputs, *body]
