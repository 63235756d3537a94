"""Orders the nodes of a file so that each can be built from those before it."""

from __future__ import annotations

from typing import Any

from ..graph import GraphError
from ..graph._order import cycle_text, depth_first
from ._read_node import WireNode


def _free_names(graph: Any) -> set[str]:
    wires = list(map(WireNode, graph.node))
    read = {info.name for info in graph.output}.union(*map(_needs, wires))
    tensors = [
        *graph.input,
        *graph.initializer,
        *(s.values for s in graph.sparse_initializer),
    ]
    return read.difference((t.name for t in tensors), *(wire.outputs for wire in wires))


def _needs(wire: WireNode) -> list[str]:
    if not wire.graphs:
        return wire.inputs
    return wire.inputs + sorted(set().union(*map(_free_names, wire.graphs)))


def in_dependency_order(wires: list[WireNode]) -> list[WireNode]:
    pending = {name for wire in wires for name in wire.outputs if name}
    for wire in wires:
        if not pending.isdisjoint(_needs(wire)):
            return _sorted(wires)
        pending.difference_update(wire.outputs)
    return wires


def _sorted(wires: list[WireNode]) -> list[WireNode]:
    producers = {name: wire for wire in wires for name in wire.outputs if name}
    cycles: list[list[WireNode]] = []
    order = depth_first(
        wires,
        lambda wire: [producers[n] for n in _needs(wire) if n in producers],
        cycles,
    )
    if cycles:
        raise GraphError(f"the graph has {cycle_text(cycles[0])}")
    return order
