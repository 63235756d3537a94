"""Puts the body that a node is sure to run in the node's place."""

from __future__ import annotations

from ..graph import Constant, Function, Node, NodeValue, SaveNode, execution_order
from ..graph._internal import (
    copy_nodes,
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
            substitute(result, values.get(save.input, save.input), adopts=False)
    function.erase(node)
    return True
