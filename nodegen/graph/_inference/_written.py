"""A tensor that a node writes to in place has no one content."""

from __future__ import annotations

from .._ir._node import Node
from .._ir._storage import SaveNode
from .._ir._value import NodeValue, use_slots


def _writes(node: Node) -> bool:
    return node._extra is not None and bool(node._written_inputs())


def _views_made_by(user: Node, value: NodeValue) -> list[NodeValue]:
    """What a body hands back may be any result of its node."""
    if isinstance(user, SaveNode):
        body = user._function
        if body is None or body._owner is None:
            return []
        return list(filter(None, body._owner._results))
    if not (user.definition.has_views or user._has_own_state):
        return []
    results = filter(None, user._results)
    return [view for view in results if value in user._aliased_inputs(view.index)]


def is_written(value: NodeValue) -> bool:
    """Whether some node writes to `value`, or to a view of it."""
    pending, seen = [value], {value}
    while pending:
        current = pending.pop()
        for user, index in use_slots(current):
            if _writes(user) and index >= 0 and user.is_overwritten_input(index):
                return True
            for view in _views_made_by(user, current):
                if view not in seen:
                    seen.add(view)
                    pending.append(view)
    return False


def written_by(node: Node) -> list[Node]:
    """The producers of the memory that `node` writes to, back to an earlier write."""
    if not _writes(node):
        return []
    shared = list(node._written_inputs())
    for value in shared:
        if not _writes(value.node):
            sources = list(filter(None, value.node._aliased_inputs(value.index)))
            sources += [s.input for body in value.node.bodies for s in body._saves]
            shared += [source for source in sources if source not in shared]
    return [value.node for value in shared]
