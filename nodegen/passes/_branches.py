"""Handles bodies that are sure to run, and bodies that are sure to fail."""

from __future__ import annotations

from ..graph import (
    Constant,
    Function,
    Node,
    NodeValue,
    SaveNode,
    VerificationError,
    execution_order,
    nested_functions,
)
from ..graph._internal import (
    copy_nodes,
    depth_first,
    home,
    local_storage,
    may_write,
    noted_names,
    provider_for,
    substitute,
    unknown_meaning,
)
from ._constants import data_of, new_constant
from ._foldable import any_written


def _chosen_body(node: Node) -> Function | None:
    ask = getattr(provider_for(node, home(node).module), "chosen_body", None)
    if ask is None or node.predicate is not None or unknown_meaning(node):
        return None
    body: Function | None = ask(node)
    if body is None or len(body.saves) != len(node.results) or noted_names(body):
        return None
    if not all(isinstance(storage, Constant) for storage in local_storage(body)):
        return None
    # Its results are copies, which a write could tell from the values themselves.
    returned = [save.input for save in body.saves]
    if may_write(body) or any_written([*node.results, *returned]):
        return None
    return body


def _hoisted_constants(body: Function, to: Function) -> dict[NodeValue, NodeValue]:
    values = {}
    for old in local_storage(body):
        assert isinstance(old, Constant)
        values[old.result] = new_constant(to, old.name, data_of(old)).result
    return values


def inline_chosen_body(node: Node) -> bool:
    """Whether there was one, and the node is gone."""
    body, function = _chosen_body(node), home(node)
    if body is None:
        return False
    values = _hoisted_constants(body, function)
    nodes = [n for n in execution_order(body) if not isinstance(n, SaveNode)]
    copy_nodes(nodes, function, values, before=node)
    for result, save in zip(node.results, body.saves, strict=True):
        if result is not None:
            substitute(result, values.get(save.input, save.input))
    function.erase(node)
    return True


def _fails(node: Node) -> bool:
    try:
        node.verify()
    except VerificationError:
        return True
    return False


def sources_of_failures(function: Function) -> set[Node]:
    """The nodes that lead to an invalid node in a body. Simplifying must leave them.

    Such a body may never run, as a branch for other sizes does not. But a runtime refuses
    the whole model if constants let it see the failure in advance.
    """
    bodies = [f for f in nested_functions(function) if f is not function]
    failing = [n for body in bodies for n in body if not n.bodies and _fails(n)]
    if not failing:
        return set()
    owners: dict[Node, Node | None] = {p: f.owner for f in bodies for p in f.inputs}

    def sources(node: Node) -> list[Node]:
        found = [value.node for value in (owners.get(node) or node).inputs if value]
        return found + [save for body in node.bodies for save in body.saves]

    return set(depth_first(failing, sources, cycles=[]))
