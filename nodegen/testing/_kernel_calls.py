"""Calls a kernel once, and watches the memory that it is given. A second worker may do that."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy
from onnx import ModelProto, TensorProto, numpy_helper

from .._kernels import declared_kernel
from ..execute._internal import refuse_older_library, session_options
from ..graph import GraphError, Node
from ..graph.abi import Array
from ._outcomes import reason
from ._running import without_status
from ._worker import Outputs, note_progress, unguarded

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_ALIGNMENT, _LEAST_GUARD = 64, 4096
# As floats, both are huge, so a stray read or a missed element shows in the results.
_AROUND_INPUTS, _IN_OUTPUTS = 0x79, 0x7B


class Fault(NamedTuple):
    """What went wrong in a call. `what` continues "the kernel ..."."""

    what: str
    detail: str
    is_refusal: bool = False


def _failure(text: str) -> Fault:
    return Fault("fails on a valid instance", f"an error: {text}", is_refusal=True)


def _each(convert: Callable[[Any], object], data: Any) -> Any:
    """Converts each tensor, in lists too."""
    if isinstance(data, list):
        return [_each(convert, item) for item in data]
    return None if data is None else convert(data)


def _contents(array: Array) -> object:
    return array.shape, array.tobytes()


def _conversions(
    kind: str,
) -> tuple[Any, Callable[[Array], Any], Callable[[Any], Array]]:
    """Returns the class that a kernel works on, and the conversions from and to an array."""
    if kind == "numpy":
        return numpy.ndarray | numpy.generic, numpy.asarray, numpy.asarray
    with unguarded():
        from ..fx._internal import to_numpy, to_tensor
    return importlib.import_module("torch").Tensor, to_tensor, to_numpy


def call_python(kind: str, node: Node, data: list[Any]) -> Outputs | Fault:
    """Calls a numpy or torch kernel with copies of `data`, and returns the node's results."""
    own_class, to_own, to_array = _conversions(kind)

    note_progress()
    try:
        operands = _each(lambda array: to_own(array.copy()), data)
    except GraphError as error:
        return _failure(reason(error))
    try:
        given = declared_kernel(node, kind)(operands)
        pairs = zip(given, node.results, strict=True)
        results = [item for item, value in pairs if value]
        for item in results:
            if not isinstance(item, own_class | list):
                return Fault("gives no tensor", f"a {type(item).__name__}")
        # A kernel may use its memory again.
        arrays: Outputs = _each(lambda item: to_array(item).copy(), results)
    # It is anyone's Python code.
    except Exception as error:
        return _failure(reason(error))
    for at, after in enumerate(_each(to_array, operands)):
        if _each(_contents, after) != _each(_contents, data[at]):
            return Fault("changes an input", f"a write to {node.input_name(at)}")
    return arrays


def bare_model(model: ModelProto) -> bytes:
    """Encodes a model without its sizes, so that only the kernel can object to them."""
    for info in (*model.graph.input, *model.graph.output):
        if info.type.HasField("tensor_type"):
            info.type.tensor_type.ClearField("shape")
    return model.SerializeToString()


class _Buffer:
    """A tensor's memory, between two stretches of bytes that a kernel must leave alone."""

    def __init__(self, like: Array, is_input: bool) -> None:
        self.proto: TensorProto = numpy_helper.from_array(like)
        size = len(self.proto.raw_data)
        guard = max(size, _LEAST_GUARD)
        filler = _AROUND_INPUTS if is_input else _IN_OUTPUTS
        self._memory = numpy.full(size + 2 * guard + _ALIGNMENT, filler, "uint8")
        start = guard + -(self._memory.ctypes.data + guard) % _ALIGNMENT
        self._start, self._end = start, start + size
        if is_input:
            self._memory[start : self._end] = numpy.frombuffer(
                self.proto.raw_data, "uint8"
            )
        self._before = self._memory.copy()

    @property
    def binding(self) -> tuple[object, ...]:
        """What onnxruntime takes after the name."""
        address = self._memory.ctypes.data + self._start
        return "cpu", 0, self.proto.data_type, list(self.proto.dims), address

    def fault(self, name: str, is_input: bool) -> Fault | None:
        """Reports the first byte that was written and should not have been."""
        size = self._end - self._start
        written = numpy.flatnonzero(self._memory != self._before) - self._start
        outside = written[(written < 0) | (written >= size)]
        if outside.size:
            detail = f"a write at byte {outside[0]} of {name}, which has {size} bytes"
            return Fault("writes out of bounds", detail)
        if is_input and written.size:
            return Fault("changes an input", f"a write to {name}")
        data = self._memory[self._start : self._end]
        if self.proto.data_type == TensorProto.BOOL and (data > 1).any():
            return Fault("leaves a bool unset", f"a byte above 1 in {name}")
        return None

    def array(self) -> Array:
        """Returns what it holds now."""
        self.proto.raw_data = self._memory[self._start : self._end].tobytes()
        return numpy_helper.to_array(self.proto)


@lru_cache(16)
def _session(libraries: tuple[str, ...], model: bytes) -> InferenceSession:
    options = session_options(libraries)
    from onnxruntime import InferenceSession

    return InferenceSession(model, options, ["CPUExecutionProvider"])


def call_library(
    libraries: tuple[str, ...],
    kind: type[Node],
    model: bytes,
    feeds: Mapping[str, Array],
    like: Sequence[Array] | None,
) -> Outputs | Fault:
    """Runs a model of one node. Its results must have the kinds and shapes of `like`."""
    note_progress()
    inputs = {name: _Buffer(array, True) for name, array in feeds.items()}
    outputs: dict[str, _Buffer] = {}
    try:
        refuse_older_library(libraries, kind.definition)
        session = _session(libraries, model)
        bound = session.io_binding()
        for name, buffer in inputs.items():
            bound.bind_input(name, *buffer.binding)
        for at, output in enumerate(session.get_outputs()):
            if like is None:
                bound.bind_output(output.name)
            else:
                outputs[output.name] = _Buffer(like[at], False)
                bound.bind_output(output.name, *outputs[output.name].binding)
        session.run_with_iobinding(bound)
    except GraphError as error:
        return Fault("cannot be loaded", without_status(reason(error)))
    # onnxruntime's exceptions have no common base.
    except Exception as error:
        return _failure(without_status(" ".join(str(error).split())))
    for name, buffer in (*inputs.items(), *outputs.items()):
        if fault := buffer.fault(name, name in inputs):
            return fault
    return [buffer.array() for buffer in outputs.values()]
