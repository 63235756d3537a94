"""Decides which values' types a graph declares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from onnx import GraphProto, ValueInfoProto

from ...graph import Constant, NodeValue, Storage
from ...graph._internal import (
    UNKNOWN,
    declared_type,
    has_type_expressions,
    is_declared,
    payload_of,
    type_to_declare,
)
from .._disputed_types import is_list_of_sizes
from .._residue import GraphResidue, NodeResidue, residue_of
from .._tensors import DensePayload
from .._types import details_of, is_complete, read_type, write_type
from ._context import Context
from ._references import by_loaded_name

Names = Mapping[NodeValue | None, str]


def _needs_entry(value: NodeValue) -> bool:
    """Whether a value for which the file had no entry gets one."""
    node = value.node
    if isinstance(node, Storage):
        # An initializer says all but the details itself.
        is_new = isinstance(node, Constant) and not isinstance(
            payload_of(node), DensePayload
        )
        return is_new and bool(details_of(value.type))
    loaded = residue_of(node, NodeResidue)
    if not is_declared(value):
        # A runtime may know a custom node's kernel, and not its types.
        dialect = node.definition.dialect
        is_custom = (
            dialect is not None
            and not dialect.standard
            and not has_type_expressions(node)
        )
        return loaded is None and is_custom
    type = declared_type(value)
    if loaded is None or type == UNKNOWN:
        return True
    return loaded.types[value.index : value.index + 1] != (type,)


def _write_loaded_entry(
    graph: GraphProto, info: ValueInfoProto, value: NodeValue, context: Context
) -> None:
    """An entry that the derived type contradicts is corrected, or else dropped."""
    corrected = None
    if context.checks_types and info.type.WhichOneof("value"):
        declared = context.declared_by(info)
        if (type := type_to_declare(value, declared)) is not declared:
            corrected = type
    if corrected is not None and not is_complete(corrected):
        return
    graph.value_info.append(info)
    entry = graph.value_info[-1]
    entry.name = context.names[value]
    if corrected is not None:
        entry.ClearField("type")
        write_type(corrected, entry.type)


def _write_loaded_entries(
    graph: GraphProto,
    values: Sequence[NodeValue],
    context: Context,
    residue: GraphResidue,
) -> None:
    holders = by_loaded_name(values)
    taken = {context.names[value] for value in values}
    for info in residue.value_info:
        value = holders.get(info.name)
        if value is None:
            if info.name in residue.stale and info.name not in taken:
                graph.value_info.append(info)
        else:
            _write_loaded_entry(graph, info, value, context)


def write_value_info(
    graph: GraphProto,
    values: Sequence[NodeValue],
    context: Context,
    residue: GraphResidue | None,
) -> None:
    """Loaded entries keep their places. New ones are for the types that came later."""
    if residue is not None and residue.value_info:
        _write_loaded_entries(graph, values, context, residue)
    declared, names = {
        info.name for info in (*graph.output, *graph.value_info)
    }, context.names
    for value in values:
        if (
            _needs_entry(value)
            and names[value] not in declared
            and is_complete(value.type)
        ):
            write_type(value.type, graph.value_info.add(name=names[value]).type)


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
