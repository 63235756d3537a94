"""Puts the nodes of a group back in its place."""

from __future__ import annotations

from .._rewrite import Splicer, expand
from ..graph import Function, GraphError, Node, NodeValue, OpaqueNode
from ..graph._internal import home, types_agree, unknown_meaning
from ..graph.helpers import inline_body


def _obstacle(node: Node) -> str | None:
    dialect = node.definition.dialect
    if len(node.bodies) != 1:
        return f"it has {len(node.bodies)} bodies"
    if isinstance(node, OpaqueNode) or (dialect is not None and dialect.standard):
        return "it does more than call its body"
    if name := unknown_meaning(node):
        return f"it has the attribute '{name}', which its definition lacks"
    if node.definition.expands:
        return None
    return _signature_problem(node, node.bodies[0])


def _signature_problem(node: Node, body: Function) -> str | None:
    for ours, theirs, what in (
        (node.inputs, body.inputs, "inputs are not its body's parameters"),
        (node.results, body.outputs, "results are not its body's outputs"),
    ):
        if len(ours) != len(theirs) or not all(
            value is not None and types_agree(value.type, placeholder.type)
            for value, placeholder in zip(ours, theirs, strict=True)
        ):
            return f"its {what}"
    return None


def _call_body(node: Node) -> list[NodeValue]:
    return inline_body(node.bodies[0], filter(None, node.inputs))


def inline(node: Node) -> list[NodeValue]:
    """Undoes one group of `partition`. Gives the values that take its results' places.

    A node with an `expand` becomes that. Any other is taken to call its body once, with
    its inputs. Raises GraphError, and changes nothing, for a node that cannot be a group.
    """
    module = home(node).module
    if reason := _obstacle(node):
        raise GraphError(f"cannot inline {node._label}: {reason}")
    code = None if node.definition.expands else _call_body
    change = expand(node, Splicer(module), code=code)
    return [value for value in change.values if value is not None]
