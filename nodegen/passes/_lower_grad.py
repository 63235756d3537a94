"""Lowers a Grad node, through the derivative or the expansion of its forward node."""

from __future__ import annotations

from typing import Any

from ..graph import Function, InputDef, Node, NodeDef, NodeValue, ResultDef
from ..graph._layout import ABSENT, field_inputs, member_value
from ._backprop import Backprop, flat
from ._splice import Splicer, Values


class _Alias(Node):
    """Gives each input a gradient of its own, even where two are the same value."""

    __slots__ = ()
    definition = NodeDef(
        "Alias",
        inputs=(InputDef("Input", "input", type_var="T"),),
        results=(ResultDef("Result", "result", type_var="T"),),
    )


def forward_definition(grad: NodeDef) -> NodeDef:
    assert grad.dialect is not None
    return grad.dialect.by_name[grad.grad_of or ""]


def _each(group: Any, change: Any) -> Any:
    return tuple(map(change, group)) if isinstance(group, tuple) else change(group)


def _forward_node(grad: Node, inputs: list[Any], originals: list[Any]) -> Node:
    members = [member_value(grad, index) for index in range(len(grad._members))]
    types = [
        _each(group, lambda value: value.type if value else ABSENT)
        for group in originals
    ]
    forward = object.__new__(forward_definition(grad.definition).node_class)
    Node.__init__(
        forward,
        inputs,
        [m.clone() if isinstance(m, Function) else m for m in members],
        types,
        name=f"{grad._name}_forward",
    )
    return forward


def lower_grad_node(grad: Node, splicer: Splicer) -> tuple[Values, list[Node]]:
    """Only the gradients that something reads are built."""
    function, groups = grad._function, field_inputs(grad)
    count = len(forward_definition(grad.definition).inputs)
    originals, seeds = groups[count::2], groups[count + 1 :: 2]

    def alias(value: NodeValue | None) -> NodeValue | None:
        return (
            value and function.add(_Alias([value], [], [value.type]), grad).results[0]
        )

    inputs = [_each(group, alias) for group in groups[:count]]
    aliases = [value for group in inputs for value in flat(group)]
    forward = function.add(_forward_node(grad, inputs, originals), grad)
    wanted = [
        a if result and result._uses else None
        for a, result in zip(aliases, grad._results, strict=True)
    ]
    backprop = Backprop(function, splicer, [grad], before=grad, use_grad_classes=False)
    backprop.mark_active([forward], list(filter(None, wanted)))
    for result, seed in zip(
        forward._results, (s for group in seeds for s in flat(group)), strict=False
    ):
        if result is not None and seed is not None:
            backprop.add_gradient(result, seed)
    backprop.run([forward])
    values = [value and backprop.gradient_or_zeros(value) for value in wanted]
    splicer.replace(grad, values, [], [grad])
    if forward._function is not None:  # the graph has its results already
        for result, original in zip(
            forward._results,
            (o for group in originals for o in flat(group)),
            strict=False,
        ):
            if result is not None:
                result.type_unsafe_replace_all_uses_with(original)
        function.erase(forward)
    for value in filter(None, aliases):
        value.type_unsafe_replace_all_uses_with(value.node._inputs[0])
        function.erase(value.node)
    for node in reversed(backprop.added):
        if node._function is not None and not node.users:
            function.erase(node)
    return values, backprop.added
