"""Erases the nodes that no output, side effect or write depends on.

This needs nothing but the runtime's public names, as a user's own pass would.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator

from ..graph import Function, Node, SaveNode, nested_functions


def _with_inner_nodes(node: Node) -> Iterator[Node]:
    yield node
    for body in node.bodies:
        for function in nested_functions(body):
            yield from function


def _writes(node: Node) -> bool:
    # A body's saves write only to its own outputs.
    if isinstance(node, SaveNode) or not node.definition.overwrites:
        return False
    present = (index for index, value in enumerate(node.inputs) if value is not None)
    return any(map(node.is_overwritten_input, present))


def must_stay(node: Node) -> bool:
    """Whether running the node matters even if nothing reads its results."""
    if node.has_side_effects:
        return True
    return any(map(_writes, _with_inner_nodes(node))) if node.bodies else _writes(node)


def is_used(node: Node) -> bool:
    """Whether something reads one of its results."""
    for result in node.results:  # noqa: SIM110 - a generator takes three times as long
        if result is not None and result.num_uses:
            return True
    return False


def _producers(node: Node) -> list[Node]:
    return [
        value.node
        for reader in _with_inner_nodes(node)
        for value in (*reader.inputs, reader.predicate)
        if value is not None
    ]


def erase_unused(
    candidates: Iterable[Node], within: Container[Function] | None = None
) -> int:
    """Erases the unused candidates, last first, and then what only they kept alive."""
    pending, count = list(candidates), 0
    while pending:
        node = pending.pop()
        function = node.function
        if function is None or node not in function or is_used(node) or must_stay(node):
            continue
        if within is None or function in within:
            pending += _producers(node)
            function.erase(node)
            count += 1
    return count
