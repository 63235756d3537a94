"""A tensor that a node writes to in place has no one content."""

from __future__ import annotations

from .._ir._node import Node
from .._ir._value import NodeValue, use_slots


def _writes(node: Node) -> bool:
    return node._extra is not None and bool(node._written_inputs())


def is_written(value: NodeValue) -> bool:
    """Whether some node writes to `value`, or to a view of it."""
    shared = [value]
    for current in shared:
        for user, index in use_slots(current):
            if _writes(user) and index >= 0 and user.is_overwritten_input(index):
                return True
            if user.definition.has_views or user._has_own_state:
                views = filter(None, user._results)
                shared += [
                    view
                    for view in views
                    if current in user._aliased_inputs(view.index)
                    and view not in shared
                ]
    return False


def written_by(node: Node) -> list[Node]:
    """The producers of the memory that `node` writes to, back to an earlier write."""
    if not _writes(node):
        return []
    shared = list(node._written_inputs())
    for value in shared:
        if not _writes(value.node):
            sources = filter(None, value.node._aliased_inputs(value.index))
            shared += [source for source in sources if source not in shared]
    return [value.node for value in shared]
