"""Replaces one node by its expansion, and tells which nodes draw random numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..graph import GraphError, Module, Node, nested_functions
from ..graph._internal import add_constant, elem_kind_problems, noting_inlined
from ..graph.queries import home, written_inputs
from ._opsets import missing_feature
from ._splice import (
    ElemKindError,
    Replacement,
    Splicer,
    Values,
    count_problem,
    new_nodes,
    run_definition_code,
)
from ._write_safety import WriteGuard

# A build rules out an expansion that reaches itself, but not through imported functions.
DEEPEST_EXPANSION = 100


def _expand_code(node: Node) -> Callable[[Node], object]:
    """The compiled `expand` of a node that has one."""
    dialect = node.definition.dialect
    assert dialect is not None
    return dialect.expansions[node.kind]


def expansion_of(node: Node) -> Values:
    """Returns the detached values that the node's `expand` builds for its results."""
    with noting_inlined():
        return run_definition_code("expansion", node, _expand_code(node), node)


def expand(
    node: Node,
    splicer: Splicer,
    guard: WriteGuard | None = None,
    code: Callable[[Node], object] | None = None,
) -> Replacement:
    """Replaces a node, and returns the replacement. `code` stands in for its `expand`."""
    with noting_inlined() as inlined:
        values = run_definition_code(
            "expansion", node, code or _expand_code(node), node
        )
    if reason := count_problem(node, values):
        raise GraphError(f"the expansion of {node._label} {reason}")
    check_built("expansion", node, values, splicer.module)
    _check_predicates(node, inlined.nodes)
    try:
        change = splicer.settled(Replacement([node], values, ()), inlined.nodes)
    except GraphError as error:
        raise GraphError(f"the expansion of {node._label} failed: {error}") from None
    _check_writes(change, guard, inlines=bool(inlined.nodes))
    for constant in inlined.constants:
        add_constant(home(node), constant)
    _splice(change, inlined.nodes, splicer)
    return change


def check_built(what: str, node: Node, values: Values, module: Module) -> None:
    """Refuses new nodes that the module's opsets lack, or that do not fit their inputs."""
    nodes = new_nodes(values)
    if reason := missing_feature(nodes, module):
        raise GraphError(f"the {what} of {node._label} {reason}")
    for new in nodes:
        if problem := next(elem_kind_problems(new), None):
            raise ElemKindError(
                f"the {what} of {node._label} does not fit its inputs: {problem}"
            )


def _check_writes(change: Replacement, guard: WriteGuard | None, inlines: bool) -> None:
    label = change.root._label
    if written_inputs(change.root) and not any(map(written_inputs, change.nodes)):
        raise GraphError(f"{label} writes to an input, but its expansion does not")
    if guard is None or not guard.is_needed(change.nodes):
        return
    # What the results of a node with a body alias is a guess, until that is inlined.
    writes = guard.new_writes(change) if inlines else guard.redirected_writes(change)
    if write := next(writes, None):
        raise GraphError(
            f"the expansion of {label} would change what {write._label} overwrites; "
            "its `overwrites` and `aliases` must say what the expansion does"
        )


def _check_predicates(node: Node, inlined: Sequence[Node]) -> None:
    if node.predicate is not None and any(n.predicate for n in inlined):
        raise GraphError(f"both {node._label} and a node in its body have a predicate")


def _splice(change: Replacement, inlined: Sequence[Node], splicer: Splicer) -> None:
    """Makes the replacement. A node from a body keeps its name; its result takes the outer."""
    names = {node: node.name for node in inlined}
    for old, new in change.pairs:
        if new.node in names and old._name:
            new.name = old._name
    splicer.replace(change)
    for node, name in names.items():
        if node.name != name:
            node.name = name


def _expansion_is_random(node: Node, depth: int) -> bool:
    """Whether the expansion draws random numbers. One that cannot be built yet may."""
    try:
        nodes = new_nodes(expansion_of(node))
    except GraphError:
        return True
    return depth == DEEPEST_EXPANSION or any(is_random(new, depth + 1) for new in nodes)


def is_random(node: Node, depth: int = 0) -> bool:
    """Whether the node draws random numbers, or one in its bodies or its expansion does."""
    if not (node.bodies or node.definition.expands):
        return node.definition.random
    inner = [n for body in nested_functions(*node.bodies) for n in body]
    return any(
        n.definition.random or (n.definition.expands and _expansion_is_random(n, depth))
        for n in (node, *inner)
    )
