"""Orders the nodes of a file so that each can be built from those before it."""

from __future__ import annotations

from ...graph import GraphError
from ...graph._internal import cycle_text, depth_first
from .._protos import free_names
from ._wire_node import WireNode


def _needs(wire: WireNode) -> list[str]:
    if not wire.form.graphs:
        return wire.inputs
    return wire.inputs + sorted(set().union(*map(free_names, wire.form.graphs)))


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
