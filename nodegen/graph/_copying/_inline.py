"""Copies a body's nodes, to stand where its node does."""

from __future__ import annotations

from collections.abc import Iterable

from .._analysis._order import execution_order
from .._analysis._writes import may_write
from .._ir._function import Function
from .._ir._inlined import Inlined, current_inlined
from .._ir._node import Node, Operand
from .._ir._shell import ValueMap
from .._ir._storage import Constant, SaveNode
from .._ir._value import NodeValue, checked_value
from .._typesystem._errors import GraphError
from ._clone import clone_node, copy_storage


def _bound_parameters(body: Function, args: Iterable[Operand]) -> ValueMap:
    values, parameters = list(map(checked_value, args)), body.inputs
    if len(values) != len(parameters):
        raise GraphError(
            f"the body '{body.name}' has {len(parameters)} parameters, "
            f"but is given {len(values)} arguments"
        )
    return {p.result: value for p, value in zip(parameters, values, strict=True)}


def _named_clone(node: Node, values: ValueMap) -> Node:
    clone = clone_node(node, values)
    for result in filter(None, node._results):
        values[result]._name = result._name
    return clone


def _check_edges_suffice(body: Function, copied: Inlined) -> None:
    has_effects = may_write(body) or any(n.has_side_effects for n in copied.nodes)
    if has_effects or copied.constants:
        raise GraphError(
            f"the body '{body.name}' has writes, side effects or constants of its own, "
            "so only an `expand` or `passes.inline` can inline it"
        )


def inline_body(body: Function, args: Iterable[Operand]) -> list[NodeValue]:
    """Copies a body's nodes so that they read `args`, and returns the outputs.

    This is the `expand` of a node that only holds a body. Raises GraphError unless there
    is one argument for each parameter.
    """
    values = _bound_parameters(body, args)
    own = [s for s in body._locals.in_order() if isinstance(s, Constant)]
    constants = [copy_storage(constant, values) for constant in own]
    nodes = [n for n in execution_order(body) if not isinstance(n, SaveNode)]
    copied = Inlined([_named_clone(node, values) for node in nodes], constants)
    inlined = current_inlined.get()
    if inlined is None:
        _check_edges_suffice(body, copied)
    else:
        inlined.nodes.extend(copied.nodes)
        inlined.constants.extend(copied.constants)
    return [values.get(save.input, save.input) for save in body.saves]
