"""Replaces nodes by what they mean in other nodes: an expansion, or a group's body."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .._rewrite import Splicer, expand, lower_with
from ..graph import Function, GraphError, Module, Node, NodeValue, OpaqueNode
from ..graph._internal import function_of
from ..graph.helpers import inline_body
from ..graph.queries import home, types_agree, unknown_meaning


class NodeNameAndKind(NamedTuple):
    """Identifies one result of a node that `lower` has replaced."""

    name: str
    kind: Any
    result: int = 0


def lower(
    function: Function | Module, keep: Callable[[Node], bool] | None = None
) -> dict[str, set[NodeNameAndKind]]:
    """Replaces nodes by their expansions, in bodies too, until none is left to expand.

    The nodes for which `keep` is true stay. The result maps the `output_name()` of each
    new value to the results that it replaced.
    """
    function = function_of(function)
    origins = lower_with(function, Splicer(function.module), keep)
    return {
        value.output_name(): {
            NodeNameAndKind(old.node.name, old.node.kind, old.index) for old in replaced
        }
        for value, replaced in origins.items()
    }


def inline(node: Node) -> list[NodeValue]:
    """Undoes one group of `partition`. Gives the values that take its results' places.

    A node with an `expand` becomes that. Any other is taken to call its body once, with
    its inputs. Raises GraphError, and changes nothing, for a node that cannot be a group.
    """
    module = home(node).module
    if reason := _why_not_a_group(node):
        raise GraphError(f"cannot inline {node._label}: {reason}")
    code = None if node.definition.expands else _call_body
    change = expand(node, Splicer(module), code=code)
    return [value for value in change.values if value is not None]


def _why_not_a_group(node: Node) -> str | None:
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
