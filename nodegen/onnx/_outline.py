"""A model without its weights: all that onnx's checker needs, at a small cost."""

from __future__ import annotations

import math

from google.protobuf.message import DecodeError, EncodeError
from onnx import GraphProto, ModelProto, TensorProto

from ..graph import GraphError
from ._external import is_external
from ._protos import all_tensors

_MOST_KEPT = 1024  # elements; shapes are computed from small tensors alone
_LARGEST_UNSEARCHED = 2**23  # bytes
# The checker does not look for a file whose name starts with this.
_NO_FILE = "#"


def is_weight(tensor: TensorProto) -> bool:
    """Whether no type can depend on this tensor's data."""
    if tensor.data_type == TensorProto.INT64 and len(tensor.dims) < 2:
        return False
    return math.prod(tensor.dims) > _MOST_KEPT


def stand_in(tensor: TensorProto) -> TensorProto:
    """A tensor of the same name and type, whose data is elsewhere."""
    empty = TensorProto(name=tensor.name, data_type=tensor.data_type, dims=tensor.dims)
    empty.data_location = TensorProto.EXTERNAL
    empty.external_data.add(key="location", value=_NO_FILE)
    return empty


def _light_graph(graph: GraphProto, light: GraphProto) -> None:
    light.name = "graph" if graph.name else ""
    light.node.extend(graph.node)
    light.input.extend(graph.input)
    light.output.extend(graph.output)
    light.value_info.extend(graph.value_info)
    light.sparse_initializer.extend(graph.sparse_initializer)
    for tensor in graph.initializer:
        light.initializer.append(stand_in(tensor) if is_weight(tensor) else tensor)


def _too_deep() -> GraphError:
    return GraphError(
        "it nests deeper than protobuf can read; an ONNX file holds at most 31 levels "
        "of bodies"
    )


def parsed(outline: bytes) -> ModelProto:
    """The model that an outline is."""
    try:
        return ModelProto.FromString(outline)
    except DecodeError:
        raise _too_deep() from None


def outline(model: ModelProto) -> bytes:
    """The bytes of a model that is valid exactly if `model` is."""
    try:
        return _outline(model)
    except (DecodeError, EncodeError):
        raise _too_deep() from None


def _outline(model: ModelProto) -> bytes:
    light = ModelProto(ir_version=model.ir_version)
    light.opset_import.extend(model.opset_import)
    light.functions.extend(model.functions)
    light.configuration.extend(model.configuration)
    _light_graph(model.graph, light.graph)
    data: bytes = light.SerializeToString()
    if len(data) <= _LARGEST_UNSEARCHED:
        return data
    # Searching every node takes longer than copying them, unless they hold weights.
    for tensor in all_tensors(light):
        if is_weight(tensor) and not is_external(tensor):
            tensor.CopyFrom(stand_in(tensor))
    return bytes(light.SerializeToString())
