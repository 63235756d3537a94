"""Collects gradients while a backward graph is built."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ._errors import GraphError
from ._function import Function
from ._layout import field_inputs, field_results, member_value
from ._node import Node, Operand
from ._value import NodeValue, checked_value

N = TypeVar("N", bound=Node)


class GraphGradMapper:
    """Maps values to their gradients. `add(a, b)` makes the node that sums two."""

    def __init__(self, function: Function, add: Callable[[Any, Any], Node]) -> None:
        self.function = function
        self._add = add
        self._gradients: dict[NodeValue, NodeValue] = {}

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
            keywords[f"{definition.results[0].python_name.rstrip('_')}_type"] = a.type
        return checked_value(self.function.add(self._add(a, b, **keywords)))

    def has_gradient(self, value: Operand) -> bool:
        return checked_value(value) in self._gradients

    def get_gradient(self, value: Operand) -> NodeValue:
        value = checked_value(value)
        if value not in self._gradients:
            raise GraphError(f"no gradient has been recorded for {value!r}")
        return self._gradients[value]


def _flat(group: Any) -> tuple[Any, ...]:
    return group if isinstance(group, tuple) else (group,)


def add_grad_node(node: Node, grad_class: type[N], mapper: GraphGradMapper) -> N:
    """Adds the Grad node of `node` to the mapper's function and records its results."""
    known = mapper._gradients
    if not any(result in known for result in node._results):
        raise GraphError(f"no gradient has been recorded for a result of {node._label}")
    inputs = field_inputs(node)
    operands = list(inputs)
    for group in field_results(node):
        is_variadic = isinstance(group, tuple)
        operands += [
            group,
            [known.get(r) for r in group] if is_variadic else known.get(group),
        ]
    members = [member_value(node, index) for index in range(len(node._members))]
    members = [m.clone() if isinstance(m, Function) else m for m in members]
    grad = object.__new__(grad_class)
    name = f"{node._name or node._default_name}_grad"
    Node.__init__(grad, operands, members, [None] * len(inputs), name=name)
    mapper.function.add(grad)
    for group, gradients in zip(inputs, field_results(grad), strict=True):
        for value, gradient in zip(_flat(group), _flat(gradients), strict=True):
            if value is not None:
                mapper.add_gradient(value, gradient)
    return grad
