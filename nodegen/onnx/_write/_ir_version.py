"""The IR version that a model's content calls for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnx import GraphProto, ModelProto, OperatorSetIdProto, TypeProto, helper

from ...graph import ElemKind
from .._protos import all_graphs, all_tensors
from .._types import KINDS
from .._versions import IR_WITH_DEFAULTS, canonical

_FIRST_VERSIONS = {
    ElemKind.BFLOAT16: 4,
    ElemKind.FLOAT8_E4M3FN: 9,
    ElemKind.FLOAT8_E4M3FNUZ: 9,
    ElemKind.FLOAT8_E5M2: 9,
    ElemKind.FLOAT8_E5M2FNUZ: 9,
    ElemKind.INT4: 10,
    ElemKind.UINT4: 10,
    ElemKind.FLOAT4_E2M1FN: 11,
    ElemKind.FLOAT8_E8M0FNU: 12,
    ElemKind.INT2: 13,
    ElemKind.UINT2: 13,
    ElemKind.FLOAT6_E2M3FN: 14,
    ElemKind.FLOAT6_E3M2FN: 14,
}
_BY_DATA_TYPE = {n: _FIRST_VERSIONS.get(kind, 0) for n, kind in KINDS.items()}
_WITH_SPARSE_INITIALIZERS, _WITH_OPTIONAL_AND_SPARSE_TYPES = 6, 8
WITH_FUNCTIONS, WITH_OVERLOADS = 8, 10


def for_opsets(opsets: Iterable[OperatorSetIdProto]) -> int:
    """That of the onnx release which brought the newest of `opsets`."""
    named = [helper.make_opsetid(canonical(o.domain), o.version) for o in opsets]
    return max(
        (helper.find_min_ir_version_for([o], ignore_unknown=True) for o in named),
        default=0,
    )


def _for_type(type: TypeProto) -> int:
    match type.WhichOneof("value"):
        case "tensor_type":
            return _BY_DATA_TYPE.get(type.tensor_type.elem_type, 0)
        case "sparse_tensor_type":
            kind = _BY_DATA_TYPE.get(type.sparse_tensor_type.elem_type, 0)
            return max(kind, _WITH_OPTIONAL_AND_SPARSE_TYPES)
        case "optional_type":
            element = _for_type(type.optional_type.elem_type)
            return max(element, _WITH_OPTIONAL_AND_SPARSE_TYPES)
        case "sequence_type":
            return _for_type(type.sequence_type.elem_type)
        case "map_type":
            return _for_type(type.map_type.value_type)
    return 0


def _for_graph(graph: GraphProto) -> Iterator[int]:
    for info in (*graph.input, *graph.output, *graph.value_info):
        yield _for_type(info.type)
    if graph.sparse_initializer:
        yield _WITH_SPARSE_INITIALIZERS
    inputs = {info.name for info in graph.input}
    if any(tensor.name not in inputs for tensor in graph.initializer):
        yield IR_WITH_DEFAULTS


def for_content(model: ModelProto) -> int:
    """The least version that has the model's element kinds, types and functions."""
    versions = [_BY_DATA_TYPE.get(t.data_type, 0) for t in all_tensors(model)]
    if model.functions:
        has_overloads = any(function.overload for function in model.functions)
        versions.append(WITH_OVERLOADS if has_overloads else WITH_FUNCTIONS)
    for graph in all_graphs(model):
        if isinstance(graph, GraphProto):
            versions += _for_graph(graph)
        for node in graph.node:
            versions += [_for_type(a.tp) for a in node.attribute if a.HasField("tp")]
    return max(versions, default=0)
