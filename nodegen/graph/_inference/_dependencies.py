"""Which values a node's types are derived from, and the reverse."""

from __future__ import annotations

from collections.abc import Sequence

from .._ir._node import Node
from .._ir._storage import Placeholder, SaveNode
from .._ir._value import NodeValue, use_slots


def subject_of(node: Node) -> Node:
    """Returns the node whose operands and members decide the types of `node`.

    That is the node itself, the save of an output, or the owner of a parameter.
    """
    function = node._function
    if type(node) is not Placeholder or function is None:
        return node
    if node._table is function._locals:
        return function._owner or node
    for user, index in use_slots(node.result):
        if user._is_output_slot(index):
            return user
    return node


def sources(node: Node) -> Sequence[NodeValue | None]:
    """Returns the values whose types must be derived before the node's."""
    subject = subject_of(node) if node._is_storage else node
    if type(subject) is SaveNode:
        return subject._inputs[:1]
    if node._extra is None or not node._extra.bodies:
        return subject._inputs
    return [*node._inputs, *(save.output for b in node.bodies for save in b._saves)]


def followers(subject: Node) -> list[Node]:
    """Returns the nodes whose subject this is."""
    if isinstance(subject, SaveNode):
        return [subject.placeholder]
    return [subject, *(p for body in subject.bodies for p in body._declared)]


def expanding_owners(node: Node) -> list[Node]:
    """Returns the nodes around `node` whose types may come from inlining their bodies."""
    return [owner for owner in list(node._enclosing())[1:] if owner.definition.expands]


def dependents(node: Node) -> list[Node]:
    """Returns the nodes whose types may rest directly on those of `node`."""
    found = []
    for value in filter(None, node._results):
        for user, index in use_slots(value):
            if not user._is_output_slot(index):
                found += followers(user)
                if user._function is not node._function:
                    found += expanding_owners(user)
            elif user._function is not None and user._function._owner is not None:
                found.append(user._function._owner)
    return found


def _writes(node: Node) -> bool:
    return node._extra is not None and bool(node._written_inputs())


def _views_made_by(user: Node, value: NodeValue) -> list[NodeValue]:
    if isinstance(user, SaveNode):
        # What a body hands back may be any result of its node.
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
    ledger = value.node._ledger
    # Only a save then writes, to a placeholder. A merged constant may have countless uses.
    if ledger and not ledger.has_writes and not isinstance(value.node, Placeholder):
        return False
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
    """Returns the producers of the memory that `node` writes to, back to an earlier write."""
    if not _writes(node):
        return []
    shared = list(node._written_inputs())
    for value in shared:
        if not _writes(value.node):
            behind = list(filter(None, value.node._aliased_inputs(value.index)))
            behind += [s.input for body in value.node.bodies for s in body._saves]
            shared += [source for source in behind if source not in shared]
    return [value.node for value in shared]
