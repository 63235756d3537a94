"""A node's results, in the form in which PyTorch's call gives them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from ..graph import Node, NodeValue, OpaqueNode
from ..graph._internal import field_results

Given: TypeAlias = "NodeValue | tuple[Given, ...] | None"


def given_by(
    node: Node, gives_sequence: bool, returned: Sequence[int] | None = None
) -> Given:
    """Only an opaque node needs `gives_sequence`; another's definition tells.

    `returned` are the result fields that its operator gives, if not all.
    """
    if isinstance(node, OpaqueNode):
        if gives_sequence:
            return node._results
        return next(iter(node._results), None)
    definitions = node.definition.results
    if (
        len(definitions) == 1
        and not definitions[0].variadic
        and (returned is None or returned)
    ):
        return node._results[0]
    fields = field_results(node)
    if returned is not None:
        fields = [fields[index] for index in returned]
    if len(fields) > 1:
        return tuple(fields)
    return next(iter(fields), None)
