"""Plans the replacement of several listed values at once.

The new nodes go where the first listed node is, and so ahead of every user. What they
read from further down moves up with them. If that includes a listed node, they would
read their own results.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from .._wording import counted
from ..graph import Node, NodeValue
from ..graph.queries import home, operands
from ._expand import is_random
from ._splice import Replacement, Values, new_nodes
from ._unused import must_stay


def joint_replacement(
    matched: Sequence[Node],
    listed: Sequence[NodeValue],
    values: Values,
    positions: Mapping[Node, int],
) -> Replacement:
    """Proposes `values` for `listed`. Its root is the first of their nodes to run."""
    function = matched[0]._function
    nodes = (v.node for v in listed if v is not None and v.node._function is function)
    root = min(nodes, key=positions.__getitem__, default=matched[0])
    others = list(matched)
    others.remove(root)
    return Replacement([root, *others], values, new_nodes(values), listed)


def listing_problem(change: Replacement) -> str | None:
    """Says why the values cannot stand for the listed ones, if they cannot."""
    if None in change.replaced:
        return "a result that the pattern lists is omitted"
    if len(change.values) != len(change.replaced) or None in change.values:
        given = counted(sum(value is not None for value in change.values), "result")
        return f"its replacement gives {given}, not {len(change.replaced)}"
    for node in change.roots:
        if change.matched.count(node) > 1:
            return f"{node._label} would stand for two nodes of the pattern"
        unlisted = (v for v in node._results if v and v not in change.replaced)
        if any(v._uses for v in unlisted) and node not in change.erased_nodes():
            return f"a result of {node._label} is used, which the pattern does not list"
    for node in (*change.matched, *change.nodes):
        if must_stay(node):
            return f"{node._label} has a write or an effect, which must keep its place"
    return None


def plan_moves(
    change: Replacement, positions: Mapping[Node, int], may_go_on: Callable[[], bool]
) -> str | None:
    """Sets `change.moved`, or says why the new nodes can have no place.

    It looks only at nodes from the root on, and asks `may_go_on` at each.
    """
    function, first = home(change.root), positions[change.root]
    read = [value for node in change.nodes for value in operands(node)]
    pending = [(value, value) for value in (*read, *change.values) if value]
    moved: dict[Node, None] = {}
    for value, origin in pending:
        node = value.node
        if node not in function or node in moved or positions[node] < first:
            continue
        if node in change.roots:
            return (
                f"it would make a cycle: the replacement reads {origin!r}, "
                f"which depends on {node._label}"
            )
        if not may_go_on():
            return "its nodes are too far apart to rule out a cycle"
        moved[node] = None
        pending += [(operand, origin) for operand in operands(node)]
    for node in moved:
        if must_stay(node) or is_random(node):
            return f"the match crosses {node._label}, which must keep its place"
    change.moved = list(moved)
    return None
