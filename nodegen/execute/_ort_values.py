"""Carries values to and from an onnxruntime session.

Its plain `run` knows only numpy's own dtypes, and gives some of the others as their raw
bytes. So the narrow kinds, which numpy has through ml_dtypes, travel as OrtValues.
"""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy
from onnx import GraphProto, TensorProto, helper, numpy_helper, parser

from .._kernels import is_narrow
from ..graph import GraphError
from ..graph._internal import Array, DType
from ._backends import Runner

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, OrtValue, SparseTensor

# onnxruntime spells a tensor's type as in "optional(tensor(bfloat16))".
_TENSOR = re.compile(r"\btensor\((\w+)\)")
_NARROW_NAMES = {
    TensorProto.DataType.Name(number).lower()
    for number in helper.get_all_tensor_dtypes()
    if is_narrow(helper.tensor_dtype_to_np_dtype(number))
}


def session_runner(session: InferenceSession, gives_constants: bool) -> Runner:
    """It gives the session's outputs in order, each holding its real numbers."""
    outputs = session.get_outputs()
    ends = [*session.get_inputs(), *session.get_overridable_initializers(), *outputs]
    types = " ".join(end.type for end in ends)
    has_narrow = not _NARROW_NAMES.isdisjoint(_TENSOR.findall(types))
    # A constant may be sparse, whatever its type says.
    if has_narrow or gives_constants or "sparse" in types:
        return partial(_run_converting, session)
    return partial(session.run, [output.name for output in outputs])


def _run_converting(
    session: InferenceSession, feeds: Mapping[str, object]
) -> list[object]:
    feeds = {name: _accepted(feed) for name, feed in feeds.items()}
    types = [output.type for output in session.get_outputs()]
    if _NARROW_NAMES.isdisjoint(_TENSOR.findall(" ".join(types))):
        return [_dense(output) for output in session.run(None, feeds)]
    inputs = [*session.get_inputs(), *session.get_overridable_initializers()]
    values = {
        input.name: _to_ort_value(feeds[input.name], input.type)
        for input in inputs
        if feeds.get(input.name) is not None
    }
    outputs = session.run_with_ort_values(None, values)
    return list(map(_from_ort_value, outputs, types))


def _accepted(feed: object) -> object:
    """A feed in a form that the plain `run` reads rightly."""
    from onnxruntime import OrtValue

    if not isinstance(feed, numpy.ndarray) or not is_narrow(feed.dtype):
        return feed
    # onnx's encoding is also onnxruntime's layout, with small kinds packed into bytes.
    proto = numpy_helper.from_array(numpy.asarray(feed, order="C"))
    value = OrtValue.ortvalue_from_shape_and_type(list(feed.shape), proto.data_type)
    if feed.size:
        size = _byte_count(feed.dtype, feed.size)
        memoryview(_memory(value, size)).cast("B")[:] = proto.raw_data
    return value


def _byte_count(dtype: DType, count: int) -> int:
    """The name of a narrow dtype has its bits as its first number."""
    bits = int(re.findall(r"\d+", dtype.name)[0])
    return (count * bits + 7) // 8


def _memory(value: OrtValue, size: int) -> ctypes.Array[ctypes.c_ubyte]:
    return (ctypes.c_ubyte * size).from_address(value.data_ptr())


def _to_ort_value(feed: object, type_text: str) -> OrtValue:
    from onnxruntime import OrtValue

    if isinstance(feed, OrtValue):
        return feed
    if isinstance(feed, numpy.ndarray) and feed.dtype.kind != "O":
        return OrtValue.ortvalue_from_numpy(numpy.asarray(feed, order="C"))
    # Only a session can make the OrtValue of a text or of a sequence.
    if isinstance(feed, numpy.ndarray):
        graph = GraphProto(initializer=[numpy_helper.from_array(feed, "value")])
    elif isinstance(feed, list):
        graph = _sequence_graph(feed, type_text)
    else:
        raise GraphError(
            f"onnxruntime cannot take a {type(feed).__name__} in a run that gives "
            "an element kind which numpy lacks"
        )
    graph.output.add(name="value")
    return _session_of(graph).run_with_ort_values(None, {})[0]


def _sequence_graph(items: list[Array], type_text: str) -> GraphProto:
    if not items:
        dtype = TensorProto.DataType.Value(_TENSOR.findall(type_text)[0].upper())
        empty = helper.make_node("SequenceEmpty", [], ["value"], dtype=dtype)
        return GraphProto(node=[empty])
    tensors = [numpy_helper.from_array(a, f"item{i}") for i, a in enumerate(items)]
    names = [tensor.name for tensor in tensors]
    node = helper.make_node("SequenceConstruct", names, ["value"])
    return GraphProto(node=[node], initializer=tensors)


def _from_ort_value(value: OrtValue, type_text: str) -> object:
    if not value.has_value():
        return None
    if value.is_sparse_tensor():
        return _dense(value.as_sparse_tensor())
    if value.is_tensor():
        return _tensor_from(value)
    # Only a session can open a sequence or a map.
    declared = _TENSOR.sub(r"\1[]", type_text)
    graph = parser.parse_graph(f"open ({declared} value) => ({declared} value) {{}}")
    return _session_of(graph).run(None, {"value": value})[0]


def _tensor_from(value: OrtValue) -> Array:
    dtype = helper.tensor_dtype_to_np_dtype(value.element_type())
    if not is_narrow(dtype):
        return numpy.array(value.numpy())
    count = math.prod(value.shape())
    if count == 0:
        return numpy.empty(value.shape(), dtype)
    data = bytes(_memory(value, _byte_count(dtype, count)))
    proto = TensorProto(
        data_type=value.element_type(), dims=value.shape(), raw_data=data
    )
    return numpy_helper.to_array(proto).copy()


def _session_of(graph: GraphProto) -> InferenceSession:
    from onnxruntime import InferenceSession, SessionOptions

    graph.name = "carrier"
    opsets = [helper.make_opsetid("", 21)]
    model = helper.make_model(graph, ir_version=10, opset_imports=opsets)
    options = SessionOptions()
    options.log_severity_level = 4
    return InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def _dense(output: object) -> object:
    """A sparse constant comes back as onnxruntime's own class."""
    if hasattr(output, "get_coo_data"):
        return _scattered(output)
    return output


def _scattered(sparse: SparseTensor) -> Array:
    values, indices = sparse.values(), sparse.get_coo_data().indices()
    dense: Array = numpy.zeros(sparse.dense_shape(), values.dtype)
    if indices.ndim == 1:
        dense.flat[indices] = values
    else:
        dense[tuple(indices.T)] = values
    return dense
