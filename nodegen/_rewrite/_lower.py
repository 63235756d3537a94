"""Expands nodes, and then the nodes that this gave.

A Grad node is lowered through the derivative or the expansion of its forward node.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from .._collections import items, map_items
from ..graph import (
    Function,
    GraphError,
    InputDef,
    Node,
    NodeDef,
    NodeValue,
    ResultDef,
    Type,
    execution_order,
    nested_functions,
)
from ..graph._internal import ABSENT, depth_first, substitute, with_members_of
from ..graph.queries import FieldValue, field_inputs, home, unknown_meaning
from ._backprop import Backprop
from ._expand import DEEPEST_EXPANSION, expand, is_random
from ._splice import Replacement, Splicer, Values
from ._unused import is_used
from ._write_safety import WriteGuard


def can_lower(node: Node) -> bool:
    """Whether the node has an expansion, and no unknown attribute that may change it."""
    definition = node.definition
    if definition.grad_of is None:
        is_defined = definition.expands
    else:
        forward = _forward_definition(definition)
        is_defined = forward.expands or forward.has_derivative
    return is_defined and unknown_meaning(node) is None


def is_native(node: Node) -> bool:
    """Whether a runtime has the node itself, so that only `lower` needs its expansion."""
    dialect = node.definition.dialect
    return dialect is not None and dialect.native


def lower_with(
    function: Function, splicer: Splicer, keep: Callable[[Node], bool] | None = None
) -> dict[NodeValue, set[NodeValue]]:
    """Lowers all that can be, but for the nodes that `keep` accepts.

    Gives, for each new value, the results that it replaced.
    """
    origins: dict[NodeValue, set[NodeValue]] = defaultdict(set)
    nodes = [node for f in nested_functions(function) for node in execution_order(f)]
    pending = [(node, 0) for node in reversed(nodes)]
    guard = WriteGuard(function)
    while pending:
        node, depth = pending.pop()
        if node.function is None or not can_lower(node) or (keep and keep(node)):
            continue
        if depth > DEEPEST_EXPANSION:
            raise GraphError(f"the expansion of {node._label} reaches itself")
        if node.definition.grad_of:
            change = _lower_grad_node(node, splicer)
        else:
            change = expand(node, splicer, guard)
        guard.record(change)
        for old, new in change.pairs:
            origins[new] |= origins.pop(old, set()) | {old}
        bodies = nested_functions(*(b for added in change.nodes for b in added.bodies))
        added = [*change.nodes, *(inner for body in bodies for inner in body)]
        pending += [(node, depth + 1) for node in reversed(added)]
    return origins


def _lower_grad_node(grad: Node, splicer: Splicer) -> Replacement:
    """Replaces a Grad node, and returns the replacement."""
    lowering = _GradLowering(grad, splicer)
    try:
        values = lowering.gradients()
        lowering.refuse_new_draws(values)
        splicer.replace(Replacement([grad], values, ()))
    finally:
        lowering.erase_unused()
        lowering.erase_aliases()
    added = [node for node in lowering.backprop.added if node.function is not None]
    return Replacement([grad], values, added)


class _Alias(Node):
    """Gives each input a gradient of its own, even where two are the same value."""

    __slots__ = ()
    definition = NodeDef(
        "Alias",
        inputs=(InputDef("Input", "input", type_var="T"),),
        results=(ResultDef("Result", "result", type_var="T"),),
    )


def _forward_definition(grad: NodeDef) -> NodeDef:
    """The definition of the node whose gradients a Grad node gives."""
    assert grad.dialect is not None
    assert grad.grad_of is not None
    return grad.dialect.by_name[grad.grad_of]


def _flat(groups: Iterable[FieldValue]) -> list[NodeValue | None]:
    return [value for group in groups for value in items(group)]


def _type_keyword(value: NodeValue | None) -> Type:
    return ABSENT if value is None else value.type


class _GradLowering:
    """Builds a copy of the forward node before the Grad node, and goes back through it."""

    def __init__(self, grad: Node, splicer: Splicer) -> None:
        self.grad, self.function = grad, home(grad)
        self.forward_def = _forward_definition(grad.definition)
        # The forward node's inputs come first, then each result and its gradient.
        groups, count = field_inputs(grad), len(self.forward_def.inputs)
        self.inputs = [map_items(group, self._alias) for group in groups[:count]]
        self.originals, self.seeds = groups[count::2], _flat(groups[count + 1 :: 2])
        self.backprop = Backprop(
            self.function, splicer, [grad], before=grad, use_grad_classes=False
        )

    def _alias(self, value: NodeValue | None) -> NodeValue | None:
        if value is None:
            return None
        alias = self.function.add(_Alias([value], [], [value.type]), self.grad)
        return alias.results[0]

    def _add_forward(self) -> Node:
        types = [map_items(group, _type_keyword) for group in self.originals]
        cls, name = self.forward_def.node_class, f"{self.grad.name}_forward"
        forward = with_members_of(self.grad, cls, self.inputs, types, name)
        self.backprop.added.append(self.function.add(forward, self.grad))
        return forward

    def _wanted(self) -> list[NodeValue | None]:
        """The inputs whose gradients something reads."""
        pairs = zip(_flat(self.inputs), self.grad.results, strict=True)
        return [
            alias if result and result.num_uses else None for alias, result in pairs
        ]

    def refuse_new_draws(self, gradients: Values) -> None:
        """Refuses gradients that would draw the forward node's random numbers again."""
        added = set(self.backprop.added)

        def producers(values: Values) -> list[Node]:
            return [v.node for v in filter(None, values) if v.node in added]

        needed = depth_first(producers(gradients), lambda node: producers(node.inputs))
        if any(map(is_random, needed)):
            raise GraphError(
                f"cannot lower {self.grad._label}: it would draw random numbers again; "
                f"give {self.forward_def.name} a derivative in terms of its results"
            )

    def gradients(self) -> Values:
        """Adds and returns the inputs' gradients, with None for each that nothing reads."""
        backprop, forward, wanted = self.backprop, self._add_forward(), self._wanted()
        backprop.mark_active([forward], list(filter(None, wanted)))
        for result, seed in zip(forward.results, self.seeds, strict=False):
            if result is not None and seed is not None:
                backprop.add_gradient(result, seed)
        backprop.run([forward])
        for result, original in zip(
            forward.results, _flat(self.originals), strict=False
        ):
            # The graph has computed it already.
            if result is not None and original is not None:
                substitute(result, original)
        return [
            backprop.gradient_or_zeros(value) if value else None for value in wanted
        ]

    def erase_unused(self) -> None:
        """Erases the added nodes that nothing reads, which after a failure is all of them."""
        for node in reversed(self.backprop.added):
            if node.function is not None and not is_used(node):
                self.function.erase(node)

    def erase_aliases(self) -> None:
        """Erases the aliases, whose users then read the inputs themselves."""
        for value in filter(None, _flat(self.inputs)):
            [source] = filter(None, value.node.inputs)
            substitute(value, source)
            self.function.erase(value.node)
