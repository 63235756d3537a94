"""Decides which values' types a graph declares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from onnx import GraphProto, ValueInfoProto

from ...graph import Constant, NodeValue, Storage, Type, UnknownType
from ...graph._internal import payload_of, stated_type
from .._disputed_types import is_list_of_sizes
from .._residue import GraphResidue, NodeResidue, residue_of
from .._tensors import DensePayload
from .._types import details_of, is_complete, read_type, write_type
from ._references import by_loaded_name

Names = Mapping[NodeValue | None, str]


def _is_as_loaded(value: NodeValue, type: Type) -> bool:
    """Whether the value is the file's, and had this stated type there."""
    node = value.node
    if isinstance(node, Constant):
        return isinstance(payload_of(node), DensePayload)
    if isinstance(node, Storage):
        return True
    loaded = residue_of(node, NodeResidue)
    if loaded is None:
        return False
    return loaded.types[value.index : value.index + 1] == (type,)


def _needs_entry(value: NodeValue, type: Type) -> bool:
    if isinstance(value.node, Storage):
        # An initializer says all but the details itself.
        return isinstance(value.node, Constant) and bool(details_of(type))
    return is_complete(type)


def _write_loaded_entry(
    graph: GraphProto, info: ValueInfoProto, value: NodeValue, name: str
) -> None:
    """An entry that an edit has outdated is corrected, or else dropped."""
    type = stated_type(value)
    is_as_loaded = _is_as_loaded(value, type)
    if not is_as_loaded and not is_complete(type):
        return
    graph.value_info.append(info)
    entry = graph.value_info[-1]
    entry.name = name
    if not is_as_loaded:
        entry.ClearField("type")
        write_type(type, entry.type)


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
        else:
            _write_loaded_entry(graph, info, value, names[value])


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
        if isinstance(value._type, UnknownType) or names[value] in declared:
            continue
        if residue is not None and _is_as_loaded(value, value._type):
            continue
        if _needs_entry(value, type := stated_type(value)):
            write_type(type, graph.value_info.add(name=names[value]).type)


def declare_lengths(
    graph: GraphProto, values: Sequence[NodeValue], names: Names
) -> None:
    """Declares the derived type of each computed list of sizes."""
    entries = {info.name: info for info in (*graph.value_info, *graph.output)}
    for value in values:
        if not isinstance(value.node, Storage) and is_list_of_sizes(value.type):
            info = entries.get(names[value]) or graph.value_info.add(name=names[value])
            if not is_list_of_sizes(read_type(info.type)):
                info.ClearField("type")
                write_type(value.type, info.type)
