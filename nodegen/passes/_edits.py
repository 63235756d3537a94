"""The two edits that a pass of one's own is made of."""

from __future__ import annotations

from collections.abc import Sequence

from .._rewrite import (
    Replacement,
    Splicer,
    Values,
    as_values,
    count_problem,
    missing_feature,
    new_nodes,
)
from ..graph import Function, GraphError, Node, NodeValue, Operand
from ..graph._internal import check_addable
from ..graph.queries import home


def _check_nodes(nodes: Sequence[Node], function: Function, what: str) -> None:
    if reason := missing_feature(nodes, function.module):
        raise GraphError(f"{what} {reason}")
    for node in nodes:
        check_addable(node, function)


def _present(values: Values) -> list[NodeValue]:
    return [value for value in values if value is not None]


def insert(
    function: Function, values: Operand | Sequence[Operand], before: Node | None = None
) -> list[NodeValue]:
    """Adds the detached nodes behind `values`, at the end or ahead of `before`.

    Each `helpers.literal` among them becomes a constant. Gives the values as a list; a
    node alone stands for all its results. Raises GraphError, and adds nothing, if the
    module's opsets lack one of the nodes.
    """
    if before is not None and before not in function:
        raise GraphError(f"{before!r} is not in function '{function.name}'")
    given = as_values(values)
    _check_nodes(new_nodes(given), function, "what is inserted")
    settled, nodes = Splicer(function.module).settle(given, [None] * len(given), None)
    for node in nodes:
        function.add(node, before)
    return _present(settled)


def replace(node: Node, values: Operand | Sequence[Operand | None]) -> list[NodeValue]:
    """Replaces the results of `node` by `values`, and erases the node.

    Detached nodes behind `values` are inserted where `node` was, and take over its names,
    metadata and predicate. Gives the values. Raises GraphError, and changes nothing, if
    they do not fit the results in number or type, or read `node` itself. It is for the
    caller to mind in-place writes.
    """
    function, given = home(node), as_values(values)
    change = Replacement([node], given, new_nodes(given))
    what = f"the replacement of {node._label}"
    if reason := count_problem(node, given) or change.misfit():
        raise GraphError(f"{what} {reason}")
    _check_nodes(change.nodes, function, what)
    splicer = Splicer(function.module)
    change = splicer.settled(change)
    splicer.replace(change)
    return _present(change.values)
