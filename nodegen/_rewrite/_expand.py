"""Replaces one node by its expansion."""

from __future__ import annotations

from ..graph import GraphError, Node
from ..graph._internal import elem_kind_problems
from ._opsets import missing_feature
from ._replacement import Replacement
from ._splice import Splicer, Values, count_problem, evaluate, new_nodes
from ._write_safety import WriteGuard


def check_built(what: str, node: Node, values: Values, splicer: Splicer) -> None:
    nodes = new_nodes(values)
    if reason := missing_feature(nodes, splicer.module):
        raise GraphError(f"the {what} of {node._label} {reason}")
    for problem in (problem for new in nodes for problem in elem_kind_problems(new)):
        raise GraphError(
            f"the {what} of {node._label} does not fit its inputs: {problem}"
        )


def _refuse_misled_write(change: Replacement, guard: WriteGuard) -> None:
    if not guard.is_needed(change.nodes):
        return
    for write in guard.misled_writes(change):
        raise GraphError(
            f"the expansion of {change.root._label} would change what {write._label} "
            "overwrites; its `overwrites` and `aliases` must say what the expansion does"
        )


def expand(
    node: Node, splicer: Splicer, guard: WriteGuard | None = None
) -> tuple[Values, list[Node]]:
    """Gives what stands for the node's results, and the nodes that were added."""
    assert node.definition.dialect is not None
    values = evaluate(
        "expansion", node, node.definition.dialect.expansions[node.kind], node
    )
    if reason := count_problem(node, values):
        raise GraphError(f"the expansion of {node._label} {reason}")
    check_built("expansion", node, values, splicer)
    try:
        values, nodes = splicer.settle(
            values, (*node._results, None)[: len(values)], node
        )
    except GraphError as error:
        raise GraphError(f"the expansion of {node._label} failed: {error}") from None
    if node._written_inputs() and not any(new._written_inputs() for new in nodes):
        raise GraphError(
            f"{node._label} writes to an input, but its expansion does not"
        )
    if guard is not None:
        _refuse_misled_write(Replacement([node], values, nodes), guard)
    splicer.replace(node, values, nodes, [node])
    return values, nodes
