"""Makes a function of its own from a stretch of nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..graph import Function, Module, Node, NodeValue
from ..graph._internal import (
    Regions,
    ValueMap,
    copy_nodes,
    home,
    operands,
    read_outside,
    residue,
    save_values,
    set_residue,
    storage_by_name,
    unique_name,
)
from ._data import constant_payload


class Part(NamedTuple):
    """The inputs and outputs of `function` stand for these values of the whole."""

    function: Function
    inputs: list[NodeValue]
    outputs: list[NodeValue]


def _function_like(source: Function) -> Function:
    """Its module has the opsets and the local functions of the source's."""
    module = Module()
    module.opsets = dict(source.module.opsets)
    set_residue(module, residue(source.module))
    return module.create_function(source.name)


def cut_out(nodes: Sequence[Node], written: Regions) -> Part:
    """It holds the constants that it reads, but for those whose memory is `written`."""
    function, inside = _function_like(home(nodes[0])), set(nodes)
    module = function.module
    read = (value for node in nodes for value in operands(node))
    values: ValueMap = {}
    inputs, counters = [], dict[str, int]()
    for value in dict.fromkeys(v for v in read if v.node not in inside):
        name = unique_name(value.name or "value", storage_by_name(module), counters)
        payload = constant_payload(value)
        if payload is None or written.of(value):
            values[value] = function.create_input(name, value.type).result
            inputs.append(value)
        else:
            values[value] = module.create_constant(name, payload).result
    copy_nodes(nodes, function, values)
    outputs = read_outside(nodes)
    save_values(function, [values[value] for value in outputs])
    return Part(function, inputs, outputs)
