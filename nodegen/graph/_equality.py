"""Structural keys: two nodes are equal exactly if their keys are."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ._ir._bodies import nested_functions
from ._ir._function import Function
from ._ir._layout import input_lengths, result_lengths
from ._ir._node import Node, own_state
from ._ir._opaque import OpaqueNode, undefined_attributes
from ._ir._storage import Constant, Placeholder
from ._node_def import plain_key
from ._typesystem._payload import NumberPayload

# Inside a body, a value is known by its number; outside, by its identity.
Numbering = dict[Hashable, int]


def node_key(
    node: Node,
    numbers: Numbering | None = None,
    operands: Sequence[Hashable] | None = None,
    with_types: bool = True,
) -> Hashable:
    """Returns a key that equal nodes share. `operands` stand in for the node's inputs."""
    operands = (*(operands or node._inputs), node.predicate)
    if numbers:
        operands = tuple(map(numbers.get, operands, operands))
    cls: type = type(node)
    return (
        cls,
        operands,
        _member_keys(node, numbers),
        _result_keys(node, with_types),
        input_lengths(node),
        result_lengths(node),
        _own_key(node, numbers) if node._has_own_state else None,
        undefined_attributes(node),
    )


def _member_keys(node: Node, numbers: Numbering | None) -> Hashable:
    keys = []
    for field, value in zip(node.definition.members, node._members, strict=True):
        if isinstance(value, Function):
            keys.append(body_key(value, numbers))
        else:
            keys.append(field.key(value))
    return tuple(keys)


def _result_keys(node: Node, with_types: bool) -> Hashable:
    if with_types:
        return tuple([None if r is None else r.type for r in node._results])
    return tuple([result is None for result in node._results])


def _own_key(node: Node, numbers: Numbering | None) -> Hashable:
    if isinstance(node, Constant):
        return node._payload.key(), isinstance(node._payload, NumberPayload)
    if isinstance(node, Placeholder):
        return None if numbers else node._name
    if isinstance(node, OpaqueNode):
        return node._own_key()
    return plain_key(own_state(node))


def body_key(body: Function, numbers: Numbering | None = None) -> Hashable:
    """Returns a key that is equal for bodies which differ only in their names."""
    if not numbers:
        numbers = {None: -1}
        for function in nested_functions(body):
            for node in _contents(function):
                for value in filter(None, node._results):
                    numbers.setdefault(value, len(numbers))
    return len(body._declared), tuple([node_key(n, numbers) for n in _contents(body)])


def _contents(body: Function) -> list[Node]:
    return [*body._declared, *body._locals.in_order(), *body.outputs, *body]
