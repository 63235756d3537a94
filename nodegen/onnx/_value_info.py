"""Decides which values' types a graph declares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from onnx import GraphProto

from ..graph import Constant, Node, NodeValue, UnknownType
from ._residue import GraphResidue, NodeResidue, residue_of
from ._tensors import DensePayload
from ._types import details_of, is_complete, write_type


def _is_as_loaded(value: NodeValue) -> bool:
    node = value.node
    if node._is_storage:
        return not isinstance(node, Constant) or isinstance(node._payload, DensePayload)
    loaded = residue_of(node, NodeResidue)
    return loaded is not None and loaded.types[value.index : value.index + 1] == (
        value._type,
    )


def _needs_entry(value: NodeValue) -> bool:
    if value.node._is_storage:  # an initializer says all but the details itself
        return isinstance(value.node, Constant) and bool(details_of(value._type))
    return is_complete(value._type)


def write_value_info(
    graph: GraphProto,
    nodes: Sequence[Node],
    names: Mapping[Any, str],
    residue: GraphResidue | None,
) -> None:
    """Loaded entries keep their places. New ones are for the types that came later."""
    values = {names[v]: v for node in nodes for v in node._results if v is not None}
    declared = {info.name for info in graph.output}
    if residue is not None:
        for info in residue.value_info:
            value = values.get(info.name)
            declared.add(info.name)
            if info.name in residue.stale if value is None else _is_as_loaded(value):
                graph.value_info.append(info)
            elif value is not None and is_complete(value.type):
                graph.value_info.append(info)
                graph.value_info[-1].ClearField("type")
                write_type(value.type, graph.value_info[-1].type)
    for name, value in values.items():
        if type(value._type) is UnknownType or name in declared:
            continue
        if not (residue and _is_as_loaded(value)) and _needs_entry(value):
            write_type(value.type, graph.value_info.add(name=name).type)
