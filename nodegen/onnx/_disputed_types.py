"""Takes out of the declared types what onnx's own inference contradicts.

Its checker would refuse them. It is not always right: before opset 22 it gives a pool with
`ceil_mode` a window too many. So its dims are not taken over.
"""

from __future__ import annotations

from onnx import GraphProto, ModelProto, TypeProto, defs

from ..graph import ElemKind, Type
from ..graph._internal import types_agree
from ._protos import all_graphs
from ._types import read_type
from ._versions import canonical


def _graphs(model: ModelProto) -> list[GraphProto]:
    return [graph for graph in all_graphs(model) if isinstance(graph, GraphProto)]


def is_list_of_sizes(type: Type) -> bool:
    """Whether it is that of an int64 vector whose length is a number."""
    is_vector = type.elem_kind is ElemKind.INT64 and type.rank == 1
    return is_vector and isinstance(type.dims[0], int)


def without_declared_types(model: ModelProto, keeps_lengths: bool) -> ModelProto:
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
        for info in (*graph.value_info, *graph.output) if keeps_lengths else ():
            if is_list_of_sizes(read_type(info.type)):
                given.add(info.name)
        for info in graph.output:
            if info.name not in given:
                info.ClearField("type")
        kept = [info for info in graph.value_info if info.name in given]
        del graph.value_info[:]
        graph.value_info.extend(kept)
    return bare


def _give_way(declared: TypeProto, inferred: TypeProto) -> None:
    ours, theirs = read_type(declared), read_type(inferred)
    is_same_form = (ours.elem_kind, ours.rank) == (theirs.elem_kind, theirs.rank)
    if is_same_form and declared.tensor_type.shape.dim:
        for dim, size in zip(declared.tensor_type.shape.dim, theirs.dims, strict=True):
            if (
                dim.HasField("dim_value")
                and isinstance(size, int)
                and dim.dim_value != size
            ):
                dim.ClearField("dim_value")
        return
    declared.CopyFrom(inferred)
    for dim in declared.tensor_type.shape.dim:
        dim.ClearField("value")


def drop_disputed_parts(model: ModelProto, inferred: ModelProto) -> None:
    """Makes each entry of `model` agree with the one that `inferred` has."""
    for graph, twin in zip(_graphs(model), _graphs(inferred), strict=False):
        found = {info.name: info.type for info in (*twin.value_info, *twin.output)}
        for info in (*graph.value_info, *graph.output):
            right = found.get(info.name, TypeProto())
            if not types_agree(read_type(info.type), read_type(right)):
                _give_way(info.type, right)


def drop_unconfirmed_sizes(model: ModelProto, inferred: ModelProto) -> None:
    """Leaves only the numbers that `inferred` has too. From others, onnx may go astray."""
    for graph, twin in zip(_graphs(model), _graphs(inferred), strict=False):
        found = {info.name: info.type for info in (*twin.value_info, *twin.output)}
        for info in (*graph.value_info, *graph.output):
            sizes = read_type(found.get(info.name, TypeProto())).dims or ()
            for axis, dim in enumerate(info.type.tensor_type.shape.dim):
                if sizes[axis : axis + 1] != (dim.dim_value,):
                    dim.ClearField("dim_value")
