"""Why a match may not be replaced, although its pattern and conditions hold."""

from __future__ import annotations

from ..graph import Node
from ..graph._bodies import operands
from ..graph._types import UNKNOWN, types_agree
from ._splice import Values, count_problem, missing_feature


def _misplaced(matched: list[Node]) -> str | None:
    function = matched[0]._function
    for node in matched:
        if node._function is not function:
            return f"{node._label} is outside the body"
        if node._extra and node._extra.predicate:
            return f"{node._label} has a predicate"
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


def obstacle(matched: list[Node], values: Values, nodes: list[Node]) -> str | None:
    """`values` would be the root's results, and `nodes` are the new nodes behind them."""
    root = matched[0]
    reason = (
        count_problem(root, values)
        or missing_feature(nodes, root._function._module)
        or _misfit(root, values, nodes)
    )
    return _misplaced(matched) or (reason and f"its replacement {reason}")
