"""Expands nodes, and then the nodes that this gave."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from ..graph import (
    Function,
    GraphError,
    Node,
    NodeValue,
    execution_order,
    nested_functions,
)
from ..graph._internal import functions_in, unknown_meaning
from ._built import DEEPEST_EXPANSION
from ._expand import expand
from ._lower_grad import forward_definition, lower_grad_node
from ._splice import Splicer
from ._write_safety import WriteGuard


def can_lower(node: Node) -> bool:
    """An attribute that the definition lacks may change the meaning, so it cannot go."""
    definition = node.definition
    if definition.grad_of is None:
        is_defined = definition.expands
    else:
        forward = forward_definition(definition)
        is_defined = forward.expands or forward.has_derivative
    return is_defined and unknown_meaning(node) is None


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
            change = lower_grad_node(node, splicer)
        else:
            change = expand(node, splicer, guard)
        guard.record(change)
        for old, new in change.pairs:
            origins[new] |= origins.pop(old, set()) | {old}
        bodies = functions_in(body for added in change.nodes for body in added.bodies)
        added = [*change.nodes, *(inner for body in bodies for inner in body)]
        pending += [(node, depth + 1) for node in reversed(added)]
    return origins
