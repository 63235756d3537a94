"""Collects gradients while a backward graph is built."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from .._collections import items, map_items
from ._ir._function import Function
from ._ir._layout import field_inputs, field_results, member_values
from ._ir._node import Node, Operand
from ._ir._value import NodeValue, checked_value
from ._typesystem._errors import GraphError

N = TypeVar("N", bound=Node)


class GraphGradMapper:
    """Maps values to their gradients while a backward graph is built.

    `add(a, b)` must make the node that sums two gradients.
    """

    def __init__(self, function: Function, add: Callable[..., Node]) -> None:
        self.function = function
        self._add = add
        self._gradients: dict[NodeValue | None, NodeValue] = {}

    def add_gradient(self, value: Operand, gradient: Operand) -> None:
        """Records `gradient`, or adds a node that sums it with the one recorded."""
        value, gradient = checked_value(value), checked_value(gradient)
        if value in self._gradients:
            gradient = self._sum(self._gradients[value], gradient)
        self._gradients[value] = gradient

    def _sum(self, a: NodeValue, b: NodeValue) -> NodeValue:
        definition = getattr(self._add, "definition", None)
        keywords = {}
        if definition is not None and definition.results[0].needs_type:
            keywords[definition.results[0].keyword] = a.type
        return checked_value(self.function.add(self._add(a, b, **keywords)))

    def has_gradient(self, value: Operand) -> bool:
        """Whether a gradient has been recorded for `value`."""
        return checked_value(value) in self._gradients

    def get_gradient(self, value: Operand) -> NodeValue:
        """Returns the sum of the gradients that were recorded for `value`.

        Raises GraphError if there is none.
        """
        value = checked_value(value)
        if value not in self._gradients:
            raise GraphError(f"no gradient has been recorded for {value!r}")
        return self._gradients[value]


def with_members_of(
    source: Node,
    cls: type[N],
    inputs: Sequence[object],
    types: Sequence[object],
    name: str,
) -> N:
    """A Grad node for a forward node, or the reverse: the two have the same members."""
    members = member_values(source)
    for index, member in enumerate(members):
        if isinstance(member, Function):
            members[index] = member.clone()
    node = object.__new__(cls)
    Node.__init__(node, inputs, members, types, name=name)
    return node


def add_grad_node(node: Node, grad_class: type[N], mapper: GraphGradMapper) -> N:
    """Adds the Grad node of `node` to the mapper's function and records its results."""
    known = mapper._gradients
    if not any(result in known for result in node._results):
        raise GraphError(f"no gradient has been recorded for a result of {node._label}")
    inputs = field_inputs(node)
    operands = list(inputs)
    for group in field_results(node):
        operands += [group, map_items(group, known.get)]
    name = f"{node._name or node._default_name}_grad"
    grad = mapper.function.add(
        with_members_of(node, grad_class, operands, [None] * len(inputs), name)
    )
    for group, gradients in zip(inputs, field_results(grad), strict=True):
        for value, gradient in zip(items(group), items(gradients), strict=True):
            if value is not None and gradient is not None:
                mapper.add_gradient(value, gradient)
    return grad
