"""A node's results, in the form in which PyTorch's call gives them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from ..graph import Node, NodeValue, OpaqueNode
from ..graph._internal import field_results, items
from ._binding import Binding
from ._schema import schema_of

Given: TypeAlias = "NodeValue | tuple[Given, ...] | None"


def new_memory_results(node: Node, binding: Binding) -> list[NodeValue]:
    """Returns the results that the node's operator never gives as views."""
    fields, returns = field_results(node), schema_of(binding.target).returns
    return [
        value
        for index, returned in zip(binding.returned, returns, strict=False)
        for value in items(fields[index])
        if value is not None and returned.aliases is None
    ]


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
