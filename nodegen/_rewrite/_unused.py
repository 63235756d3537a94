"""Erases the nodes that no output, side effect or write depends on."""

from __future__ import annotations

from collections.abc import Iterable

from ..graph import Function, Node
from ..graph._internal import operands, written_values


def must_stay(node: Node) -> bool:
    """Whether running the node matters even if nothing reads its results."""
    return node.has_side_effects or bool(node._extra and written_values(node))


def is_used(node: Node) -> bool:
    for result in node._results:  # noqa: SIM110 - a generator takes three times as long
        if result is not None and result._uses:
            return True
    return False


def erase_unused(
    candidates: Iterable[Node], within: set[Function] | None = None
) -> int:
    """Erases the unused candidates, last first, and then what only they kept alive."""
    pending, count = list(candidates), 0
    while pending:
        node = pending.pop()
        function = node._function
        if function is None or node._is_storage or is_used(node) or must_stay(node):
            continue
        if within is None or function in within:
            pending += [value.node for value in operands(node)]
            function.erase(node)
            count += 1
    return count
