"""A node's results, in the form in which PyTorch's call gives them."""

from __future__ import annotations

from typing import TypeAlias

from ..graph import Node, NodeValue, OpaqueNode
from ..graph._internal import field_results

Given: TypeAlias = "NodeValue | tuple[Given, ...] | None"


def given_by(node: Node, gives_sequence: bool) -> Given:
    """Only an opaque node needs `gives_sequence`; another's definition tells."""
    if isinstance(node, OpaqueNode):
        if gives_sequence:
            return node._results
        return next(iter(node._results), None)
    definitions = node.definition.results
    if len(definitions) == 1 and not definitions[0].variadic:
        return node._results[0]
    fields = field_results(node)
    if len(fields) > 1:
        return tuple(fields)
    return next(iter(fields), None)
