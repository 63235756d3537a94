"""Corrects the declared types that an edit has made wrong."""

from __future__ import annotations

from onnx import GraphProto, ModelProto, TypeProto, defs

from ..graph._internal import types_agree
from ._protos import all_graphs
from ._types import read_type
from ._versions import canonical

_MADE_UP = "unk__"  # onnx names each dim that it cannot work out


def _graphs(model: ModelProto) -> list[GraphProto]:
    return [graph for graph in all_graphs(model) if isinstance(graph, GraphProto)]


def without_declared_types(model: ModelProto) -> ModelProto:
    """A copy that declares only the types which onnx cannot infer."""
    bare = ModelProto()
    bare.CopyFrom(model)
    local = {(function.domain, function.name) for function in model.functions}
    for graph in _graphs(bare):
        given = {info.name for info in graph.input}
        for node in graph.node:
            is_call = (node.domain, node.op_type) in local
            if not is_call and not defs.has(node.op_type, canonical(node.domain)):
                given.update(node.output)
        for info in graph.output:
            if info.name not in given:
                info.ClearField("type")
        kept = [info for info in graph.value_info if info.name in given]
        del graph.value_info[:]
        graph.value_info.extend(kept)
    return bare


def _take_over(inferred: TypeProto, declared: TypeProto) -> None:
    declared.CopyFrom(inferred)
    for dim in declared.tensor_type.shape.dim:
        if dim.dim_param.startswith(_MADE_UP):
            dim.ClearField("dim_param")


def correct_types(model: ModelProto, inferred: ModelProto) -> None:
    """Gives each entry of `model` the type that `inferred` has, if the two differ."""
    for graph, twin in zip(_graphs(model), _graphs(inferred), strict=False):
        found = {info.name: info.type for info in (*twin.value_info, *twin.output)}
        for info in (*graph.value_info, *graph.output):
            right = found.get(info.name, TypeProto())
            if not types_agree(read_type(info.type), read_type(right)):
                _take_over(right, info.type)
