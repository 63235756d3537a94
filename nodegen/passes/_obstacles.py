"""Why a match may not be replaced, although its pattern and conditions hold."""

from __future__ import annotations

from .._rewrite import Replacement, count_problem, is_random, missing_feature
from ..graph import Module
from ..graph._internal import unknown_meaning


def _misplaced(change: Replacement) -> str | None:
    function = change.root._function
    for node in change.matched:
        if node._function is not function:
            return f"{node._label} is outside the body"
        if node._extra is None:
            continue
        if node.predicate is not None:
            return f"{node._label} has a predicate"
        if name := unknown_meaning(node):
            return f"{node._label} has the attribute {name}, which its definition lacks"
    return None


def _repeated_draw(change: Replacement) -> str | None:
    """Numbers that have two readers must not be drawn again for one of them."""
    for node in change.matched[1:]:
        definition = node.definition
        if not (definition.random or definition.expands or node.bodies):
            continue
        is_shared = change.matched.count(node) > 1 or node not in change.going()
        if is_shared and is_random(node) and any(map(is_random, change.nodes)):
            return f"would draw the random numbers of {node._label} again"
    return None


def obstacle(change: Replacement, module: Module) -> str | None:
    """Why the replacement may not be made, writes aside."""
    if reason := _misplaced(change):
        return reason
    reason = (
        count_problem(change.root, change.values)
        or missing_feature(change.nodes, module)
        or change.misfit()
        or _repeated_draw(change)
    )
    if reason:
        return f"its replacement {reason}"
    return None
