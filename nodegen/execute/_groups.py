"""Sees through the nodes that only hold a body, which lowering puts in their place."""

from __future__ import annotations

from collections.abc import Sequence

from .._rewrite import can_lower
from ..graph import Function, Node, NodeValue
from ..graph._internal import may_write


def lowered_bodies(node: Node) -> Sequence[Function]:
    """Its bodies, if lowering takes them apart before a run, as it does for a group."""
    if node.bodies and can_lower(node) and not node.definition.has_reference:
        return node.bodies
    return ()


def origin(value: NodeValue) -> NodeValue:
    """The value in its body that a group hands on as `value`; or else `value`."""
    bodies = lowered_bodies(value.node)
    if len(bodies) != 1 or value.index >= len(bodies[0].saves):
        return value
    inner = bodies[0].saves[value.index].input
    if inner.node in bodies[0]:
        return origin(inner)
    return value


def as_made(value: NodeValue) -> NodeValue:
    """Where to look at a value, which a group may write to before it hands it on."""
    inner = origin(value)
    if inner.name == value.name and any(map(may_write, lowered_bodies(value.node))):
        return inner
    return value
