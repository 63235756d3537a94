"""Why a match may not be replaced, although its pattern and conditions hold."""

from __future__ import annotations

from .._rewrite import Replacement, Values, count_problem, is_random, missing_feature
from ..graph import Node
from ..graph._internal import UNKNOWN, operands, types_agree, unknown_meaning


def _misplaced(matched: list[Node]) -> str | None:
    function = matched[0]._function
    for node in matched:
        if node._function is not function:
            return f"{node._label} is outside the body"
        if node._extra and node._extra.predicate:
            return f"{node._label} has a predicate"
        if name := unknown_meaning(node):
            return f"{node._label} has the attribute {name}, which its definition lacks"
    return None


def _misfit(root: Node, values: Values, nodes: list[Node]) -> str | None:
    read = list(values)
    for node in nodes:
        read += node._inputs if node._extra is None else operands(node)
    for old in root._results:
        if old is None:
            continue
        if old in read:
            return "reads the node that it replaces"
        new = values[old.index] if old.index < len(values) else None
        if new and old._type is not UNKNOWN and not types_agree(old._type, new._type):
            return f"is {new._type}, not {old._type}"
    return None


def _repeated_draw(change: Replacement) -> str | None:
    """Numbers that have two readers must not be drawn again for one of them."""
    for node in change.matched:
        definition = node.definition
        if node is change.root or not (
            definition.random or definition.expands or node.bodies
        ):
            continue
        is_shared = change.matched.count(node) > 1 or node not in change.going()
        if is_shared and is_random(node) and any(map(is_random, change.nodes)):
            return f"would draw the random numbers of {node._label} again"
    return None


def obstacle(change: Replacement) -> str | None:
    """Why the replacement may not be made, writes aside."""
    matched, values, nodes = change
    root = matched[0]
    if reason := _misplaced(matched):
        return reason
    reason = (
        count_problem(root, values)
        or missing_feature(nodes, root._function._module)
        or _misfit(root, values, nodes)
        or _repeated_draw(change)
    )
    return f"its replacement {reason}" if reason else None
