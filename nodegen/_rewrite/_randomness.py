"""Tells which nodes draw random numbers."""

from __future__ import annotations

from ..graph import GraphError, Node
from ..graph._internal import functions_in
from ._built import DEEPEST_EXPANSION, expansion_of, new_nodes


def _expansion_is_random(node: Node, depth: int) -> bool:
    """An expansion that cannot be built yet may be."""
    try:
        nodes = new_nodes(expansion_of(node))
    except GraphError:
        return True
    return depth == DEEPEST_EXPANSION or any(is_random(new, depth + 1) for new in nodes)


def is_random(node: Node, depth: int = 0) -> bool:
    """Whether its definition says so, or that of a node in its bodies or expansion."""
    inner = [n for body in functions_in(node.bodies) for n in body]
    return any(
        n.definition.random or (n.definition.expands and _expansion_is_random(n, depth))
        for n in (node, *inner)
    )
