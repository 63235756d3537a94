"""Lowers a Grad node, through the derivative or the expansion of its forward node."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..graph import InputDef, Node, NodeDef, NodeValue, ResultDef
from ..graph._internal import ABSENT, field_inputs, items, map_items, with_members_of
from ._backprop import Backprop
from ._splice import Splicer, Values
from ._unused import is_used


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


class _GradLowering:
    """Builds a copy of the forward node before the Grad node, and goes back through it."""

    def __init__(self, grad: Node, splicer: Splicer) -> None:
        self.grad, self.function = grad, grad._function
        self.forward_row = forward_definition(grad.definition)
        groups, count = field_inputs(grad), len(self.forward_row.inputs)
        self.inputs = [map_items(group, self._alias) for group in groups[:count]]
        self.aliases = _spread(self.inputs)
        self.originals, self.seeds = groups[count::2], _spread(groups[count + 1 :: 2])
        self.backprop = Backprop(
            self.function, splicer, [grad], before=grad, use_grad_classes=False
        )

    def _alias(self, value: NodeValue | None) -> Any:
        return (
            value
            and self.function.add(_Alias([value], [], [value.type]), self.grad).results[
                0
            ]
        )

    def gradients(self) -> Values:
        """Only those that something reads."""
        grad, backprop = self.grad, self.backprop
        types = [
            map_items(group, lambda v: v.type if v else ABSENT)
            for group in self.originals
        ]
        forward = with_members_of(
            grad,
            self.forward_row.node_class,
            self.inputs,
            types,
            f"{grad._name}_forward",
        )
        backprop.added.append(self.function.add(forward, grad))
        wanted = [
            alias if result and result._uses else None
            for alias, result in zip(self.aliases, grad._results, strict=True)
        ]
        backprop.mark_active([forward], list(filter(None, wanted)))
        for result, seed in zip(forward._results, self.seeds, strict=False):
            if result is not None and seed is not None:
                backprop.add_gradient(result, seed)
        backprop.run([forward])
        for result, original in zip(
            forward._results, _spread(self.originals), strict=False
        ):
            if result is not None:  # the graph has computed it already
                result.type_unsafe_replace_all_uses_with(original)
        return [value and backprop.gradient_or_zeros(value) for value in wanted]

    def clean_up(self) -> None:
        """Erases the scaffolding; after a failure, that is all that was added."""
        for node in reversed(self.backprop.added):
            if node._function is not None and not is_used(node):
                self.function.erase(node)
        for value in filter(None, self.aliases):
            value.type_unsafe_replace_all_uses_with(value.node._inputs[0])
            self.function.erase(value.node)


def _spread(groups: Sequence[Any]) -> list[Any]:
    return [value for group in groups for value in items(group)]


def lower_grad_node(grad: Node, splicer: Splicer) -> tuple[Values, list[Node]]:
    lowering = _GradLowering(grad, splicer)
    try:
        values = lowering.gradients()
        splicer.replace(grad, values, [], [grad])
    finally:
        lowering.clean_up()
    return values, lowering.backprop.added
