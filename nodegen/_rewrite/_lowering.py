"""Expands nodes, and then the nodes that this gave."""

from __future__ import annotations

from collections import defaultdict

from ..graph import (
    Function,
    GraphError,
    Node,
    NodeValue,
    execution_order,
    nested_functions,
)
from ..graph._internal import functions_in, unknown_meaning
from ._expand import expand
from ._lower_grad import forward_definition, lower_grad_node
from ._replacement import Replacement
from ._splice import Splicer
from ._write_safety import WriteGuard

_DEEPEST = 100  # a build rules out cycles, but for those through imported functions


def can_lower(node: Node) -> bool:
    """An attribute that the definition lacks may change the meaning, so it cannot go."""
    definition = node.definition
    if unknown_meaning(node):
        return False
    if definition.grad_of is None:
        return definition.expands
    forward = forward_definition(definition)
    return forward.expands or forward.has_derivative


def lower_with(function: Function, splicer: Splicer) -> dict[NodeValue, set[NodeValue]]:
    """Lowers all that can be. Gives, for each new value, the results that it replaced."""
    origins: dict[NodeValue, set[NodeValue]] = defaultdict(set)
    pending = [
        (node, 0) for f in nested_functions(function) for node in execution_order(f)
    ][::-1]
    guard = WriteGuard(function)
    while pending:
        node, depth = pending.pop()
        if node._function is None or not can_lower(node):
            continue
        if depth > _DEEPEST:
            raise GraphError(f"the expansion of {node._label} reaches itself")
        if node.definition.grad_of:
            values, nodes = lower_grad_node(node, splicer)
        else:
            values, nodes = expand(node, splicer, guard)
        guard.record(Replacement([node], values, nodes))
        for old, new in zip(node._results, values, strict=False):
            if old is not None and new is not None:
                origins[new] |= origins.pop(old, set()) | {old}
        inner = [
            n for f in functions_in(b for new in nodes for b in new.bodies) for n in f
        ]
        pending += [(new, depth + 1) for new in reversed([*nodes, *inner])]
    return origins
