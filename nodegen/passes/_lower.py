"""Replaces nodes by what they mean in other nodes."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from ..graph import Function, GraphError, Module, Node, NodeValue
from ..graph._bodies import nested_functions
from ..graph._module import function_of
from ..graph._order import execution_order
from ..graph._undefined import unknown_meaning
from ._expand import expand
from ._lower_grad import forward_definition, lower_grad_node
from ._replacement import Replacement
from ._splice import Splicer
from ._write_safety import WriteGuard

_DEEPEST = 100  # a build rules out cycles, but for those through imported functions


class NodeNameAndKind(NamedTuple):
    """A node that was lowered, and which of its results is meant."""

    name: str
    kind: Any
    result: int = 0


def can_lower(node: Node) -> bool:
    """An attribute that the definition lacks may change the meaning, so it cannot go."""
    definition = node.definition
    if unknown_meaning(node):
        return False
    if definition.grad_of is None:
        return definition.expands
    forward = forward_definition(definition)
    return forward.expands or forward.has_derivative


def lower_with(function: Function, splicer: Splicer) -> dict[str, set[NodeNameAndKind]]:
    origins: dict[NodeValue, set[NodeNameAndKind]] = defaultdict(set)
    pending = [
        (node, 0) for f in nested_functions([function]) for node in execution_order(f)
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
                origins[new] |= origins.pop(old, set()) | {
                    NodeNameAndKind(node._name, node.kind, old.index)
                }
        inner = [
            n
            for f in nested_functions(b for new in nodes for b in new.bodies)
            for n in f
        ]
        pending += [(new, depth + 1) for new in reversed([*nodes, *inner])]
    return {value.output_name(): sources for value, sources in origins.items()}


def lower(function: Function | Module) -> dict[str, set[NodeNameAndKind]]:
    """Expands every node that can be, in bodies too, and then what that gave.

    Gives, for the `output_name()` of each value that took a result's place, the nodes
    whose result it was.
    """
    function = function_of(function)
    return lower_with(function, Splicer(function.module))
