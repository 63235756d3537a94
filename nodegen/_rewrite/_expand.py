"""Replaces one node by its expansion."""

from __future__ import annotations

from collections.abc import Callable

from ..graph import GraphError, Module, Node
from ..graph._internal import (
    Inlined,
    add_constant,
    elem_kind_problems,
    home,
    noting_inlined,
    written_inputs,
)
from ._built import Values, count_problem, evaluate, expand_code, new_nodes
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
        if problem := next(elem_kind_problems(new), None):
            raise GraphError(
                f"the {what} of {node._label} does not fit its inputs: {problem}"
            )


def _check_writes(change: Replacement, guard: WriteGuard | None, inlines: bool) -> None:
    label = change.root._label
    if written_inputs(change.root) and not any(map(written_inputs, change.nodes)):
        raise GraphError(f"{label} writes to an input, but its expansion does not")
    if guard is None or not guard.is_needed(change.nodes):
        return
    # What the results of a node with a body alias is a guess, until that is inlined.
    writes = guard.new_writes(change) if inlines else guard.misled_writes(change)
    if write := next(writes, None):
        raise GraphError(
            f"the expansion of {label} would change what {write._label} overwrites; "
            "its `overwrites` and `aliases` must say what the expansion does"
        )


def _check_predicates(node: Node, inlined: Inlined) -> None:
    if node.predicate is not None and any(n.predicate for n in inlined.nodes):
        raise GraphError(f"both {node._label} and a node in its body have a predicate")


def _splice(change: Replacement, inlined: Inlined, splicer: Splicer) -> None:
    """A node that comes from a body keeps its name. Its result takes the outer one."""
    function = home(change.root)
    for constant in inlined.constants:
        add_constant(function, constant)
    names = {node: node.name for node in inlined.nodes}
    for old, new in change.pairs:
        if new.node in names and old._name:
            new.name = old._name
    splicer.replace(change)
    for node, name in names.items():
        if node.name != name:
            node.name = name


def expand(
    node: Node,
    splicer: Splicer,
    guard: WriteGuard | None = None,
    code: Callable[[Node], object] | None = None,
) -> Replacement:
    """Gives the replacement that was made. `code` stands in for the node's `expand`."""
    with noting_inlined() as inlined:
        values = evaluate("expansion", node, code or expand_code(node), node)
    if reason := count_problem(node, values):
        raise GraphError(f"the expansion of {node._label} {reason}")
    check_built("expansion", node, values, splicer.module)
    _check_predicates(node, inlined)
    try:
        change = splicer.settled(Replacement([node], values, ()), inlined.nodes)
    except GraphError as error:
        raise GraphError(f"the expansion of {node._label} failed: {error}") from None
    _check_writes(change, guard, inlines=bool(inlined.nodes))
    _splice(change, inlined, splicer)
    return change
