"""Replaces one node by its expansion."""

from __future__ import annotations

from ..graph import GraphError, Module, Node
from ..graph._internal import elem_kind_problems, stated_types, written_inputs
from ._built import Values, count_problem, expansion_of, new_nodes
from ._opsets import missing_feature
from ._replacement import Replacement
from ._splice import Splicer
from ._write_safety import WriteGuard


def check_built(what: str, node: Node, values: Values, module: Module) -> None:
    """Refuses new nodes that the module's opsets lack, or that do not fit their inputs."""
    nodes = new_nodes(values)
    if reason := missing_feature(nodes, module):
        raise GraphError(f"the {what} of {node._label} {reason}")
    for new in nodes:
        with stated_types():
            is_suspect = any(elem_kind_problems(new))
        if is_suspect and (problem := next(elem_kind_problems(new), None)):
            raise GraphError(
                f"the {what} of {node._label} does not fit its inputs: {problem}"
            )


def _check_writes(change: Replacement, guard: WriteGuard | None) -> None:
    label = change.root._label
    if written_inputs(change.root) and not any(map(written_inputs, change.nodes)):
        raise GraphError(f"{label} writes to an input, but its expansion does not")
    if guard is None or not guard.is_needed(change.nodes):
        return
    if write := next(guard.misled_writes(change), None):
        raise GraphError(
            f"the expansion of {label} would change what {write._label} overwrites; "
            "its `overwrites` and `aliases` must say what the expansion does"
        )


def expand(
    node: Node, splicer: Splicer, guard: WriteGuard | None = None
) -> Replacement:
    """Gives the replacement that was made."""
    values = expansion_of(node)
    if reason := count_problem(node, values):
        raise GraphError(f"the expansion of {node._label} {reason}")
    check_built("expansion", node, values, splicer.module)
    try:
        change = splicer.settled(Replacement([node], values, ()))
    except GraphError as error:
        raise GraphError(f"the expansion of {node._label} failed: {error}") from None
    _check_writes(change, guard)
    splicer.replace(change)
    return change
