"""Decides which values' types a graph declares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from onnx import GraphProto

from ...graph import Constant, NodeValue, Storage, UnknownType
from ...graph._internal import payload_of
from .._residue import GraphResidue, NodeResidue, residue_of
from .._tensors import DensePayload
from .._types import details_of, is_complete, write_type
from ._references import by_loaded_name

Names = Mapping[NodeValue | None, str]


def _is_as_loaded(value: NodeValue) -> bool:
    node = value.node
    if isinstance(node, Constant):
        return isinstance(payload_of(node), DensePayload)
    if isinstance(node, Storage):
        return True
    loaded = residue_of(node, NodeResidue)
    if loaded is None:
        return False
    return loaded.types[value.index : value.index + 1] == (value._type,)


def _needs_entry(value: NodeValue) -> bool:
    if isinstance(value.node, Storage):
        # An initializer says all but the details itself.
        return isinstance(value.node, Constant) and bool(details_of(value._type))
    return is_complete(value._type)


def _write_loaded_entries(
    graph: GraphProto, values: Sequence[NodeValue], names: Names, residue: GraphResidue
) -> None:
    holders = by_loaded_name(values)
    taken = {names[value] for value in values}
    for info in residue.value_info:
        value = holders.get(info.name)
        if value is None:
            if info.name in residue.stale and info.name not in taken:
                graph.value_info.append(info)
        elif _is_as_loaded(value) or is_complete(value.type):
            graph.value_info.append(info)
            entry = graph.value_info[-1]
            entry.name = names[value]
            if not _is_as_loaded(value):
                entry.ClearField("type")
                write_type(value.type, entry.type)


def write_value_info(
    graph: GraphProto,
    values: Sequence[NodeValue],
    names: Names,
    residue: GraphResidue | None,
) -> None:
    """Loaded entries keep their places. New ones are for the types that came later."""
    if residue is not None and residue.value_info:
        _write_loaded_entries(graph, values, names, residue)
    declared = {info.name for info in (*graph.output, *graph.value_info)}
    for value in values:
        if type(value._type) is UnknownType or names[value] in declared:
            continue
        if not (residue and _is_as_loaded(value)) and _needs_entry(value):
            write_type(value.type, graph.value_info.add(name=names[value]).type)
