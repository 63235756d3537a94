"""Copies a group of nodes into a body, and has the caller wrap that in a node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..graph import Function, GraphError, Node, NodeValue, Placeholder, SaveNode
from ..graph._internal import (
    Regions,
    ValueMap,
    check_addable,
    copy_nodes,
    home,
    operands,
    read_outside,
    unique_name,
    written_values,
)
from ..graph.helpers import is_constant

Wrap = Callable[[list[NodeValue], Function], Node]


class Outline(NamedTuple):
    """`holder` is detached. Its results are to stand for `outputs`."""

    nodes: Sequence[Node]
    holder: Node
    body: Function
    outputs: list[NodeValue]
    copies: ValueMap


def _arguments(
    nodes: Sequence[Node], outputs: Sequence[NodeValue], memory: Regions
) -> list[NodeValue]:
    """What the body does not read where it is.

    A parameter would hide that a value is constant. It would also hide, from the nodes
    around, a write to the value or a view of it.
    """
    inside = set(nodes)
    written = (value for node in nodes for value in written_values(node))
    shared = set(memory.of_all([*written, *outputs]))
    read = dict.fromkeys(value for node in nodes for value in operands(node))
    return [
        value
        for value in read
        if value.node not in inside
        and not is_constant(value)
        and memory.of(value) not in shared
    ]


def _unique_names(values: Sequence[NodeValue]) -> list[str]:
    names: dict[str, None] = {}
    counters: dict[str, int] = {}
    for value in values:
        names[unique_name(value.name, names, counters)] = None
    return list(names)


def _checked_holder(holder: object, body: Function, function: Function) -> Node:
    if not isinstance(holder, Node) or body not in holder.bodies:
        raise GraphError(f"`wrap` must give a node that holds the body, not {holder!r}")
    if holder.function is not None:
        raise GraphError(f"`wrap` must not add {holder._label} to a function")
    count = len(body.outputs)
    if len(holder.results) != count or None in holder.results:
        raise GraphError(
            f"`wrap` gave {holder._label} with {len(holder.results)} results, "
            f"but its body has {count} outputs"
        )
    check_addable(holder, function)
    return holder


def outline(nodes: Sequence[Node], name: str, wrap: Wrap, memory: Regions) -> Outline:
    """The nodes' function does not change. `memory` has all that anything writes to."""
    function, outputs = home(nodes[0]), read_outside(nodes)
    args = _arguments(nodes, outputs, memory)
    if not args and not outputs:
        # Nothing needs these nodes, but ONNX cannot hold a node without any edge.
        outputs = list(filter(None, nodes[-1].results))
    body = function.module.create_body(name)
    copies = {
        value: body.create_input(name, value.type).result
        for value, name in zip(args, _unique_names(args), strict=True)
    }
    copy_nodes(nodes, body, copies)
    for value, name in zip(outputs, _unique_names(outputs), strict=True):
        output = Placeholder(name, value.type)
        body.add(SaveNode(copies[value], output, name=f"{name}_save"))
    holder = _checked_holder(wrap(list(args), body), body, function)
    return Outline(nodes, holder, body, outputs, copies)
